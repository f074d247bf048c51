package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/wasm"
)

// files are a project's files by name.
type files map[string]string

// trial is one run of a script on input.yaml.
type trial struct {
	files   files
	step    engine.Step
	sandbox engine.SandboxOptions
	check   bool
}

const awkwardInput = `# The first comment.
apiVersion: v1
kind: Pod
metadata:
  name: web # stays
spec:
  containers:
    - name: app
      image: nginx
  ports:
    "9090": b
    "80": a
    __proto__: c
  big: 9007199254740993
  least: -9223372036854775808
  floats: [1.0, 0.1, 1e21, 1.5e-9, 1e20]
  text: "é 😀 \t \" \\"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
`

func (f files) write(t *testing.T, dir string) {
	for name, text := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// run returns the YAML that comes out, followed by the findings, or else the error. The working directory is the
// project's.
func (tr trial) run(t *testing.T) string {
	t.Helper()
	t.Setenv("KX_CACHE_DIR", cacheDir(t, "kx"))
	t.Chdir(t.TempDir())
	files{"input.yaml": awkwardInput}.write(t, ".")
	tr.files.write(t, ".")
	return tr.render(t)
}

func (tr trial) render(t *testing.T) string {
	in := engine.Input{Files: []string{"input.yaml"}, Sandbox: tr.sandbox, Transforms: []engine.Step{tr.step}}
	if tr.check {
		in.Transforms, in.Checks = nil, in.Transforms
	}
	rendered, err := engine.Render(t.Context(), in)
	if err != nil {
		return "failed: " + err.Error()
	}
	var out strings.Builder
	require.NoError(t, rendered.WriteYAML(&out))
	for _, finding := range rendered.Findings {
		if finding.Rule != "step-no-change" { // the objects show that
			fmt.Fprintf(&out, "%s: %s\n", finding.Severity, finding)
		}
	}
	return out.String()
}

func runScript(t *testing.T, name, source string) string {
	t.Helper()
	return trial{files: files{name: source}, step: engine.Step{Use: name}}.run(t)
}

func runtimes() []string {
	if _, err := wasm.New(wasm.Config{Runtime: "wasmtime"}); err == nil {
		return []string{"wazero", "wasmtime"}
	}
	return []string{"wazero"}
}

// everyLanguage returns a script for each language, by its extension. Python gets the Starlark, with an import at the
// end so that the lines are the same.
func everyLanguage(starlark, typeScript string) map[string]string {
	return map[string]string{
		".star": starlark,
		".py":   starlark + "\nfrom kx import base64, containers, data, error, fail, json, warn, yaml\n",
		".ts":   typeScript + "\nimport { base64, containers, data, error, fail, json, warn, yaml } from 'kx';\n",
	}
}

func TestScriptLanguagesAgree(t *testing.T) {
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(awkwardInput) }
	pod, configMap, _ := strings.Cut(awkwardInput, "---\n")
	const added = "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"
	for name, c := range map[string]struct{ starlark, typeScript, function, want string }{
		"no change": {"def transform(obj): pass", "export function transform() {}", "", awkwardInput},
		"one edit leaves the rest": {
			"def transform(obj, config):\n  for c in containers(obj): c['image'] = data('mirrors.yaml')[c['image']] + config['tag']",
			"export function transform(obj: any, config: any) { for (const c of containers(obj)) c.image = data('mirrors.yaml')[c.image] + config.tag }",
			"", edited("image: nginx", "image: mirror/nginx:1"),
		},
		"a copy through JSON": {
			"def transform(obj): return json.decode(json.encode(obj))",
			"export const transform = async (obj: any) => JSON.parse(JSON.stringify(structuredClone(await obj)))",
			"", awkwardInput,
		},
		"big integers are exact": {
			"def transform(obj):\n  if 'spec' in obj: obj['spec']['big'] += 2",
			"export function transform(obj: any) { if (obj.spec) obj.spec.big += 2n }",
			"", edited("740993", "740995"),
		},
		"dropping and adding": {
			"def transform(obj): return [] if obj['kind'] == 'ConfigMap' else [obj, {'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': 'shop'}}]",
			"export const transform = (obj: any) => obj.kind == 'ConfigMap' ? [] : [obj, {apiVersion: 'v1', kind: 'Namespace', metadata: {name: 'shop'}}]",
			"", pod + added,
		},
		"a Pulumi callback": {
			"def omit(obj, opts):\n  if obj['kind'] == 'Pod': obj.update(apiVersion = 'v1', kind = 'List')",
			"export function omit(obj: any, opts: any) { if (obj.kind == 'Pod') { obj.apiVersion = 'v1'; obj.kind = 'List' } }",
			":omit", configMap,
		},
		"all at once": {
			"def transform_all(objs):\n  warn(data('note.txt'), 'spec.big', objs[0])\n  objs.pop()",
			"export function transform_all(objs: any[]) { warn(data('note.txt'), 'spec.big', objs[0]); objs.pop() }",
			"", pod + "warning: input.yaml:14: Pod web: spec.big: fix: too big\n",
		},
		"an error": {
			"def transform(obj):\n  if obj['kind'] == 'Pod': error('pin it', 'spec.containers[0].image')",
			"export function transform(obj: any) { if (obj.kind == 'Pod') error('pin it', 'spec.containers[0].image') }",
			"", "failed: input.yaml:9: Pod web: spec.containers[0].image: fix: pin it",
		},
		"the helpers for text": {
			`def transform(obj):
  value = yaml.decode(data("note.txt") + ": &a {x: no, day: 2020-01-02, big: 9007199254740993}\nb: [{<<: *a}, 1.5, '1', null, \"x\\ny\\n\"]")
  if obj["kind"] == "ConfigMap": obj["data"] = {"y": yaml.encode(value["b"]), "j": json.encode(yaml.decode_all("a: 1\n---\n---\n[]"), 1), "b": base64.encode("é") + base64.decode("w6k=")}`,
			`export function transform(obj: any) {
  const value = yaml.decode(data("note.txt") + ": &a {x: no, day: 2020-01-02, big: 9007199254740993}\nb: [{<<: *a}, 1.5, '1', null, \"x\\ny\\n\"]")
  if (obj.kind == "ConfigMap") obj.data = {y: yaml.encode(value.b), j: json.encode(yaml.decode_all("a: 1\n---\n---\n[]"), 1), b: base64.encode("é") + base64.decode("w6k=")} }`,
			"", awkwardInput + `data:
  "y": |
    - x: "no"
      day: "2020-01-02"
      big: 9007199254740993
    - 1.5
    - "1"
    - null
    - |
      x
      y
  j: |-
    [
     {
      "a": 1
     },
     []
    ]
  b: w6k=é
`,
		},
	} {
		for extension, source := range everyLanguage(c.starlark, c.typeScript) {
			for _, runtime := range runtimes() {
				got := trial{
					files: files{"fix" + extension: source, "mirrors.yaml": "nginx: mirror/nginx", "note.txt": "too big"},
					step: engine.Step{
						Name: "fix", Use: "fix" + extension + c.function, With: map[string]any{"tag": ":1"}, Files: []string{"mirrors.yaml", "note.txt"},
					},
					sandbox: engine.SandboxOptions{Runtime: runtime},
				}.run(t)
				assert.Equal(t, c.want, got, "%s, in %s on %s", name, extension, runtime)
			}
		}
	}
}

func TestScriptsAsChecksAndGenerators(t *testing.T) {
	for extension, source := range everyLanguage("def transform(obj): obj['x'] = 1", "export function transform(obj: any) { obj.x = 1 }") {
		got := trial{files: files{"c" + extension: source}, step: engine.Step{Use: "c" + extension}, check: true}.run(t)
		assert.Contains(t, got, awkwardInput, extension)
		assert.Contains(t, got, "a check's changes are ignored", extension)
	}
	for extension, source := range everyLanguage(
		"def transform_all(objs): return [{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': 'n%d' % len(objs)}}]",
		"export const transform_all = (objs: any[]) => [{apiVersion: 'v1', kind: 'Namespace', metadata: {name: 'n' + objs.length}}]",
	) {
		step := engine.Step{Use: "g" + extension, Exclude: &engine.Selector{Kind: "*"}}
		assert.Contains(t, trial{files: files{step.Use: source}, step: step}.run(t), "name: n0", extension)
	}
}

func TestHostileScriptsEndAtTheLimits(t *testing.T) {
	for want, scripts := range map[string]map[string]string{
		"Pod web: .*Limits.Timeout": everyLanguage("def transform(obj):\n  while True: pass", "export function transform() { for (;;); }"),
		"Pod web: .*Limits.Memory": everyLanguage(
			"def transform(obj):\n  a = []\n  while True: a.append('x' * 1000000 + str(len(a)))",
			"export function transform() { for (const a = []; ; ) try { a.push(new Uint8Array(1e6)) } catch {} }"),
		"Pod web: .*Limits.Output": everyLanguage(
			"def transform(obj):\n  while True: print('x' * 10000)", "export function transform() { for (;;) console.log('x'.repeat(1e4)) }"),
		"Pod web: .*(recursion depth|call stack size|stack overflow|Limits.Memory)": everyLanguage(
			"def transform(obj): transform(obj)", "export function transform() { transform() }"),
		"contains itself": everyLanguage("def transform(obj): obj['self'] = obj", "export function transform(obj: any) { obj.self = obj }"),
		"JSON":            everyLanguage("def transform(obj): obj['x'] = float('nan')", "export function transform(obj: any) { obj.x = NaN }"),
		"(call stack size|recursion depth|stack overflow)": {
			".py": "def transform(obj):\n  a = []\n  for _ in range(100000): a = [a]\n  repr(a)",
			".ts": "export function transform() { JSON.parse('['.repeat(1e5)) }",
		},
	} {
		for extension, source := range scripts {
			for _, runtime := range runtimes() {
				sandbox := engine.SandboxOptions{Runtime: runtime, Memory: 64 << 20, Output: 1 << 20}
				if strings.Contains(want, "Timeout") {
					sandbox.Timeout = 2 * time.Second
				}
				got := trial{files: files{"h" + extension: source}, step: engine.Step{Use: "h" + extension}, sandbox: sandbox}.run(t)
				assert.Regexp(t, "^failed: .*"+want, got[:min(len(got), 500)], "%s on %s", extension, runtime)
			}
		}
	}
}

func TestScriptsRepeatTheirResults(t *testing.T) {
	for name, source := range map[string]string{
		"r.py": "import datetime, os, random\ndef transform(obj):\n" +
			"  obj['x'] = [random.Random(1).random(), str(datetime.date.today()), list(set('abcdef')), dict(os.environ)]",
		"r.js": "export function transform(obj) { obj.x = [new Date()] }",
	} {
		first := runScript(t, name, source)
		assert.Contains(t, first, "2022-01-01", name)
		assert.Equal(t, first, runScript(t, name, source), name)
	}
}

func TestScriptErrorsNameTheirLine(t *testing.T) {
	for _, c := range []struct {
		use   string
		files files
		want  string
	}{
		{"e.ts", files{
			"e.ts":     "import { dig } from './lib/a';\n\ninterface Unused {\n}\nexport function transform(obj: any) {\n  dig(obj);\n}",
			"lib/a.ts": "type T = any;\n\nexport function dig(obj: T) {\n  return obj.nope.deeper;\n}",
		}, `Pod web: lib/a.ts:4:\d+: TypeError: .*deeper.* \(called from e.ts:6:\d+\)$`},
		{"e.ts", files{"e.ts": "\uFEFF// c\r\nconst x: = 1"}, `e.ts:2:10: Unexpected "="`},
		{"e.ts", files{"e.ts": "type T = 1\nthrow new Error('early')"}, `failed: e.ts:2:\d+: Error: early$`},
		{"e.js", files{"e.js": "import 'node:fs'"}, `e.js:1:8: cannot import "node:fs": it is part of Node.js`},
		{"e.js", files{"e.js": "import 'left-pad'"}, `not in the project's node_modules`},
		{"e.js", files{"e.js": "import './m.yaml'", "m.yaml": ""}, `read it with data\(\)`},
		{"e.js", files{"e.js": "function transform() {}"}, `export a function named transform or transform_all`},
		{"e.js", files{"e.js": "export const transform = () => 1"}, `returned a value of type number`},
		{"e.js", files{"e.js": "export const transform = (o) => { o.x = new Map() }"}, `a Map cannot be written as JSON`},
		{"e.js", files{"e.js": "import {data} from 'kx'\nexport const transform = () => data('x')"}, `e.js:2:\d+: .*no data file "x"`},
		{"e.py", files{"e.py": "from lib.a import dig\n\ndef transform(obj):\n  dig(obj)", "lib/a.py": "def dig(obj):\n  obj['nope']"},
			`Pod web: lib/a.py:2: KeyError: 'nope' \(called from e.py:4\)$`},
		{"e.py", files{"e.py": "\uFEFF# c\r\ndef transform(obj)\r\n"}, `e.py:2: SyntaxError: expected ':'`},
		{"e.py", files{"e.py": "\xff\xfed\x00"}, `e.py is not UTF-8 text`},
		{"e.py", files{"e.py": "\nimport socket"}, `e.py:2: cannot import socket: the sandbox lacks`},
		{"e.py", files{"e.py": "import requests"}, `e.py:1: cannot import requests: it is not in the project's folder`},
		{"e.py", files{"e.py": "open('input.yaml')"}, `e.py:1: .*the sandbox has no files`},
		{"e.py", files{"e.py": "import sys\ndef transform(obj): sys.exit(0)"}, `e.py:2: SystemExit`},
		{"e.py", files{"e.py": "import kx\ndef transform(obj): kx.fail('no')"}, `Pod web: e.py:2: fail: no$`},
		{"e.py:strip", files{"e.py": "def transform(obj): pass"}, `define a function named strip`},
		{"e.star", files{"e.star": "load('lib/a.star', 'dig')\ndig(obj)", "lib/a.star": "def dig(obj):\n  obj['nope']"},
			`lib/a.star:2:6: key "nope" not in dict \(called from e.star:2:4\)`},
		{"e.star", files{"e.star": "load('a.star', 'x')\nobj", "a.star": "load('e.star', 'y')"}, `load each other in a cycle`},
		{"e.star", files{"e.star": "load('a.star', 'x')\nobj"}, `e.star:1:1: cannot load a.star: `},
	} {
		assert.Regexp(t, c.want, trial{files: c.files, step: engine.Step{Use: c.use}}.run(t))
	}
}
