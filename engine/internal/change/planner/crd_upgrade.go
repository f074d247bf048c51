package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// ruleCRDUpgrade marks a new CRD that live resources do not fit.
const ruleCRDUpgrade = "crd-upgrade"

// checkDefinitionUpgrades fails where a changed CRD drops a field that live resources use, and warns where it tightens a
// rule that they break. The server accepts such a CRD without looking at them.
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

func changesSchema(field diff.Field) bool {
	isDescription := strings.HasSuffix(field.Path, ".description") &&
		object.JSON(field.Before).Type() != object.Mapping && object.JSON(field.After).Type() != object.Mapping
	return fieldpath.Within(field.Path, "spec.versions") && !isDescription
}

func (r reviewer) checkDefinitionUpgrade(ctx context.Context, crd *item, steps map[object.ID]*plan.Step) {
	before, after := lint.NewChecker(nil, lint.CheckerOptions{Live: true}), lint.NewChecker(nil, lint.CheckerOptions{Live: true})
	before.AddCRD(crd.Live.Map())
	after.AddCRD(crd.node.Object.Map())

	var problems []string
	users, strips := map[string][]string{}, map[string]bool{}
	for _, check := range versionChecks(crd.Live, crd.node.Object.Body()) {
		resources, err := r.Server.List(ctx, kube.Target{Resource: check.listed}, kube.ListOptions{})
		if err != nil {
			r.reportMisfit(crd, slices.ContainsFunc(crd.Diff, dropsSchema), fmt.Sprintf(
				"kx cannot list the %s, so it does not know whether they fit the new schema: %v", check.listed.Plural, err))
			return
		}
		for _, live := range resources {
			ref := object.Ref{APIVersion: check.listed.Group + "/" + check.version, Kind: check.listed.Kind, Namespace: live.Namespace(), Name: live.Name()}
			for _, finding := range newlyRefused(before, after, ref, live, check.version == check.listed.Version) {
				if rewrites(steps[ref.ID()], finding.Path) {
					continue
				}
				problem := describeMisfit(check.version, finding)
				if users[problem] == nil {
					problems, strips[problem] = append(problems, problem), finding.Rule == ruleUnknownField
				}
				if name := ref.String(); !slices.Contains(users[problem][max(len(users[problem])-1, 0):], name) {
					users[problem] = append(users[problem], name)
				}
			}
		}
	}
	for _, problem := range problems {
		r.reportMisfit(crd, strips[problem], problem+": "+phrase.Some(users[problem]))
	}
}

const ruleUnknownField = "unknown-field"

// reportMisfit stops the run if values would be lost and the user has not agreed to that. Otherwise it warns.
func (r reviewer) reportMisfit(crd *item, losesValues bool, message string) {
	agreed := !r.Automatic && (r.Options.AllowCascade || r.Options.Names(crd.ID()))
	if !losesValues || agreed {
		crd.warn(ruleCRDUpgrade, "%s", message)
		return
	}
	crd.fail(ruleCRDUpgrade, nil, "%s; keep the dropped fields in the CRD, or remove them from the resources first; "+
		"PlanOptions.AllowCascade accepts losing their values", message)
}

// dropsSchema reports a change that takes a part of a schema away, or that the plan does not show in parts.
func dropsSchema(field diff.Field) bool {
	return changesSchema(field) && (field.After == nil || field.Path == "spec.versions")
}

// versionCheck says to list resources in one version, and to hold them to the new schema of a version.
type versionCheck struct {
	listed  *kube.Resource
	version string
}

// versionChecks returns a check for each version that can be read now and that the new CRD still serves. If no webhook
// converts to a new storage version, the server cuts each resource to that version's schema too.
func versionChecks(before, after object.JSON) (checks []versionCheck) {
	const storageVersion = "spec.versions.#(storage==true).name"
	served, stays := kube.Defined(before), kube.Defined(after)
	for _, resource := range served {
		if slices.ContainsFunc(stays, func(next *kube.Resource) bool { return next.Version == resource.Version }) {
			checks = append(checks, versionCheck{resource, resource.Version})
		}
	}
	from, to := before.Query(storageVersion).Str, after.Query(storageVersion).Str
	if from != to && len(served) > 0 && after.Query("spec.conversion.strategy").Str != "Webhook" {
		stored := max(0, slices.IndexFunc(served, func(resource *kube.Resource) bool { return resource.Version == from }))
		checks = append(checks, versionCheck{served[stored], to})
	}
	return checks
}

// newlyRefused returns the errors that the new schema finds in a live resource, and the old one does not. For a resource
// that was read in another version, it returns only the fields that the schema lacks.
func newlyRefused(before, after *lint.Checker, ref object.Ref, live object.JSON, sameVersion bool) manifest.Findings {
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
	if !sameVersion {
		return slices.DeleteFunc(findings, func(f manifest.Finding) bool { return f.Severity != manifest.Error || f.Rule != ruleUnknownField })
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
		slices.ContainsFunc(step.Diff, func(field diff.Field) bool {
			return fieldpath.Within(path, field.Path) || fieldpath.Within(field.Path, path)
		}))
}

// describeMisfit names the rule but not the value, since the resources may be other people's.
func describeMisfit(version string, f manifest.Finding) string {
	path := cmp.Or(fieldpath.AnyIndex(f.Path), "the whole object")
	switch f.Rule {
	case ruleUnknownField:
		return fmt.Sprintf("%s drops the field %s, and these live resources would lose its value", version, path)
	case "required-field":
		return fmt.Sprintf("%s now requires %s, which these live resources lack", version, path)
	}
	return fmt.Sprintf("%s tightens the rules for %s (%s), which these live resources break", version, path, f.Rule)
}
