package sdk

import (
	"slices"
	"strconv"
	"strings"
)

// Set puts a value here, creating maps on the way. It takes a *Value, an *Object, or whatever encoding/json can
// marshal. A write that cannot be done is reported as an error.
func (v *Value) Set(value any) {
	if text, err := encode(value); err != nil {
		v.Error("cannot set this field: " + err.Error())
	} else if v.writable() && (!v.pristine() || text != v.text) {
		v.write(text)
	}
}

// Append adds an item to the list here, creating the list if need be.
func (v *Value) Append(item any) {
	text, err := encode(item)
	switch {
	case err != nil:
		v.Error("cannot append to this field: " + err.Error())
	case !v.writable():
	case !v.Exists():
		v.write("[" + text + "]")
	case !v.isList():
		v.Error("cannot append to this field: it is not a list")
	default:
		v.open()
		v.children = append(v.children, &Value{owner: v.owner, parent: v, text: text})
		v.owner.record("add", v, "/-", text)
	}
}

// Delete removes the value from its map or list, if it is there. On the object itself it is Drop.
func (v *Value) Delete() {
	if v.text == "" || !v.writable() {
		return
	}
	if v.parent == nil {
		v.owner.Drop()
		return
	}
	v.owner.record("remove", v, "", "")
	if v.parent.isList() {
		v.parent.children = slices.Delete(v.parent.children, v.index(), v.index()+1)
	}
	v.reset("")
}

// writable checks that the place is still part of the object, and lies below nothing but maps and lists.
func (v *Value) writable() bool {
	if v.owner == nil {
		panic("sdk: the config is read-only")
	}
	for at := v; at.parent != nil; at = at.parent {
		fits := at.parent.isMap() || !at.parent.Exists() || at.parent.isList() && at.text != ""
		if !fits || at.index() < 0 {
			at.parent.Error("cannot write below this field: it is not a map, or what was there has been replaced or deleted")
			return false
		}
	}
	return true
}

func (v *Value) write(text string) {
	// The patch adds the outermost missing map, with the rest inside it.
	top, wrapped := v, text
	for top.parent != nil && !top.parent.Exists() {
		wrapped = string(appendQuoted([]byte("{"), top.key)) + ":" + wrapped + "}"
		top = top.parent
	}
	op := "replace"
	if top.text == "" {
		op = "add"
	}
	v.owner.record(op, top, "", wrapped)
	v.reset(text)
	for at := v; at != top; {
		at = at.parent
		at.text, at.opened = "{", true
	}
}

func (v *Value) index() int { return slices.Index(v.parent.children, v) }

// appendPointer writes the place as RFC 6901 does, escaped for a JSON string.
func (v *Value) appendPointer(out []byte) []byte {
	if v.parent == nil {
		return out
	}
	out = append(v.parent.appendPointer(out), '/')
	if v.parent.isList() {
		return strconv.AppendInt(out, int64(v.index()), 10)
	}
	key := v.key
	for i := range len(key) {
		if c := key[i]; c-'0' > 'z'-'0' || c == '\\' {
			quoted := appendQuoted(nil, strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
			return append(out, quoted[1:len(quoted)-1]...)
		}
	}
	return append(out, key...)
}

// path is the place as kx's messages write it.
func (v *Value) path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.isList() && v.index() < 0:
		return v.parent.path()
	case v.parent.isList():
		return v.parent.path() + "[" + strconv.Itoa(v.index()) + "]"
	case v.key == "" || strings.ContainsAny(v.key, `.[]"/ `):
		return v.parent.path() + "[" + strconv.Quote(v.key) + "]"
	default:
		return strings.TrimPrefix(v.parent.path()+"."+v.key, ".")
	}
}
