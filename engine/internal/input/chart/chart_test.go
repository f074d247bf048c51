package chart

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const metadata = "apiVersion: v2\nname: web\nversion: 1.0.0\n"

func write(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// facts is a template whose one value is the given text.
func facts(text string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\ndata:\n  facts: " + text + "\n"
}

func surroundings(t *testing.T) Surroundings {
	return Surroundings{
		Installation: installation.Ref{Namespace: "home"}, Secrets: &secret.Set{}, SecretAccess: (&project.Project{}).SecretAccess("home"),
		Load: load.Options{
			Fetcher: &fetch.Fetcher{CacheDir: t.TempDir()}, Log: func(string) {},
			ReadValues: func(_ context.Context, path string) ([]byte, error) { return os.ReadFile(path) },
		},
	}
}

func objectsOf(t *testing.T, c project.Chart, with Surroundings) ([]*manifest.Object, manifest.Findings) {
	return Open(t.Context(), project.Source{Name: "site", Helm: &c}, with).Objects(t.Context(), nil)
}

func factsOf(t *testing.T, c project.Chart, with Surroundings) string {
	t.Helper()
	objects, findings := objectsOf(t, c, with)
	require.NoError(t, findings.Err())
	var all []string
	for _, o := range objects {
		all = append(all, o.Body().Get("data", "facts").Text())
	}
	return strings.Join(all, "; ")
}

func runHelm(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "helm"), args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return output
}

func isolateHelm(t *testing.T) {
	for _, name := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
}

func TestObjectsEqualThoseOfHelmTemplate(t *testing.T) {
	dir := write(t, map[string]string{
		"Chart.yaml": metadata + `appVersion: "2.0"
dependencies:
  - {name: db, version: 1.x, alias: main, import-values: [{child: port, parent: imported}]}
  - {name: db, version: 1.x, alias: spare, condition: spare.enabled}
  - {name: db, version: 1.x, alias: tagged, tags: [extra]}
`,
		"values.yaml": "global: {team: a}\nspare: {enabled: true}\ngone: 1\nbig: 100000\ngreeting: '{{ .Release.Name }} {{ include \"shout\" . }}'\n",
		"mine.yaml":   "global: {team: b}\nspare: {enabled: false}\ntags: {extra: true}\ngone: null\nmain: {port: {number: 5}}\n",
		".helmignore": "files/ignored.txt\n", "files/a.txt": "one\r\ntwo\n", "files/ignored.txt": "no",
		"crds/thing.yaml":        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: 'things.{{ not.a.template }}'}\n",
		"templates/_helpers.tpl": `{{ define "shout" }}{{ range $i, $c := list "a" "b" "c" }}{{ if eq $i 1 }}{{ continue }}{{ else if $c }}{{ upper $c }}{{ end }}{{ end }}{{ end }}{{ define "overridden" }}parent{{ end }}`,
		"templates/NOTES.txt":    "kind: NoObject",
		"templates/all.yaml": `{{- /* a comment */ -}}
apiVersion: v1
kind: Service
metadata: {name: last}
---
{{- range until 2 }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "loop-{{ . }}", labels: { {{- "a: b" -}} }}
---
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata: {name: values}
data:
  values: {{ toJson .Values | quote }}
  big: "{{ .Values.big }} {{ 1.50 }} {{ 'x' }} {{ 0x10 }} {{ .Values.missing }}"
  tpl: {{ tpl .Values.greeting . }} {{ . | tpl "{{ .Chart.AppVersion }}" }} {{ (tpl "{{ 1 }}" .) | len }}
  raw: {{ printf ` + "`%s\\n`" + ` "a" | quote }}
  with: {{ with .Values.missing }}no{{ else with .Values.big }}other{{ end }}
  template: {{ .Template.Name }} {{ .Release.Service }} {{ .Release.Revision }} {{ .Release.IsInstall }}
  files: {{ (.Files.Glob "files/*").AsConfig | quote }}
  kube: {{ .Capabilities.KubeVersion }} {{ lookup "v1" "Secret" "a" "b" | len }}
  last: |
    text
`,
		"templates/hook.yaml":             "apiVersion: v1\nkind: Secret\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-install}}\n",
		"charts/db/Chart.yaml":            "apiVersion: v2\nname: db\nversion: 1.2.0\n",
		"charts/db/values.yaml":           "port: {number: 1}\n",
		"charts/db/templates/_helper.tpl": `{{ define "overridden" }}child{{ end }}`,
		"charts/db/templates/db.yaml":     facts(`{{ .Values.global.team }} {{ .Values.port.number }} {{ template "overridden" }}`),
	})
	values := filepath.Join(dir, "mine.yaml")
	want, findings := manifest.File{}.Parse(runHelm(t, "template", "site", dir, "-n", "home", "-f", values, "--include-crds", "--kube-version", "v1.31.2"))
	require.NoError(t, findings.Err())
	with := surroundings(t)
	with.KubeVersion = "v1.31.2"
	got, findings := objectsOf(t, project.Chart{Chart: dir, ValuesFiles: []string{values}}, with)
	require.NoError(t, findings.Err())
	require.Len(t, want, 8)
	require.Len(t, got, len(want))
	for i := range want {
		assert.JSONEq(t, string(want[i].JSON()), string(got[i].JSON()))
	}
}

func TestChartsAndDependenciesFromRepositories(t *testing.T) {
	isolateHelm(t)
	dir := write(t, map[string]string{
		"web/Chart.yaml": metadata, "web/templates/a.yaml": facts("{{ .Release.Name }} {{ .Release.Namespace }} {{ .Chart.Version }}"),
	})
	repo := filepath.Join(dir, "repo")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		runHelm(t, "package", filepath.Join(dir, "web"), "--version", version, "--destination", repo)
	}
	runHelm(t, "repo", "index", repo)
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); strings.HasPrefix(r.URL.Path, "/private/") && user+password != "mesecret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.ServeFile(w, r, filepath.Join(repo, filepath.Base(r.URL.Path)))
	}))
	defer files.Close()
	runHelm(t, "repo", "add", "mine", files.URL+"/private", "--username=me", "--password=secret")
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	oci := strings.Replace(images.URL, "http://", "oci://", 1) + "/charts"
	runHelm(t, "push", filepath.Join(repo, "web-1.0.0.tgz"), oci, "--plain-http")
	parent := func(repository, lock string) string {
		return write(t, map[string]string{
			"Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{name: web, version: '>=1', repository: '" + repository + "'}]",
			"Chart.lock": lock,
		})
	}

	t.Setenv("PATH", "")
	for want, chart := range map[string]project.Chart{
		"site home 1.0.0":    {Chart: "web", Repo: files.URL, Version: "1.0.0"},
		"mine shop 2.0.0":    {Chart: "web", Repo: files.URL, Release: "mine", Namespace: "shop"},
		"alias home 2.0.0":   {Chart: "mine/web", Release: "alias"},
		"file home 2.0.0":    {Chart: filepath.Join(repo, "web-2.0.0.tgz"), Release: "file"},
		"oci home 1.0.0":     {Chart: oci + "/web", Version: "1.0.0", Release: "oci", PlainHTTP: true},
		"newest home 2.0.0":  {Chart: parent("@mine", ""), Release: "newest"},
		"locked home 1.0.0":  {Chart: parent(files.URL, "dependencies: [{name: web, version: 1.0.0}]"), Release: "locked"},
		"sibling home 1.0.0": {Chart: parent("file://"+filepath.Join(dir, "web"), ""), Release: "sibling"},
	} {
		assert.Equal(t, want, factsOf(t, chart, surroundings(t)))
	}
	_, findings := objectsOf(t, project.Chart{Chart: "web", Repo: files.URL, Version: "3.0.0"}, surroundings(t))
	assert.ErrorContains(t, findings.Err(), `version "3.0.0" not found`)
	_, findings = objectsOf(t, project.Chart{Chart: "web", Repo: "bucket://charts"}, surroundings(t))
	assert.ErrorContains(t, findings.Err(), "needs a Helm plugin")
}

func TestChartFromAPluginsAddress(t *testing.T) {
	isolateHelm(t)
	dir := write(t, map[string]string{
		"web/Chart.yaml": metadata, "web/templates/a.yaml": facts("by-plugin"),
		"plugin/plugin.yaml": "name: bucket\nversion: 1.0.0\ndownloaders: [{command: get, protocols: [bucket]}]\n",
	})
	script := "#!/bin/sh\nexec cat \"" + dir + "/${4##*/}\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plugin", "get"), []byte(script), 0o755))
	runHelm(t, "plugin", "install", filepath.Join(dir, "plugin"))
	runHelm(t, "package", filepath.Join(dir, "web"), "--destination", dir)
	runHelm(t, "repo", "index", dir)
	runHelm(t, "repo", "add", "bucket", "bucket://charts")
	for _, chart := range []project.Chart{{Chart: "bucket/web"}, {Chart: "web", Repo: "bucket://charts", Version: "1.0.0"}} {
		assert.Equal(t, "by-plugin", factsOf(t, chart, surroundings(t)))
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"the folder has no Chart.yaml":                     {"Chart.yaml": ""},
		"it is a library chart":                            {"Chart.yaml": metadata + "type: library"},
		"it needs Kubernetes <1.10":                        {"Chart.yaml": metadata + "kubeVersion: <1.10"},
		"its dependency db: it is not in":                  {"Chart.yaml": metadata + "dependencies: [{name: db}]"},
		"web depends on itself":                            {"Chart.yaml": metadata + "dependencies: [{name: web, repository: 'file://.'}]"},
		"mine.yaml: line 2":                                {"mine.yaml": "a: 1\n b: 2\n"},
		"mine.yaml: expected a mapping":                    {"mine.yaml": "- a\n"},
		"at '/size': got string, want integer":             {"mine.yaml": "size: big", "values.schema.json": `{"properties": {"size": {"type": "integer"}}}`},
		"(web/templates/a.yaml:4:3): needs a size":         {"templates/a.yaml": "{{- range until 1 -}}\n\n{{- end }}\n{{ fail \"needs a size\" }}"},
		"call each other more than":                        {"values.yaml": "a: '{{ tpl .Values.a . }}'", "templates/a.yaml": "{{ tpl .Values.a . }}"},
		"asks until for 15259 MiB":                         {"templates/a.yaml": "{{ range until 2000000000 }}{{ end }}"},
		"asks repeat for 1907 MiB":                         {"templates/a.yaml": `{{ repeat 2000000000 "x" }}`},
		"asks randAlphaNum for 15259 MiB":                  {"templates/a.yaml": `{{ randAlphaNum 2000000000 }}`},
		`(web/templates/a.yaml:1): function "nope" not de`: {"templates/a.yaml": `{{ range nope }}{{ end }}`},
	} {
		all := map[string]string{"Chart.yaml": metadata, "mine.yaml": ""}
		for name, text := range files {
			if all[name] = text; text == "" {
				delete(all, name)
			}
		}
		dir := write(t, all)
		_, findings := objectsOf(t, project.Chart{Chart: dir, ValuesFiles: []string{filepath.Join(dir, "mine.yaml")}}, surroundings(t))
		assert.ErrorContains(t, findings.Err(), want)
	}
}

func TestEndlessTemplateCanBeInterrupted(t *testing.T) {
	dir := write(t, map[string]string{"Chart.yaml": metadata, "templates/a.yaml": "{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, findings := Open(ctx, project.Source{Name: "site", Helm: &project.Chart{Chart: dir}}, surroundings(t)).Objects(ctx, nil)
	assert.ErrorContains(t, findings.Err(), "canceled")
}

func TestValuesFromStdin(t *testing.T) {
	chart := project.Chart{Chart: write(t, map[string]string{"Chart.yaml": metadata, "templates/a.yaml": facts("{{ .Values.a }} {{ .Values.b }}")}),
		ValuesFiles: []string{"-"}, Values: object.JSON(`{"b":"inline"}`)}
	with := surroundings(t)
	with.Load.ReadValues = source.Options{Stdin: strings.NewReader("a: piped\nb: piped"), SOPS: &sops.Opener{}}.ReadChartValues
	assert.Equal(t, "piped inline", factsOf(t, chart, with))
	_, findings := objectsOf(t, chart, with)
	assert.ErrorContains(t, findings.Err(), "standard input, which is empty")
}

func TestValuesAsEditorsSaveThem(t *testing.T) {
	for _, text := range []string{"\xef\xbb\xbfa: ok\r\n", "\xff\xfea\x00:\x00 \x00o\x00k\x00\r\x00\n\x00", "# first\n---\na: no\n---\na: ok"} {
		dir := write(t, map[string]string{"Chart.yaml": metadata, "templates/a.yaml": facts("{{ .Values.a }}"), "mine.yaml": text})
		assert.Equal(t, "ok", factsOf(t, project.Chart{Chart: dir, ValuesFiles: []string{filepath.Join(dir, "mine.yaml")}}, surroundings(t)))
	}
}

func TestDefaultReleaseName(t *testing.T) {
	for _, c := range []struct{ source, chart, want string }{
		{"site", "./chart", "site"}, {"./charts/api", "./charts/api", "api"}, {".", ".", "web"},
		{"web-1.0.0.tgz", "web-1.0.0.tgz", "web"}, {"My App", "chart", "my-app"}, {"oci://host/db:1.0", "oci://host/db:1.0", "web"},
	} {
		name, err := releaseName(project.Source{Name: c.source, Helm: &project.Chart{Chart: c.chart}}, "web")
		require.NoError(t, err)
		assert.Equal(t, c.want, name)
	}
}
