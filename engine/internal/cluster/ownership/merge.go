package ownership

import (
	"maps"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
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

// mergeItems puts the wanted items in their order, and leaves the other live ones where they stand among them.
func mergeItems(live, wanted []any, s shares) []any {
	names := s.naming()
	liveItems, sent := map[string]any{}, map[string]bool{}
	for _, item := range live {
		liveItems[names.element(item).String()] = item
	}
	for _, item := range wanted {
		sent[names.element(item).String()] = true
	}
	merged, placed := []any{}, map[string]bool{}
	placeNext := func() {
		element := names.element(wanted[0])
		merged = append(merged, mergeInto(liveItems[element.String()], wanted[0], s.at(element)))
		wanted, placed[element.String()] = wanted[1:], true
	}
	for _, item := range live {
		element := names.element(item)
		if !sent[element.String()] {
			// Owning a field of an item does not keep the item.
			if inner := s.at(element); !inner.ours.itself || inner.others.itself {
				rest, _ := remainder(item, shares{inner.ours, part{inner.others.union(leaf), true}})
				merged = append(merged, rest)
			}
			continue
		}
		for !placed[element.String()] {
			placeNext()
		}
	}
	for len(wanted) > 0 {
		placeNext()
	}
	return merged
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
