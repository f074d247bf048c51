package plan

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/secret"
)

func TestASavedPlanKnowsTheSecretsAmongAChartsValues(t *testing.T) {
	p := &Plan{Cluster: kube.Identity{Server: "a"}, Secrets: &secret.Set{}}
	p.Charts = []installation.Chart{{Source: "web", Values: json.RawMessage(`{"pin":"zrt"}`)}}
	p.Secrets.AddSensitive("zrt")
	p.Secrets.AllFieldsKnown()
	content, err := p.Save("", true)
	require.NoError(t, err)
	loaded, err := Load(content, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"zrt"}, loaded.Secrets.SensitiveValues())
}
