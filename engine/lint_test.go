package engine_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/lintrule"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestLintFindsOnlyTrueErrorsInTheCorpus(t *testing.T) {
	bundles, err := os.ReadDir(testenv.Corpus(t))
	require.NoError(t, err)
	require.NotEmpty(t, bundles)
	for _, bundle := range bundles {
		if !bundle.IsDir() {
			continue
		}
		t.Run(bundle.Name(), func(t *testing.T) {
			result, err := engine.Lint(t.Context(), engine.Input{Files: []string{testenv.Corpus(t, bundle.Name())}}, engine.LintOptions{})
			require.NoError(t, err)
			assert.Positive(t, result.Checked)
			var got, want []string
			for _, f := range result.Findings {
				if f.Severity == engine.SeverityError {
					got = append(got, f.Rule+" "+f.Object.Kind)
				}
			}
			if bundle.Name() == "calico-2022" {
				want = []string{"removed-api PodSecurityPolicy"}
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestLintKubeVersion(t *testing.T) {
	lint := func(version string) (*engine.LintResult, error) {
		return engine.Lint(t.Context(), engine.Input{Files: []string{"-"}, Stdin: strings.NewReader("")}, engine.LintOptions{KubeVersion: version})
	}
	for _, version := range []string{"1.30", "v1.30.3", "1.30.2-gke.1", "1.30+"} {
		result, err := lint(version)
		require.NoError(t, err)
		assert.Equal(t, "1.30", result.KubeVersion)
	}
	for _, version := range []string{"1.3", "1.99", "2.30", "30", "latest"} {
		_, err := lint(version)
		assert.ErrorContains(t, err, "give a version from 1.22 to", version)
	}
}

func TestLintRulesAreDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "lint.md"))
	require.NoError(t, err)
	var documented []lintrule.Rule
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| (?:error|warning|info)[^|]*\\| (.*) \\|$").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, lintrule.Rule{ID: row[1], Summary: row[2]})
	}
	assert.Equal(t, lintrule.All(), documented)
}

// An id is a constant named rule..., or the first argument of a function that makes a finding.
func TestEveryRuleInTheSourceIsListed(t *testing.T) {
	id := regexp.MustCompile(`(?:\b[rR]ule[A-Z]\w* += |\bRule: +|\.(?:Errorf|Warnf|Infof)\()"([a-z]+(?:-[a-z]+)*)"[,\n]`)
	var files []string
	require.NoError(t, filepath.WalkDir("internal", func(path string, _ fs.DirEntry, err error) error {
		// Only a plan can have the findings of review, and of change less its graph, so lint never reports them.
		path = filepath.ToSlash(path)
		ofPlans := strings.HasPrefix(path, "internal/review/") || path == "internal/pipeline/restore.go" || path == "internal/loader/selection.go" ||
			strings.HasPrefix(path, "internal/change/") && !strings.HasPrefix(path, "internal/change/graph/")
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !ofPlans {
			files = append(files, path)
		}
		return err
	}))
	found := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range id.FindAllSubmatch(source, -1) {
			found++
			assert.NotEmpty(t, lintrule.Summary(string(match[1])), "%s has the rule %s; add it to internal/lintrule and docs/lint.md", file, match[1])
		}
	}
	assert.Greater(t, found, 30)
}
