package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine"
)

func TestSARIFPlacesAreInTheRepository(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(root, fstest.MapFS{"my app/a.yaml": {}}))
	for _, c := range []struct{ file, project, uri, message string }{
		{filepath.Join(root, "my app", "a.yaml"), "", "my%20app/a.yaml", "wrong"},
		{"https://example.com/a.yaml", filepath.Join(root, "kx.yaml"), "kx.yaml", "wrong (in https://example.com/a.yaml:7)"},
		{"web/templates/a.yaml", filepath.Join(root, "kx.yaml"), "kx.yaml", "wrong (in web/templates/a.yaml:7)"},
		{"http://example.com:8080/a.yaml", "", "./example.com:8080/a.yaml", "wrong (in http://example.com:8080/a.yaml:7)"},
	} {
		found := &engine.LintResult{Findings: engine.Findings{{Rule: "syntax", Severity: engine.SeverityError, Message: "wrong", File: c.file, Line: 7}}}
		log, err := json.Marshal(Lint{LintResult: found, Root: root, Project: c.project}.sarif())
		require.NoError(t, err)
		result := gjson.GetBytes(log, "runs.0.results.0")
		assert.Equal(t, c.uri, result.Get("locations.0.physicalLocation.artifactLocation.uri").Str)
		assert.Equal(t, c.message, result.Get("message.text").Str)
	}
}

func TestSARIFKeepsErrorsWithinGitHubsLimit(t *testing.T) {
	findings := append(slices.Repeat(engine.Findings{{Severity: engine.SeverityWarning}}, 5), engine.Finding{Severity: engine.SeverityError})
	assert.Equal(t, engine.Findings{{Severity: engine.SeverityError}, {Severity: engine.SeverityWarning}}, gravest(findings, 2))
}
