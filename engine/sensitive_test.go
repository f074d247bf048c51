package engine_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const (
	kxHeader  = "apiVersion: kx/v1\nkind: Project\n"
	chartFile = "apiVersion: v2\nname: c\nversion: 1.0.0\n"
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\n"
)

// inFolder makes a new folder with some files the working directory, and returns the input for its kx.yaml.
func inFolder(t *testing.T, files map[string]string) engine.Input {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return engine.Input{Project: "kx.yaml"}
}

// planned returns what an offline plan shows for each field of the object named app.
func planned(t *testing.T, in engine.Input) map[string]string {
	t.Helper()
	plan, err := engine.PlanOffline(t.Context(), in)
	require.NoError(t, err)
	shown := map[string]string{}
	for _, change := range plan.Changes {
		for _, field := range change.Diff {
			if strings.HasPrefix(change.Name, "app") && strings.HasPrefix(field.Path, "data") {
				shown[field.Path] = cmp.Or(object.JSON(field.After).Text(), string(field.After))
			}
		}
	}
	return shown
}

// encodings are pipelines of a template. None of them loses so much that the result could be a constant.
var encodings = []string{
	"b64enc", "b32enc", "urlquery", "toYaml", "toJson", "quote", "squote", "upper", "lower", "title", "sha256sum", "sha1sum",
	`printf "%x"`, `printf "%q"`, `printf "user:%s"`, `printf "%s@db"`, "html", "js", `replace "a" "-"`, `trimPrefix "k"`, "indent 2", "repeat 2",
	`splitList "" | reverse | join ""`, `splitList "" | join " "`, `dict "key" | toYaml`, `dict "key" | toToml`, "regexQuoteMeta",
}

func randomSecret(random *rand.Rand) string {
	alphabet := []rune([]string{"0123456789", "abcdefghijklmnopqrstuvwxyz", "abcXYZ019+/=", `abcXYZ019 '"\:#@%&<>{}`, "äöüßЖж密码 abc\n"}[random.IntN(5)])
	text := []rune{'k'}
	for range []int{3, 6, 14, 100}[random.IntN(4)] {
		text = append(text, alphabet[random.IntN(len(alphabet))])
	}
	return string(text) + "7"
}

// The same plan for two secrets shows that nothing of either is in it, without knowing what an encoding looks like.
func TestNoEncodingOfASensitiveValueIsShown(t *testing.T) {
	random := rand.New(rand.NewPCG(25, 1))
	template, notes := configMap+"data:\n  public: {{ .Values.public }}\n", ""
	var pipelines []string
	for i := range 120 {
		stages := []string{encodings[i%len(encodings)]}
		for range i / len(encodings) {
			stages = append(stages, encodings[random.IntN(len(encodings))])
		}
		pipelines = append(pipelines, strings.Join(stages, " | "))
		template += fmt.Sprintf("  f%d: {{ .Values.password | %s | toJson }}\n", i, pipelines[i])
		notes += fmt.Sprintf("{{ .Values.password | %s }}\n", pipelines[i])
	}
	in := inFolder(t, map[string]string{
		"c/Chart.yaml": chartFile, "c/templates/app.yaml": template, "c/templates/NOTES.txt": notes,
		"copy.star": "def transform(obj):\n    obj['data']['copy'] = '-'.join(obj['data']['f0'].elems())\n    obj['data']['note'] = 'plain'\n",
		"kx.yaml": kxHeader + "vars: {password: }\nsensitive: [password]\ntransforms: [{use: copy.star}]\n" +
			"sources: [{name: c, helm: {chart: ./c, values: {public: readable, password: '${password}'}}}]\n",
	})
	for range 12 {
		password := randomSecret(random)
		in.Vars = map[string]string{"password": password}
		shown := planned(t, in)
		require.Equal(t, []string{"readable", "plain", "***"}, []string{shown["data.public"], shown["data.note"], shown["data.copy"]}, "%q", password)

		// Each field that is shown in part must read the same for an unrelated secret, or be masked whole there.
		in.Vars = map[string]string{"password": "Unrelated-Value-" + fmt.Sprint(random.Uint64())}
		other := planned(t, in)
		for i, pipeline := range pipelines {
			path := fmt.Sprintf("data.f%d", i)
			require.Contains(t, shown[path], "***", "%q | %s", password, pipeline)
			if shown[path] != "***" && other[path] != "***" {
				require.Equal(t, lettersOf(other[path]), lettersOf(shown[path]), "%q | %s", password, pipeline)
			}
		}

		in.Vars = map[string]string{"password": password}
		rendered, err := engine.Render(t.Context(), in)
		require.NoError(t, err)
		origins, err := engine.Why(t.Context(), in, "ConfigMap/app", "data.copy")
		require.NoError(t, err)
		printed, err := json.Marshal([]any{rendered.Explain(), origins})
		require.NoError(t, err)
		require.NotContains(t, string(printed), object.JSON(rendered.Objects[0].JSON()).Get("data", "copy").Text())
	}
}

// lettersOf drops the quotes that YAML adds for some texts only.
func lettersOf(text string) string {
	return strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(text)
}

func TestOnlyDependentFieldsAreMasked(t *testing.T) {
	const variable = "vars: {password: }\nsensitive: [password]\n"
	const fromChart = variable + "sources: [{name: c, helm: {chart: ./c, values: {password: '${password}', user: postgres}}}]\n"
	const fromFile = variable + "sources: [{path: app.yaml}]\n"
	for name, c := range map[string]struct {
		project, template, password string
		want                        map[string]string
	}{
		"the text around a value stays": {
			project: fromChart, template: `{a: "Bearer {{ .Values.password }}"}`, want: map[string]string{"data.a": "Bearer ***"},
		},
		"a value and its encoding in one field": {
			project: fromChart, template: `{a: "{{ .Values.password }} {{ .Values.password | b32enc }}"}`, want: map[string]string{"data.a": "***"},
		},
		"its length, and one character": {
			project: fromChart, template: `{a: "{{ len .Values.password }}", b: "{{ trunc 1 .Values.password }}", c: "13"}`,
			want: map[string]string{"data.a": "***", "data.b": "***", "data.c": "13"},
		},
		"an ordinary word by chance": {
			project: fromChart, password: "postgres", template: `{a: "{{ .Values.password }}", b: "{{ .Values.user }}", c: "postgres:16"}`,
			want: map[string]string{"data.a": "***", "data.b": "postgres", "data.c": "postgres:16"},
		},
		"a key": {
			project: fromChart, template: `{ {{ .Values.password | sha1sum }}: x}`, want: map[string]string{"data": "***"},
		},
		"a chart that checks the form": {
			project: fromChart, password: "v1.2.3-Xq93kd", template: `{a: "{{ (semver .Values.password).Prerelease }}", b: plain}`,
			want: map[string]string{"data.a": "***", "data.b": "plain"},
		},
		"a chart that refuses every stand-in": {
			project: fromChart, template: `{a: "{{ if not (hasPrefix "X" .Values.password) }}{{ fail "no" }}{{ end }}{{ b32enc .Values.password }}", b: plain}`,
			want: map[string]string{"data.a": "***", "data.b": "***"},
		},
		"a chart that makes other objects": {
			project: fromChart, template: "{b: plain}\n{{ if not (hasPrefix \"X\" .Values.password) }}---\n{apiVersion: v1, kind: Service, metadata: {name: s}}{{ end }}",
			want: map[string]string{"data.b": "***"},
		},
		"a generated password": {
			project: "sources: [{name: c, helm: {chart: ./c}}]\n", template: `{a: "Basic {{ printf "u:%s" (randAlphaNum 12) | b32enc }}", b: plain}`,
			want: map[string]string{"data.a": "***", "data.b": "plain"},
		},
		"a variable made from it": {
			project:  "vars: {password: , url: 'db://${password}'}\nsensitive: [password]\nsources: [{name: c, helm: {chart: ./c, values: {url: '${url}'}}}]\n",
			template: `{a: "{{ b32enc .Values.url }}"}`, want: map[string]string{"data.a": "***"},
		},
		"a script's setting": {
			project: fromFile + "transforms: [{use: hex.js, with: {password: '${password}'}}]\n", want: map[string]string{"data.a": "***", "data.b": "plain"},
		},
		"overwritten by a later step": {
			project: fromChart + "transforms: [{use: patch, with: {patch: {data: {a: public}}}}]\n", template: `{a: "{{ len .Values.password }}"}`,
			want: map[string]string{"data.a": "public"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := inFolder(t, map[string]string{
				"kx.yaml": kxHeader + c.project, "app.yaml": configMap + "data: {b: plain}\n",
				"c/Chart.yaml": chartFile, "c/templates/app.yaml": configMap + "data: " + c.template,
				"hex.js": "export function transform(obj, config) { obj.data.a = [...config.password].map(c => c.charCodeAt(0)).join() }",
			})
			if strings.Contains(c.project, "sensitive") {
				in.Vars = map[string]string{"password": cmp.Or(c.password, "Xq93kdLwp27vb")}
			}
			assert.Equal(t, c.want, planned(t, in))
		})
	}
}

func TestAGoFunctionIsNotCalledWithStandIns(t *testing.T) {
	in := inFolder(t, map[string]string{
		"app.yaml": configMap + "data: {b: plain}\n",
		"kx.yaml":  kxHeader + "vars: {p: Xq93kdLwp27vb}\nsensitive: [p]\nsources: [{path: app.yaml}]\ntransforms: [{use: patch, with: {patch: {data: {a: '${p}'}}}}]\n",
	})
	calls := 0
	in.Transforms = []engine.Step{{Func: func(_ context.Context, objects []map[string]any) ([]map[string]any, error) {
		calls++
		data := objects[0]["data"].(map[string]any)
		data["hex"] = fmt.Sprintf("%x", data["a"])
		return objects, nil
	}}}
	assert.Equal(t, map[string]string{"data.a": "***", "data.hex": "***", "data.b": "plain"}, planned(t, in))
	assert.Equal(t, 1, calls)
}

func TestWhatSOPSEncryptedIsFollowedToo(t *testing.T) {
	sops := testenv.Need(t, "sops")
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	t.Setenv("SOPS_AGE_KEY", key.String())
	const readsValue = `data: {a: "{{ .Values.password | toString | b32enc }}", b: "3"}`
	const copies = "def transform(obj):\n    obj['data'] = {'a': '-'.join(%s.elems()), 'b': '3'}\n"
	for name, c := range map[string]struct{ project, file, content string }{
		"a variable":    {"vars: {password: }\nvarFiles: [s.yaml]\nsources: [{helm: {chart: ./c, values: {password: '${password}'}}}]", "s.yaml", "password: Xq93kdLwp27vb"},
		"a short value": {"sources: [{helm: {chart: ./c, valuesFiles: [s.yaml]}}]", "s.yaml", "password: 3"},
		"a manifest":    {"sources: [{path: s.yaml}]\ntransforms: [{use: field.star}]", "s.yaml", configMap + "data: {a: Xq93kdLwp27vb}"},
		"a data file":   {"sources: [{path: app.yaml}]\ntransforms: [{use: file.star, files: [s.yaml]}]", "s.yaml", "password: Xq93kdLwp27vb"},
		"a generator":   {"sources: [{kustomize: k}]\ntransforms: [{use: field.star}]", "k/s.env", "a=Xq93kdLwp27vb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			in := inFolder(t, map[string]string{
				"kx.yaml": kxHeader + c.project, c.file: c.content, "app.yaml": configMap,
				"c/Chart.yaml": chartFile, "c/templates/app.yaml": configMap + readsValue,
				"field.star": fmt.Sprintf(copies, "obj['data']['a']"), "file.star": fmt.Sprintf(copies, "data('s.yaml')['password']"),
				"k/kustomization.yaml": "configMapGenerator: [{name: app, envs: [s.env]}]",
			})
			output, err := exec.Command(sops, "encrypt", "--in-place", "--age", key.Recipient().String(), c.file).CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Equal(t, map[string]string{"data.a": "***", "data.b": "3"}, planned(t, in))
		})
	}
}
