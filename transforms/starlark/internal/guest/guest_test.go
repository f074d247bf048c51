package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	host "github.com/kx-engine/kx/transforms/starlark"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

// run returns the replies, or else the error that the guest would print.
func run(t *testing.T, source string, objects ...string) string {
	each, config, err := host.Prepare("t.star", []byte(source), []byte(`{"list":[1]}`))
	require.NoError(t, err)
	input := `{"kind":"ResourceList","functionConfig":` + string(config) + `,"items":[` + strings.Join(objects, ",") + "]}"
	if each {
		input = `{"config":` + string(config) + "}\n" + strings.Join(objects, "\n")
	}
	var out strings.Builder
	if err := serve(bufio.NewReader(strings.NewReader(input)), &out); err != nil {
		return describe(err)
	}
	return strings.TrimSpace(out.String())
}

func TestReplies(t *testing.T) {
	const object = `{"kind":"Pod","z":123456789012345678901234567890,"a":[{"n":1},{"n":2},{"n":3}],"f":1.0,"s":"\ud83d\ude00\/"}`
	for source, want := range map[string]string{
		"def transform(obj): pass":                       `{}`,
		"def transform(obj): return obj":                 `{}`,
		"def transform(o, config): o['kind'] = 'P'+'od'": `{}`,
		"obj['z'] += 1":                                  `{"patch":[{"op":"replace","path":"/z","value":123456789012345678901234567891}]}`,
		"obj['a'].pop(1)":                                `{"patch":[{"op":"remove","path":"/a/1"}]}`,
		"obj['a'].insert(0, (None, True))":               `{"patch":[{"op":"add","path":"/a/0","value":[null,true]}]}`,
		"obj['a/b'] = obj.pop('s')":                      `{"patch":[{"op":"remove","path":"/s"},{"op":"add","path":"/a~1b","value":"😀/"}]}`,
		"def transform(obj): return []":                  `{"objects":[]}`,
		"def transform(obj): return [dict(obj, a=0)]":    `{"objects":[{"kind":"Pod","z":123456789012345678901234567890,"a":0,"f":1.0,"s":"😀/"}]}`,
		"warn(obj['kind'], path='a[0]')":                 `{"results":[{"severity":"warning","message":"Pod","field":{"path":"a[0]"}}]}`,
	} {
		require.Equal(t, want, run(t, source, object), source)
	}
}

func TestErrorsShowTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"def f(o):\n  return o['spec']\ndef transform(obj):\n  f(obj)": `t.star:2:11: key \"spec\" not in dict (called from t.star:4:4)`,
		"def transform(obj):\n  nope(obj)":                             "t.star:2:3: undefined: nope",
		"fail('early')\ndef transform(obj): pass":                      "t.star:1:5: fail: early",
		"seen = []\ndef transform(obj): seen.append(1)":                "t.star:2:32: append: cannot append to frozen list",
		"def transform(obj, config): config['list'].pop()":             "frozen list",
		"def transform(obj): return 'x'":                               "t.star:1:1: transform: returned a string where an object belongs",
		"obj['self'] = obj":                                            "contains itself",
		"obj[1] = 2":                                                   "the key 1 is not a string",
		"obj['f'] = len":                                               "cannot be written as JSON",
		"obj['f'] = float('nan')":                                      "cannot be written as JSON",
		"obj['f'] = json.decode('{')":                                  "json.decode: unexpected end",
		"obj['f'] = yaml.decode('a: &a [*a]')":                         "yaml.decode:",
		"obj['f'] = regexp.match('(', '')":                             "regexp.match: error parsing regexp",
		"transform = 1":                                                "transform must be a function",
	} {
		require.Contains(t, run(t, source, `{}`), want, source)
	}
	require.Equal(t, 1, strings.Count(run(t, "obj['x']", `{}`, `{}`, `{}`), "not in dict"), "one bug is reported once")
}

func TestTransformAll(t *testing.T) {
	const source = `
def transform_all(objs, config):
    warn("first", obj = objs[0])
    return sorted(objs, key = lambda o: o["kind"]) + [{"n": config["list"]}]
`
	require.JSONEq(t, `{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList",
		"items": [{"kind": "A"}, {"kind": "B", "metadata": {"name": "b"}}, {"n": [1]}],
		"results": [{"severity": "warning", "message": "first", "resourceRef": {"apiVersion": "", "kind": "B", "namespace": "", "name": "b"}}]}`,
		run(t, source, `{"kind":"B","metadata":{"name":"b"}}`, `{"kind":"A"}`))
	require.Contains(t, run(t, "def transform_all(objs): objs.pop()", `{"a":1}`, `{"b":2}`), `"items":[{"a":1}]}`)
	require.Contains(t, run(t, "def transform_all(objs): objs[0]"), `"severity":"error","message":"t.star:1:30:`)
}

func TestHelpers(t *testing.T) {
	for expression, want := range map[string]string{
		`json.encode(json.decode('{"b": 1, "a": [2.5]}'))`:                                                                `"{\"b\":1,\"a\":[2.5]}"`,
		`json.encode([1], indent=2)`:                                                                                      `"[\n  1\n]"`,
		`yaml.decode("b: &x {n: 99999999999999999999}\na: {<<: *x, day: 2020-01-02}")`:                                    `{"b": {"n": 99999999999999999999}, "a": {"n": 99999999999999999999, "day": "2020-01-02"}}`,
		`yaml.decode_all("a: 1\n---\n---\nb: 2")`:                                                                         `[{"a": 1}, {"b": 2}]`,
		`yaml.encode({"b": "no", "a": [1, "2", None, 1.0], "t": "x\ny\n"})`:                                               `"b: \"no\"\na:\n  - 1\n  - \"2\"\n  - null\n  - 1.0\nt: |\n  x\n  y\n"`,
		`base64.decode(base64.encode("é"))`:                                                                               `"é"`,
		`[regexp.match("b", "ab"), re.search("b", "ab").group(), re.fullmatch("a", "ab")]`:                                `[None, "b", None]`,
		`[(m.group("n"), m.groups()) for m in [regexp.match(r"(?P<n>\w+):(x)?", "a:")]]`:                                  `[("a", ("a", None))]`,
		`regexp.sub(r"(\w)=(?P<v>\d)", r"\g<v>$\1x", "a=1 b=2 c=3", count=2)`:                                             `"1$ax 2$bx c=3"`,
		`[regexp.findall(r"\d", "1a2"), regexp.findall("(a)(b)", "ab"), re.split(",+", "a,,b")]`:                          `[["1", "2"], [("a", "b")], ["a", "b"]]`,
		`containers({"kind": "Pod", "spec": {"containers": [2], "initContainers": [1]}})`:                                 `[1, 2]`,
		`containers({"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [1]}}}}}})`: `[1]`,
		`containers({"kind": "Service", "spec": None})`:                                                                   `[]`,
	} {
		var reply struct{ Patch []struct{ Value string } }
		text := run(t, "obj['v'] = repr("+expression+")", `{}`)
		require.NoError(t, json.Unmarshal([]byte(text), &reply), text)
		require.Len(t, reply.Patch, 1, text)
		require.Equal(t, want, reply.Patch[0].Value, expression)
	}
}

var anyKey = rapid.SampledFrom([]string{"a", "b", "c", "d/e", "~1", `"`})

func anyJSON(t *rapid.T) string {
	var value func(depth int) *rapid.Generator[any]
	value = func(depth int) *rapid.Generator[any] {
		scalar := rapid.OneOf(rapid.String().AsAny(), rapid.SampledFrom([]any{nil, true, 1, 2.5, "a"}))
		if depth == 0 {
			return scalar
		}
		return rapid.OneOf(scalar, rapid.MapOfN(anyKey, value(depth-1), 0, 4).AsAny(), rapid.SliceOfN(value(depth-1), 0, 4).AsAny())
	}
	text, _ := json.Marshal(rapid.MapOfN(anyKey, value(2), 0, 5).Draw(t, "value"))
	return string(text)
}

// edit removes, reorders and replaces members at random, in place.
func edit(t *rapid.T, value, spare starlark.Value) {
	switch value := value.(type) {
	case *starlark.Dict:
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			key := starlark.String(anyKey.Draw(t, "key"))
			old, found, _ := value.Get(key)
			action := rapid.IntRange(0, 3).Draw(t, "action")
			if action < 2 {
				_, _, _ = value.Delete(key)
			}
			if action == 1 && found {
				_ = value.SetKey(key, old)
			} else if action == 2 {
				_ = value.SetKey(key, lookup(spare, anyKey.Draw(t, "spare")))
			} else if action == 3 && found {
				edit(t, old, starlark.None)
			}
		}
	case *starlark.List:
		pool := starlark.Tuple{starlark.False}
		for item := range value.Elements() {
			pool = append(pool, item)
		}
		_ = value.Clear()
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(pool)-1), 0, 5).Draw(t, "items") {
			edit(t, pool[i], starlark.None)
			_ = value.Append(pool[i])
		}
	}
}

func TestPatchGivesTheEditedObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := anyJSON(t)
		var p parser
		obj, err := p.parse(before)
		require.NoError(t, err)
		spare, err := parseJSON(anyJSON(t))
		require.NoError(t, err)
		edit(t, obj, spare)
		want, err := appendJSON(nil, obj, 0)
		require.NoError(t, err)
		reply, err := appendPatch([]byte("{"), p.nodes)
		require.NoError(t, err)
		var parsed struct{ Patch jsonpatch.Patch }
		require.NoError(t, json.Unmarshal(closeWith(reply, '}'), &parsed))
		got, err := parsed.Patch.Apply([]byte(before))
		require.NoError(t, err, "%s", reply)
		require.JSONEq(t, string(want), string(got), "%s", reply)
	})
}

// The parser reuses its dicts, which is safe only while a script cannot keep one.
func TestNothingOutlivesItsObject(t *testing.T) {
	for _, source := range []string{
		"kept = []\ndef transform(obj): kept.append(obj)",
		"keep = [].append\ndef transform(obj): keep(obj)",
		"def transform(obj, config, kept = []): kept.append(obj)",
		"def transform(obj, config): config['list'].append(obj)",
		"def make():\n  kept = []\n  return lambda obj: kept.append(obj)\ntransform = make()",
	} {
		require.Contains(t, run(t, source, `{}`), "frozen list", source)
	}
}
