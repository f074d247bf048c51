package manifest

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/kx-engine/kx/internal/object"
)

// YAML returns the object as one document. That is its source text, byte for byte, if no step changed it, and
// otherwise keeps as much of that text as it can. The caller must not change the result.
func (o *Object) YAML() []byte {
	src, original := o.origin, o.Original().body
	if src.text == nil || src.isJSON {
		return Emit(o.body)
	}
	if src.node == nil {
		if object.Equal(original, o.body) {
			return src.text
		}
		if text := splice(src.text, original, o.body); readsAs(text, o.body) {
			return text
		}
	}
	for _, expand := range []bool{false, true} {
		if text := src.rewrite(original, o.body, expand); readsAs(text, o.body) {
			return text
		}
	}
	return Emit(o.body)
}

// Preamble returns the comments that stood before the "---" that starts the object's document.
func (o *Object) Preamble() []byte { return o.origin.preamble }

// readsAs is the check that stands between every edit of text and the output.
func readsAs(text []byte, want object.JSON) bool {
	if text == nil {
		return false
	}
	s := newScanner(text, false)
	defer s.release()
	if s.document() {
		return object.Equal(s.out, want)
	}
	document, err := parseTree(text)
	if err != nil || document == nil {
		return false
	}
	c := &converter{budget: ownGrowth(len(text)) + aliasReserve}
	return c.value(root(document)) == nil && object.Equal(c.out, want)
}

// Emit writes a value as a YAML document in the style of kubectl, but in the value's key order and with no folding.
func Emit(value object.JSON) []byte {
	if !value.Filled() {
		return append(appendInline(nil, value, stylePlain, false), '\n')
	}
	return append(appendBlock(make([]byte, 0, len(value)*3/2), value, 0), '\n')
}

func appendNewline(out []byte, column int) []byte {
	out = append(out, '\n')
	for range column {
		out = append(out, ' ')
	}
	return out
}

// appendBlock writes a filled container, starting at the given column, with no line break after it.
func appendBlock(out []byte, value object.JSON, column int) []byte {
	start := len(out)
	for key, member := range value.Members() {
		if len(out) > start {
			out = appendNewline(out, column)
		}
		out = appendEntry(out, key, member, column)
	}
	for i, element := range value.Elements() {
		if i > 0 {
			out = appendNewline(out, column)
		}
		out = appendEntry(out, nil, element, column)
	}
	return out
}

// appendEntry writes "key: value", or "- value" if key is nil.
func appendEntry(out []byte, key, value object.JSON, column int) []byte {
	switch {
	case key == nil:
		out = append(out, '-')
	case len(key) >= maxKey:
		out = append(appendNewline(append(append(out, "? "...), key...), column), ':')
	default:
		out = append(appendInline(out, key, stylePlain, false), ':')
	}
	return appendValue(out, value, column, key != nil, stylePlain)
}

// appendValue writes what follows the colon or dash of an entry at the given column.
func appendValue(out []byte, value object.JSON, column int, afterKey bool, prefer style) []byte {
	switch {
	case value.Filled() && !afterKey:
		return appendBlock(append(out, ' '), value, column+2)
	case value.Filled() && value.Type() == object.Array:
		return appendBlock(appendNewline(out, column), value, column)
	case value.Filled():
		return appendBlock(appendNewline(out, column+2), value, column+2)
	case prefer == styleBlockText || prefer != styleDouble && bytes.Contains(value, []byte(`\n`)):
		if text := value.Text(); fitsLiteral(text) && (prefer == styleBlockText || strings.Contains(text, "\n")) {
			return appendLiteral(out, text, column+2)
		}
	}
	return appendInline(append(out, ' '), value, prefer, false)
}

func fitsLiteral(text string) bool {
	first := strings.TrimLeft(text, "\n")
	return first != "" && first[0] != ' ' && first[0] != '\t' && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !object.Printable(r) })
}

func appendLiteral(out []byte, text string, column int) []byte {
	out = append(out, " |"...)
	text, endsLine := strings.CutSuffix(text, "\n")
	if !endsLine {
		out = append(out, '-')
	}
	for line := range strings.SplitSeq(text, "\n") {
		if line == "" {
			out = append(out, '\n')
		} else {
			out = append(appendNewline(out, column), line...)
		}
	}
	return out
}

// appendInline writes any value on one line, a string in the preferred style if that can hold it.
func appendInline(out []byte, value object.JSON, prefer style, inFlow bool) []byte {
	switch value.Type() {
	case object.Mapping, object.Array:
		out = append(out, value[0])
		for i, member := range children(value) {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = appendFlowEntry(out, member.Key, member.Value)
		}
		return append(out, value[len(value)-1])
	case object.String:
		return appendText(out, value, prefer, inFlow)
	case object.Number:
		// YAML 1.1 parsers take an exponent only after a decimal point.
		if mantissa, exponent, ok := bytes.Cut(value, []byte("e")); ok && !bytes.Contains(mantissa, []byte(".")) {
			return append(append(append(out, mantissa...), ".0e"...), exponent...)
		}
	}
	return append(out, value...)
}

// children returns a container's entries, with no keys for an array.
func children(value object.JSON) []object.Member {
	members := value.Entries()
	for _, element := range value.Elements() {
		members = append(members, object.Member{Value: element})
	}
	return members
}

func appendFlowEntry(out []byte, key, value object.JSON) []byte {
	if key != nil {
		out = append(appendInline(out, key, stylePlain, true), ": "...)
	}
	return appendInline(out, value, stylePlain, true)
}

func appendText(out []byte, value object.JSON, prefer style, inFlow bool) []byte {
	text := []byte(value[1 : len(value)-1])
	if bytes.IndexByte(text, '\\') >= 0 {
		text = []byte(value.Text())
		if bytes.ContainsFunc(text, func(r rune) bool { return !object.Printable(r) }) {
			return append(out, value...)
		}
	}
	switch {
	case prefer == styleDouble:
	case prefer != styleSingle && fitsPlain(text, inFlow):
		return append(out, text...)
	case prefer == styleSingle || bytes.IndexByte(text, '"') >= 0:
		return append(append(append(out, '\''), bytes.ReplaceAll(text, []byte("'"), []byte("''"))...), '\'')
	}
	return append(out, value...)
}

// typedElsewhere matches what kubectl reads as a string but other YAML parsers do not: dates, times of day and
// numbers too large for 64 bits.
var typedElsewhere = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?([Tt ].*)?|[-+]?(0[xob][[:xdigit:]_]+|[\d_]+(:[0-5]?\d)*(\.[\d_]*)?([eE][-+]?\d+)?|\.[\d_]+([eE][-+]?\d+)?))$`)
})

// fitsPlain reports whether printable text reads back as the same string without quotes.
func fitsPlain(text []byte, inFlow bool) bool {
	if _, typed := resolve(text); typed {
		return false
	}
	first, last := text[0], text[len(text)-1]
	switch {
	case strings.IndexByte("?:,[]{}#&*!|>'\"%@` ", first) >= 0, last == ' ', last == ':', documentMarker(text):
		return false
	case first == '-' && (len(text) == 1 || text[1] == ' '), string(text) == "=", string(text) == "<<":
		return false
	case bytes.Contains(text, []byte(": ")), bytes.Contains(text, []byte(" #")), inFlow && bytes.ContainsAny(text, ",[]{}?:"):
		return false
	}
	return first > '9' || !typedElsewhere().Match(text)
}
