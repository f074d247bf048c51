package argo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func (a *application) readRemoteChart(ctx context.Context, repository, name, version string) error {
	a.Field = gitops.Below(a.field, "chart")
	chart, err := gitops.RemoteChart(repository, name, version)
	if err != nil {
		return err
	}
	return a.readChart(ctx, chart)
}

// readChart gives a chart what Argo CD gives to helm template, in Helm's order: files, values, parameters.
func (a *application) readChart(ctx context.Context, chart *project.Chart) error {
	helm, field := a.source.Get("helm"), gitops.Below(a.field, "helm")
	chart.Release = gitops.ReleaseName(cmp.Or(helm.Get("releaseName").Text(), a.Owner.ID().Name))
	chart.Namespace = cmp.Or(helm.Get("namespace").Text(), a.Namespace)
	chart.SkipCRDs, chart.SkipSchemaValidation = isTrue(helm.Get("skipCrds")), isTrue(helm.Get("skipSchemaValidation"))
	a.KubeVersion = helm.Get("kubeVersion").Text()
	for _, api := range helm.Get("apiVersions").Elements() {
		a.APIs = append(a.APIs, api.Text())
	}
	var values gitops.Values
	for i, name := range helm.Get("valueFiles").Elements() {
		if gitops.HasPlaceholder(a.expand(strings.TrimPrefix(name.Text(), "$"))) {
			a.Incomplete = true
			continue
		}
		files, err := a.readFiles(ctx, *chart, name.Text())
		for _, file := range files {
			_, mergeErr := values.Merge(file.text, a.placeIn(file, gitops.Below(field, "valueFiles", i)))
			err = cmp.Or(err, mergeErr)
		}
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || !isTrue(helm.Get("ignoreMissingValueFiles"))) {
			return a.fileError(gitops.Below(field, "valueFiles", i), name.Text(), err)
		}
	}
	if text := helm.Get("values").Text(); helm.Get("valuesObject").Unset() {
		at := gitops.Below(field, "values")
		_, err := values.Merge([]byte(text), func(path fieldpath.Path) manifest.Position { return a.Owner.PlaceInText(at, text, path) })
		if err != nil && gitops.HasPlaceholder(text) {
			return gitops.Unknown("only the cluster knows the form of its values")
		} else if err != nil {
			return a.Owner.Mistake(at, "this is not a YAML mapping of values: %v", err)
		}
	} else if at := gitops.Below(field, "valuesObject"); helm.Get("valuesObject").Type() == object.Mapping {
		// An object's JSON is valid.
		_, _ = values.Merge(helm.Get("valuesObject"), func(path fieldpath.Path) manifest.Position { return a.Owner.Place(gitops.Below(at, path...)) })
	}
	if err := a.setParameters(ctx, *chart, &values); err != nil {
		return err
	}
	a.Sources = []project.Source{{Helm: chart}}
	return values.Give(chart)
}

var unescapedComma = regexp.MustCompile(`\\?,`)

func (a *application) setParameters(ctx context.Context, chart project.Chart, values *gitops.Values) error {
	set := func(at fieldpath.Path, name, value string, parse func(string, map[string]any) error) error {
		if err := values.Set(name, value, parse, func() manifest.Position { return a.Owner.Place(at) }); err != nil {
			return a.Owner.Mistake(at, "Helm cannot set this parameter: %v", err)
		}
		return nil
	}
	for i, parameter := range a.source.Get("helm", "parameters").Elements() {
		value, parse := a.expand(parameter.Get("value").Text()), strvals.ParseInto
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") { // braces make a list
			value = unescapedComma.ReplaceAllString(value, `\,`)
		}
		if isTrue(parameter.Get("forceString")) {
			parse = strvals.ParseIntoString
		}
		if err := set(gitops.Below(a.field, "helm", "parameters", i, "value"), parameter.Get("name").Text(), value, parse); err != nil {
			return err
		}
	}
	for i, parameter := range a.source.Get("helm", "fileParameters").Elements() {
		at, name := gitops.Below(a.field, "helm", "fileParameters", i, "path"), parameter.Get("path").Text()
		files, err := a.readFiles(ctx, chart, name)
		if err != nil {
			return a.fileError(at, name, err)
		}
		if err := set(at, parameter.Get("name").Text(), string(files[0].text), strvals.ParseLiteralInto); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) fileError(at fieldpath.Path, name string, err error) error {
	name = project.WithoutCredentials(name)
	switch {
	case gitops.IsUnknown(err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return a.Owner.Mistake(at, "%q does not exist; add it, or correct the path", name)
	}
	return a.Owner.Mistake(at, "cannot use %s: %v", name, err)
}

// valuesFile is a file that a chart's settings name.
type valuesFile struct {
	text []byte
	// path is set for a file of the repository that is being read.
	path string
}

func (a *application) placeIn(file valuesFile, named fieldpath.Path) func(fieldpath.Path) manifest.Position {
	return func(field fieldpath.Path) manifest.Position {
		if file.path == "" {
			return a.Owner.Place(named)
		}
		return gitops.PlaceInFile(file.path, file.text, field)
	}
}

// referredFile reads a name such as "$values/prod.yaml", which is a file of the Application's source with that ref.
func referredFile(o gitops.Object, name string) (_ gitops.Origin, path string, ok bool) {
	ref, path, _ := strings.Cut(name, "/")
	for _, source := range o.Spec("sources").Elements() {
		if own := source.Get("ref").Text(); own != "" && "$"+own == ref {
			return originOf(source.Get("repoURL"), source.Get("targetRevision")), path, true
		}
	}
	return gitops.Origin{}, "", false
}

// readFiles returns the files that a name or a glob gives, at least one.
func (a *application) readFiles(ctx context.Context, chart project.Chart, name string) (files []valuesFile, err error) {
	checkout, dir := a.Checkout, a.dir
	origin, referred, isReferred := referredFile(a.Owner, name)
	switch {
	case isReferred:
		if checkout, err = a.cluster.Checkout(ctx, origin); err != nil {
			return nil, err
		}
		dir, name = checkout.Root, referred
	case project.IsURL(name):
		text, err := a.cluster.ReadValues(ctx, name)
		return []valuesFile{{text: text}}, err
	case strings.Contains(name, "://"):
		return nil, gitops.Unknownf("a Helm plugin reads its values from %s", project.WithoutCredentials(name))
	case strings.HasPrefix(name, "$") && !strings.Contains(name, "ARGOCD_"):
		return nil, errors.New("no source of the Application has that ref")
	case dir == "":
		text, err := a.cluster.ChartFile(ctx, chart, path.Clean(a.expand(name)))
		return []valuesFile{{text: text}}, err
	}
	paths, err := matchFiles(checkout, dir, a.expand(name))
	for _, path := range paths {
		text, err := a.cluster.ReadValues(ctx, path)
		if err != nil {
			return nil, err
		}
		if checkout.Downloaded {
			path = ""
		} else {
			a.Uses = append(a.Uses, path)
		}
		files = append(files, valuesFile{text, path})
	}
	return files, err
}

func matchFiles(checkout gitops.Checkout, dir, name string) ([]string, error) {
	if path, err := checkout.Resolve(dir, name); !errors.Is(err, fs.ErrNotExist) || !strings.ContainsAny(name, "*?[") {
		if err != nil {
			return nil, err
		}
		return []string{path}, nil
	}
	if !strings.HasPrefix(name, "/") {
		name = path.Join(checkout.Relative(dir), name)
	}
	paths, err := findFiles(checkout, strings.TrimPrefix(name, "/"), '/')
	if err == nil && len(paths) == 0 {
		err = fs.ErrNotExist
	}
	slices.Sort(paths)
	return paths, err
}
