package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

func TestStalePlanIsRefusedOnEveryTry(t *testing.T) {
	server := clustertest.New(t)
	stays := clustertest.Manifest("ConfigMap/stays", "")
	server.Install(stays, clustertest.Manifest("ConfigMap/old", "data: {k: one}"))
	cluster, err := engine.Connect(server.Config, "")
	require.NoError(t, err)
	made, err := cluster.Plan(t.Context(), engine.Input{Name: "app", Files: []string{"-"}, Stdin: strings.NewReader(stays)}, engine.PlanOptions{})
	require.NoError(t, err)
	saved, err := made.Save(engine.SaveOptions{})
	require.NoError(t, err)
	loaded, err := engine.LoadPlan(saved, "")
	require.NoError(t, err)

	server.Edit("ConfigMap/old", "data: {k: precious}")
	for _, stale := range []*engine.Plan{loaded, made} {
		for try := range 3 {
			_, err := cluster.Apply(t.Context(), stale, engine.ApplyOptions{Immediate: try > 0})
			require.ErrorIs(t, err, engine.ErrStalePlan, "try %d", try+1)
		}
		savedAgain, err := stale.Save(engine.SaveOptions{})
		require.NoError(t, err)
		assert.JSONEq(t, string(saved), string(savedAgain), "applying must not change a plan")
	}
	assert.Empty(t, server.TakeWrites())
}
