package fieldpath

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Get returns the value at a path.
func Get(value any, path Path) (any, bool) {
	for _, step := range path {
		present := false
		switch step := step.(type) {
		case string:
			object, _ := value.(map[string]any)
			value, present = object[step]
		case int:
			if list, _ := value.([]any); step < len(list) {
				value, present = list[step], true
			}
		}
		if !present {
			return nil, false
		}
	}
	return value, true
}

// Put sets the value at a path, and makes the maps that lead there. It does nothing where a list item is missing.
func Put(root map[string]any, path Path, value any) {
	parentPath := path[:len(path)-1]
	parent, _ := Get(root, parentPath)
	switch step := path[len(path)-1].(type) {
	case string:
		if object, isMap := parent.(map[string]any); isMap {
			object[step] = value
		} else if parent == nil {
			Put(root, parentPath, map[string]any{step: value})
		}
	case int:
		if list, _ := parent.([]any); step < len(list) {
			list[step] = value
		}
	}
}

// Remove deletes the values at paths, which are in document order.
func Remove(root map[string]any, paths ...Path) {
	// Last first, so that removing an item moves none that is still to come.
	for _, path := range slices.Backward(paths) {
		parentPath := path[:len(path)-1]
		parent, _ := Get(root, parentPath)
		switch step := path[len(path)-1].(type) {
		case string:
			object, _ := parent.(map[string]any)
			delete(object, step)
		case int:
			if list, _ := parent.([]any); step < len(list) {
				Put(root, parentPath, slices.Delete(slices.Clone(list), step, step+1))
			}
		}
	}
}

// itemKeys are the fields by which Kubernetes' own lists tell their items apart, the likeliest first.
var itemKeys = []string{"name", "mountPath", "containerPort", "port", "key", "type"}

// Pair returns, for each item of one list, the index of the same item in another, or -1. Items pair by a key that is
// unique in both lists, and else by position.
func Pair(list, other []any) []int {
	pairs := make([]int, len(list))
	for _, key := range itemKeys {
		own, theirs := indexBy(list, key), indexBy(other, key)
		if own == nil || theirs == nil {
			continue
		}
		for value, i := range own {
			pairs[i] = -1
			if j, found := theirs[value]; found {
				pairs[i] = j
			}
		}
		return pairs
	}
	for i := range pairs {
		pairs[i] = i
		if i >= len(other) {
			pairs[i] = -1
		}
	}
	return pairs
}

// indexBy is nil unless every item has a value of its own for the key.
func indexBy(list []any, key string) map[string]int {
	index := make(map[string]int, len(list))
	for i, item := range list {
		object, _ := item.(map[string]any)
		if object[key] == nil {
			return nil
		}
		index[fmt.Sprint(object[key])] = i
	}
	if len(index) < len(list) {
		return nil
	}
	return index
}

// Counterpart translates a path in one version of an object to the same field's in another, where list items may stand
// elsewhere. It fails if the other version lacks an item on the way.
func Counterpart(path Path, from, to any) (Path, bool) {
	translated := slices.Clone(path)
	for i, step := range path {
		if index, isItem := step.(int); isItem {
			list, _ := from.([]any)
			other, _ := to.([]any)
			if index >= len(list) {
				return nil, false
			}
			translated[i] = Pair(list, other)[index]
			if translated[i] == -1 {
				return nil, false
			}
		}
		from, _ = Get(from, path[i:i+1])
		to, _ = Get(to, translated[i:i+1])
	}
	return translated, true
}

// Clone copies a decoded object. Values of other types than JSON's are kept as they are.
func Clone(obj map[string]any) map[string]any {
	var copyValue func(any) any
	copyValue = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(value))
			for key, child := range value {
				copied[key] = copyValue(child)
			}
			return copied
		case []any:
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = copyValue(item)
			}
			return copied
		}
		return value
	}
	return copyValue(obj).(map[string]any)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// AnyIndex returns a printed path with [*] in place of each list index.
func AnyIndex(path string) string { return listIndex.ReplaceAllString(path, "[*]") }

// EachLeaf visits every value of a decoded object that is neither a map nor a list with something in it, in sorted
// order. The path is only valid during the call.
func EachLeaf(value any, visit func(Path, any)) { eachLeaf(make(Path, 0, 32), value, visit) }

func eachLeaf(path Path, value any, visit func(Path, any)) {
	members, _ := value.(map[string]any)
	if len(members) > 0 { // sorting even nothing allocates
		for _, key := range slices.Sorted(maps.Keys(members)) {
			eachLeaf(append(path, key), members[key], visit)
		}
	}
	items, _ := value.([]any)
	for i, item := range items {
		eachLeaf(append(path, i), item, visit)
	}
	if len(members)+len(items) == 0 {
		visit(path, value)
	}
}
