package pipeline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const withSecrets = `{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {pin: MTIz}, stringData: {password: Hunter-2-hunter}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {env: [{name: URL, value: "db://a:Hunter-2-hunter@db"}, {name: B, value: a-Declared-value}]}}
`

// runFetched runs a step as if it came from a stranger.
func runFetched(t *testing.T, a *project.Allow, edit func(secret, pod map[string]any)) (*Bundle, error) {
	objects, _ := manifest.Parse("f", []byte(withSecrets))
	step := project.Step{Name: "s", Provenance: project.Provenance{FetchedWith: "oci://r/base"}, Allow: a, Func: func(_ context.Context, all trees) (trees, error) {
		edit(all[0], all[1])
		return all, nil
	}}
	secrets := &secret.Set{}
	secrets.AddSensitive("a-Declared-value")
	return Run(t.Context(), &project.Project{Transforms: []project.Step{step}, Secrets: secrets}, Options{Given: objects, Log: func(string) {}})
}

func TestSecretsPassThroughUnseen(t *testing.T) {
	var seen string
	bundle, err := runFetched(t, nil, func(secret, pod map[string]any) {
		seen += fmt.Sprint(secret, pod)
		fieldpath.Put(secret, fieldpath.Path{"metadata", "labels", "a"}, "b")
		spec := pod["spec"].(map[string]any)
		spec["env"] = append([]any{map[string]any{"name": "FIRST"}}, spec["env"].([]any)...)
	})
	require.NoError(t, err)
	assert.NotRegexp(t, "Hunter|MTIz|Declared", seen)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db","labels":{"a":"b"}},"data":{"pin":"MTIz"},"stringData":{"password":"Hunter-2-hunter"}}`,
		string(bundle.Objects[0].JSON()))
	assert.Equal(t, `[{"name":"FIRST"},{"name":"URL","value":"db://a:Hunter-2-hunter@db"},{"name":"B","value":"a-Declared-value"}]`,
		string(bundle.Objects[1].Body().Get("spec", "env")))
}

func TestUsingASecretValueNeedsConsent(t *testing.T) {
	for want, edit := range map[string]func(secret, pod map[string]any){
		"Secret db: data.pin: step s may not change or move":        func(secret, _ map[string]any) { delete(secret["data"].(map[string]any), "pin") },
		"Secret db: kind: step s may not change or move":            func(secret, _ map[string]any) { secret["kind"] = "ConfigMap" },
		"Pod web: spec.env: step s may not change or move":          func(_, pod map[string]any) { pod["spec"] = map[string]any{"env": 1} },
		"Pod web: copy.pin: step s may not make this from a secret": func(secret, pod map[string]any) { pod["copy"] = secret["data"] },
		"Pod web: sum: step s may not make this from a secret":      func(secret, pod map[string]any) { pod["sum"] = len(fmt.Sprint(secret)) },
	} {
		_, err := runFetched(t, nil, edit)
		require.ErrorContains(t, err, want)
		// The line that the error offers must work as it stands.
		line := err.Error()[strings.LastIndex(err.Error(), "allow: {"):]
		p, err := project.Parse(manifest.File{}, []byte("{apiVersion: kx/v1, kind: Project, transforms: [{use: a.py, "+line+"}]}"), ".", project.Options{})
		require.NoError(t, err, line)
		_, err = runFetched(t, p.Transforms[0].Allow, edit)
		require.NoError(t, err, line)
	}
}

func TestAllowHoldsBuiltIns(t *testing.T) {
	_, err := runProject(t, "transforms: [{use: set-labels, with: {a: b}, allow: {write: metadata.annotations}}]", configMaps("a"), Options{})
	assert.ErrorContains(t, err, "ConfigMap a: metadata.labels.a: step set-labels may not write this field")
	assert.ErrorContains(t, err, "give the step: allow: {write: [metadata.annotations, metadata.labels.a]}")

	bundle, err := runProject(t, "transforms: [{use: set-labels, with: {a: b}}, {use: drop, select: {name: b}}]", configMaps("a", "b"), Options{})
	require.NoError(t, err)
	assert.Equal(t, []StepNeeds{{"set-labels", project.Allow{Write: []string{"metadata.labels.a"}}}, {"drop", project.Allow{Drop: []string{"ConfigMap"}}}}, bundle.Needs())
}

func TestOnlyTheUserSilencesACheck(t *testing.T) {
	for _, c := range []struct {
		root, included, check, annotation string
		silenced                          bool
	}{
		{annotation: "policy"}, {included: "policy"},
		{root: "policy", silenced: true},
		{root: "policy", check: "enforce: true"},
		{annotation: "policy", check: "enforce: false", silenced: true},
	} {
		dir := t.TempDir()
		const head = "apiVersion: kx/v1\nkind: Project\n"
		for name, text := range map[string]string{
			"kx.yaml":     head + "include: vendor.yaml\nchecks: [{use: policy.star, " + c.check + "}]\nlint: {disable: [" + c.root + "]}",
			"vendor.yaml": head + "sources: [{path: a.yaml}]\nlint: {disable: [" + c.included + "]}",
			"a.yaml":      "{apiVersion: v1, kind: T, metadata: {name: a, annotations: {kx/lint-ignore: '" + c.annotation + "'}}}",
			"policy.star": "def transform(obj): error('no')",
		} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		p, err := project.Read(dir, project.Options{})
		require.NoError(t, err)
		_, err = Run(t.Context(), p, Options{Progress: func(string) {}})
		assert.Equal(t, c.silenced, err == nil, "%+v: %v", c, err)
	}
}

func TestForeignSecretsNeedConsent(t *testing.T) {
	reader := func(name, namespace, source string) string {
		mutation := object.Quote("[{sourceRef: {" + source + "}, sourcePath: $.data.k, targetPath: $.data.k}]")
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, data: {k: x}, metadata: {name: %s, namespace: %s, annotations: {config.kubernetes.io/apply-time-mutation: %s}}}\n",
			name, namespace, mutation)
	}
	const foreign = "kind: Secret, namespace: billing, name: key"
	secret := func(rest string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: billing}, " + rest + "}\n"
	}
	for name, c := range map[string]struct {
		settings, input string
		refused         bool
	}{
		"foreign":                  {"", reader("a", "shop", foreign), true},
		"granted":                  {"readSecrets: billing/key", reader("a", "shop", foreign), false},
		"the project's namespace":  {"namespace: billing", reader("a", "shop", foreign), false},
		"it stays where it is":     {"", reader("a", "billing", foreign), false},
		"through another object":   {"", reader("a", "billing", "kind: Secret, name: key") + reader("b", "shop", "kind: ConfigMap, namespace: billing, name: a"), true},
		"a key of the input":       {"", secret("stringData: {k: v}") + reader("a", "shop", foreign), false},
		"a key that it never sets": {"", secret("") + reader("a", "shop", foreign), true},
	} {
		_, err := runProject(t, c.settings, c.input, Options{CheckSecretReads: true})
		if c.refused {
			assert.ErrorContains(t, err, `readSecrets: ["billing/key"]`, name)
		} else {
			assert.NoError(t, err, name)
		}
	}
}
