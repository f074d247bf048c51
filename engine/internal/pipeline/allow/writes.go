package allow

import (
	"bytes"
	"slices"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// unallowedWrites returns the fields that differ between two versions of an object and that write does not match.
func unallowedWrites(write fieldpath.Matcher, before, after object.JSON) []fieldpath.Path {
	var w writes
	w.compare(write, before, after)
	return w.unallowed
}

// writes is a walk through both versions. Below a value that came or went, it goes on to the scalars and empty
// containers, so that allowing a label also allows the mapping of labels that holds it.
type writes struct {
	path      fieldpath.Path
	unallowed []fieldpath.Path
}

func (w *writes) compare(write fieldpath.Matcher, before, after object.JSON) {
	if write.Matched() || bytes.Equal(before, after) {
		return
	}
	kind := max(before.Type(), after.Type())
	switch oneShape := before.Type() == after.Type() || before.Unset() || after.Unset(); {
	case !oneShape || !before.Filled() && !after.Filled():
		if !w.atEmptyMetadata(before, after) {
			w.unallowed = append(w.unallowed, slices.Clone(w.path))
		}
	case kind == object.Mapping:
		for _, pair := range object.PairMembers(before, after) {
			if !bytes.Equal(pair.Before, pair.After) {
				w.descend(pair.Key.Text(), write.Key(pair.Key), pair)
			}
		}
	default:
		w.compareLists(write, before, after)
	}
}

func (w *writes) compareLists(write fieldpath.Matcher, before, after object.JSON) {
	var oldIndex, newIndex int
	for _, pair := range object.PairElements(before, after) {
		if !bytes.Equal(pair.Before, pair.After) {
			index := newIndex
			if pair.After == nil {
				index = oldIndex
			}
			w.descend(index, write.Element(fieldpath.Element{Index: oldIndex, Value: pair.Before}, fieldpath.Element{Index: newIndex, Value: pair.After}), pair)
		}
		if pair.Before != nil {
			oldIndex++
		}
		if pair.After != nil {
			newIndex++
		}
	}
}

func (w *writes) descend(step any, write fieldpath.Matcher, pair object.Pair) {
	w.path = append(w.path, step)
	w.compare(write, pair.Before, pair.After)
	w.path = w.path[:len(w.path)-1]
}

// atEmptyMetadata reports labels or annotations that are empty on both sides, as a script's setdefault leaves them.
// Elsewhere an empty mapping can mean much, as in a selector.
func (w *writes) atEmptyMetadata(before, after object.JSON) bool {
	empty := func(value object.JSON) bool { return value.Unset() || string(value) == "{}" }
	n := len(w.path)
	return n >= 2 && w.path[n-2] == "metadata" && (w.path[n-1] == "labels" || w.path[n-1] == "annotations") && empty(before) && empty(after)
}
