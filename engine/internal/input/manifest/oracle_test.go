package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kx-engine/kx/internal/object"
)

// kubectlReads returns the documents of text as the decoder that kubectl uses sees them.
func kubectlReads(text []byte) (documents []object.JSON, _ error) {
	for decoder := kyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) > 0 {
			value, err := object.Parse(raw.Raw)
			if err != nil {
				return nil, err
			}
			documents = append(documents, value)
		}
	}
}

func requireKubectlReads(t *testing.T, want object.JSON, text []byte) {
	t.Helper()
	documents, err := kubectlReads(text)
	require.NoError(t, err, "%s", text)
	require.Len(t, documents, 1, "%s", text)
	require.Equal(t, string(want.Sorted()), string(documents[0].Sorted()), "%s", text)
}

// author writes random YAML in the many ways that people do.
type author struct {
	*rand.Rand
	exotic   bool // also anchors, merges, tags and repeated keys
	anchors  int
	comments int
}

func newAuthor(seed uint64, exotic bool) *author {
	return &author{Rand: rand.New(rand.NewPCG(seed, 1)), exotic: exotic}
}

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

var plainWords = []string{
	"web", "two words", "é😀", "a-b", "--flag=1", "a#b", "a'b", `a"b`, `a\b`, "1.2.3", "100m", "=", "yEs", "-x", "a  b",
	"yes", "No", "on", "OFF", "y", "true", "False", "~", "null", "0", "-0", "+7", "0644", "0o644", "089", "0x1F", "0b11", "0b-1", "1_000", "1:30",
	"12e3", "1e999", "1.0", "1.10", ".5", "-.5", "1.", "1e-7", "1e21", "9007199254740993", "9223372036854775808", "99999999999999999999",
	"2024-03-05", "2024-03-05T10:00:00+02:00", "http://x/y", "nginx:1.29", "._1", "1__0", "0_x1",
}

var trickyTexts = []string{
	"", " ", " lead", "trail ", "a: b", "a #b", "#a", "- a", "-", "---", "...", "*a", "&a", "!a", "|", ">", "%a", "@a", "<<", "?", "a:", "[a]", "{a}", "a,b",
	"\n", "a\n", "a\nb", "a\nb\n", "a\n\n", "\na", " a\nb", "a\n b\n", "a \nb", "a\n# b\n", "\ta\n", "a\tb", "a\rb", "\x00", "\x1b[0m", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff",
	"'", `"`, `\`, `\n`, "a\n---\nb", strings.Repeat("long ", 60) + "end",
}

func (a *author) comment() string {
	if a.IntN(5) > 0 {
		return pick(a, "", "", "", " ")
	}
	a.comments++
	return fmt.Sprintf("%s# c%d: x", pick(a, " ", "   "), a.comments)
}

func (a *author) scalar() string {
	switch a.IntN(5) {
	case 0:
		return "'" + strings.ReplaceAll(pick(a, plainWords...), "'", "''") + "'"
	case 1:
		return pick(a, string(object.Quote(pick(a, trickyTexts...))), `"\x41\u00e9\U0001F600\ "`)
	}
	return pick(a, plainWords...)
}

func (a *author) keys() []string {
	keys := []string{"name", "a", "b c", `"q"`, "'s'", "8080", "x.y/z", "é", "-k", "k:k"}
	if a.IntN(8) == 0 {
		keys = append(keys, "on", "010", "1.5")
	}
	if a.exotic {
		keys = append(keys, "a", "name")
	}
	a.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys[:1+a.IntN(4)]
}

func (a *author) flow(indent string, depth int) string {
	if depth == 0 || a.IntN(3) == 0 {
		return a.scalar()
	}
	isMap := a.IntN(2) == 0
	var entries []string
	for _, key := range a.keys()[1:] {
		if entry := a.flow(indent, depth-1); isMap {
			entries = append(entries, key+": "+entry)
		} else {
			entries = append(entries, entry)
		}
	}
	pad := pick(a, "", "", " ", "\n"+indent+" ")
	body := pad + strings.Join(entries, pick(a, ", ", ", ", " , ", ",\n"+indent+" ")) + pad
	if isMap {
		return "{" + body + "}"
	}
	return "[" + body + "]"
}

func (a *author) lines(indent string, choices ...string) (text string) {
	for range 1 + a.IntN(3) {
		text += pick(a, "\n", "\n", "\n", "\n\n", " \n", "\n"+indent+"\n") + indent + pick(a, choices...)
	}
	return text
}

// value writes what follows a colon or dash at the given indentation, up to its last line break.
func (a *author) value(indent string, depth int, afterKey bool) string {
	inner := indent + pick(a, " ", "  ", "  ", "    ")
	if a.exotic && a.IntN(5) == 0 {
		if a.anchors > 0 && a.IntN(2) == 0 {
			return fmt.Sprintf(" *m%d%s\n", a.IntN(a.anchors), a.comment())
		}
		if a.IntN(3) == 0 {
			return pick(a, " !!str 12", " !!float 3", " !!binary aGk=", " !custom '5'", ` !!int "7"`, " ! '12'") + "\n"
		}
		body := a.mapping(inner, inner, max(depth-1, 0))
		a.anchors++
		return fmt.Sprintf(" &m%d\n%s", a.anchors-1, body)
	}
	choice := a.IntN(12)
	if depth == 0 {
		choice %= 7
	}
	switch choice {
	case 0:
		return a.comment() + "\n"
	case 1:
		header := pick(a, " |", " >") + pick(a, "", "-", "+") + a.comment()
		return header + pick(a, "\n", "\n\n") + inner + "first" + a.lines(inner, "x", "  deeper", "# text", "k: v", "\ttab", "- i") + pick(a, "\n", "\n\n")
	case 2:
		quote := pick(a, "", "'", `"`)
		return " " + quote + "start" + a.lines(inner, "more", "- b", "[c]", "d\\n", "e\\\n"+inner+"f") + quote + a.comment() + "\n"
	case 3:
		return " " + a.flow(inner, 2) + a.comment() + "\n"
	case 4:
		return a.comment() + "\n" + inner + a.flow(inner, 1) + "\n"
	case 5, 6:
		return pick(a, " ", "  ") + a.scalar() + a.comment() + "\n"
	case 7, 8:
		if afterKey {
			inner = pick(a, indent, inner)
			return a.comment() + "\n" + a.sequence(inner, inner, depth-1)
		}
		return a.sequence(" ", indent+"  ", depth-1)
	}
	if afterKey || a.IntN(5) == 0 {
		return a.comment() + "\n" + a.mapping(inner, inner, depth-1)
	}
	return a.mapping(" ", indent+"  ", depth-1)
}

func (a *author) between(indent string) string {
	if a.IntN(6) > 0 {
		return indent
	}
	return pick(a, "", indent[:len(indent)/2]+"# own line") + "\n" + indent
}

func (a *author) mapping(lead, indent string, depth int) (text string) {
	for _, key := range a.keys() {
		if a.exotic && a.anchors > 0 && a.IntN(6) == 0 {
			text += lead + "<<: " + fmt.Sprintf(pick(a, "*m%d", "*m%d", "[*m%d, *m0]"), a.IntN(a.anchors)) + "\n"
		} else {
			text += lead + key + ":" + a.value(indent, depth, true)
		}
		lead = a.between(indent)
	}
	return text
}

func (a *author) sequence(lead, indent string, depth int) (text string) {
	for range 1 + a.IntN(3) {
		text += lead + "-" + a.value(indent, depth, false)
		lead = a.between(indent)
	}
	return text
}

func (a *author) obj() []byte {
	return []byte("# head\napiVersion: v1\nkind: T\nspec:\n" + a.mapping("  ", "  ", 3))
}

// damage makes a few typing mistakes.
func (a *author) damage(text []byte) []byte {
	for range 1 + a.IntN(2) {
		at := a.IntN(len(text))
		insert := pick(a, "", "", " ", " ", "\n", "\t", ":", ": ", "-", "- ", "#", "'", `"`, "[", "]", "{", "}", ",", "?", "|", ">", `\`, "2", "%", "&", "*")
		text = append(append(bytes.Clone(text[:at]), insert...), text[min(at+a.IntN(2), len(text)-1):]...)
	}
	return text
}

func (a *author) tree(depth int) any {
	switch choice := a.IntN(8); {
	case depth > 0 && choice == 0:
		return []any{a.tree(depth - 1), a.tree(depth - 1)}[:a.IntN(3)]
	case depth > 0 && choice == 1:
		return map[string]any{a.text(): a.tree(depth - 1), "k": a.tree(depth - 1)}
	case choice == 2:
		return pick[any](a, nil, true, 7, -1.5, 1e21, 1e-7, map[string]any{})
	}
	return a.text()
}

func (a *author) text() string { return pick(a, pick(a, plainWords...), pick(a, trickyTexts...)) }

// edit adds, replaces or removes something inside a container.
func (a *author) edit(value object.JSON) object.JSON {
	entries := children(value)
	data, _ := json.Marshal(a.tree(2))
	fresh, _ := object.Parse(data)
	if value.Type() < object.Array || a.IntN(12) == 0 {
		return fresh
	}
	at := a.IntN(len(entries) + 1)
	switch key := object.Quote(a.text()); {
	case at < len(entries) && a.IntN(5) == 0:
		entries = append(entries[:at], entries[at+1:]...)
	case at < len(entries) && a.IntN(5) > 0:
		entries[at].Value = a.edit(entries[at].Value)
	case value.Field(key.Text()) == nil:
		entries = append(entries[:at:at], append([]object.Member{{Key: key, Value: fresh}}, entries[at:]...)...)
	}
	if value.Type() == object.Mapping {
		return object.NewObject(entries)
	}
	var elements []object.JSON
	for _, e := range entries {
		elements = append(elements, e.Value)
	}
	return object.NewArray(elements)
}
