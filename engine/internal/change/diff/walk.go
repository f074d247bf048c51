// Package diff compares two versions of a decoded object. Plans, drift and the checks on the server's replies all use its
// one walk, so they agree on which list items belong together and which values are the same. What it returns for display
// is masked.
package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Side is a field in one of the two versions.
type Side struct {
	// Path leads to the field in its own version, where a list item may have another index. If the field is absent, only
	// the steps before the last do.
	Path    fieldpath.Path
	Value   any
	Present bool
}

func (s Side) member(key string) Side {
	members, _ := s.Value.(map[string]any)
	value, present := members[key]
	return Side{append(slices.Clip(s.Path), key), value, present}
}

func (s Side) item(index int, present bool) Side {
	item := Side{Path: append(slices.Clip(s.Path), index), Present: present}
	if present {
		item.Value = s.Value.([]any)[index]
	}
	return item
}

// walk visits two fields if they differ. If visit returns true, it goes on to their members or items.
func walk(before, after Side, visit func(before, after Side) (descend bool)) {
	if before.Present == after.Present && equal(before.Value, after.Value) || !visit(before, after) {
		return
	}
	beforeMap, _ := before.Value.(map[string]any)
	afterMap, _ := after.Value.(map[string]any)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(beforeMap)), maps.Keys(afterMap))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		walk(before.member(key), after.member(key), visit)
	}

	beforeList, _ := before.Value.([]any)
	afterList, _ := after.Value.([]any)
	pairs, stays := pairItems(afterList, beforeList), make([]bool, len(beforeList))
	for _, j := range pairs {
		if j >= 0 {
			stays[j] = true
		}
	}
	for j := range beforeList {
		if !stays[j] {
			walk(before.item(j, true), after.item(j, false), visit)
		}
	}
	for i, j := range pairs {
		if j >= 0 {
			walk(before.item(j, true), after.item(i, true), visit)
		} else {
			walk(before.item(i, false), after.item(i, true), visit)
		}
	}
}

func both[T any](a, b Side) bool {
	_, first := a.Value.(T)
	_, second := b.Value.(T)
	return first && second
}

// Unmet visits what actual does not have as wanted has it: the outermost fields that it lacks, and the innermost values
// that differ. It passes over what only actual has. The values are not masked.
func Unmet(wanted, actual any, visit func(wanted, actual Side)) {
	walk(Side{Value: actual, Present: true}, Side{Value: wanted, Present: true}, func(actual, wanted Side) bool {
		if both[map[string]any](actual, wanted) || both[[]any](actual, wanted) {
			return true
		}
		if wanted.Present {
			visit(wanted, actual)
		}
		return false
	})
}

// pairItems returns, for each item of a list, the index of the same item in another, or -1. An item that is put in or
// taken out must not make all that follow look changed, so equal items pair first, and only the rest by key or position.
func pairItems(items, others []any) []int {
	pairs := make([]int, len(items))
	end, othersEnd := len(items), len(others)
	for end > 0 && othersEnd > 0 && equal(items[end-1], others[othersEnd-1]) {
		end, othersEnd = end-1, othersEnd-1
		pairs[end] = othersEnd
	}
	items, others = items[:end], others[:othersEnd]
	if end != othersEnd && end > 0 && othersEnd > 0 {
		copy(pairs, pairByContent(items, others))
		if inOrder(pairs) {
			return pairs
		}
	}
	copy(pairs, fieldpath.Pair(items, others))
	return pairs
}

func pairByContent(items, others []any) []int {
	places := map[string][]int{}
	for j, other := range others {
		content := fmt.Sprint(other)
		places[content] = append(places[content], j)
	}
	pairs, taken := make([]int, len(items)), make([]bool, len(others))
	var rest, othersRest []any
	var restAt, othersRestAt []int
	for i, item := range items {
		content := fmt.Sprint(item)
		if free := places[content]; len(free) > 0 {
			pairs[i], taken[free[0]], places[content] = free[0], true, free[1:]
		} else {
			pairs[i], rest, restAt = -1, append(rest, item), append(restAt, i)
		}
	}
	for j, other := range others {
		if !taken[j] {
			othersRest, othersRestAt = append(othersRest, other), append(othersRestAt, j)
		}
	}
	for i, j := range fieldpath.Pair(rest, othersRest) {
		if j >= 0 {
			pairs[restAt[i]] = othersRestAt[j]
		}
	}
	return pairs
}

func inOrder(pairs []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(pairs), func(j int) bool { return j < 0 }))
}
