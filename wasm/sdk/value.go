package sdk

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Value is a place in an object or a config. It may be empty: reading it then gives zero values, and Set creates it.
// Reads see earlier writes.
type Value struct {
	owner  *Object // nil in a config
	parent *Value
	key    string
	// text is the value's JSON, or "" if there is none. Where children differ from it, they count.
	text     string
	lengths  []int32 // see measure; nil until needed
	opened   bool    // whether children has every member, or only the fields that were asked for
	children []*Value
	few      [3]*Value // where children start out
}

// pristine reports whether text is still all there is to the value.
func (v *Value) pristine() bool {
	return !v.opened && len(v.children) == 0 || !v.isMap() && !v.isList()
}

func (v *Value) reset(text string) {
	*v = Value{owner: v.owner, parent: v.parent, key: v.key, text: text}
}

func (v *Value) isMap() bool  { return v.text != "" && v.text[0] == '{' }
func (v *Value) isList() bool { return v.text != "" && v.text[0] == '[' }

// Get returns the place that a chain of map keys leads to.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		v = v.field(key)
	}
	return v
}

func (v *Value) field(key string) *Value {
	if v.isList() {
		return &Value{owner: v.owner, parent: v, key: key}
	}
	if i := indexOfKey(v.children, key); i >= 0 {
		return v.children[i]
	}
	m := member{key: key}
	if v.isMap() && !v.opened {
		m = v.find(key)
	}
	child := v.child(m)
	v.adopt(child)
	return child
}

// Items returns the items of a list. It is safe to delete them while ranging over the result.
func (v *Value) Items() []*Value {
	if !v.isList() {
		return nil
	}
	v.open()
	return slices.Clone(v.children)
}

// Keys returns the keys of a map.
func (v *Value) Keys() (keys []string) {
	if !v.isMap() {
		return nil
	}
	v.open()
	for _, child := range v.children {
		if child.text != "" {
			keys = append(keys, child.key)
		}
	}
	return keys
}

// Exists reports whether there is a value here other than null.
func (v *Value) Exists() bool { return v.text != "" && v.text != "null" }

// String returns a string as it is, another value as JSON, and "" if there is none.
func (v *Value) String() string { return v.StringOr("") }

// StringOr is String with a default.
func (v *Value) StringOr(fallback string) string {
	switch {
	case !v.Exists():
		return fallback
	case v.text[0] == '"':
		return unquote(v.text, v.lengths == nil || v.lengths[0] < 0)
	default:
		return v.JSON()
	}
}

// Int returns an integer, or a string that holds one, as a command line gives it. Anything else is 0.
func (v *Value) Int() int64 {
	n, err := strconv.ParseInt(v.String(), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// Bool reports whether the value is true or "true".
func (v *Value) Bool() bool { return v.String() == "true" }

// JSON returns the value as JSON; "null" if there is none.
func (v *Value) JSON() string { return string(v.appendJSON(nil)) }

// Decode unmarshals the value with encoding/json. If there is none, it does as for null.
func (v *Value) Decode(target any) error { return json.Unmarshal(v.appendJSON(nil), target) }

// Warn reports a warning about this place.
func (v *Value) Warn(message string) { v.report("warning", message) }

// Error reports an error about this place, which fails the run once all objects are seen.
func (v *Value) Error(message string) { v.report("error", message) }

func (v *Value) report(severity, message string) {
	if v.owner == nil {
		panic("sdk: report on the object or one of its fields, not on the config: " + message)
	}
	v.owner.results = append(v.owner.results, Result{Severity: severity, Message: message, Path: v.path()})
}
