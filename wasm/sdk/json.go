package sdk

import "encoding/json"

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
	if v.pristine() {
		return append(out, v.text...)
	}
	v.open()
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
