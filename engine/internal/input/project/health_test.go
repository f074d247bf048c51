package project

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

func TestHealthRulesInBothSpellings(t *testing.T) {
	p, err := parse(start+`vars: {wanted: Up}
health:
  - {apiVersion: example.com/v1, kind: Widget, ready: "status.phase == '${wanted}'", failed: status.burnt}
  - apiVersion: example.org/v1beta2
    inProgress: has(status.job)
    current: >
      status.conditions.filter(e, e.type == 'Synced').all(e, e.status == 'True')
  - {apiVersion: v1, kind: Secret, ready: true}
`, nil)
	require.NoError(t, err)
	require.Equal(t, rule.Set{
		{Group: "example.com", Kind: "Widget", Expressions: rule.Expressions{Ready: "status.phase == 'Up'", Failed: "status.burnt"}},
		{Group: "example.org", Kind: rule.AnyKind, Expressions: rule.Expressions{
			Ready: "status.conditions.filter(e, e.type == 'Synced').all(e, e.status == 'True')", Progressing: "has(status.job)",
		}},
		{Kind: "Secret", Expressions: rule.Expressions{Ready: "true"}},
	}, p.Health)
}

func TestMistakesInHealthRules(t *testing.T) {
	const widget = "health:\n- apiVersion: a.io/v1\n  kind: W\n"
	for text, want := range map[string]string{
		widget:                                    "at least one of ready",
		widget + "  redy: status.up":              `did you mean "ready"?`,
		widget + "  ready: status.up ==":          "kx.yaml:6: health[0].ready: bad CEL",
		widget + "  ready: staus.up":              "undeclared reference to 'staus'",
		widget + "  ready: size(status.parts)":    "not a boolean",
		widget + "  ready:":                       "this is required",
		widget + "  ready: true\n  current: true": "current is another name for ready",
		widget + "  ready: true\n- {apiVersion: a.io/v2, kind: W, ready: true}":                 "same kind",
		widget + "  ready: status.key == '${key}'\nvars: {key: s3cr3t-value}\nsensitive: [key]": "sensitive variable",
		"health: [{apiVersion: a.io, kind: W, ready: true}]":                                    "such as a.io/v1",
		"health: [{kind: W, ready: true}]":                                                      "apiVersion: this is required",
		"health: [status.up]":                                                                   "a health rule is a mapping",
	} {
		_, err := parse(start+text, nil)
		require.ErrorContains(t, err, want, text)
		require.Len(t, err, 1, "one mistake gives one message:\n%s", err)
	}
}

func TestHealthRulesOfIncludedProjects(t *testing.T) {
	dir := t.TempDir()
	ruleThat := func(ready string) string { return "health: [{apiVersion: a.io/v1, kind: W, ready: " + ready + "}]\n" }
	for name, ready := range map[string]string{"a.yaml": "status.a", "same.yaml": "status.a", "b.yaml": "status.b"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(start+ruleThat(ready)), 0o600))
	}
	read := func(text string) (*Project, error) {
		return Parse(manifest.File{Name: filepath.Join(dir, "kx.yaml")}, []byte(start+text), dir, Options{})
	}
	for text, want := range map[string]string{"include: [a.yaml, same.yaml]": "status.a", ruleThat("status.own") + "include: [a.yaml, b.yaml]": "status.own"} {
		p, err := read(text)
		require.NoError(t, err)
		require.Equal(t, rule.Set{{Group: "a.io", Kind: "W", Expressions: rule.Expressions{Ready: want}}}, p.Health)
	}
	_, err := read("include: [a.yaml, b.yaml]")
	require.ErrorContains(t, err, "different health rules for W")
}
