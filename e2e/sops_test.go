package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

// encrypt writes a file as the real sops encrypts it for a key.
func (s *scene) encrypt(key *age.X25519Identity, name, content string, flags ...string) {
	s.Helper()
	s.write(name, content)
	s.startProgram(testenv.Need(s, "sops"), append(append([]string{"encrypt", "--in-place", "--age", key.Recipient().String()}, flags...), name)...).wait().ok()
}

// keepsOut expects none of the values in any file under dir.
func (s *scene) keepsOut(dir string, values ...string) {
	s.Helper()
	require.NoError(s, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text := readFile(s, path)
			for _, value := range values {
				assert.False(s, strings.Contains(text, value) || strings.Contains(text, encoded(value)), "%s holds %s", path, value)
			}
		}
		return err
	}))
}

func TestSOPSValuesReachTheClusterAndNothingElse(t *testing.T) {
	s, key := begin(t), must(age.GenerateX25519Identity())
	scratch := t.TempDir()
	s.env = append(s.env, "KX_CACHE_DIR="+filepath.Join(scratch, "cache"), "TMPDIR="+scratch)
	const inVariable, inValues, inManifest, inKustomization, rotated = "var-Qx81-lynx", "values-Zr47-heron", "manifest-Jw29-otter", "dotenv-Kp63-ibex", "rotated-Vb55-stoat"
	values := []string{inVariable, inValues, inManifest, inKustomization, rotated}
	s.encrypt(key, "vars.yaml", "token: "+inVariable)
	s.encrypt(key, "values.json", `{"token": "`+inValues+`"}`)
	s.encrypt(key, "app.yaml", secret("db", "password: "+inManifest), "--encrypted-regex", "^(data|stringData)$")
	s.encrypt(key, "overlay/app.env", "TOKEN="+inKustomization)
	s.write("overlay/kustomization.yaml", "secretGenerator: [{name: generated, envs: [app.env], options: {disableNameSuffixHash: true}}]")
	s.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	s.write("chart/templates/a.yaml", configMap("from-chart", "url: 'db://me:{{ .Values.token }}@db'"))
	s.write("chart/templates/NOTES.txt", "Sign in with {{ .Values.token }}.")
	s.write("plain.yaml", configMap("plain"))
	s.project("vars: {token: }", "varFiles: [vars.yaml]",
		"sources: [{path: app.yaml}, {path: plain.yaml}, {kustomize: overlay}, {name: chart, helm: {chart: ./chart, valuesFiles: [values.json]}}]",
		`transforms: [{use: patch, select: {name: plain}, with: {patch: {data: {token: "Bearer ${token}"}}}}]`,
		`outputs: {token: {from: {kind: ConfigMap, name: plain}, jsonpath: "{.data.token}"}}`)

	s.kx("lint").ok().says("vars.yaml", "values.json", "app.yaml", "app.env", "were not checked")
	s.kx("render").fails("vars.yaml", "sops has none of its keys")
	s.env = append(s.env, "SOPS_AGE_KEY="+key.String())
	s.kx("render").ok().says(inVariable, inValues, inManifest, encoded(inKustomization)).omits("ENC[", "sops")

	each := func(commands ...string) {
		t.Helper()
		for _, command := range commands {
			s.kx(strings.Fields(command)...).ok().hides(values...)
		}
	}
	each("render --explain", "render --explain -o json", "graph", "images -o json", "lock", "plan --offline --detail")
	s.hiddenInPlans([]string{"--detail"}, values...)
	s.expect("ConfigMap/plain", "data.token", "Bearer "+inVariable)
	s.expect("ConfigMap/from-chart", "data.url", "db://me:"+inValues+"@db")
	s.expect("Secret/db", "data.password", encoded(inManifest))

	// The old value is in the cluster and in the history, but no longer in the project.
	s.encrypt(key, "vars.yaml", "token: "+rotated)
	s.kx("plan", "--out", "clear.plan").fails("KX_PLAN_KEY").hides(values...)
	s.env = append(s.env, "KX_PLAN_KEY="+must(age.GenerateX25519Identity()).String())
	each("plan --detail", "plan -o json", "plan -o markdown", "plan --out saved.plan", "apply --plan saved.plan --yes --detail")
	s.edit("ConfigMap/plain", `{data: {token: other}}`)
	s.kx("drift").exits(2).hides(values...)
	s.kx("drift", "-o", "json").exits(2).hides(values...)
	each("apply --yes --force-conflicts -o json", "status -o json", "output", "history", "history 1 2 --detail", "history 1 2 -o json",
		"rollback 1 --dry-run --detail", "rollback 1 --dry-run -o json")
	s.kx("output", "token").fails("holds a secret").hides(values...)

	// Errors that quote a value: from lint, from a step's settings and from a chart.
	s.project("vars: {token: }", "varFiles: [vars.yaml]", "sources: [{path: plain.yaml}]", `transforms: [{use: patch, with: {patch: {metadata: {labels: {a: "${token}!"}}}}}]`)
	for _, format := range []string{"text", "json", "sarif", "junit", "github"} {
		s.kx("lint", "-o", format).exits(1).says("invalid-label").hides(values...)
	}
	s.kx("plan").fails("***").hides(values...)
	s.project("vars: {token: }", "varFiles: [vars.yaml]", "sources: [{path: plain.yaml}]", `transforms: [{use: set-image, with: {newTag: "${token}!"}}]`)
	s.kx("render").fails("***").hides(values...)
	s.write("chart/templates/a.yaml", "{{ fail .Values.token }}")
	s.project("sources: [{name: chart, helm: {chart: ./chart, valuesFiles: [values.json]}}]")
	s.kx("render").fails("***").hides(values...)

	s.keepsOut(s.dir, values...)
	s.keepsOut(scratch, values...)
	// A revision is a Secret, and holds the values for a rollback. They are in no other part of it, nor in the inventory.
	for _, name := range s.names("Secret") {
		if stored := s.get("Secret/" + name); strings.HasPrefix(name, "kx") {
			text := stored.Get("metadata").Raw
			for _, data := range stored.Get("data").Map() {
				if name == "kx-app" {
					text += unzipped(must(base64.StdEncoding.DecodeString(data.String())))
				}
			}
			for _, value := range values {
				assert.NotContains(t, text, value, name)
			}
		}
	}
	s.env = append(s.env, "SOPS_AGE_KEY=")
	s.uninstall().ok().hides(values...)
}

func unzipped(data []byte) string {
	if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data = must(io.ReadAll(reader))
	}
	return string(data)
}

func TestAnEncryptedValueIsNeverApplied(t *testing.T) {
	s, key := begin(t), must(age.GenerateX25519Identity())
	s.env = append(s.env, "SOPS_AGE_KEY="+key.String())
	s.encrypt(key, "app.yaml", secret("db", "password: "+password), "--encrypted-regex", "^stringData$")
	whole := s.read("app.yaml")

	withoutKeys, _, _ := strings.Cut(whole, "\nsops:")
	s.manifests(withoutKeys)
	s.tryApply().fails("stringData.password", "is encrypted with SOPS")
	s.manifests(strings.Replace(whole, "name: db", "name: other", 1))
	s.tryApply().fails("changed without sops")
	s.manifests(whole)
	s.env = append(s.env, "PATH="+os.DevNull)
	s.tryApply().fails("sops is not on PATH")
	assert.Empty(t, s.names("Secret"))
}
