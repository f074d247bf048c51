package generated

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

func TestGroupsFindWhatSingleProbesDo(t *testing.T) {
	const count = 40
	template := fmt.Sprintf(`{{ range until %d }}{{ $p := randAlphaNum 16 }}
---
{apiVersion: v1, kind: Secret, metadata: {name: s{{ . }}}, stringData: {a: "x={{ $p }}"{{ if eq . 4 }}, b: {{ randAlphaNum 16 | quote }}{{ end }}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c{{ . }}}, data: {sum: {{ sha256sum $p | quote }}}}
{{ end }}`, count)
	configured, err := (&render.Chart{Helm: &helm.Chart{
		Metadata: &helm.Metadata{APIVersion: "v2", Name: "c"}, Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(template)}},
	}}).Configure(map[string]any{})
	require.NoError(t, err)
	chart := Chart{Identify: (*manifest.Object).ID, Render: func(from Source) (*render.Output, error) {
		return configured.Render(t.Context(), render.Input{Generate: from})
	}}
	base := func() Source { return StandIn }
	var made Values
	out, err := chart.Render(made.Record(base()))
	require.NoError(t, err)

	located := locateInGroups(chart, base, out, made.Draws)
	assert.Len(t, located, count-1, "all calls but the two that share an object")
	for index, spots := range located {
		other, err := probe(chart, base, made.Draws, index)
		require.NoError(t, err)
		assert.Len(t, spots, 2)
		assert.Equal(t, compare(chart, out, other, made.Draws[index]), spots, "call %d", index)
	}
}
