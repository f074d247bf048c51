package pipeline

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// edit is what a step did to one object: before is nil if it created it, and after if it dropped it.
type edit struct {
	step          string
	before, after *manifest.Object
}

func (e edit) obj() *manifest.Object {
	if e.after != nil {
		return e.after
	}
	return e.before
}

// Change is an edit, field by field and with secret values masked.
type Change struct {
	Step   string
	Action string // create, update or delete
	Object *manifest.Object
	Fields []object.Change
}

// Changes lists what each step did, in order.
func (b *Bundle) Changes() []Change {
	changes := make([]Change, len(b.edits))
	for i, e := range b.edits {
		changes[i] = Change{Step: e.step, Action: "update", Object: e.obj()}
		switch {
		case e.before == nil:
			changes[i].Action = "create"
		case e.after == nil:
			changes[i].Action = "delete"
		default:
			for _, field := range object.Diff(e.before.Body(), e.after.Body()) {
				secret := (e.before.IsSecret() || e.after.IsSecret()) && !slices.Contains([]any{"apiVersion", "kind", "type", "metadata"}, field.Path[0])
				// An annotation may hold a copy of the Secret in a form that no search finds, such as gzip.
				copied := e.before.IsSecret() && field.Path[0] == "metadata" && (len(field.Path) == 1 || field.Path[1] == "annotations")
				field.Before = b.mask(field.Before, secret || copied || b.sensitive.Hides(e.before, field.Path))
				field.After = b.mask(field.After, secret || b.sensitive.Hides(e.after, field.Path))
				changes[i].Fields = append(changes[i].Fields, field)
			}
		}
	}
	return changes
}

// mask hides secret values in strings, or with all every scalar.
func (b *Bundle) mask(value object.JSON, all bool) object.JSON {
	switch kind := value.Type(); {
	case kind == object.Mapping:
		members := value.Entries()
		for i := range members {
			members[i].Value = b.mask(members[i].Value, all)
		}
		return object.NewObject(members)
	case kind == object.Array:
		elements := value.List()
		for i := range elements {
			elements[i] = b.mask(elements[i], all)
		}
		return object.NewArray(elements)
	case all && !value.Unset():
		return object.Quote(secret.Mask)
	case kind == object.String || kind == object.Number:
		if masked := object.Encode(b.Secrets.Value(value.Decode())); masked.Type() == object.String {
			return masked
		}
	}
	return value
}
