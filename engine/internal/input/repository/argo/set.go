package argo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// set is an ApplicationSet while it is read.
type set struct {
	gitops.Object
	cluster   gitops.Cluster
	templates templates
	// unknown names a generator in use whose results only a running Argo CD knows. It is empty if there is none.
	unknown string
	// outer are the parameters of the first generator of a matrix, while its second one runs.
	outer parameters
	// uses are the files that its generators read.
	uses []string
}

// readSet returns a delivery for each generator, so that one that only a cluster can run leaves the others checked.
func readSet(ctx context.Context, o gitops.Object, cluster gitops.Cluster) (deliveries []*gitops.Delivery) {
	names := map[string]bool{}
	for i, generator := range o.Spec("generators").Elements() {
		s := &set{Object: o, cluster: cluster, templates: templatesOf(ctx, o)}
		d := &gitops.Delivery{Owner: o, Field: fieldpath.Path{"spec", "generators", i}}
		d.Generated, d.Err = s.applications(ctx, generator, d.Field, names)
		d.Uses = s.uses
		if s.unknown != "" && d.Err == nil {
			d.Findings = append(d.Findings, o.Finding(manifest.Info, gitops.RuleClusterValue, d.Field,
				"only a running Argo CD knows the results of the %s generator, so one with placeholders stands for them", s.unknown))
		}
		for _, application := range d.Generated {
			d.Inputs = append(d.Inputs, application.Body())
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

var templateField = fieldpath.Path{"spec", "template"}

// applications fills in the template with each of a generator's results. names has those that are taken.
func (s *set) applications(ctx context.Context, generator object.JSON, field fieldpath.Path, names map[string]bool) (applications []gitops.Object, _ error) {
	results, err := s.generate(ctx, generator, field)
	if err != nil {
		return nil, err
	}
	template := s.Body().Get(templateField...)
	for _, settings := range generator.Members() {
		template = overlay(template, settings.Get("template"))
	}
	for _, parameters := range results {
		body, err := s.application(template, s.completed(parameters))
		if err != nil {
			return nil, err
		}
		created, err := manifest.Create("", body, s.Position(), s.Source())
		if err != nil {
			return nil, s.Mistake(templateField, "the template gives no Application: %v", err)
		}
		if name := created.ID().Name; names[name] && (s.unknown != "" || gitops.HasPlaceholder(name)) {
			continue
		} else if names[name] {
			return nil, s.Mistake(gitops.Below(templateField, "metadata", "name"), "two Applications get the name %q; make it depend on a parameter in which they differ", name)
		}
		names[created.ID().Name] = true
		applications = append(applications, gitops.Object{Object: created, Place: func(path fieldpath.Path) manifest.Position {
			return s.Place(gitops.Below(templateField, path...))
		}})
	}
	return applications, nil
}

func (s *set) application(template object.JSON, parameters parameters) (object.JSON, error) {
	filled, at, err := s.templates.fill(template, parameters)
	if err != nil {
		return nil, s.templateError(gitops.Below(templateField, at...), err)
	}
	body := object.JSON(fmt.Sprintf(`{"apiVersion":%s,"kind":"Application"}`, object.Quote(s.Ref().APIVersion))).Merge(filled)
	if text := s.Spec("templatePatch").Text(); text != "" {
		field := fieldpath.Path{"spec", "templatePatch"}
		if text, err = s.templates.text(text, parameters); err != nil {
			return nil, s.templateError(field, err)
		}
		patches, findings := manifest.File{}.Documents([]byte(text))
		if findings.Err() != nil {
			return nil, s.templateError(field, fmt.Errorf("the result is not valid YAML: %s", findings[0].Message))
		}
		for _, patch := range patches {
			body = body.Merge(patch.Value)
		}
	}
	if namespace := s.ID().Namespace; namespace != "" { // the controller allows no other
		if body, err = body.Set(object.Quote(namespace), "metadata", "namespace"); err != nil {
			return nil, s.Mistake(templateField, "the template gives no Application: %v", err)
		}
	}
	return body, nil
}

func (s *set) templateError(field fieldpath.Path, err error) error {
	if s.unknown != "" {
		return gitops.Unknownf("its template needs the results of its %s generator, which only a running Argo CD knows", s.unknown)
	}
	return s.Mistake(field, "the template cannot be filled in: %v", err)
}

var (
	// goField matches a parameter in a Go template, such as .metadata.labels.team.
	goField   = regexp.MustCompile(`(?:^|[\s(|-])\$?((?:\.\w+)+)`)
	notInName = regexp.MustCompile(`\W+`)
)

// completed adds a placeholder for each parameter that the set's templates use and an unknown generator may give.
func (s *set) completed(known parameters) parameters {
	if s.unknown == "" {
		return known
	}
	placeholder := func(name string) string { return "${" + notInName.ReplaceAllString(strings.Trim(name, "."), "_") + "}" }
	var names []string
	fieldpath.EachLeaf(s.Spec().Decode(), func(_ fieldpath.Path, value any) {
		text, _ := value.(string)
		for _, action := range tag.FindAllStringSubmatch(text, -1) {
			if !s.templates.isGo {
				names = append(names, strings.TrimSpace(action[1]))
				continue
			}
			for _, field := range goField.FindAllStringSubmatch(action[1], -1) {
				names = append(names, field[1])
			}
		}
	})
	slices.Sort(names) // so that a mapping takes the place of a text with its name
	unknown := parameters{}
	for _, name := range names {
		var value any = placeholder(name)
		keys := []string{name}
		if s.templates.isGo {
			keys = strings.Split(name[1:], ".")
		}
		for _, key := range slices.Backward(keys) {
			value = parameters{key: value}
		}
		unknown = loader.MergeMaps(unknown, value.(parameters))
	}
	return loader.MergeMaps(unknown, known)
}

// overlay puts a generator's own template over the set's. Its empty fields, which the schema demands, change nothing.
func overlay(base, own object.JSON) object.JSON {
	switch {
	case own.Unset() || own.Is("") || string(own) == "{}":
		return base
	case own.Type() != object.Mapping || base.Type() != object.Mapping:
		return own
	}
	var members []object.Member
	for _, pair := range object.PairMembers(base, own) {
		members = append(members, object.Member{Key: pair.Key, Value: overlay(pair.Before, pair.After)})
	}
	return object.NewObject(members)
}
