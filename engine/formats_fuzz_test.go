package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
)

// Whatever LoadPlan takes can be saved again, and reads back as the same changes.
func FuzzSavedPlan(f *testing.F) {
	f.Add(readFixture(f, "plan.json"))
	f.Add([]byte(`{"kind":"SavedPlan","format":1,"cluster":{"uid":"u"},"draft":{"reserve":[{"body":{"kind":"Secret"}}]},"charts":[{"lookups":[{}]}],
"steps":[{"role":"object","action":"create","object":{"apiVersion":"v1","kind":"Secret","name":"a"},"resource":{"kind":"Secret"},
"body":{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"data":{"k":"aHVudGVyMg=="}}}],"outputs":[{"name":"o","step":0}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		plan, err := engine.LoadPlan(content, "")
		if err != nil {
			return
		}
		saved, err := plan.Save(engine.SaveOptions{AllowPlaintextSecrets: true})
		if err != nil {
			require.ErrorContains(t, err, "belongs to no cluster")
			return
		}
		again, err := engine.LoadPlan(saved, "")
		require.NoError(t, err)
		require.Equal(t, actions(plan), actions(again))
	})
}
