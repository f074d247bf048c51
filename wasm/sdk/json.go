package sdk

import (
	"encoding/json"
	"strings"
)

// open splits a map or list into its children, whose own text stays unparsed. The text is known to be valid JSON.
func (v *Value) open() {
	isMap := v.isMap()
	if v.opened || !isMap && !v.isList() {
		return
	}
	v.opened = true
	text := v.text
	v.children = make([]*Value, 0, 8)
	for i := skipSeparators(text, 1); i < len(text)-1; {
		child := &Value{owner: v.owner, parent: v}
		if isMap {
			end := endOfValue(text, i)
			child.key, i = unquote(text[i:end]), skipSeparators(text, end)
		}
		end := endOfValue(text, i)
		child.text, i = text[i:end], skipSeparators(text, end)
		v.children = append(v.children, child)
	}
}

func skipSeparators(text string, i int) int {
	for i < len(text) && (text[i] == ',' || text[i] == ':' || text[i] <= ' ') {
		i++
	}
	return i
}

func endOfValue(text string, i int) int {
	if i < len(text) && text[i] != '"' && text[i] != '{' && text[i] != '[' {
		for i++; i < len(text) && text[i] != ',' && text[i] != '}' && text[i] != ']' && text[i] > ' '; {
			i++
		}
		return i
	}
	for depth := 0; i < len(text); {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if i++; depth == 0 {
			break
		}
	}
	return min(i, len(text))
}

func unquote(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // It is valid, as is all that kx sends.
	return text
}

func appendQuoted(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text)
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

func encode(value any) (string, error) {
	if text, ok := value.(string); ok {
		return string(appendQuoted(make([]byte, 0, len(text)+2), text)), nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

// MarshalJSON lets a Value or an Object stand anywhere in what is given to Set, Append or Add.
func (v *Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

func (v *Value) appendJSON(out []byte) []byte {
	if v.text == "" {
		return append(out, "null"...)
	}
	if !v.opened {
		return append(out, v.text...)
	}
	out = append(out, v.text[0])
	for _, child := range v.children {
		if child.text == "" {
			continue
		}
		if v.isMap() {
			out = append(appendQuoted(out, child.key), ':')
		}
		out = append(child.appendJSON(out), ',')
	}
	if v.isMap() {
		return closeWith(out, '}')
	}
	return closeWith(out, ']')
}

// closeWith ends a map or list whose members each have a comma after them.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
