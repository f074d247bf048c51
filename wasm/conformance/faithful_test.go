package conformance

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const oneConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"

func TestScriptStateIsThatOfOneRun(t *testing.T) {
	var input strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&input, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}\n", i)
	}
	for name, c := range map[string]struct{ source, want string }{
		"n.py":   {"seen = []\ndef transform(obj):\n  seen.append(1)\n  obj['count'] = len(seen)", "count: 1100"},
		"n.js":   {"let n = 0\nexport function transform(obj) { obj.count = ++n }", "count: 1100"},
		"n.star": {"seen = []\ndef transform(obj):\n  seen.append(1)", "frozen list"},
	} {
		got := trial{files: files{name: c.source, "input.yaml": input.String()}, step: engine.Step{Use: name}}.run(t)
		assert.Contains(t, got[max(0, len(got)-500):], c.want, name)
	}
}

func TestWorkThatNothingAwaits(t *testing.T) {
	for source, want := range map[string]string{
		"export function transform(o) { [1].forEach(async () => { await 1; o.late = 1 }) }":           "late: 1",
		"export function transform(o) { [1].forEach(async () => { o.no.such = 1 }) }":                 `^failed: .*Pod web: p.js:1:\d+: TypeError`,
		"export async function transform(o) { (async () => { await 1; await 1; throw 'lost' })() }":   "^failed: .*lost",
		"export function transform_all() { Promise.reject(new Error('lost')) }":                       "^failed: .*lost",
		"Promise.reject(new Error('early'))\nexport function transform() {}":                          "^failed: .*early",
		"export async function transform(o) { try { await Promise.reject(1) } catch { o.late = 2 } }": "late: 2",
	} {
		assert.Regexp(t, want, runScript(t, "p.js", source), source)
	}
	assert.Regexp(t, "^failed: .*never awaited", runScript(t, "p.py", "async def fix(obj): pass\ndef transform(obj): fix(obj)"))
}

// yamlCases maps a YAML text to its value as JSON, or to "" if it must be refused.
var yamlCases = map[string]string{
	"[0644, -0644, 0o644, 089, 0x1F, 0X1f, 0b11, 1_000, +5, 0, -0]":         `[420,-420,420,89,31,31,3,1000,5,0,0]`,
	"[1:30, '0644', 0x, _1, 1.2.3, 12e4567, 0x123456789abcdef012, =, <<]":   `["1:30","0644","0x","_1","1.2.3","12e4567","0x123456789abcdef012","=","<<"]`,
	"[.5, 1.10, 1_0.5, -1.5e-1, 9007199254740993, 99999999999999999999]":    `[0.5,1.1,10.5,-0.15,9007199254740993,99999999999999999999]`,
	"[yes, No, on, y, True, FALSE, tRue, ~, Null, 2024-03-05]":              `["yes","No","on","y",true,false,"tRue",null,null,"2024-03-05"]`,
	"{8080: a, on: b, 010: c, 1.10: d, true: e, ~: f, __proto__: g}":        `{"8080":"a","on":"b","010":"c","1.10":"d","true":"e","~":"f","__proto__":"g"}`,
	"m: {a: 1}\nm: {b: 2}\ne:":                                              `{"m":{"b":2},"e":null}`,
	"[&b {p: 1, q: 1}, {<<: *b, p: 2}, {p: 2, <<: *b}, {<<: [{p: 3}, *b]}]": `[{"p":1,"q":1},{"p":2,"q":1},{"p":2,"q":1},{"p":3,"q":1}]`,
	"[!!str 0644, !!int '3', '1_000', '0b11', '089', '1e3', '.5', '~', '']": `["0644",3,"1_000","0b11","089","1e3",".5","~",""]`,
	"a: !Ref b": "", "a: !Sub [b]": "", "a: !!binary aGk=": "", "a: {{ b }}": "", "a: {<<: 1}": "", "a: &a [*a]": "",
}

func TestLanguagesReadAndWriteYAMLAlike(t *testing.T) {
	for extension, source := range everyLanguage(
		`def transform(obj, config):
  pair = yaml.decode("[&a {k: 1}, *a]")
  pair[0]["k"] = 2
  value = yaml.decode(config["text"])
  obj["data"] = {"read": json.encode(value), "again": json.encode(yaml.decode(yaml.encode(value))), "alias": str(pair[1]["k"])}`,
		`export function transform(obj: any, config: any) {
  const pair = yaml.decode("[&a {k: 1}, *a]"), value = yaml.decode(config.text)
  pair[0].k = 2
  obj.data = {read: json.encode(value), again: json.encode(yaml.decode(yaml.encode(value))), alias: String(pair[1].k)} }`,
	) {
		t.Setenv("KX_CACHE_DIR", cacheDir(t, "kx"))
		t.Chdir(t.TempDir())
		files{"y" + extension: source, "input.yaml": oneConfigMap}.write(t, ".")
		for text, want := range yamlCases {
			step := engine.Step{Use: "y" + extension, With: map[string]any{"text": text}}
			rendered, err := engine.Render(t.Context(), engine.Input{Files: []string{"input.yaml"}, Transforms: []engine.Step{step}})
			if want == "" {
				assert.Error(t, err, "%s in %s", text, extension)
			} else if assert.NoError(t, err, "%s in %s", text, extension) {
				var got struct{ Data map[string]string }
				require.NoError(t, json.Unmarshal(rendered.Objects[0].JSON(), &got))
				assert.Equal(t, exact(t, want), exact(t, got.Data["read"]), "%s in %s", text, extension)
				assert.Equal(t, exact(t, want), exact(t, got.Data["again"]), "%s written in %s", text, extension)
				assert.Equal(t, "1", got.Data["alias"], extension)
			}
		}
	}
}

func exact(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func TestPredictableSecretsAreRefused(t *testing.T) {
	python := func(module, call string) string {
		return runScript(t, "r.py", "import "+module+"\ndef transform(obj):\n  obj['x'] = str("+call+")")
	}
	for module, call := range map[string]string{"secrets": "secrets.token_hex()", "uuid": "uuid.uuid4()", "os": "os.urandom(8)"} {
		assert.Regexp(t, `^failed: .*r.py:3: .*kx.random\(name\)`, python(module, call))
	}
	const remedy = `^failed: .*Pod web: .*x depends on the sandbox's random bytes.*random\(name\)`
	assert.Regexp(t, remedy, python("random", "random.random()"))
	assert.Regexp(t, remedy, runScript(t, "r.js", "export function transform(obj) { obj.x = Math.random() }"))
	assert.Regexp(t, `^failed: .*random\(name\)`, runScript(t, "r.js", "export function transform(obj) { obj.x = crypto.randomUUID() }"))

	assert.NotContains(t, python("random", "random.Random(7).random()"), "failed")
	assert.NotContains(t, runScript(t, "r.js", "const key = Math.random()\nexport function transform(obj) { obj.x = {[key]: 1}[key] }"), "failed")
}

func TestNamedRandomValues(t *testing.T) {
	values := regexp.MustCompile(`x: (\w{32}) (\w{8}) (\w{32})\n`)
	for name, source := range map[string]string{
		"r.py":   "from kx import random\ndef transform(obj): obj['x'] = ' '.join([random('a'), random('b', 8), random(random('a'))])",
		"r.star": "def transform_all(objs):\n  for obj in objs: obj['x'] = ' '.join([random('a'), random('b', 8), random(random('a'))])",
		"r.js":   "import {random} from 'kx'\nconst a = random('a')\nexport function transform(obj) { obj.x = [a, random('b', 8), random(a)].join(' ') }",
	} {
		out := runScript(t, name, source)
		got := values.FindAllStringSubmatch(out, -1)
		require.Len(t, got, 2, out)
		assert.Equal(t, got[0], got[1], "one name gives one value")
		assert.NotEqual(t, got[0][1], got[0][3])
		assert.NotContains(t, runScript(t, name, source), got[0][1], "another project gets another value")
		assert.Contains(t, out, "only kx apply can remember them")
	}
	assert.Contains(t, runScript(t, "r.star", "fail('it is ' + random('a') + str(obj)[:0])"), "it is ***")
	assert.Contains(t, runScript(t, "r.star", "obj['x'] = random('a', 4)"), "needs a length from 8")
}

func TestRandomValuesInGo(t *testing.T) {
	module := testenv.GoGuest(t, "wasm/conformance/testdata/random")
	run := func(from string) string {
		return trial{step: engine.Step{Use: module, With: map[string]any{"from": from}}}.run(t)
	}
	assert.Regexp(t, `^failed: .*x depends on the sandbox's random bytes`, run("crypto"))
	assert.Regexp(t, `x: "?[A-Za-z0-9]{20}"?\n`, run("kx"))
	assert.NotContains(t, run("kx"), "xxxxxxxx")
	assert.NotContains(t, run("map order"), "failed")
}

func TestImportsStayOutOfHiddenFolders(t *testing.T) {
	project := files{
		".git/config": "token", ".aws/keys.json": "{}", ".ci/table.json": "{}",
		"a.js": "import './.aws/keys.json'", ".ci/b.js": "import './table.json'\nexport function transform() {}", "c.star": "obj",
	}
	assert.Contains(t, trial{files: project, step: engine.Step{Use: "a.js"}}.run(t), "hidden folder .aws")
	assert.Contains(t, trial{files: project, step: engine.Step{Use: "c.star", Files: []string{".git/config"}}}.run(t), "hidden folder .git")
	assert.Equal(t, awkwardInput, trial{files: project, step: engine.Step{Use: ".ci/b.js", Files: []string{".ci/table.json"}}}.run(t))
}
