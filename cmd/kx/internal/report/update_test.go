package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func TestWriteUpdate(t *testing.T) {
	current := engine.UpdateResult{Name: "web", From: "2.0.0", To: "2.0.0"}
	lost := engine.Findings{{File: "prod.yaml", Line: 3, Message: "the value a`b no longer has an effect"}}
	defaults := []engine.ChangedDefault{{Source: "web", Path: "tag", Before: []byte(`"a"`), After: []byte(`"b"`)}}
	dry := engine.UpdateResult{Name: "web", From: "1.0.0", To: "2.0.0", DryRun: true, Files: []string{"kx.yaml"}, Reviews: []engine.UpdateReview{
		{Environment: "dev", ChangedDefaults: defaults, Plan: &engine.Plan{}},
		{Environment: "prod", ChangedDefaults: defaults, LostEffect: lost, Plan: &engine.Plan{}},
	}}
	for _, c := range []struct {
		result       engine.UpdateResult
		format, want string
	}{
		{current, "text", "web is at 2.0.0 already.\n"},
		{current, "markdown", "`web` is at `2.0.0` already.\n"},
		{dry, "text", "reach an object:\n  web:tag: \"a\" -> \"b\"\n\n"},
		{dry, "text", "so kx.yaml stayed unchanged"},
		{dry, "markdown", "- `` prod.yaml:3: the value a`b no longer has an effect (in prod) ``\n"},
	} {
		var out strings.Builder
		require.NoError(t, WriteUpdate(view.NewTerminal(nil, &out, &out), &c.result, c.format, false))
		assert.Contains(t, out.String(), c.want)
	}
}
