package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

func TestChainOfMutationsIsPlannedWithLinearWork(t *testing.T) {
	cluster := clustertest.New(t)
	allocations := func(length int) float64 {
		manifests := []string{clustertest.Manifest("ConfigMap/c0", "data: {a: b}")}
		for i := range length {
			manifests = append(manifests, clustertest.Manifest(fmt.Sprint("ConfigMap/c", i+1), fmt.Sprintf(`data: {a: b}, metadata: {annotations: {`+
				`config.kubernetes.io/apply-time-mutation: '[{sourceRef: {kind: ConfigMap, name: c%d}, sourcePath: $.data.a, targetPath: $.data.a}]'}}`, i)))
		}
		bundle := cluster.Bundle(manifests...)
		return testing.AllocsPerRun(1, func() {
			_, err := planner.Make(t.Context(), planner.Cluster{}, bundle, "", plan.Options{})
			require.NoError(t, err)
		})
	}
	assert.Less(t, allocations(100), 15*allocations(10))
}
