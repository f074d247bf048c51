package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func patched(t *testing.T, o *Object, step, patch string) *Object {
	t.Helper()
	operations, err := object.Parse([]byte(patch))
	require.NoError(t, err)
	body, err := o.Body().Patch(operations)
	require.NoError(t, err)
	edited, err := o.Edit(step, body)
	require.NoError(t, err)
	return edited
}

func only(t *testing.T, text string) *Object {
	t.Helper()
	objects, findings := Parse("f", []byte(text))
	require.NoError(t, findings.Err())
	require.Len(t, objects, 1)
	return objects[0]
}

func TestEditsKeepTheText(t *testing.T) {
	set := func(op, path, value string) string {
		return fmt.Sprintf(`{"op":%q,"path":%q,"value":%s}`, op, path, value)
	}
	for name, c := range map[string]struct{ before, patch, after string }{
		"quoting":                 {"a: 'x'  # why\nb: \"x\"\n", set("add", "/a", `"y z"`) + "," + set("add", "/b", `"z"`), "a: 'y z'  # why\nb: \"z\"\n"},
		"text that needs quotes":  {"a: x\n", set("add", "/b", `["no","=","1:30","2024-03-05","12e3",1e21]`), "a: x\nb:\n- \"no\"\n- \"=\"\n- \"1:30\"\n- \"2024-03-05\"\n- \"12e3\"\n- 1.0e+21\n"},
		"spelling of others":      {"mode: 0644\nv:   1.10\nb: 1\n", set("add", "/b", "2"), "mode: 0644\nv:   1.10\nb: 2\n"},
		"into empty values":       {"a: {} # one\nb: # two\n", set("add", "/a/k", "1") + "," + set("add", "/b", `{"k":1}`), "a: # one\n  k: 1\nb: # two\n  k: 1\n"},
		"block text":              {"a: | # why\n    x\n\nb: 1\n", set("add", "/a", `"y\nz\n"`), "a: | # why\n  y\n  z\n\nb: 1\n"},
		"first key of an element": {"l:\n- a: 1 # gone\n  b: 2 # stays\n", set("remove", "/l/0/a", "0"), "l:\n- b: 2 # stays\n"},
		"element in front":        {"l:\n  - name: a # A\n  - name: b # B\n", set("add", "/l/0", `{"name":"z"}`) + "," + set("add", "/l/-", "1"), "l:\n  - name: z\n  - name: a # A\n  - name: b # B\n  - 1\n"},
		"last entry":              {"a:\n  k: 1\n# about b\nb: 1\n", set("remove", "/a/k", "0"), "a: {}\n# about b\nb: 1\n"},
		"flow":                    {"a: [ 'x', y1, z ] # why\n", set("remove", "/a/1", "0") + "," + set("add", "/a/-", `"a,b"`), "a: [ 'x', z, \"a,b\" ] # why\n"},
		"an alias stays":          {"a: &l {k: v} # why\nb: *l\nc:\n  <<: *l\n  d: 1\n", set("add", "/c/d", "2"), "a: &l {k: v} # why\nb: *l\nc:\n  <<: *l\n  d: 2\n"},
		"an alias is a copy":      {"a: &l {k: v} # why\nb: *l\n", set("add", "/a/k", `"w"`), "a: {k: w} # why\nb: {k: v}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, head+c.after, string(patched(t, only(t, head+c.before), "step", "["+c.patch+"]").YAML()))
		})
	}
}

func TestListItemsKeepTheirComments(t *testing.T) {
	item := only(t, "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: T # why\n")
	require.Equal(t, "apiVersion: v1\nkind: T # why\n", string(item.YAML()))
}

func TestLocate(t *testing.T) {
	const block = "# note\n---\n" + head + "spec:\n  list:\n  - name: a\n    image: one\n  - name: b\n    image: two\n  gone: 1\n"
	for name, text := range map[string]string{
		"scanned": block,
		"parsed":  block + "anchor: &a 1\n",
		"large":   block + "pad: " + strings.Repeat("x", largeDocument) + "\n",
		"JSON": "\n\n" + `{"apiVersion": "v1",
"kind": "T",
"spec": {
  "list": [
    {"name": "a",
    "image": "one"},
    {"name": "b",
    "image": "two"}],
  "gone": 1}}`,
	} {
		t.Run(name, func(t *testing.T) {
			o := patched(t, only(t, text), "first", `[{"op":"add","path":"/spec/list/0","value":{"name":"new"}},{"op":"remove","path":"/spec/gone"}]`)
			o = patched(t, o, "second", `[{"op":"replace","path":"/spec/list/1/image","value":"changed"}]`)
			for want, path := range map[string]fieldpath.Path{
				"3:1 ":       nil,
				"5:1 ":       {"spec", "missing"},
				"10:5 ":      {"spec", "list", 2, "image"},
				"9:5 ":       {"spec", "list", 2},
				"8:5 second": {"spec", "list", 1, "image"},
				"6:3 first":  {"spec", "list", 0, "name"},
				"11:3 first": {"spec", "gone"},
			} {
				position, step := o.Locate(path)
				require.Equal(t, want, fmt.Sprintf("%d:%d %s", position.Line, position.Column, step), "%s", path)
			}
		})
	}
}

func TestGeneratedTextHasNoLines(t *testing.T) {
	objects, _ := File{Name: "chart/templates/a.yaml", Generated: true}.Parse([]byte(named("a")))
	require.Equal(t, "chart/templates/a.yaml: T a: metadata.name: bad", objects[0].Errorf("rule", fieldpath.Path{"metadata", "name"}, "bad").String())
}

func TestSourceLinesOfMinifiedJSON(t *testing.T) {
	const obj = `{"apiVersion":"v1","kind":"T"}`
	objects, _ := Parse("f", []byte(strings.Repeat(obj, 20)))
	line, _ := objects[1].SourceLine(1)
	require.Equal(t, strings.Repeat(" ", len(obj))+obj, line)
	_, ok := objects[19].SourceLine(1)
	require.False(t, ok)
}
