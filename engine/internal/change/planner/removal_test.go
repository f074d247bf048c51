package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

func TestDeleteRefusesWhileAMemberCannotBeRead(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays, object("ServiceAccount/a", ""))
	c.HideKind("ServiceAccount")
	_, err := planner.MakeDelete(t.Context(), c.Survey(), c.Bundle(), "", planner.AllMembers, plan.Options{})
	assert.ErrorContains(t, err, "cannot be deleted")
}

func TestUnnamedDeleteTakesOnlyWhatKxAppliedWithoutAName(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays)
	c.Edit("ConfigMap/old", "")
	destroy := func(manifest string) (*plan.Plan, error) {
		bundle := c.Bundle(manifest)
		bundle.Name = ""
		return planner.MakeDelete(t.Context(), c.Survey(), bundle, "", planner.AllMembers, plan.Options{})
	}
	made, err := destroy(old)
	require.NoError(t, err)
	assert.Empty(t, describe(made))
	_, err = destroy(stays)
	assert.ErrorContains(t, err, "another kx installation")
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
		{}: "PlanOptions.ForcePrune", {ForcePrune: true}: "delete ConfigMap/old", {Selection: installation.Selection{Skip: []string{"download"}}}: "retain ConfigMap/old",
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
	stored, err := installation.Read(t.Context(), c.Client, result.Found.Installation)
	require.NoError(t, err)
	stored.Current().Status = installation.Failed
	require.NoError(t, stored.Write(t.Context(), c.Client, stored.Record))
	made, err := planner.MakeUndo(t.Context(), c.Survey(), result.Found, result.Revision)
	require.NoError(t, err)
	assert.Equal(t, "delete ConfigMap/stays, release ConfigMap/old", describe(made))
}

func TestNothingIsPrunedBesideAnEmptySource(t *testing.T) {
	c := clustertest.New(t)
	bundle := c.Bundle()
	bundle.Objects, _ = manifest.File{Name: "app.yaml", Source: "app"}.Parse([]byte(stays + "\n---\n" + old))
	made, err := planner.Make(t.Context(), c.Survey(), bundle, "", plan.Options{})
	require.NoError(t, err)
	_, err = c.Apply(made)
	require.NoError(t, err)

	empty := manifest.Position{File: "download.yaml"}
	bundle.Objects, bundle.Sources = bundle.Objects[:1], []pipeline.Origin{{Name: "app"}, {Name: "download", Position: empty}}
	bundle.Findings = manifest.Findings{{Rule: pipeline.RuleNoObjects, Severity: manifest.Warning, Position: empty, Message: "no objects"}}
	_, err = planner.Make(t.Context(), c.Survey(), bundle, "", plan.Options{})
	assert.ErrorContains(t, err, "no objects, so kx will not prune")
}

func TestAnotherProjectUnderTheSameNameIsRefused(t *testing.T) {
	for _, installed := range []string{old, claim} {
		c := clustertest.New(t)
		c.Install(installed)
		_, err := c.Plan(plan.Options{}, stays)
		assert.ErrorContains(t, err, "give it a name of its own")
		_, err = c.Plan(plan.Options{ForcePrune: true}, stays)
		assert.NoError(t, err)
	}
}

func TestDeleteObeysAKeepThatOnlyTheManifestHas(t *testing.T) {
	c := clustertest.New(t)
	c.Install(shop, object("ConfigMap/shop/a", ""), old)
	made, err := planner.MakeDelete(t.Context(), c.Survey(), c.Bundle(object("ConfigMap/shop/a", keep)), "", planner.AllMembers, plan.Options{AllowCascade: true})
	require.NoError(t, err)
	assert.Equal(t, "delete ConfigMap/old, release ConfigMap/a, release Namespace/shop", describe(made))
}

func TestDeleteWithoutAnInventoryLeavesANamespaceThatOthersWrote(t *testing.T) {
	for _, edited := range []bool{false, true} {
		c := clustertest.New(t)
		made, err := planner.Make(t.Context(), c.Survey(), c.Bundle(shop), "shop", plan.Options{})
		require.NoError(t, err)
		_, err = c.Apply(made)
		require.NoError(t, err)
		c.Remove("Secret/shop/kx-app")
		want := "delete Namespace/shop"
		if edited {
			c.Edit("Namespace/shop", "metadata: {labels: {team: theirs}}")
			want = ""
		}
		made, err = planner.MakeDelete(t.Context(), c.Survey(), c.Bundle(), "shop", planner.AllMembers, plan.Options{})
		require.NoError(t, err)
		assert.Equal(t, want, describe(made))
	}
}

func TestUndoRemovesTheFailedHookUnlessItIsKept(t *testing.T) {
	for kept, want := range map[bool]string{false: "delete Pod/migrate", true: "release Pod/migrate"} {
		c := clustertest.New(t)
		planWith := func(manifests ...string) *plan.Plan {
			bundle := c.Bundle(manifests...)
			bundle.Charts = map[string]bool{"": true}
			made, err := planner.Make(t.Context(), c.Survey(), bundle, "", plan.Options{})
			require.NoError(t, err)
			return made
		}
		hook := object("Pod/migrate", `metadata: {annotations: {helm.sh/hook: pre-upgrade}},
			spec: {restartPolicy: Never, containers: [{name: c, image: i}]}`)
		c.Intercept(func(r clustertest.Request) error {
			if r.Resource.Kind == "Pod" && c.Get("Pod/migrate") != nil {
				c.Edit("Pod/migrate", "status: {phase: Failed}")
			}
			return nil
		})
		_, err := c.Apply(planWith(old, hook))
		require.NoError(t, err)
		result, err := c.Apply(planWith(changed, hook))
		require.Error(t, err)
		c.Edit("Pod/migrate", fmt.Sprintf(`metadata: {annotations: {kx/keep: "%t"}}`, kept))
		made, err := planner.MakeUndo(t.Context(), c.Survey(), result.Found, result.Revision)
		require.NoError(t, err)
		assert.Equal(t, want, describe(made))
	}
}
