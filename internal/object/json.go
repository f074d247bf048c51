// Package object holds a Kubernetes object, or any part of one, as JSON bytes. That keeps key order, and costs a fraction
// of a decoded tree. The same type serves for manifests and for what the API server returns.
//
// Parse, Marshal and the editing methods produce canonical JSON: compact, free of repeated keys, with one spelling for
// each string and number. Two canonical values can therefore be equal and yet differ in bytes only by the order of
// their keys. JSON from a server is not canonical, so read it with Query and Map.
package object

import (
	"bytes"
	"encoding/json"
	"iter"
)

// JSON is one valid JSON value with no space around it. Nil stands for an absent one. Values share memory and are
// never changed in place.
type JSON []byte

// Type is a JSON type.
type Type int

// The kinds, with Absent for a nil JSON.
const (
	Absent Type = iota
	Null
	Bool
	Number
	String
	Array
	Mapping
)

// String names the kind as a YAML author would.
func (k Type) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// Type returns v's type.
func (v JSON) Type() Type {
	if len(v) == 0 {
		return Absent
	}
	switch v[0] {
	case '{':
		return Mapping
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
func (v JSON) Unset() bool { return v.Type() <= Null }

// Filled reports whether v is an object or array with something in it.
func (v JSON) Filled() bool { return v.Type() >= Array && len(v) > 2 }

// Text returns a string's content, and "" for every other kind.
func (v JSON) Text() string {
	if v.Type() != String {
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
func (v JSON) Is(text string) bool {
	if v.Type() != String || len(v)-2 < len(text) {
		return false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1:len(v)-1]) == text
	}
	return v.Text() == text
}

// Members yields an object's keys, still quoted, and values. It yields nothing for other kinds.
func (v JSON) Members() iter.Seq2[JSON, JSON] {
	return func(yield func(JSON, JSON) bool) {
		if v.Type() != Mapping {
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
func (v JSON) Elements() iter.Seq2[int, JSON] {
	return func(yield func(int, JSON) bool) {
		if v.Type() != Array {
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
func (v JSON) List() []JSON {
	var list []JSON
	for _, element := range v.Elements() {
		list = append(list, element)
	}
	return list
}

// Get follows a path of string keys and int indexes. It returns nil where the path leads nowhere.
func (v JSON) Get(path ...any) JSON {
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
func (v JSON) Field(name string) JSON {
	for key, value := range v.Members() {
		if key.Is(name) {
			return value
		}
	}
	return nil
}

func (v JSON) element(index int) JSON {
	for i, value := range v.Elements() {
		if i == index {
			return value
		}
	}
	return nil
}

// Offset returns where part, which was read out of v, starts in it.
func (v JSON) Offset(part JSON) int { return cap(v) - cap(part) }

// MarshalJSON lets a JSON stand in a struct that encoding/json writes.
func (v JSON) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("null"), nil
	}
	return v, nil
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && (data[i] == ' ' || data[i] == '\n' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

func skipComma(data []byte, i int) int {
	i = skipSpace(data, i)
	if data[i] == ',' {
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
				depth--
				if depth == 0 {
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
