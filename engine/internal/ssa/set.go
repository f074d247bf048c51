package ssa

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Set is a tree of fields in the FieldsV1 form. Its keys are "f:NAME" for a map's entry; "k:KEYS", "v:VALUE" or
// "i:INDEX" for a list's item; and "." for the node itself. An empty node is a leaf, owned whole.
type Set map[string]any

// Entry is one manager's share of an object.
type Entry struct {
	Manager, Operation, Subresource string
	Set                             Set
}

// Entries returns the managedFields of a live object.
func Entries(live map[string]any) []Entry {
	metadata, _ := live["metadata"].(map[string]any)
	list, _ := metadata["managedFields"].([]any)
	entries := make([]Entry, len(list))
	for i, item := range list {
		raw, _ := item.(map[string]any)
		entries[i].Manager, _ = raw["manager"].(string)
		entries[i].Operation, _ = raw["operation"].(string)
		entries[i].Subresource, _ = raw["subresource"].(string)
		entries[i].Set, _ = raw["fieldsV1"].(map[string]any)
	}
	return entries
}

// Owned returns the union of the sets of the entries that match, or nil if none does.
func Owned(live map[string]any, match func(Entry) bool) Set {
	var union Set
	for _, entry := range Entries(live) {
		if match(entry) {
			union = union.Union(entry.Set)
		}
	}
	return union
}

// Union returns the fields of both sets.
func (s Set) Union(other Set) Set {
	if s == nil {
		return other
	}
	union := maps.Clone(s)
	for key := range other {
		union[key] = map[string]any(s.at(key).Union(other.at(key)))
	}
	return union
}

func (s Set) at(key string) Set {
	child, _ := s[key].(map[string]any)
	return child
}

// listIndex finds the members of a list's set by item.
type listIndex struct {
	set Set
	// byKey has, for each combination of key names, the members by their key values.
	byKey map[string]map[string]Set
}

func (s Set) items() listIndex {
	index := listIndex{set: s, byKey: map[string]map[string]Set{}}
	for member := range s {
		var key map[string]any
		if text, keyed := strings.CutPrefix(member, "k:"); !keyed || utiljson.Unmarshal([]byte(text), &key) != nil {
			continue
		}
		names := strings.Join(slices.Sorted(maps.Keys(key)), ",")
		if index.byKey[names] == nil {
			index.byKey[names] = map[string]Set{}
		}
		index.byKey[names][keyValues(key, names)] = s.at(member)
	}
	return index
}

func keyValues(item map[string]any, names string) string {
	var values []any
	for name := range strings.SplitSeq(names, ",") {
		values = append(values, item[name])
	}
	text, _ := utiljson.Marshal(values) // decoded JSON always encodes
	return string(text)
}

func (l listIndex) at(i int, item any) Set {
	if obj, isMap := item.(map[string]any); isMap {
		for names, members := range l.byKey {
			if member := members[keyValues(obj, names)]; member != nil {
				return member
			}
		}
	}
	if member := l.set.at("i:" + strconv.Itoa(i)); member != nil || len(l.byKey) > 0 {
		return member
	}
	for member := range l.set {
		var value any
		if text, ok := strings.CutPrefix(member, "v:"); ok && utiljson.Unmarshal([]byte(text), &value) == nil &&
			reflect.DeepEqual(value, item) {
			return l.set.at(member)
		}
	}
	return nil
}

// Extract returns the part of a value that the set holds, with list items in their live order. Leaves are shared with
// the value, not copied.
func (s Set) Extract(value any) any {
	if len(s) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		part := make(map[string]any, len(s))
		for member := range s {
			if name, isField := strings.CutPrefix(member, "f:"); isField {
				if child, present := value[name]; present {
					part[name] = s.at(member).Extract(child)
				}
			}
		}
		return part
	case []any:
		part, items := []any{}, s.items()
		for i, item := range value {
			if member := items.at(i, item); member != nil {
				part = append(part, member.Extract(item))
			}
		}
		return part
	}
	return value
}

// Drop returns a value without the fields that the set holds and keep does not, as an apply removes what its manager
// no longer sends and nobody else owns.
func (s Set) Drop(value any, keep Set) any {
	if len(s) == 0 {
		return value
	}
	// A container that nobody keeps goes once nothing is left in it, or if it was owned itself.
	survives := func(member, kept Set, child any) (any, bool) {
		if member == nil {
			return child, true
		}
		rest := member.Drop(child, kept)
		ownedItself := len(member) == 0 || member["."] != nil
		return rest, kept != nil || !ownedItself && !isEmpty(rest)
	}
	switch value := value.(type) {
	case map[string]any:
		rest := map[string]any{}
		for name, child := range value {
			if child, ok := survives(s.at("f:"+name), keep.at("f:"+name), child); ok {
				rest[name] = child
			}
		}
		return rest
	case []any:
		rest, items, keptItems := []any{}, s.items(), keep.items()
		for i, item := range value {
			if item, ok := survives(items.at(i, item), keptItems.at(i, item), item); ok {
				rest = append(rest, item)
			}
		}
		return rest
	}
	return value
}

func isEmpty(value any) bool {
	obj, isMap := value.(map[string]any)
	list, isList := value.([]any)
	return isMap && len(obj) == 0 || isList && len(list) == 0
}

// At returns the part of the set at a path in value, or nil. atomic is true where the set holds a parent of the path as
// one leaf.
func (s Set) At(value any, path fieldpath.Path) (part Set, atomic bool) {
	for _, step := range path {
		if len(s) == 0 {
			return nil, s != nil
		}
		switch step := step.(type) {
		case string:
			s = s.at("f:" + step)
		case int:
			item, _ := fieldpath.Get(value, fieldpath.Path{step})
			s = s.items().at(step, item)
		}
		value, _ = fieldpath.Get(value, fieldpath.Path{step})
	}
	return s, false
}

// Leaves lists the fields that the set holds, for messages.
func (s Set) Leaves(prefix string) []string {
	var leaves []string
	for _, member := range slices.Sorted(maps.Keys(s)) {
		path := prefix + "[" + member[min(2, len(member)):] + "]"
		if name, isField := strings.CutPrefix(member, "f:"); isField {
			path = strings.TrimPrefix(prefix+"."+name, ".")
		}
		if child := s.at(member); len(child) > 0 {
			leaves = append(leaves, child.Leaves(path)...)
		} else if member != "." {
			leaves = append(leaves, path)
		}
	}
	return leaves
}
