// Package rawjson reads and edits JSON as bytes, which keeps key order and costs a fraction of a tree.
//
// Whatever it produces is canonical: compact, free of repeated keys, with one spelling for each string and number.
// Two canonical values can therefore be equal and yet differ in bytes only by the order of their keys.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
)

// Value is one valid JSON value with no space around it. Nil stands for an absent one. Values share memory and are
// never changed in place.
type Value []byte

// Kind is a JSON type.
type Kind int

// The kinds, with Absent for a nil Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a YAML author would.
func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// Kind returns v's type.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Absent
	}
	switch v[0] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// Unset reports whether v is absent or null, which Kubernetes treats alike.
func (v Value) Unset() bool { return v.Kind() <= Null }

// Filled reports whether v is an object or array with something in it.
func (v Value) Filled() bool { return v.Kind() >= Array && len(v) > 2 }

// Text returns a string's content, and "" for every other kind.
func (v Value) Text() string {
	if v.Kind() != String {
		return ""
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	var text string
	if json.Unmarshal(v, &text) != nil {
		return ""
	}
	return text
}

// Is reports whether v is the given string.
func (v Value) Is(text string) bool {
	if v.Kind() != String || len(v)-2 < len(text) {
		return false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1:len(v)-1]) == text
	}
	return v.Text() == text
}

// Members yields an object's keys, still quoted, and values. It yields nothing for other kinds.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for i := skipSpace(v, 1); v[i] == '"'; {
			keyEnd := skipString(v, i)
			start := skipSpace(v, skipSpace(v, keyEnd)+1)
			end := skipValue(v, start)
			if !yield(v[i:keyEnd], v[start:end]) {
				return
			}
			i = skipComma(v, end)
		}
	}
}

// Elements yields an array's values. It yields nothing for other kinds.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != Array {
			return
		}
		for n, i := 0, skipSpace(v, 1); v[i] != ']'; n++ {
			end := skipValue(v, i)
			if !yield(n, v[i:end]) {
				return
			}
			i = skipComma(v, end)
		}
	}
}

// List returns an array's values.
func (v Value) List() []Value {
	var list []Value
	for _, element := range v.Elements() {
		list = append(list, element)
	}
	return list
}

// Get follows a path of string keys and int indexes. It returns nil where the path leads nowhere.
func (v Value) Get(path ...any) Value {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			v = v.Field(step)
		case int:
			v = v.element(step)
		default:
			return nil
		}
	}
	return v
}

// Field returns an object's member, or nil.
func (v Value) Field(name string) Value {
	for key, value := range v.Members() {
		if key.Is(name) {
			return value
		}
	}
	return nil
}

func (v Value) element(index int) Value {
	for i, value := range v.Elements() {
		if i == index {
			return value
		}
	}
	return nil
}

// Offset returns where part, which was read out of v, starts in it.
func (v Value) Offset(part Value) int { return cap(v) - cap(part) }

// MarshalJSON lets a Value stand in a struct that encoding/json writes.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("null"), nil
	}
	return v, nil
}

// Decode returns a canonical value as maps, slices, strings, bools, int64s and float64s.
func (v Value) Decode() any {
	if v == nil {
		return nil
	}
	value, _ := decode(v, 0)
	return value
}

func decode(v Value, i int) (value any, end int) {
	switch v[i] {
	case '{':
		object := map[string]any{}
		for i++; v[i] != '}'; i = skipComma(v, i) {
			keyEnd := skipString(v, i)
			key := v[i:keyEnd].Text()
			object[key], i = decode(v, keyEnd+1)
		}
		return object, i + 1
	case '[':
		array := []any{}
		for i++; v[i] != ']'; i = skipComma(v, i) {
			value, i = decode(v, i)
			array = append(array, value)
		}
		return array, i + 1
	}
	end = skipValue(v, i)
	return v[i:end].scalar(), end
}

func (v Value) scalar() any {
	switch v.Kind() {
	case String:
		return v.Text()
	case Bool:
		return v[0] == 't'
	case Number:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n
		}
		f, _ := strconv.ParseFloat(string(v), 64)
		return f
	default:
		return nil
	}
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && (data[i] == ' ' || data[i] == '\n' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

func skipComma(data []byte, i int) int {
	if i = skipSpace(data, i); data[i] == ',' {
		return skipSpace(data, i+1)
	}
	return i
}

func skipString(data []byte, i int) int {
	for i++; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func skipValue(data []byte, i int) int {
	switch data[i] {
	case '"':
		return skipString(data, i)
	case '{', '[':
		for depth := 0; ; i++ {
			switch data[i] {
			case '"':
				i = skipString(data, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
	}
	for i < len(data) && data[i] > ' ' && data[i] != ',' && data[i] != '}' && data[i] != ']' {
		i++
	}
	return i
}
