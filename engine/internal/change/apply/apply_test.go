package apply_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/apply"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

type cluster = clustertest.Cluster

const inventory = "write Secret/kx-app"

// configMap returns a manifest that depends on other ConfigMaps.
func configMap(name string, needs ...string) string {
	if len(needs) == 0 {
		return clustertest.Manifest("ConfigMap/"+name, "")
	}
	return clustertest.Manifest("ConfigMap/"+name, fmt.Sprintf("metadata: {annotations: {config.kubernetes.io/depends-on: %q}}",
		"/namespaces/default/ConfigMap/"+strings.Join(needs, ",/namespaces/default/ConfigMap/")))
}

func outcomes(result *apply.Result) map[string]string {
	byName := map[string]string{}
	for _, outcome := range result.Outcomes {
		byName[outcome.Object.Name] = outcome.Type
	}
	return byName
}

func members(t *testing.T, c *cluster) (names []string) {
	stored, err := installation.Read(t.Context(), c.Client, installation.Ref{Name: "app", Namespace: "default"})
	require.NoError(t, err)
	for _, entry := range stored.Entries {
		names = append(names, entry.Name)
	}
	return slices.Sorted(slices.Values(names))
}

// before runs an action once, just before a request is answered.
func before(c *cluster, request string, action func()) {
	once := sync.OnceFunc(action)
	c.Intercept(func(r clustertest.Request) error {
		if r.String() == request {
			once()
		}
		return nil
	})
}

func TestInventoryThenWritesInOrderThenPrunesInReverse(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("base"), configMap("top", "base"))
	_, err := c.Apply(c.MustPlan(configMap("third", "second"), configMap("second", "first"), configMap("first"), configMap("stays")))
	require.NoError(t, err)
	assert.Equal(t, []string{
		inventory, "write ConfigMap/first", "write ConfigMap/second", "write ConfigMap/third", "delete ConfigMap/top", "delete ConfigMap/base", inventory,
	}, c.TakeWrites())
}

func TestSlowWriteHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	c := clustertest.New(t)
	made := c.MustPlan(configMap("slow"), configMap("a"), configMap("b", "a"))
	reached := make(chan struct{})
	c.Intercept(func(r clustertest.Request) error {
		switch r.String() {
		case "write ConfigMap/b":
			close(reached)
		case "write ConfigMap/slow":
			<-reached
		}
		return nil
	})
	result, err := c.Apply(made)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"slow": "applied", "a": "applied", "b": "applied"}, outcomes(result))
}

func TestFailureSkipsWhatNeedsItAndAllPruning(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("old"))
	made := c.MustPlan(configMap("stays"), configMap("bad"), configMap("after", "bad"), configMap("beside"))
	c.Intercept(func(r clustertest.Request) error {
		if r.String() == "write ConfigMap/bad" {
			return errors.New("no")
		}
		return nil
	})
	result, err := c.Apply(made)
	require.EqualError(t, err, "1 failed and 2 skipped")
	assert.Equal(t, map[string]string{"stays": "unchanged", "bad": "failed", "after": "skipped", "beside": "applied", "old": "skipped"}, outcomes(result))
	assert.Subset(t, members(t, c), []string{"beside", "old", "stays"})
}

func TestDeletionLooksAgainJustBefore(t *testing.T) {
	const old = "ConfigMap/old"
	for name, test := range map[string]struct {
		meanwhile func(*cluster)
		outcome   string
	}{
		"marked to be kept": {func(c *cluster) { c.Edit(old, `metadata: {annotations: {kx/keep: "true"}}`) }, "kx/keep"},
		"no longer ours":    {func(c *cluster) { c.Edit(old, "metadata: {labels: null}") }, "no longer marked"},
		"owns data now":     {func(c *cluster) { c.Own("PersistentVolumeClaim/data", old) }, "which the plan did not name"},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(t)
			c.Install(configMap("stays"), configMap("old"))
			made := c.MustPlan(configMap("stays"), configMap("new"))
			before(c, "write ConfigMap/new", func() { test.meanwhile(c) })
			result, _ := c.Apply(made)
			assert.NotNil(t, c.Get(old))
			assert.Contains(t, result.Outcomes[len(result.Outcomes)-1].Message, test.outcome)
		})
	}
}

func TestObjectMadeAnewIsNotDeletedAndNeitherAreItsChildren(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("old"))
	made := c.MustPlan(configMap("stays"), configMap("new"))
	before(c, "write ConfigMap/new", func() {
		labels := c.Get("ConfigMap/old").Query("metadata.labels").Raw
		c.Remove("ConfigMap/old")
		c.Edit("ConfigMap/old", "metadata: {labels: "+labels+"}")
		c.Own("ConfigMap/child", "ConfigMap/old")
	})
	_, err := c.Apply(made)
	require.NoError(t, err)
	assert.Equal(t, []string{inventory, "write ConfigMap/new", inventory}, c.TakeWrites())
}

func TestDeletionUnderWayIsNotRequestedAgain(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("old"))
	made := c.MustPlan(configMap("stays"), configMap("new"))
	before(c, "write ConfigMap/new", func() {
		c.Edit("ConfigMap/old", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [orphan]}`)
	})
	_, err := c.Apply(made)
	require.NoError(t, err)
	assert.Equal(t, []string{inventory, "write ConfigMap/new", inventory}, c.TakeWrites())
}

func TestNamespaceIsLookedIntoAfterTheDeletionsBeforeIt(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), clustertest.Manifest("Namespace/shop", ""), clustertest.Manifest("ConfigMap/shop/old", ""))
	made := c.MustPlan(configMap("stays"))
	before(c, "delete ConfigMap/old", func() { c.Edit("Widget/shop/theirs", "") })
	result, err := c.Apply(made)
	require.Error(t, err)
	assert.Contains(t, fmt.Sprint(result.Outcomes), "would take along Widget shop/theirs")
	assert.NotNil(t, c.Get("Namespace/shop"))
}

func TestAllowedCascadeTakesOnlyTheDataThatThePlanNamed(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("old"))
	made, err := c.Plan(plan.Options{AllowCascade: true}, configMap("stays"))
	require.NoError(t, err)
	c.Own("PersistentVolumeClaim/data", "ConfigMap/old")
	result, err := c.Apply(made)
	require.Error(t, err)
	assert.Contains(t, fmt.Sprint(result.Outcomes), "which the plan did not name")
	assert.Equal(t, []string{"old", "stays"}, members(t, c))
}

func TestPlanIsStaleOnceAnotherRunHasWritten(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"))
	made := c.MustPlan(configMap("stays"), configMap("mine"))
	c.Install(configMap("stays"), configMap("theirs"))
	for _, immediate := range []bool{true, false} {
		_, err := apply.Run(t.Context(), c.Client, made, apply.Options{Immediate: immediate})
		require.ErrorIs(t, err, plan.ErrStale)
	}
	assert.Empty(t, c.TakeWrites())
}

func TestOwnerOfAKeptObjectIsDeletedByOrphaning(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("old"))
	c.Own("ConfigMap/kept", "ConfigMap/old")
	c.Edit("ConfigMap/kept", `metadata: {annotations: {kx/keep: "true"}}`)
	c.Own("ConfigMap/other", "ConfigMap/old")
	_, err := c.Apply(c.MustPlan(configMap("stays")))
	require.NoError(t, err)
	assert.Equal(t, []string{inventory, "orphan ConfigMap/old", "delete ConfigMap/other", inventory}, c.TakeWrites())
}

func TestDeletePolicyOfAHookNeverTakesAClaim(t *testing.T) {
	c := clustertest.New(t)
	const hook = "metadata: {annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}"
	bundle := c.Bundle(configMap("stays"), clustertest.Manifest("ConfigMap/setup", hook), clustertest.Manifest("PersistentVolumeClaim/data",
		hook+", spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
	bundle.Charts = map[string]bool{"": true}
	made, err := planner.Make(t.Context(), c.Survey(), bundle, "", plan.Options{})
	require.NoError(t, err)
	_, err = c.Apply(made)
	require.NoError(t, err)
	assert.Nil(t, c.Get("ConfigMap/setup"))
	assert.NotNil(t, c.Get("PersistentVolumeClaim/data"))
}
