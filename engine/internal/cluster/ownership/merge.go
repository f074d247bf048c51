package ownership

import (
	"errors"
	"maps"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Merge returns what a forced server-side apply of a body by kx makes of a live object that has these entries, before the
// server fills in defaults. In place of the kind's schema it has the entries, which show how each list names its items and
// which values are replaced whole. The result shares values with its arguments.
func (es Entries) Merge(live, body map[string]any) map[string]any {
	others := es.Where(func(e Entry) bool { return !e.IsOurs() })
	merged, _ := mergeInto(live, body, shares{ours: part{Set: es.Ours()}, others: part{Set: others.Fields()}}).(map[string]any)
	return merged
}

// shares says who owns what of one value.
type shares struct{ ours, others part }

func (s shares) at(element smd.PathElement) shares {
	return shares{s.ours.at(element), s.others.at(element)}
}

func (s shares) naming() naming {
	if names := s.ours.naming(); names.known() {
		return names
	}
	return s.others.naming()
}

// mergeInto returns what a live value becomes when wanted is applied to it.
func mergeInto(live, wanted any, s shares) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		current, isMap := live.(map[string]any)
		// A map that was applied empty is a leaf too, though others may fill it.
		filled := s.ours.Set != nil && !s.ours.isLeaf() || s.others.Set != nil && !s.others.isLeaf()
		atomic := (s.ours.isLeaf() || s.others.isLeaf()) && !filled && len(wanted) > 0
		if !isMap || atomic {
			return wanted
		}
		merged := maps.Clone(wanted)
		for name, child := range current {
			inner := s.at(smd.FieldNameElement(name))
			if newer, sent := wanted[name]; sent {
				merged[name] = mergeInto(child, newer, inner)
			} else if rest, stays := remainder(child, inner); stays {
				merged[name] = rest
			}
		}
		return merged
	case []any:
		if current, isList := live.([]any); isList && s.naming().known() {
			return mergeItems(current, wanted, s)
		}
	}
	return wanted
}

// mergeItems merges the wanted items into a list, and keeps those of the other live ones that kx does not remove.
func mergeItems(live, wanted []any, s shares) []any {
	names := s.naming()
	// A live list may repeat a key, as a container's env can.
	index := func(items []any) (keys []any, byKey map[string][]any) {
		keys, byKey = []any{}, map[string][]any{}
		for _, item := range items {
			key := names.element(item).String()
			keys, byKey[key] = append(keys, key), append(byKey[key], item)
		}
		return keys, byKey
	}
	liveKeys, liveItems := index(live)
	wantedKeys, wantedItems := index(wanted)
	order, err := mergeOrder(liveKeys, wantedKeys)
	if err != nil {
		return wanted // the body repeats a key, for which the server refuses the apply itself
	}
	merged := []any{}
	for _, key := range order {
		var current any
		if items := liveItems[key]; len(items) > 0 {
			current, liveItems[key] = items[0], items[1:]
		}
		if items := wantedItems[key]; len(items) > 0 {
			merged = append(merged, mergeInto(current, items[0], s.at(names.element(items[0]))))
			continue
		}
		// Owning a field of an item does not keep the item.
		if inner := s.at(names.element(current)); !inner.ours.itself || inner.others.itself {
			rest, _ := remainder(current, shares{inner.ours, part{inner.others.union(leaf), true}})
			merged = append(merged, rest)
		}
	}
	return merged
}

// keyList is the schema of a list of keys that is merged item by item.
var keyList = typed.ParseableType{Schema: &schema.Schema{}, TypeRef: schema.TypeRef{Inlined: schema.Atom{List: &schema.List{
	ElementType:         schema.TypeRef{Inlined: schema.Atom{Scalar: new(schema.String)}},
	ElementRelationship: schema.Associative,
}}}}

// mergeOrder has the server's own library say in which order the items of two lists end up.
func mergeOrder(liveKeys, wantedKeys []any) (order []string, _ error) {
	live, liveErr := keyList.FromUnstructured(liveKeys, typed.AllowDuplicates)
	wanted, wantedErr := keyList.FromUnstructured(wantedKeys)
	if err := errors.Join(liveErr, wantedErr); err != nil {
		return nil, err
	}
	merged, err := live.Merge(wanted)
	if err != nil {
		return nil, err
	}
	keys, _ := merged.AsValue().Unstructured().([]any)
	for _, key := range keys {
		order = append(order, key.(string))
	}
	return order, nil
}

// remainder returns what is left of a live value that the body lacks, and whether anything is.
func remainder(live any, s shares) (rest any, stays bool) {
	if s.ours.Set == nil || s.others.Set == nil || s.ours.isLeaf() {
		return live, s.ours.Set == nil || s.others.Set != nil
	}
	switch live := live.(type) {
	case map[string]any:
		return mergeInto(live, map[string]any{}, s), true
	case []any:
		rest := mergeItems(live, nil, s)
		return rest, len(rest) > 0
	}
	return live, true
}
