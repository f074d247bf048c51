// Package argo reads Argo CD's Applications and ApplicationSets as kx's own sources and steps.
package argo

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const group = "argoproj.io"

// Reader is the gitops.Reader for Argo CD.
type Reader struct{}

// Name implements gitops.Reader.
func (Reader) Name() string { return "argocd" }

// Delivers implements gitops.Reader.
func (Reader) Delivers(id object.ID) bool {
	return id.Group == group && (id.Kind == "Application" || id.Kind == "ApplicationSet")
}

// Claims implements gitops.Reader.
func (Reader) Claims(o gitops.Object, _ gitops.Cluster) (claims []gitops.Claim) {
	if o.ID().Kind == "ApplicationSet" {
		return generatorClaims(o.Spec("generators"))
	}
	for _, field := range sourceFields(o) {
		spec := o.Body().Get(field...)
		if spec.Get("chart").Text() == "" && spec.Get("path").Text() != "" {
			claims = append(claims, gitops.Claim{Origin: originOf(spec.Get("repoURL"), spec.Get("targetRevision")), Path: spec.Get("path").Text()})
		}
		for _, file := range spec.Get("helm", "valueFiles").Elements() {
			if origin, path, ok := referredFile(o, file.Text()); ok {
				claims = append(claims, gitops.Claim{Origin: origin, Path: path})
			}
		}
	}
	return claims
}

// Read implements gitops.Reader.
func (Reader) Read(ctx context.Context, o gitops.Object, cluster gitops.Cluster) (deliveries []*gitops.Delivery) {
	if o.ID().Kind == "ApplicationSet" {
		return readSet(ctx, o, cluster)
	}
	for _, field := range sourceFields(o) {
		spec := o.Body().Get(field...)
		if spec.Get("ref").Text() != "" && spec.Get("path").Text()+spec.Get("chart").Text() == "" {
			continue // it only lends its files to the others
		}
		d := &gitops.Delivery{
			Owner: o, Field: gitops.Below(field, "path"), Destination: destinationOf(o), Namespace: o.Spec("destination", "namespace").Text(),
			ToleratesDuplicates: true, ClientSide: !bytes.Contains(o.Spec("syncPolicy", "syncOptions"), []byte(`"ServerSideApply=true"`)),
		}
		d.Err = (&application{Delivery: d, cluster: cluster, field: field, source: spec}).read(ctx)
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// sourceFields returns where an Application has its sources.
func sourceFields(o gitops.Object) (fields []fieldpath.Path) {
	for i := range o.Spec("sources").Elements() {
		fields = append(fields, fieldpath.Path{"spec", "sources", i})
	}
	if fields == nil && o.Spec("source").Filled() {
		return []fieldpath.Path{{"spec", "source"}}
	}
	return fields
}

// destinationOf is empty for the cluster that Argo CD runs in.
func destinationOf(o gitops.Object) string {
	name := cmp.Or(o.Spec("destination", "name").Text(), project.WithoutCredentials(o.Spec("destination", "server").Text()))
	if name == "in-cluster" || strings.HasPrefix(name, "https://kubernetes.default") {
		return ""
	}
	return name
}

// tagOrCommit matches a revision that is most likely no branch.
var tagOrCommit = regexp.MustCompile(`^([0-9a-f]{7,40}|(.*[-/])?v?\d+\.\d+.*|refs/tags/.*)$`)

func originOf(address, revision object.JSON) gitops.Origin {
	origin := gitops.Origin{Address: address.Text(), Ref: strings.TrimPrefix(revision.Text(), "refs/heads/"), Pinned: tagOrCommit.MatchString(revision.Text())}
	if origin.Ref == "HEAD" {
		origin.Ref = ""
	}
	switch {
	case strings.HasPrefix(origin.Address, "oci://"):
		origin.Unfetchable = gitops.Unknown("its files are in an OCI artifact, which kx does not fetch")
	case strings.ContainsAny(origin.Ref, "*<>^~ "):
		origin.Pinned, origin.Unfetchable = true, gitops.Unknownf("kx does not resolve the range of tags %q", origin.Ref)
	}
	return origin
}

// application is one source of an Application while it is read.
type application struct {
	*gitops.Delivery
	cluster gitops.Cluster
	// field is where the source stands in the Application. source has the overrides from the repository too.
	field  fieldpath.Path
	source object.JSON
	// dir is the source's folder. A chart from a chart repository has none.
	dir string
}

func (a *application) read(ctx context.Context) (err error) {
	address, revision := a.source.Get("repoURL").Text(), a.source.Get("targetRevision").Text()
	name, isRegistry := a.source.Get("chart").Text(), strings.HasPrefix(address, "oci://")
	switch {
	case address == "":
		return gitops.Unknown("it has no repoURL")
	case !a.source.Get("plugin").Unset():
		return gitops.Unknown("it uses a config management plugin, which kx does not run")
	case isRegistry && (name != "" || a.source.Get("helm") != nil):
		return a.readRemoteChart(ctx, "", address, revision)
	case name != "" && !strings.Contains(address, "://"):
		return a.readRemoteChart(ctx, "oci://"+address, name, revision)
	case name != "":
		return a.readRemoteChart(ctx, strings.TrimSuffix(address, "/"), name, revision)
	}
	if a.Checkout, err = a.cluster.Checkout(ctx, originOf(a.source.Get("repoURL"), a.source.Get("targetRevision"))); err != nil {
		return err
	}
	if a.dir, err = a.Checkout.Require(a.Owner, a.Field, a.Checkout.Root, a.source.Get("path").Text()); err != nil {
		return err
	}
	if gitops.IsFile(a.dir) {
		return a.Owner.Mistake(a.Field, "%q is a file; name its folder", a.source.Get("path").Text())
	}
	if err := a.readOverrides(); err != nil {
		return err
	}
	// A tool's settings choose the tool. Without any, the folder's files do.
	switch hasChart := gitops.IsFile(filepath.Join(a.dir, "Chart.yaml")); {
	case a.source.Get("kustomize").Type() == object.Mapping:
		return a.readKustomization()
	case a.source.Get("helm").Type() == object.Mapping:
		return a.readChart(ctx, gitops.LocalChart(a.dir))
	case a.source.Get("directory").Filled():
		return a.readDirectory()
	case gitops.HasKustomization(a.dir):
		return a.readKustomization()
	case hasChart:
		return a.readChart(ctx, gitops.LocalChart(a.dir))
	}
	return a.readDirectory()
}

// readOverrides merges the files in which tools such as Argo CD Image Updater write a source's settings.
func (a *application) readOverrides() error {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.Owner.ID().Name + ".yaml"} {
		path, err := a.Checkout.Resolve(a.dir, name)
		if err != nil || !gitops.IsFile(path) {
			continue
		}
		data, err := source.ReadFile(path)
		if err != nil {
			return err
		}
		documents, findings := manifest.File{Name: path}.Documents(data)
		if err := findings.Err(); err != nil {
			return err
		}
		for _, document := range documents {
			a.source = a.source.Merge(document.Value)
		}
		a.Uses, a.Inputs = append(a.Uses, path), append(a.Inputs, a.source)
	}
	return nil
}

// expand fills in the build environment. The commit is not known yet, so it stays a placeholder, as do an
// ApplicationSet's own.
func (a *application) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch name {
		case "$":
			return "$"
		case "ARGOCD_APP_NAME":
			return a.Owner.ID().Name
		case "ARGOCD_APP_NAMESPACE":
			return a.Namespace
		case "ARGOCD_APP_PROJECT_NAME":
			return a.Owner.Spec("project").Text()
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return a.source.Get("repoURL").Text()
		case "ARGOCD_APP_SOURCE_PATH":
			return a.source.Get("path").Text()
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return a.source.Get("targetRevision").Text()
		}
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") || strings.Contains(text, "${"+name+"}") {
			return "${" + name + "}"
		}
		return ""
	})
}

func isTrue(value object.JSON) bool { return string(value) == "true" }
