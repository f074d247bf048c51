package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Marshal returns the canonical form of whatever encoding/json can write.
func Marshal(value any) (JSON, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Quote returns text as a JSON string.
func Quote(text string) JSON { return AppendString(make([]byte, 0, len(text)+2), text) }

// AppendString writes text as a JSON string that is also a valid double-quoted YAML scalar.
func AppendString[T string | []byte](out []byte, text T) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < 0x7f && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		if size == 1 || !Printable(r) {
			out = appendEscape(append(out, text[start:i]...), r)
			start = i + size
		}
		i += size
	}
	return append(append(out, text[start:]...), '"')
}

// Printable reports whether r may stand unescaped inside a line of YAML.
func Printable(r rune) bool {
	if r < 0xa0 {
		return r >= ' ' && r < 0x7f
	}
	return r != 0x2028 && r != 0x2029 && r != 0xfeff && r != 0xfffe && r != 0xffff
}

func appendEscape(out []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(out, '\\', byte(r))
	case '\n':
		return append(out, `\n`...)
	case '\t':
		return append(out, `\t`...)
	case '\r':
		return append(out, `\r`...)
	case utf8.RuneError:
		return utf8.AppendRune(out, r)
	}
	return fmt.Appendf(out, `\u%04x`, r)
}

// AppendFloat writes a finite number as encoding/json does, so that a whole one reads back as an integer.
func AppendFloat(out []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case size == 0:
		return append(out, '0')
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, f, 'f', -1, 64)
}

// Member is one entry of an object. Its key is quoted.
type Member struct{ Key, Value JSON }

// Entries returns an object's members.
func (v JSON) Entries() []Member {
	var members []Member
	for key, value := range v.Members() {
		if members == nil {
			members = make([]Member, 0, 6)
		}
		members = append(members, Member{key, value})
	}
	return members
}

// NewObject joins members, whose keys must differ, leaving out those with no value.
func NewObject(members []Member) JSON {
	size := 2
	for _, m := range members {
		size += len(m.Key) + len(m.Value) + 2
	}
	out := append(make([]byte, 0, size), '{')
	for _, m := range members {
		if m.Value == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, m.Key...), ':'), m.Value...)
	}
	return append(out, '}')
}

// NewArray joins elements.
func NewArray(elements []JSON) JSON {
	size := 2
	for _, element := range elements {
		size += len(element) + 1
	}
	out := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

// Encode returns a decoded object as JSON with sorted keys, which is also YAML of the same meaning: the server reads an
// apply patch as YAML, where some characters that JSON allows are illegal or break the line.
func Encode(body any) JSON { return appendValue(make([]byte, 0, 512), body) }

// appendValue writes the everyday values itself, since every run encodes every object. Stored digests rest on its
// giving the same bytes as encodeByLibrary.
func appendValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendText(out, value)
	case bool:
		return strconv.AppendBool(out, value)
	case int64:
		return strconv.AppendInt(out, value, 10)
	case map[string]any:
		if value == nil {
			break
		}
		keys := make([]string, 0, 16)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		out = append(out, '{')
		for i, key := range keys {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(append(appendText(out, key), ':'), value[key])
		}
		return append(out, '}')
	case []any:
		if value == nil {
			break
		}
		out = append(out, '[')
		for i, element := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(out, element)
		}
		return append(out, ']')
	}
	return append(out, encodeByLibrary(value)...)
}

func appendText(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' {
			return append(out, encodeByLibrary(text)...)
		}
	}
	return AppendString(out, text)
}

func encodeByLibrary(body any) JSON {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		panic(fmt.Sprintf("encoding what was decoded from JSON: %v", err))
	}
	text := bytes.TrimSpace(buffer.Bytes())
	unsafeInYAML := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	var escaped []byte
	for i := bytes.IndexFunc(text, unsafeInYAML); i >= 0; i = bytes.IndexFunc(text, unsafeInYAML) {
		r, size := utf8.DecodeRune(text[i:])
		escaped = fmt.Appendf(append(escaped, text[:i]...), `\u%04x`, r)
		text = text[i+size:]
	}
	if escaped == nil {
		return text
	}
	return append(escaped, text...)
}
