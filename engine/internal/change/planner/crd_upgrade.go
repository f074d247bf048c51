package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// ruleCRDUpgrade marks a new CRD that live resources do not fit.
const ruleCRDUpgrade = "crd-upgrade"

// checkDefinitionUpgrades warns where a changed CRD drops a field, or tightens a rule, that live resources use. The
// server accepts such a CRD without looking at them.
func (r reviewer) checkDefinitionUpgrades(ctx context.Context) {
	upgrades := slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool {
		return it.Role != plan.RoleObject || !it.IsDefinition() || it.Live == nil || it.Action == plan.Replace ||
			!slices.ContainsFunc(it.Diff, changesSchema)
	})
	if len(upgrades) == 0 {
		return
	}
	steps := make(map[object.ID]*plan.Step, len(r.result.Steps))
	for _, step := range r.result.Steps {
		steps[step.ID()] = step
	}
	var group errgroup.Group
	group.SetLimit(r.workers())
	for _, it := range upgrades {
		group.Go(func() error {
			r.checkDefinitionUpgrade(ctx, it, steps)
			return nil
		})
	}
	_ = group.Wait() // each CRD holds its own findings
}

func changesSchema(field ssa.FieldChange) bool {
	isDescription := strings.HasSuffix(field.Path, ".description") &&
		object.JSON(field.Before).Type() != object.Mapping && object.JSON(field.After).Type() != object.Mapping
	return fieldpath.Within(field.Path, "spec.versions") && !isDescription
}

func (r reviewer) checkDefinitionUpgrade(ctx context.Context, crd *item, steps map[object.ID]*plan.Step) {
	before, after := lint.NewChecker(nil, lint.CheckerOptions{Live: true}), lint.NewChecker(nil, lint.CheckerOptions{Live: true})
	before.AddCRD(crd.Live.Map())
	after.AddCRD(crd.node.Object.Map())

	var problems []string
	users := map[string][]string{}
	for _, resource := range servedBeforeAndAfter(crd.Live, crd.node.Object.Body()) {
		resources, err := r.Server.List(ctx, kube.Target{Resource: resource}, kube.ListOptions{})
		if err != nil {
			crd.warn(ruleCRDUpgrade, "kx cannot list the %s, so it does not know whether they fit the new schema: %v", resource.Plural, err)
			return
		}
		for _, live := range resources {
			ref := object.Ref{APIVersion: resource.APIVersion(), Kind: resource.Kind, Namespace: live.Namespace(), Name: live.Name()}
			for _, finding := range newlyRefused(before, after, ref, live) {
				if rewrites(steps[ref.ID()], finding.Path) {
					continue
				}
				problem := describeMisfit(resource.Version, finding)
				if users[problem] == nil {
					problems = append(problems, problem)
				}
				if name := ref.String(); !slices.Contains(users[problem][max(len(users[problem])-1, 0):], name) {
					users[problem] = append(users[problem], name)
				}
			}
		}
	}
	for _, problem := range problems {
		crd.warn(ruleCRDUpgrade, "%s: %s", problem, phrase.Some(users[problem]))
	}
}

// servedBeforeAndAfter returns the versions of a CRD that can be read now and that the new one still serves.
func servedBeforeAndAfter(before, after object.JSON) (resources []*kube.Resource) {
	spec := before.Get("spec")
	for _, version := range spec.Get("versions").Elements() {
		name := version.Get("name").Text()
		stays := slices.ContainsFunc(after.Get("spec", "versions").List(), func(next object.JSON) bool {
			return next.Get("name").Is(name) && next.Query("served").Bool()
		})
		if stays && version.Query("served").Bool() {
			resources = append(resources, &kube.Resource{
				Group: spec.Get("group").Text(), Version: name, Namespaced: spec.Get("scope").Is("Namespaced"),
				Kind: spec.Get("names", "kind").Text(), Plural: spec.Get("names", "plural").Text(),
			})
		}
	}
	return resources
}

// newlyRefused returns the errors that the new schema finds in a live resource, and the old one does not.
func newlyRefused(before, after *lint.Checker, ref object.Ref, live object.JSON) manifest.Findings {
	body := live.Map()
	body["apiVersion"], body["kind"] = ref.APIVersion, ref.Kind
	body["metadata"] = map[string]any{"name": ref.Name, "namespace": ref.Namespace}
	o, err := manifest.Create("", object.Encode(body), manifest.Position{}, "")
	if err != nil {
		return nil
	}
	_, findings := after.Check(o, o.Map())
	if findings.Err() == nil {
		return nil
	}
	_, earlier := before.Check(o, o.Map())
	return slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return f.Severity != manifest.Error ||
			slices.ContainsFunc(earlier, func(old manifest.Finding) bool { return old.Rule == f.Rule && old.Path == f.Path })
	})
}

// rewrites reports whether the plan itself deletes the resource or changes the field. step may be nil.
func rewrites(step *plan.Step, path string) bool {
	return step != nil && (step.Action == plan.Delete || step.Action == plan.Replace ||
		slices.ContainsFunc(step.Diff, func(field ssa.FieldChange) bool {
			return fieldpath.Within(path, field.Path) || fieldpath.Within(field.Path, path)
		}))
}

// describeMisfit names the rule but not the value, since the resources may be other people's.
func describeMisfit(version string, f manifest.Finding) string {
	path := cmp.Or(listIndex.ReplaceAllString(f.Path, "[*]"), "the whole object")
	switch f.Rule {
	case "unknown-field":
		return fmt.Sprintf("%s drops the field %s, and these live resources lose its value", version, path)
	case "required-field":
		return fmt.Sprintf("%s now requires %s, which these live resources lack", version, path)
	}
	return fmt.Sprintf("%s tightens the rules for %s (%s), which these live resources break", version, path, f.Rule)
}
