package sdk

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// The text that is scanned here is valid JSON: it comes from kx or from encoding/json.

// measure returns the length of each string, map and list in text, at the index where it starts. The length of a
// string with escapes is negative.
func measure(text string) []int32 {
	lengths := make([]int32, len(text))
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	open := int32(0) // Until a bracket is closed, its slot holds the index of the one around it.
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			start, sign := i, 1
			for i++; i < len(data) && data[i] != '"'; {
				if data[i] == '\\' {
					i, sign = i+2, -1
				} else {
					i += 1 + plainBytes(data[i+1:])
				}
			}
			lengths[start] = int32(sign * (min(i+1, len(data)) - start))
		case c|0x20 == '{': // or [
			lengths[i], open = open, int32(i)
		case c|0x20 == '}': // or ]
			lengths[open], open = int32(i+1)-open, lengths[open]
		}
	}
	return lengths
}

// plainBytes counts up to eight leading bytes that are neither a quote nor a backslash. In WebAssembly, Go pays far
// more for a pass through a loop than for arithmetic.
func plainBytes(data []byte) int {
	const ones = 0x0101010101010101
	if len(data) < 8 {
		return 0
	}
	word := binary.LittleEndian.Uint64(data)
	quotes, backslashes := word^('"'*ones), word^('\\'*ones) // These have a zero byte for each.
	return bits.TrailingZeros64(((quotes-ones)|(backslashes-ones))&^word&(0x80*ones)) / 8
}

// member is where a member of a map or list lies in its parent's text.
type member struct {
	key        string
	start, end int
}

// after returns the member that follows index i, which is 1 for the first and otherwise the end of the one before.
func (v *Value) after(i int) (m member, ok bool) {
	if v.lengths == nil {
		v.lengths = measure(v.text)
	}
	if i = skipSeparators(v.text, i); i >= len(v.text)-1 {
		return m, false
	}
	if v.isMap() {
		end := v.endOf(i)
		m.key, i = unquote(v.text[i:end], v.lengths[i] < 0), skipSeparators(v.text, end)
	}
	m.start, m.end = i, v.endOf(i)
	return m, true
}

func (v *Value) endOf(i int) int {
	if length := int(v.lengths[i]); length != 0 {
		return i + max(length, -length)
	}
	return i + max(1, strings.IndexAny(v.text[i:], ",]} \t\r\n"))
}

// child makes the place of a member. Allocating is slow in WebAssembly, so an object's places come several at a time.
func (v *Value) child(m member) *Value {
	var child *Value
	if o := v.owner; o == nil {
		child = new(Value)
	} else {
		if len(o.spare) == 0 {
			o.spare = make([]Value, spareValues)
		}
		child, o.spare = &o.spare[0], o.spare[1:]
	}
	child.owner, child.parent, child.key = v.owner, v, m.key
	if m.end > 0 {
		child.text, child.lengths = v.text[m.start:m.end], v.lengths[m.start:m.end]
	}
	return child
}

const spareValues = 16

// adopt adds a child, which needs no allocation for the first few.
func (v *Value) adopt(child *Value) {
	if v.children == nil {
		v.children = v.few[:0]
	}
	v.children = append(v.children, child)
}

// find parses one field of a map that is not open. It is after, without the calls.
func (v *Value) find(key string) member {
	if v.lengths == nil {
		v.lengths = measure(v.text)
	}
	text, lengths := v.text, v.lengths
	for i := skipSeparators(text, 1); i < len(text)-1; i = skipSeparators(text, i) {
		length := int(lengths[i])
		found := length == len(key)+2 && text[i+1:i+length-1] == key || length < 0 && unquote(text[i:i-length], true) == key
		start := skipSeparators(text, i+max(length, -length))
		if i = start + int(lengths[start]); i <= start {
			i = v.endOf(start)
		}
		if found {
			return member{key, start, i}
		}
	}
	return member{key: key}
}

// open makes children complete, keeping those that were found or written before.
func (v *Value) open() {
	if v.opened || !v.isMap() && !v.isList() {
		return
	}
	known := slices.Clone(v.children)
	v.opened, v.children = true, nil
	for m, ok := v.after(1); ok; m, ok = v.after(m.end) {
		if i := indexOfKey(known, m.key); i >= 0 {
			v.adopt(known[i])
			known = slices.Delete(known, i, i+1)
		} else {
			v.adopt(v.child(m))
		}
	}
	v.children = append(v.children, known...)
}

func indexOfKey(values []*Value, key string) int {
	for i, value := range values {
		if value.key == key {
			return i
		}
	}
	return -1
}

func skipSeparators(text string, i int) int {
	for i < len(text) && (text[i] == ',' || text[i] == ':' || text[i] <= ' ') {
		i++
	}
	return i
}

func unquote(quoted string, escaped bool) string {
	if !escaped {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text)
	return text
}
