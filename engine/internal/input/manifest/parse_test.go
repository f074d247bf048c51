package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const head = "apiVersion: v1\nkind: T\n"

func named(name string) string { return head + "metadata: {name: " + name + "}\n" }

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestStreams(t *testing.T) {
	two := named("a") + "---\n" + named("b")
	asJSON := func(name string) string { return `{"apiVersion":"v1","kind":"T","metadata":{"name":"` + name + `"}}` }
	for name, c := range map[string]struct{ text, want string }{
		"plain":             {two, "a:1 b:5"},
		"empty documents":   {"---\n# note\n---\n" + named("a") + "---\n---\nnull\n--- # two\n" + named("b") + "---   ", "a:4 b:11"},
		"end markers":       {"%YAML 1.1\n---\n" + named("a") + "...\n---\n" + named("b") + "...\n", "a:3 b:8"},
		"CRLF":              {strings.ReplaceAll(two, "\n", "\r\n"), "a:1 b:5"},
		"CR":                {strings.ReplaceAll(two, "\n", "\r"), "a:1 b:5"},
		"joined with BOMs":  {"\ufeff" + named("a") + "\ufeff---\n\ufeff" + named("b"), "a:1 b:5"},
		"UTF-16LE":          {inUTF16("\ufeff"+two+"# 😀", false), "a:1 b:5"},
		"UTF-16BE":          {inUTF16("\ufeff"+two, true), "a:1 b:5"},
		"JSON stream":       {asJSON("a") + asJSON("b") + "\n\n" + asJSON(`c\/\ud83d\ude00`), "a:1 b:1 c/😀:3"},
		"JSON, then YAML":   {asJSON("a") + "\n---\n" + named("b"), "a:1 b:3"},
		"flow YAML":         {"{apiVersion: v1, kind: T, metadata: {name: a}}\n---\n" + asJSON("b"), "a:1 b:3"},
		"List":              {"apiVersion: v1\nkind: List\nitems:\n- " + asJSON("a") + "\n\n- " + asJSON("b"), "a:4 b:6"},
		"JSON List":         {`{"apiVersion":"v1","kind":"List","items":[` + "\n" + asJSON("a") + ",\n" + asJSON("b") + "]}", "a:2 b:3"},
		"typed List":        {"apiVersion: v1\nkind: TList\nitems:\n- metadata: {name: a}", "a:4"},
		"empty List":        {"apiVersion: v1\nkind: List\nitems:\n", ""},
		"kind ends in List": {"apiVersion: v1\nkind: AllowList\nmetadata: {name: a}", "a:1"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, findings := Parse("f", []byte(c.text))
			require.Empty(t, findings)
			var got []string
			for _, o := range objects {
				got = append(got, fmt.Sprintf("%s:%d", o.Ref().Name, o.Position().Line))
				require.True(t, readsAs(o.YAML(), o.Body()))
			}
			require.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}

func bomb(entry string) string {
	text := head + "a0: &a0 {k: v}\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+entry+"\n", i, i-1)
	}
	return text
}

func TestRefusals(t *testing.T) {
	const secret = "hunter2"
	for name, c := range map[string]struct{ text, want string }{
		"bad indentation":     {head + "a:\n  b: 1\n  c:\n    d: 1\n   e: hunter2\n", "f:7: invalid YAML: did not find expected key; check the indentation"},
		"colon in a value":    {head + "a: hunter2: x\n", "f:3: invalid YAML: mapping values are not allowed"},
		"tab":                 {head + "a:\n\tb: hunter2\n", "f:4: invalid YAML: found character that cannot start any token; indent with spaces"},
		"open quote":          {head + "a: \"hunter2\nb: 1\nc: 2\n", "f:3: invalid YAML: found unexpected end of stream; a quote is not closed"},
		"open bracket":        {head + "a: [hunter2\nb: 1\nc: 2\n", "f:3: invalid YAML: did not find expected ',' or ']'"},
		"no colon":            {head + "hunter2\nb: 1\n", "f:3: invalid YAML: could not find expected ':'"},
		"later document":      {named("a") + "---\n" + head + "a: @hunter2\n", "f:7: invalid YAML"},
		"no-break space":      {"a:\u00a0hunter2\nb: 1\n", "no-break space"},
		"Markdown fence":      {"```yaml\n" + head + "```\n", "f:1: invalid YAML: found character that cannot start any token; remove the Markdown fence"},
		"comment in JSON":     {"// note\n{\n\"a\": 1}\n", `"//" starts no comment`},
		"template":            {head + "a: {{ .hunter2 }}\n", "f:3: a key cannot be a mapping"},
		"control character":   {head + "a: hunter2\x1b\n", "f:3: control characters"},
		"Latin-1":             {head + "a: hunter2\xe9\n", "f:3: this line is not valid UTF-8"},
		"UTF-16 with no mark": {inUTF16(named("a"), true), "f:1: this line is not valid UTF-8 text"},
		"UTF-32":              {"\xff\xfe\x00\x00a\x00\x00\x00", "f:1: this line is not valid UTF-8 text"},
		"tag for a value":     {head + "a: !hunter2\n", `f:3: YAML reads a word that starts with "!" as a tag`},
		"tag before a word":   {head + "a: [!hunter2 more]\n", `f:3: YAML reads a word that starts with "!"`},
		"two marks":           {head + "a: !!hunter2\n", `f:3: YAML reads a word that starts with "!"`},
		"negated command":     {head + "a:\n- ! test -f hunter2\n", `f:4: YAML reads a word that starts with "!"`},
		"mark alone":          {head + "a: !\nb: 1\n", `f:3: YAML reads a word that starts with "!"`},
		"anchor for a value":  {head + "a: &hunter2\nb: 1\n", `f:3: YAML reads a word that starts with "&" as an anchor`},
		"anchor cuts a word":  {head + "a: &hunter2?x\n", `f:3: YAML reads a word that starts with "&"`},
		"lost separator":      {named("a") + named("hunter2"), "f:6: metadata: this key is repeated at the top level"},
		"lost dash":           {"apiVersion: v1\nkind: List\nitems:\n- kind: T\n  metadata: {name: a}\n  kind: T\n  metadata: {name: b}\n", "f:7: this item has two metadata keys"},
		"repeat in JSON":      {`{"apiVersion":"v1","kind":"T","data":{"a":"hunter2"},` + "\n" + `"data":{}}`, "f:2: this key is repeated at the top level"},
		"unknown alias":       {head + "# *hunter2\na: *hunter2\n", "f:4: this alias has no anchor"},
		"alias in itself":     {head + "a: &x [*x]\n", "f:3: this alias stands inside"},
		"merge in itself":     {head + "a: &x {b: {<<: *x}}\n", "f:3: this alias stands inside"},
		"alias bomb":          {bomb("[*a%[2]d, *a%[2]d]"), "aliases expand the input past the limit"},
		"merge bomb":          {bomb("{<<: [*a%[2]d, *a%[2]d]}"), "aliases expand the input past the limit"},
		"merged value bomb":   {bomb("{l: {<<: *a%[2]d}, r: {<<: *a%[2]d}}"), "aliases expand the input past the limit"},
		"deep YAML":           {head + "a: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "f:3: values nest deeper than 500"},
		"very deep YAML":      {head + "a: " + strings.Repeat("[", 100_000), "f:3: values nest deeper than 500"},
		"deep JSON":           {strings.Repeat(`{"a":`, 100_000), "f:1: invalid JSON: nesting deeper than 500"},
		"wrong tag":           {head + "a: !!int hunter2\n", "f:3: this value does not fit its tag"},
		"infinity":            {head + "a: .inf\n", "f:3: JSON has no infinity"},
		"null key":            {head + "~: hunter2\n", "f:3: a key cannot be null"},
		"text after ...":      {named("a") + "...\n\n" + named("b"), `f:6: text follows the "..."`},
		"less indented text":  {"  apiVersion: v1\n  kind: T\nspec: hunter2\n", "f:3: text follows the end of the document"},
		"text after ---":      {named("a") + "--- hunter2\n", `f:4: only a comment may follow "---"`},
		"no kind":             {named("a") + "---\n\napiVersion: v1\n", "f:6: the object has no kind"},
		"misspelt kind":       {"apiVersion: v1\nKind: T\n", `f:2: the object has no kind; write "Kind" as "kind"`},
		"empty mapping":       {named("a") + "---\n{}\n", "f:5: the object has no apiVersion and no kind"},
		"a scalar":            {"hunter2\n", "f:1: this is a string, not a Kubernetes object"},
		"numeric name":        {head + "metadata:\n  name: 123\n", "f:4: metadata.name must be a string, not a number; put it in quotes"},
		"List in a List":      {"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: []}\n", "f:4: a List cannot hold another List"},
		"List with no items":  {"apiVersion: v1\nkind: List\nitmes: [a]\n", "f:1: a List needs a list under items"},
		"truncated JSON":      {"{\n\"kind\": \"T\",\n\"a\": \"hunter2\"", "f:3: invalid JSON: unexpected end"},
		"JSON with no comma":  {"{\n\"kind\": \"T\"\n\"a\": \"hunter2\"}", "f:3: invalid JSON: expected ',' or '}'"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := Parse("f", []byte(c.text))
			require.ErrorContains(t, findings.Err(), c.want)
			require.NotContains(t, findings.Error(), secret)
		})
	}
}

func TestTagsAnchorsAndRepeatsThatLoseNothing(t *testing.T) {
	objects, findings := Parse("f", []byte(named("a")+"kind: T\nv: [!!str 12, !custom 'x', ! 'z', &unused web, &none , *none, '!a', a&b, hi !]\n"))
	require.NoError(t, findings.Err())
	require.Equal(t, `["12","x","z","web",null,null,"!a","a&b","hi !"]`, string(objects[0].Body().Field("v")))
}

func TestARepeatInAToolsOutputIsAnErrorOnlyIfAnObjectIsLost(t *testing.T) {
	generated := File{Name: "f", Generated: true}
	_, findings := generated.Parse([]byte(named("a") + "type: a\ntype: b\n"))
	require.NoError(t, findings.Err())
	_, findings = generated.Parse([]byte(named("a") + named("b")))
	require.ErrorContains(t, findings.Err(), "repeated at the top level")
}

func TestKeysAsNames(t *testing.T) {
	documents, findings := File{Name: "f", KeysAreNames: true}.Documents([]byte("a:\n  no: 1\n  off: 1.10\n  010: x\n  null: x\nvalues: {on: 1}\n"))
	require.Empty(t, findings)
	require.Equal(t, `{"a":{"no":1,"off":1.1,"010":"x","null":"x"},"values":{"true":1}}`, string(documents[0].Value))
	require.Equal(t, "f:3", documents[0].Locate([]any{"a", "off"}).String())
	literal, _ := documents[0].Literal([]any{"a", "off"})
	require.Equal(t, "1.10", literal)
}

func TestPositionsFarIntoADocument(t *testing.T) {
	for _, separator := range []string{",", ",\n"} {
		const element, count = `{"é": "😀"}`, 3000
		documents, _ := File{Name: "f"}.Documents([]byte(`{"l": [` + strings.Repeat(element+separator, count) + "0]}"))
		for i := 1; i < count; i++ {
			want := Position{"f", 1, 9 + 11*i}
			if separator != "," {
				want = Position{"f", 1 + i, 2}
			}
			require.Equal(t, want, documents[0].Locate([]any{"l", i, "é"}))
		}
	}
}

func TestIsBlank(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, " \r\n": true, "# a: b\n---\nnull\n": true, "\ufeff": true, inUTF16("\ufeff\r\n", false): true, "{}": false, "a: [": false, "# c\na: b": false,
	} {
		assert.Equal(t, want, IsBlank([]byte(text)), "%q", text)
	}
}

func TestAnErrorSparesTheOtherDocuments(t *testing.T) {
	objects, findings := Parse("f", []byte("a: [\n---\n"+named("a")+"---\nb: 1\n"))
	require.Len(t, objects, 1)
	require.Len(t, findings, 2)
}

func TestWarnings(t *testing.T) {
	_, findings := Parse("f", []byte(named("a")+`spec:
  base: &base {p: 1, quiet: off}
  m: 1
  m: 2
  on: "no"
  010: x
  8080: x
  after: {<<: *base, p: 2}
  before: {p: 2, <<: *base}
  both: {<<: [*base, *base]}
---
apiVersion: v1
kind: Secret
stringData: {k: yes}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: T, metadata: {name: b}, v: n}
`))
	var got []string
	for _, f := range findings {
		require.Equal(t, Warning, f.Severity)
		got = append(got, fmt.Sprintf("%d:%d %s %s %s", f.Position.Line, f.Position.Column, f.Rule, f.Object, f.Path))
	}
	require.Equal(t, []string{
		"5:29 ambiguous-boolean T a spec.base.quiet",
		"7:3 duplicate-key T a spec.m",
		"8:3 ambiguous-key T a spec.true",
		"9:3 ambiguous-key T a spec.8",
		"12:12 merge-override T a spec.before.p",
		"17:17 ambiguous-boolean Secret stringData.k",
		"22:53 ambiguous-boolean T b v",
	}, got)
	require.NotContains(t, findings[5].Message, "yes")
}

func TestSharedAnchors(t *testing.T) {
	text := []byte(named("a") + "spec: &s {k: v}\n---\n# none\n---\n" + named("b") + "spec: *s\n")
	_, findings := Parse("f", text)
	require.ErrorContains(t, findings.Err(), "f:11: this alias has no anchor")

	objects, findings := File{Name: "f", SharedAnchors: true}.Parse(text)
	require.Empty(t, findings)
	require.Equal(t, "f:8", objects[1].Position().String())
	requireKubectlReads(t, object.JSON(`{"apiVersion":"v1","kind":"T","metadata":{"name":"b"},"spec":{"k":"v"}}`), objects[1].YAML())
}

// The cases beside the corpus have what kubectl itself printed for each.
func TestRecordedKubectlAnswers(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Corpus(t), "..", "yaml-cases", "*.yaml"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		objects, findings := Parse(file, text)
		if strings.Contains(file, ".refuse.") {
			assert.Error(t, findings.Err(), file)
			continue
		}
		require.NoError(t, findings.Err())
		recorded, err := os.ReadFile(strings.TrimSuffix(file, ".yaml") + ".json")
		require.NoError(t, err)
		want, err := object.Parse(recorded)
		require.NoError(t, err)
		require.Len(t, objects, len(want.List()), file)
		for i, o := range objects {
			assert.Equal(t, string(want.Get(i).Sorted()), string(o.Body().Sorted()), file)
			requireKubectlReads(t, o.Body(), o.YAML())
		}
	}
	if len(files) == 0 {
		t.Skip("no recorded answers beside the corpus")
	}
}
