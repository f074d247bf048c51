package planner_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

func TestMembersAreReadAheadOfThePlan(t *testing.T) {
	c := clustertest.New(t)
	c.Install(stays, old)
	var lists atomic.Int32
	listed := make(chan struct{})
	c.Intercept(func(r clustertest.Request) error {
		if r.String() == "list ConfigMap/" && lists.Add(1) == 1 {
			close(listed)
		}
		return nil
	})
	surveyed, bundle := c.Survey(), c.Bundle(stays, changed)
	ahead := surveyed
	ahead.Ahead = planner.ReadAhead(t.Context(), c.Client, func() (planner.Cluster, error) { return surveyed, nil },
		planner.InstallationOf(bundle, ""), installation.Selection{})
	<-listed

	made, err := planner.Make(t.Context(), ahead, bundle, "", plan.Options{})
	require.NoError(t, err)
	assert.Equal(t, "update ConfigMap/old", describe(made))
	assert.EqualValues(t, 1, lists.Load())
}
