package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/object"
)

// sharedBy is the number of objects from which a change that they all have is printed once.
const sharedBy = 3

// sharedChange holds the changes of fields that the same objects all have.
type sharedChange struct {
	objects []string
	fields  []engine.FieldChange
}

// withoutShared takes out of the updates the changes of fields that many of them have, and returns those apart.
func withoutShared(changes []engine.Change) (rest []engine.Change, shared []sharedChange) {
	type fieldKey struct {
		path, before, after string
		unknown             bool
	}
	keyOf := func(f engine.FieldChange) fieldKey {
		return fieldKey{f.Path, string(f.Before), string(f.After), f.Unknown}
	}
	owners := map[fieldKey][]string{}
	var fields []engine.FieldChange
	for _, change := range changes {
		if change.Action != engine.ActionUpdate {
			continue
		}
		for _, field := range change.Diff {
			// Masked values look alike, and need not be.
			if key := keyOf(field); !strings.Contains(key.before+key.after, mask) {
				owners[key] = append(owners[key], change.String())
				if len(owners[key]) == sharedBy {
					fields = append(fields, field)
				}
			}
		}
	}
	groups := map[string]int{}
	for _, field := range fields {
		objects := owners[keyOf(field)]
		group := strings.Join(objects, "\n")
		if _, known := groups[group]; !known {
			groups[group], shared = len(shared), append(shared, sharedChange{objects: objects})
		}
		shared[groups[group]].fields = append(shared[groups[group]].fields, field)
	}
	slices.SortStableFunc(shared, func(a, b sharedChange) int { return len(b.objects) - len(a.objects) })

	rest = slices.Clone(changes)
	for i, change := range rest {
		if change.Action == engine.ActionUpdate {
			rest[i].Diff = slices.DeleteFunc(slices.Clone(change.Diff), func(f engine.FieldChange) bool { return len(owners[keyOf(f)]) >= sharedBy })
		}
	}
	return rest, shared
}

// withoutDescriptions takes the descriptions out of the changes of CRDs. It counts, for each CRD, the changes that were
// about nothing else.
func withoutDescriptions(changes []engine.Change) (rest []engine.Change, folded map[engine.Ref]int) {
	rest, folded = slices.Clone(changes), map[engine.Ref]int{}
	for i, change := range rest {
		if change.Kind != "CustomResourceDefinition" || change.Action != engine.ActionUpdate {
			continue
		}
		rest[i].Diff = nil
		for _, field := range change.Diff {
			before, after := object.JSON(field.Before), object.JSON(field.After)
			// A schema may also have a property called description, which is a mapping.
			if strings.HasSuffix(field.Path, ".description") && (before.Type() == object.String || after.Type() == object.String) {
				folded[change.Ref]++
				continue
			}
			if strings.HasPrefix(field.Path, "spec.versions") && !strings.Contains(field.Path, ".default") {
				field.Before, field.After = json.RawMessage(undescribed(before)), json.RawMessage(undescribed(after))
			}
			rest[i].Diff = append(rest[i].Diff, field)
		}
	}
	return rest, folded
}

// undescribed returns a part of a schema without its descriptions.
func undescribed(value object.JSON) object.JSON {
	switch value.Type() {
	case object.Array:
		items := value.List()
		for i := range items {
			items[i] = undescribed(items[i])
		}
		return object.NewArray(items)
	case object.Mapping:
		var members []object.Member
		for key, member := range value.Members() {
			switch {
			case key.Is("default"):
				members = append(members, object.Member{Key: key, Value: member})
			case !key.Is("description") || member.Type() != object.String:
				members = append(members, object.Member{Key: key, Value: undescribed(member)})
			}
		}
		return object.NewObject(members)
	}
	return value
}

// shared prints each change that many objects have, once.
func (v *planView) shared(shared []sharedChange) {
	for _, group := range shared {
		v.abridged = true
		heading := fmt.Sprintf("The same in %d objects (%s):", len(group.objects), someOf(group.objects, false))
		v.line("\n%s", wrap(OneLine(heading), "", v.width))
		v.fields(group.fields)
	}
}
