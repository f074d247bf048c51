package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/planner"
	"github.com/kx-engine/kx/engine/internal/release"
)

type cluster = clustertest.Cluster

var (
	object = clustertest.Manifest

	stays = object("ConfigMap/stays", "data: {k: one}")
	old   = object("ConfigMap/old", "data: {k: one}")
	shop  = object("Namespace/shop", "")
	claim = object("PersistentVolumeClaim/data", claimSpec)
)

const (
	keep          = `metadata: {annotations: {kx/keep: "true"}}`
	replaceAlways = "metadata: {annotations: {kx/replace: always}}"
	claimSpec     = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

// describe lists a plan's writes, and the members that it leaves in the inventory untouched.
func describe(made *plan.Plan) string {
	var lines []string
	for _, step := range made.Steps {
		action := string(step.Action)
		if step.Role == plan.RoleRemoval && step.Action == plan.Update {
			action = "release"
		}
		if step.Writes() {
			lines = append(lines, fmt.Sprintf("%s %s/%s", action, step.Ref.Kind, step.Ref.Name))
		}
	}
	for _, entry := range made.Retained {
		lines = append(lines, fmt.Sprintf("retain %s/%s", entry.Kind, entry.Name))
	}
	return strings.Join(lines, ", ")
}

func TestDecisions(t *testing.T) {
	edit := func(name, fields string) func(*cluster) { return func(c *cluster) { c.Edit(name, fields) } }
	widget := object("Widget/w", "spec: {size: 1}")
	definition := `spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`
	for name, test := range map[string]struct {
		// before runs on the empty cluster, and after once installed is there.
		before, after    func(*cluster)
		installed, input []string
		options          plan.Options
		// Either the plan's description, or words of the refusal. warning has words of a warning.
		want, refusal, warning string
	}{
		"a new object":           {input: []string{old}, want: "create ConfigMap/old"},
		"no change":              {installed: []string{old}, input: []string{old}},
		"a changed field":        {installed: []string{old}, input: []string{object("ConfigMap/old", "data: {k: two}")}, want: "update ConfigMap/old"},
		"another's extra field":  {installed: []string{old}, after: edit("ConfigMap/old", "data: {theirs: x}"), input: []string{old}},
		"a member that is gone":  {installed: []string{old}, after: func(c *cluster) { c.Remove("ConfigMap/old") }, input: []string{old}, want: "create ConfigMap/old"},
		"a field of another's":   {installed: []string{old}, after: edit("ConfigMap/old", "data: {k: theirs}"), input: []string{old}, refusal: "outsider"},
		"the same, forced":       {installed: []string{old}, after: edit("ConfigMap/old", "data: {k: theirs}"), input: []string{old}, options: plan.Options{ForceConflicts: true}, want: "update ConfigMap/old"},
		"the inventory as input": {input: []string{object("Secret/kx-app", "")}, refusal: "inventory, history or lock"},

		"a prune":                  {installed: []string{old}, want: "delete ConfigMap/old"},
		"no pruning":               {installed: []string{old}, options: plan.Options{NoPrune: true}, want: "retain ConfigMap/old"},
		"a prune of what is gone":  {installed: []string{old}, after: func(c *cluster) { c.Remove("ConfigMap/old") }},
		"a prune of what is kept":  {installed: []string{old}, after: edit("ConfigMap/old", keep), want: "release ConfigMap/old"},
		"a member without a label": {installed: []string{old}, after: edit("ConfigMap/old", "metadata: {labels: null}"), warning: "no longer marked"},
		"a member made anew": {installed: []string{old}, warning: "created it anew", after: func(c *cluster) {
			copied := c.Get("ConfigMap/old")
			c.Remove("ConfigMap/old")
			c.Edit("ConfigMap/old", fmt.Sprintf("metadata: {labels: %s, managedFields: %s}", copied.Query("metadata.labels").Raw, copied.Query("metadata.managedFields").Raw))
		}},
		"a member that another controls": {installed: []string{old}, want: "release ConfigMap/old", after: func(c *cluster) {
			c.Edit("Widget/boss", "")
			c.Own("ConfigMap/old", "Widget/boss")
		}},
		"a member that became an inventory": {installed: []string{old}, after: edit("ConfigMap/old", "metadata: {labels: {kx/inventory: x}}"), warning: "inventory"},
		"a member that cannot be read": {
			installed: []string{widget}, after: func(c *cluster) { c.Forbid("get Widget") }, refusal: "forbidden",
		},
		"a built-in kind that discovery lacks": {
			installed: []string{object("ServiceAccount/a", "")}, after: func(c *cluster) { c.HideKind("ServiceAccount") },
			want: "retain ServiceAccount/a", warning: "does not list its kind",
		},
		"a kind that only its CRD knows": {
			before: edit("CustomResourceDefinition/widgets.example.com", definition), installed: []string{widget},
			after: func(c *cluster) { c.HideKind("Widget") }, want: "delete Widget/w",
		},
		"a kind that has no CRD any more": {installed: []string{widget}, after: func(c *cluster) { c.HideKind("Widget") }},

		"an empty namespace":              {installed: []string{shop}, want: "delete Namespace/shop"},
		"a namespace that was there":      {before: edit("Namespace/shop", ""), installed: []string{shop}, want: "release Namespace/shop"},
		"a namespace of Kubernetes' own":  {installed: []string{object("Namespace/kube-public", "")}, want: "release Namespace/kube-public"},
		"a namespace with another's work": {installed: []string{shop}, after: edit("ConfigMap/shop/theirs", ""), refusal: "--allow-cascade"},
		"the same, allowed":               {installed: []string{shop}, after: edit("ConfigMap/shop/theirs", ""), options: plan.Options{AllowCascade: true}, want: "delete Namespace/shop"},
		"a namespace with what is kept": {
			installed: []string{shop}, after: edit("ConfigMap/shop/theirs", keep), options: plan.Options{AllowCascade: true}, want: "release Namespace/shop",
		},
		"a namespace that is still needed": {
			installed: []string{shop, object("ConfigMap/shop/a", "")}, input: []string{object("ConfigMap/shop/a", "")},
			options: plan.Options{AllowCascade: true}, want: "retain Namespace/shop",
		},
		"an owner of data": {
			installed: []string{old}, after: func(c *cluster) { c.Own("PersistentVolumeClaim/data", "ConfigMap/old") }, refusal: "PersistentVolumeClaim default/data",
		},
		"a namespace with a member that is not pruned now": {
			installed: []string{shop, object("ServiceAccount/shop/a", "")}, after: func(c *cluster) { c.HideKind("ServiceAccount") },
			options: plan.Options{AllowCascade: true}, want: "retain ServiceAccount/a, retain Namespace/shop",
		},
		"a CRD with --keep-crds": {
			installed: []string{object("CustomResourceDefinition/widgets.example.com", definition)}, options: plan.Options{KeepCRDs: true},
			want: "release CustomResourceDefinition/widgets.example.com",
		},
		"a kind whose APIService does not list it": {
			before: edit("APIService/v1.example.com", "spec: {service: {name: backend}}"), installed: []string{widget},
			after: func(c *cluster) { c.HideKind("Widget") }, want: "retain Widget/w", warning: "APIService",
		},
		"replacing a claim": {
			installed: []string{claim}, input: []string{object("PersistentVolumeClaim/data", replaceAlways+", "+claimSpec)}, refusal: "may destroy its data",
		},
		"replacing the inventory's namespace": {
			input: []string{object("Namespace/default", replaceAlways)}, options: plan.Options{AllowCascade: true}, refusal: "holds the inventory",
		},
		"a claim that leaves the input": {installed: []string{claim}, want: "delete PersistentVolumeClaim/data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.New(t)
			if test.before != nil {
				test.before(c)
			}
			if c.Install(append(test.installed, stays)...); test.after != nil {
				test.after(c)
			}
			made, err := c.Plan(test.options, append(test.input, stays)...)
			assert.Empty(t, c.TakeWrites(), "planning writes nothing")
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, describe(made))
			assert.Contains(t, fmt.Sprint(made.Findings), test.warning)
		})
	}
}

func TestDeleteRefusesWhileAMemberCannotBeRead(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays, object("ServiceAccount/a", ""))
	c.HideKind("ServiceAccount")
	_, err := planner.MakeDestroy(t.Context(), c.Survey(), c.Bundle(), "", plan.Options{})
	assert.ErrorContains(t, err, "cannot be deleted")
}

func TestUnnamedDeleteTakesOnlyWhatKxAppliedWithoutAName(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays)
	c.Edit("ConfigMap/old", "")
	destroy := func(manifest string) (*plan.Plan, error) {
		bundle := c.Bundle(manifest)
		bundle.Name = ""
		return planner.MakeDestroy(t.Context(), c.Survey(), bundle, "", plan.Options{})
	}
	made, err := destroy(old)
	require.NoError(t, err)
	assert.Empty(t, describe(made))
	_, err = destroy(stays)
	assert.ErrorContains(t, err, `"app"`)
}

func TestOneEnvironmentIsNotPlannedOverAnother(t *testing.T) {
	c := clustertest.New(t)
	planFor := func(environment string) (*plan.Plan, error) {
		bundle := c.Bundle(stays)
		bundle.Environment = environment
		return planner.Make(t.Context(), c.Survey(), bundle, "", plan.Options{})
	}
	made, err := planFor("dev")
	require.NoError(t, err)
	_, err = c.Apply(made)
	require.NoError(t, err)
	for _, other := range []string{"prod", ""} {
		_, err = planFor(other)
		assert.ErrorContains(t, err, `belongs to the environment "dev"`)
	}
}

func TestKindOfAGroupWhoseDiscoveryFailedIsNotForgotten(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays, object("Widget/w", ""))
	c.HideKind("Widget")
	surveyed := c.Survey()
	surveyed.API = kube.NewAPI(surveyed.API.Resources, []string{"example.com/v1"})
	made, err := planner.Make(t.Context(), surveyed, c.Bundle(stays), "", plan.Options{})
	require.NoError(t, err)
	assert.Equal(t, "retain Widget/w", describe(made))
}

func TestNamespaceOfTheInventoryIsNotPruned(t *testing.T) {
	c := clustertest.New(t)
	elsewhere := object("ConfigMap/default/a", "")
	planIn := func(manifests ...string) *plan.Plan {
		made, err := planner.Make(t.Context(), c.Survey(), c.Bundle(manifests...), "shop", plan.Options{AllowCascade: true})
		require.NoError(t, err)
		return made
	}
	_, err := c.Apply(planIn(shop, elsewhere))
	require.NoError(t, err)
	assert.Equal(t, "retain Namespace/shop", describe(planIn(elsewhere)))
}

func TestSourceThatComesToNothingIsPrunedOnlyByForce(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays, old)
	for options, want := range map[*plan.Options]string{
		{}: "--force-prune", {ForcePrune: true}: "delete ConfigMap/old", {Skip: []string{"download"}}: "retain ConfigMap/old",
	} {
		bundle := c.Bundle(stays)
		bundle.Sources = []pipeline.Origin{{Name: "download"}}
		if made, err := planner.Make(t.Context(), c.Survey(), bundle, "", *options); err != nil {
			assert.ErrorContains(t, err, want)
		} else {
			assert.Equal(t, want, describe(made))
		}
	}
}

func TestUndoOfAFirstInstallReleasesWhatItTookOver(t *testing.T) {
	c := clustertest.New(t)
	c.Edit("ConfigMap/old", "data: {k: one}")
	result, err := c.Apply(c.MustPlan(old, stays))
	require.NoError(t, err)
	// The revision must not count as a good one to go back to.
	stored, err := release.Read(t.Context(), c.Client, result.Found.Installation)
	require.NoError(t, err)
	stored.Current().Status = release.Failed
	require.NoError(t, stored.Write(t.Context(), c.Client, stored.Record))
	made, err := planner.MakeUndo(t.Context(), c.Survey(), result.Found, result.Revision)
	require.NoError(t, err)
	assert.Equal(t, "delete ConfigMap/stays, release ConfigMap/old", describe(made))
}
