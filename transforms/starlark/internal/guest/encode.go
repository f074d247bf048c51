package main

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"
)

// maxDepth is far past any real object, and stops a value that contains itself.
const maxDepth = 1000

var errTooDeep = errors.New("a value contains itself, or nests too deeply")

func appendJSON(out []byte, value starlark.Value, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case starlark.String:
		return appendQuoted(out, string(value)), nil
	case starlark.NoneType:
		return append(out, "null"...), nil
	case starlark.Bool, starlark.Int:
		return append(out, strings.ToLower(value.String())...), nil
	case starlark.Float:
		if math.IsInf(float64(value), 0) || math.IsNaN(float64(value)) {
			return nil, fmt.Errorf("%s cannot be written as JSON", value)
		}
		return append(out, value.String()...), nil
	case *starlark.Dict:
		return appendDict(out, value, depth)
	case *starlark.List, starlark.Tuple, *starlark.Set:
		out = append(out, '[')
		for item := range starlark.Elements(value.(starlark.Iterable)) {
			if out, err = appendJSON(out, item, depth+1); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return closeWith(out, ']'), nil
	default:
		return nil, fmt.Errorf("a %s cannot be written as JSON", value.Type())
	}
}

func appendDict(out []byte, dict *starlark.Dict, depth int) ([]byte, error) {
	out = append(out, '{')
	for key, value := range dict.Entries() {
		name, err := keyText(key)
		if err != nil {
			return nil, err
		}
		if out, err = appendJSON(append(appendQuoted(out, name), ':'), value, depth+1); err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	return closeWith(out, '}'), nil
}

func keyText(key starlark.Value) (string, error) {
	if text, ok := key.(starlark.String); ok {
		return string(text), nil
	}
	return "", fmt.Errorf("the key %s is not a string: use str()", key)
}

func appendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	text = strings.ToValidUTF8(text, "\uFFFD")
	out = append(out, '"')
	plain := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, plain = append(append(out, text[plain:i]...), '\\'), i+1
		if short := strings.IndexByte("\"\\\n\r\t", c); short >= 0 {
			out = append(out, `"\nrt`[short])
		} else {
			out = append(out, 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, text[plain:]...), '"')
}

// closeWith ends a dict or list whose members each have a comma after them.
func closeWith(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
