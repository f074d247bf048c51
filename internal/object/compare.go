package object

import (
	"bytes"
	"slices"
)

// Equal reports whether two canonical values mean the same.
func Equal(a, b JSON) bool {
	switch {
	case len(a) != len(b) || a.Type() != b.Type():
		return false
	case bytes.Equal(a, b):
		return true
	case a.Type() == Array:
		return slices.EqualFunc(a.List(), b.List(), Equal)
	case a.Type() == Mapping:
		return !slices.ContainsFunc(PairMembers(a, b), func(p Pair) bool { return !Equal(p.Before, p.After) })
	}
	return false
}

// Pair is one member or element in two versions of its container. Before is nil for a new one, After for one removed.
type Pair struct {
	Key           JSON // quoted; nil in an array
	Before, After JSON
}

// PairMembers lines up two objects by key: first the keys of before, in its order, then the new ones.
func PairMembers(before, after JSON) []Pair {
	// This much is inlined, so that the usual few pairs stay on the caller's stack.
	return pairMembers(make([]Pair, 0, 8), before, after)
}

func pairMembers(pairs []Pair, before, after JSON) []Pair {
	for key, value := range before.Members() {
		pairs = append(pairs, Pair{Key: key, Before: value})
	}
	old := len(pairs)
	var index map[string]int
	if old > smallObject {
		index = make(map[string]int, old)
		for i, pair := range pairs {
			index[string(pair.Key)] = i
		}
	}
	for key, value := range after.Members() {
		at, found := index[string(key)]
		if index == nil {
			at = slices.IndexFunc(pairs[:old], func(p Pair) bool { return bytes.Equal(p.Key, key) })
			found = at >= 0
		}
		if found {
			pairs[at].After = value
		} else {
			pairs = append(pairs, Pair{Key: key, After: value})
		}
	}
	return pairs
}

// PairElements lines up two arrays, keeping the order of both. Elements belong together if they are equal or have
// the same name, and otherwise by position.
func PairElements(before, after JSON) []Pair {
	old, now := before.List(), after.List()
	pairs := make([]Pair, 0, max(len(old), len(now)))
	for len(old) > 0 && len(now) > 0 {
		dropped, added := nextMatch(old, now)
		pairs = pairByPosition(pairs, old[:dropped], now[:added])
		old, now = old[dropped:], now[added:]
		if len(old) > 0 && len(now) > 0 {
			pairs = append(pairs, Pair{Before: old[0], After: now[0]})
			old, now = old[1:], now[1:]
		}
	}
	return pairByPosition(pairs, old, now)
}

// nextMatch finds the nearest elements that belong together. It looks only so far, to stay linear on long arrays.
func nextMatch(old, now []JSON) (i, j int) {
	const reach = 32
	if len(old) == 1 && len(now) == 1 {
		return 0, 0
	}
	for distance := range reach {
		for i := max(0, distance-len(now)+1); i <= distance && i < len(old); i++ {
			if alike(old[i], now[distance-i]) {
				return i, distance - i
			}
		}
	}
	n := min(len(old), len(now), reach/2)
	return n, n
}

func alike(a, b JSON) bool {
	if name := a.Field("name"); name != nil {
		return bytes.Equal(name, b.Field("name"))
	}
	return Equal(a, b)
}

func pairByPosition(pairs []Pair, old, now []JSON) []Pair {
	for i := range max(len(old), len(now)) {
		var pair Pair
		if i < len(old) {
			pair.Before = old[i]
		}
		if i < len(now) {
			pair.After = now[i]
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// OrderLike returns v with its keys in the order that model has them, at every level, and new keys last.
func (v JSON) OrderLike(model JSON) JSON {
	switch {
	case v.Type() != model.Type() || v.Type() < Array || bytes.Equal(v, model):
		return v
	case v.Type() == Mapping:
		pairs := PairMembers(model, v)
		members := make([]Member, len(pairs))
		for i, pair := range pairs {
			members[i] = Member{pair.Key, pair.After.OrderLike(pair.Before)}
		}
		return NewObject(members)
	}
	var elements []JSON
	for _, pair := range PairElements(model, v) {
		if pair.After != nil {
			elements = append(elements, pair.After.OrderLike(pair.Before))
		}
	}
	return NewArray(elements)
}

// Sorted returns v with its keys sorted at every level, so that equal values have equal bytes.
func (v JSON) Sorted() JSON {
	switch v.Type() {
	case Mapping:
		members := v.Entries()
		for i := range members {
			members[i].Value = members[i].Value.Sorted()
		}
		slices.SortFunc(members, func(a, b Member) int { return bytes.Compare(a.Key, b.Key) })
		return NewObject(members)
	case Array:
		elements := v.List()
		for i := range elements {
			elements[i] = elements[i].Sorted()
		}
		return NewArray(elements)
	default:
		return v
	}
}

// Change is one difference. The index of a removed element is the one that it had before.
type Change struct {
	Path          []any
	Before, After JSON
}

// Diff lists the smallest parts in which two canonical values differ.
func Diff(before, after JSON) []Change { return appendChanges(nil, nil, before, after) }

func appendChanges(changes []Change, path []any, before, after JSON) []Change {
	switch {
	case bytes.Equal(before, after):
	case before.Type() != after.Type() || before.Type() < Array:
		changes = append(changes, Change{slices.Clone(path), before, after})
	case before.Type() == Mapping:
		for _, pair := range PairMembers(before, after) {
			changes = appendChanges(changes, append(path, pair.Key.Text()), pair.Before, pair.After)
		}
	default:
		var oldIndex, newIndex int
		for _, pair := range PairElements(before, after) {
			index := oldIndex
			if pair.After != nil {
				index = newIndex
				newIndex++
			}
			if pair.Before != nil {
				oldIndex++
			}
			changes = appendChanges(changes, append(path, index), pair.Before, pair.After)
		}
	}
	return changes
}
