package main

import (
	"strconv"
	"strings"
	"unsafe"

	"go.starlark.net/starlark"
)

// differ writes the JSON Patch from an object as it was parsed to what it is now.
type differ struct {
	nodes []node
	path  []step
	out   []byte
	err   error
}

// step is a key, or else an index.
type step struct {
	key   starlark.Value
	index int
}

// appendPatch adds a reply's "patch" member, unless nothing changed.
func appendPatch(out []byte, nodes []node) ([]byte, error) {
	const opening = `"patch":[`
	d := differ{nodes: nodes, path: make([]step, 0, 16), out: append(out, opening...)}
	d.compare(0, nodes[0].value)
	if d.err != nil || len(d.out) == len(out)+len(opening) {
		return out, d.err
	}
	return append(closeWith(d.out, ']'), ','), nil
}

// identical reports whether two values are the very same one, which is far quicker to tell than whether they are equal.
func identical(a, b starlark.Value) bool {
	x, y := (*[2]uintptr)(unsafe.Pointer(&a)), (*[2]uintptr)(unsafe.Pointer(&b))
	return x[0] == y[0] && x[1] == y[1]
}

func (d *differ) compare(at int, now starlark.Value) {
	switch was := d.nodes[at].value.(type) {
	case *starlark.Dict:
		if dict, ok := now.(*starlark.Dict); ok {
			d.compareDict(at, dict)
			return
		}
	case *starlark.List:
		if list, ok := now.(*starlark.List); ok {
			d.compareList(at, list)
			return
		}
	default:
		if identical(was, now) || was == now {
			return
		}
	}
	d.write("replace", now)
}

func (d *differ) compareDict(at int, now *starlark.Dict) {
	child, end := at+1, d.nodes[at].end
	top := len(d.path)
	d.path = append(d.path, step{})
	// Keys that stayed come first and in their old order, so one pass meets them without a look-up.
	for key, value := range now.Entries() {
		if child < end && identical(d.nodes[child].key, key) {
			d.path[top].key = key
			d.compare(child, value)
			child = d.nodes[child].end
			continue
		}
		for child < end && d.nodes[child].key != key && !has(now, d.nodes[child].key) {
			d.path[top].key = d.nodes[child].key
			d.write("remove", nil)
			child = d.nodes[child].end
		}
		d.path[top].key = key
		if child < end && d.nodes[child].key == key {
			d.compare(child, value)
			child = d.nodes[child].end
		} else {
			d.write("add", value) // This also replaces a key that moved.
		}
	}
	for ; child < end; child = d.nodes[child].end {
		if d.path[top].key = d.nodes[child].key; !has(now, d.nodes[child].key) {
			d.write("remove", nil)
		}
	}
	d.path = d.path[:top]
}

func has(dict *starlark.Dict, key starlark.Value) bool {
	_, found, _ := dict.Get(key)
	return found
}

// compareList follows items that were inserted or removed, so that the others keep their comments and positions.
func (d *differ) compareList(at int, now *starlark.List) {
	child, end := at+1, d.nodes[at].end
	surplus := now.Len() // how many more items are left in now than in the old list
	for c := child; c < end; c = d.nodes[c].end {
		surplus--
	}
	top := len(d.path)
	d.path = append(d.path, step{})
	for i := 0; i < now.Len() || child < end; {
		d.path[top].index = i
		moved := surplus != 0 && (child == end || i == now.Len() || d.nodes[child].value != now.Index(i))
		switch {
		case moved && surplus > 0:
			d.write("add", now.Index(i))
			i, surplus = i+1, surplus-1
		case moved:
			d.write("remove", nil)
			child, surplus = d.nodes[child].end, surplus+1
		default:
			d.compare(child, now.Index(i))
			i, child = i+1, d.nodes[child].end
		}
	}
	d.path = d.path[:top]
}

func (d *differ) write(op string, value starlark.Value) {
	if d.err != nil {
		return
	}
	pointer := make([]byte, 0, 128)
	for _, s := range d.path {
		pointer = append(pointer, '/')
		if s.key == nil {
			pointer = strconv.AppendInt(pointer, int64(s.index), 10)
			continue
		}
		var key string
		if key, d.err = keyText(s.key); d.err != nil {
			return
		}
		pointer = append(pointer, strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")...)
	}
	d.out = appendQuoted(append(append(append(d.out, `{"op":"`...), op...), `","path":`...), string(pointer))
	if value != nil {
		d.out, d.err = appendJSON(append(d.out, `,"value":`...), value, len(d.path))
	}
	d.out = append(d.out, "},"...)
}
