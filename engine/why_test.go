package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine"
)

// webChart has the habits of public charts: helpers, switches, mappings that are copied whole, and a subchart.
var webChart = map[string]string{
	"c/Chart.yaml": chartFile + "dependencies: [{name: db, version: 1.0.0, condition: db.enabled}]\n",
	"c/values.yaml": `replicas: 1
image:
  repository: nginx
  tag: "1.0"
debug: false
mode: small
resources: {}
env: []
metrics: {enabled: false, port: 9000, labels: {}}
worker: {replicaCount: 1}
db: {enabled: false}
`,
	"c/templates/_helpers.tpl": `{{ define "image" }}{{ .image.repository }}:{{ .image.tag }}{{ end }}`,
	"c/templates/NOTES.txt":    "{{ .Values.greeting }}",
	"c/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Values.fullname | default "web" }}}
spec:
  replicas: {{ .Values.replicas }}
  minReadySeconds: {{ if eq .Values.mode "large" }}30{{ else }}5{{ end }}
  {{- if .Values.pause }}
  paused: true
  {{- end }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: {{ include "image" (dict "image" .Values.image) }}
          args: [{{ if .Values.debug }}--verbose, {{ end }}--workers={{ .Values.worker.replicaCount }}]
          resources: {{ toJson .Values.resources }}
          env: [{{ range .Values.env }}{name: {{ .name }}, value: {{ quote .value }}}, {{ end }}]
`,
	"c/templates/metrics.yaml": `{{ if .Values.metrics.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {name: metrics, labels: {{ toJson .Values.metrics.labels }}}
data: {port: "{{ .Values.metrics.port }}", path: {{ .Values.metrics.path | default "/" | b64enc }}}
{{ end }}`,
	"c/charts/db/Chart.yaml":        "apiVersion: v2\nname: db\nversion: 1.0.0\n",
	"c/charts/db/values.yaml":       "# The disk.\nstorage: 1Gi\n",
	"c/charts/db/templates/db.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {storage: {{ .Values.storage }}}}",
}

func withWebChart(t *testing.T, files map[string]string) engine.Input {
	t.Helper()
	all := maps.Clone(webChart)
	all["kx.yaml"] = kxHeader + "sources: [{name: web, helm: {chart: ./c, valuesFiles: [values.yaml]}}]\n"
	maps.Copy(all, files)
	return inFolder(t, all)
}

func describeCauses(causes []engine.Cause) string {
	var lines []string
	for _, c := range causes {
		line := strings.TrimSpace(fmt.Sprintf("%s:%d %s %s %s", c.File, c.Line, c.Kind, c.Name, c.SetBy))
		if c.Decides {
			line += " decides"
		}
		if c.Overridden {
			line += " overridden"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestWhy(t *testing.T) {
	in := withWebChart(t, map[string]string{
		"kx.yaml": kxHeader + `vars:
  tag: "1.1"
  team: shop
  token: none
varFiles: [vars.yaml]
sources:
  - path: app.yaml
  - name: web
    helm:
      chart: ./c
      valuesFiles: [values.yaml, prod.yaml]
      values:
        image: {tag: "${tag}"}
transforms:
  - use: set-labels
    with: {team: "${team}"}
  - use: patch
    select: {name: app}
    with:
      patch:
        data:
          first: ${token}
          second: replaced
          gone: null
`,
		"vars.yaml":   "# For production.\ntag: '2.0'\n",
		"values.yaml": "replicas: 2\ndebug: true\nmode: large\nenv:\n  - {name: A, value: same}\n  - {name: B, value: same}\n",
		"prod.yaml":   "db: {enabled: true}\nreplicas: 3\nmetrics:\n  enabled: true\n  path: /internal/metrics\n",
		"app.yaml":    configMap + "data:\n  kept: a\n  second: b\n  gone: c\n",
	})
	in.Vars = map[string]string{"token": "given"}
	const container, template = "spec.template.spec.containers[name=web].", "; c/templates/web.yaml:0 template"
	for question, want := range map[string]string{
		"Deployment/web spec.replicas":                 "prod.yaml:2 value replicas" + template,
		"deployment/web " + container + "env[1].value": "values.yaml:6 value env[1].value" + template,
		"Deployment/web " + container + "args[0]":      "values.yaml:2 value debug decides" + template,
		"Deployment/web " + container + "args[1]":      "c/values.yaml:10 default worker.replicaCount" + template,
		"Deployment/web spec.minReadySeconds":          "values.yaml:3 value mode decides" + template,
		"Deployment/web " + container + "image":        "kx.yaml:15 value image.tag; vars.yaml:2 variable tag; c/values.yaml:3 default image.repository" + template,
		"Deployment/default/web metadata.labels.team":  "kx.yaml:5 variable team; kx.yaml:18 step set-labels",
		"ConfigMap/metrics data.path":                  "prod.yaml:5 value metrics.path; c/templates/metrics.yaml:0 template",
		"ConfigMap/db data.storage":                    "prod.yaml:1 value db.enabled decides; c/charts/db/values.yaml:2 default db.storage; c/charts/db/templates/db.yaml:0 template",
		"ConfigMap/app data.kept":                      "app.yaml:5 manifest",
		"ConfigMap/app data.first":                     "kx.yaml:6 variable token --var; kx.yaml:24 patch patch",
		"ConfigMap/app data.second":                    "app.yaml:6 manifest overridden; kx.yaml:25 patch patch",
		"ConfigMap/app data.gone":                      "kx.yaml:19 patch patch",
	} {
		name, field, _ := strings.Cut(question, " ")
		origins, err := engine.Why(t.Context(), in, name, field)
		require.NoError(t, err, question)
		require.Len(t, origins, 1, question)
		assert.Equal(t, want, strings.Join(strings.Fields(describeCauses(origins[0].Causes)), " "), question)
	}
	for question, want := range map[string]string{
		"web spec":                    "write KIND/NAME",
		"Deploymnt/web spec":          `did you mean "Deployment"?`,
		"Deployment/wbe spec":         `the input has no Deployment wbe`,
		"Deployment/web spec.replica": "did you mean spec.replicas?",
		"Deployment/web spec[":        `a "[" is not closed`,
	} {
		name, field, _ := strings.Cut(question, " ")
		_, err := engine.Why(t.Context(), in, name, field)
		assert.ErrorContains(t, err, want, question)
	}
}

func TestWhyValue(t *testing.T) {
	in := withWebChart(t, map[string]string{"values.yaml": "replicas: 1\nimage: {tag: '2'}\nmetrics: {port: 1}\nreplcas: 2\ngreeting: hi\ndb: {enabled: true}\n"})
	for path, want := range map[string]string{
		"image.tag":        "sets-fields web spec.template.spec.containers[0].image",
		"image.repository": "sets-fields web spec.template.spec.containers[0].image",
		"db.enabled":       "sets-fields db",
		"replicas":         "repeats-default web spec.replicas",
		"metrics.port":     "feature-off",
		"greeting":         "read-only",
		"replcas":          "unknown",
	} {
		effect, err := engine.WhyValue(t.Context(), in, "web", path)
		require.NoError(t, err, path)
		got := effect.Effect
		for _, field := range effect.Fields {
			got += " " + field.Object.Name + " " + field.Path
		}
		assert.Equal(t, want, strings.TrimSpace(got), path)
	}
	_, err := engine.WhyValue(t.Context(), in, "web", "image.tags")
	require.ErrorContains(t, err, `neither your values nor the chart's have image.tags; did you mean "tag"?`)
	_, err = engine.WhyValue(t.Context(), in, "wep", "replicas")
	require.ErrorContains(t, err, `no source with a chart is named "wep"`)
}

// lintLines returns the findings of some rules as "file:line message".
func lintLines(t *testing.T, in engine.Input, rules ...string) (lines []string) {
	t.Helper()
	result, err := engine.Lint(t.Context(), in, engine.LintOptions{})
	require.NoError(t, err)
	for _, f := range result.Findings {
		if slices.Contains(rules, f.Rule) || rules == nil && f.Severity == engine.SeverityError {
			lines = append(lines, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Message))
		}
	}
	return lines
}

func TestValuesWithoutEffect(t *testing.T) {
	const unknown = "values.yaml:1 the chart does not know the value "
	for values, want := range map[string]string{
		"replcas: 2":                           unknown + `replcas; did you mean "replicas"?`,
		"imag: {tag: a, repository: b}":        unknown + `imag; did you mean "image"?`,
		"image: {pullPolicy: Always}":          unknown + "image.pullPolicy, so it has no effect",
		"tag: a":                               unknown + "tag; did you mean image.tag?",
		"worker: {replicas: 2}":                unknown + "worker.replicas; did you mean replicas?",
		"db: {storge: 2Gi}":                    unknown + `db.storge; did you mean "storage"?`,
		"metrics: {prot: 1}":                   unknown + `metrics.prot; did you mean "port"?`,
		"env: [{name: A, vaule: b}]":           unknown + "env[0].vaule, so it has no effect",
		"metrics: {enabled: false, on: false}": unknown + "metrics.true, so it has no effect",
		// These have an effect, though the chart does not declare them.
		"fullname: other": "", "fullname: web": "", "pause: yes please": "", "greeting: hi": "", "resources: {limits: {cpu: 1}}": "",
		// These belong to a feature that is off, repeat the default, or are there for other lines or charts.
		"metrics: {port: 1, path: /m, labels: {a: b}}": "", "db: {storage: 2Gi}": "", "replicas: 1": "",
		"x-shared: &count 2\nreplicas: *count": "", "global: {registry: a}": "",
	} {
		t.Run(values, func(t *testing.T) {
			in := withWebChart(t, map[string]string{"values.yaml": values})
			assert.Equal(t, want, strings.Join(lintLines(t, in, "unknown-value"), "\n"))
		})
	}
}

func TestRenderWarnsOfAMisspeltValueToo(t *testing.T) {
	rendered, err := engine.Render(t.Context(), withWebChart(t, map[string]string{"values.yaml": "fullname: another-name\nworker: {replicas: 2}"}))
	require.NoError(t, err)
	require.EqualError(t, rendered.Findings, "values.yaml:2: the chart does not know the value worker.replicas; did you mean replicas?")
}

func TestSettingsWithoutEffect(t *testing.T) {
	in := withWebChart(t, map[string]string{
		"values.yaml": "replicas: 2\nimage: {tag: '${tag}'}",
		"app.yaml":    configMap + "data:\n  a: ${tag} $${tag} ${HOME}\n  b: ${tag}\n",
		"kx.yaml": kxHeader + `vars: {tag: a}
sources: [{path: app.yaml}, {helm: {chart: ./c, valuesFiles: [values.yaml]}}]
transforms:
  - use: patch
    select:
      - {name: app}
      - {name: ap}
    exclude: {kind: Service}
    with: {patch: {data: {b: "${tag}"}}}
  - use: remove-field
    with:
      path:
        - spec.replicas
        - spec.replica
  - {use: set-image, with: {name: ngnix, newTag: b}}
  - {use: set-image, with: {name: nginx, newName: nginx}}
`,
	})
	const stays = " ${tag} stays as it is written, since kx fills in variables only in kx.yaml; "
	assert.Equal(t, []string{
		"app.yaml:5" + stays + "set this field there, with a patch",
		"kx.yaml:9 step patch: entry 2 of its select matches no object",
		"kx.yaml:10 step patch: its exclude matches no object",
		"kx.yaml:16 step remove-field: the path spec.replica matches no field",
		"kx.yaml:17 step set-image: no image is named ngnix",
		"kx.yaml:18 step set-image: it changed nothing",
		"values.yaml:2" + stays + "set image.tag there, under the source's values",
	}, lintLines(t, in, "step-unused", "step-no-change", "variable-not-substituted"))
}

func TestFindingsAreOnTheUsersLine(t *testing.T) {
	const schema = `{"properties": {"image": {"additionalProperties": false, "properties": {"tag": {"type": "string"}, "repository": {}}}}}`
	for name, c := range map[string]struct {
		files      map[string]string
		downloaded bool
		want       string
	}{
		"a bad quantity":   {files: map[string]string{"values.yaml": "replicas: 2\nresources:\n  limits:\n    cpu: 1\n    memory: 1GB\n"}, want: "values.yaml:5"},
		"an unknown field": {files: map[string]string{"values.yaml": "replicas: 2\nresources:\n  limit:\n    cpu: 1\n"}, want: "values.yaml:3"},
		"a wrong type":     {files: map[string]string{"values.yaml": "debug: true\nreplicas: many\n"}, want: "values.yaml:2"},
		"a variable": {want: "kx.yaml:3", files: map[string]string{
			"kx.yaml": kxHeader + "vars: {n: many}\nsources: [{helm: {chart: ./c, values: {replicas: '${n}'}}}]",
		}},
		"a step": {want: "kx.yaml:6", files: map[string]string{
			"kx.yaml": kxHeader + "sources: [{helm: {chart: ./c}}]\ntransforms:\n- use: patch\n  with: {patch: {spec: {replicas: many}}}",
		}},
		"the schema's type":      {files: map[string]string{"values.yaml": "debug: true\nimage:\n  tag: 5\n", "c/values.schema.json": schema}, want: "values.yaml:3"},
		"the schema's keys":      {files: map[string]string{"values.yaml": "debug: true\nimage:\n  tags: a\n", "c/values.schema.json": schema}, want: "values.yaml:3"},
		"a template that fails":  {files: map[string]string{"values.yaml": "debug: true\nreplicas: 2\nmode: 5\npause: a"}, want: "values.yaml:3"},
		"your own chart's fault": {files: map[string]string{"values.yaml": "{}", "c/templates/x.yaml": configMap + "date: {}"}, want: "c/templates/x.yaml:0"},
		"another's chart's fault": {downloaded: true, want: "kx.yaml:4", files: map[string]string{
			"kx.yaml": kxHeader + "sources:\n- helm: {chart: ./c-1.0.0.tgz}", "c/templates/x.yaml": configMap + "date: {}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := withWebChart(t, c.files)
			if c.downloaded {
				chart, err := loader.LoadDir("c")
				require.NoError(t, err)
				_, err = chartutil.Save(chart, ".")
				require.NoError(t, errors.Join(err, os.RemoveAll("c")))
			}
			lines := lintLines(t, in)
			require.Len(t, lines, 1)
			place, message, _ := strings.Cut(lines[0], " ")
			assert.Equal(t, c.want, place, message)
			if !strings.HasPrefix(place, "c/") && !strings.Contains(name, "schema") {
				assert.Contains(t, message, "c/templates/")
			}
		})
	}
}
