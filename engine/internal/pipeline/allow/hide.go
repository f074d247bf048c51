package allow

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// StandIn is what a step sees in place of a secret value.
type StandIn struct{ text, number string }

// StandIns are two that have nothing in common. A result that differs between them depends on a secret value.
var StandIns = [2]StandIn{{"kx-withheld", "0"}, {"A_SECRET_THAT_THIS_STEP_MAY_NOT_SEE", "1"}}

// Hider takes the secret values out of objects. The zero value knows only those that a Secret holds.
type Hider struct{ copies *finder }

// NewHider returns a hider that also finds the sensitive values, and copies of the values of the given Secrets.
func NewHider(objects []*manifest.Object, secrets *secret.Set) Hider {
	return Hider{newFinder(objects, secrets.SensitiveValues())}
}

// Hide returns an object's body with stand-ins. That is the very body if it holds no secret value.
func (h Hider) Hide(o *manifest.Object, standIn StandIn) object.JSON {
	body := o.Body()
	if o.IsSecret() {
		for _, path := range secret.Paths(o.Map(), true, nil) {
			text := standIn.text
			if path[0] == "data" {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			}
			body, _ = body.Set(object.Quote(text), path...) // the field is there
		}
	}
	if !h.copies.foundIn(body) {
		return body
	}
	hidden := h.hideCopies(body, standIn)
	// What names an object is shown everywhere.
	for _, path := range []fieldpath.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if value := body.Get(path...); value != nil {
			hidden, _ = hidden.Set(value, path...)
		}
	}
	return hidden
}

func (h Hider) hideCopies(value object.JSON, standIn StandIn) object.JSON {
	if !h.copies.foundIn(value) {
		return value
	}
	switch value.Type() {
	case object.Mapping:
		members := value.Entries()
		for i := range members {
			members[i].Value = h.hideCopies(members[i].Value, standIn)
		}
		return object.NewObject(members)
	case object.Array:
		elements := value.List()
		for i := range elements {
			elements[i] = h.hideCopies(elements[i], standIn)
		}
		return object.NewArray(elements)
	case object.String:
		return object.Quote(standIn.text)
	case object.Number:
		return object.JSON(standIn.number)
	}
	return value
}

// Restore puts the real values back into what a step made of a hidden body. It is a breach if the step changed or
// removed a stand-in, or carried one into another kind of object.
func Restore(real *manifest.Object, hidden object.JSON, result *manifest.Object) (object.JSON, *Breach) {
	var r restoration
	body := r.merge(nil, real.Body(), hidden, result.Body())
	if !sameKind(real, result) && r.harmed == nil {
		r.harmed = fieldpath.Path{"kind"}
	}
	if r.harmed != nil {
		return nil, &Breach{Object: real, Path: r.harmed, Deed: "change or move a secret value", Needs: project.Allow{Secrets: true}}
	}
	return body, nil
}

// restoration goes by an object's structure and not by the stand-ins' text, which a step could also write elsewhere.
type restoration struct{ harmed fieldpath.Path }

func (r *restoration) merge(path fieldpath.Path, real, hidden, result object.JSON) object.JSON {
	switch {
	case bytes.Equal(real, hidden):
		return result
	case object.Equal(hidden, result):
		return real
	case hidden.Type() == object.Mapping && result.Type() == object.Mapping:
		var members []object.Member
		for _, pair := range object.PairMembers(hidden, result) {
			key := pair.Key.Text()
			members = append(members, object.Member{Key: pair.Key, Value: r.merge(append(path, key), real.Field(key), pair.Before, pair.After)})
		}
		return object.NewObject(slices.DeleteFunc(members, func(m object.Member) bool { return m.Value == nil }))
	case hidden.Type() == object.Array && result.Type() == object.Array:
		var elements []object.JSON
		reals, index := real.List(), 0
		for _, pair := range object.PairElements(hidden, result) {
			element := pair.After
			if pair.Before != nil {
				element = r.merge(append(path, index), reals[index], pair.Before, pair.After)
				index++
			}
			if element != nil {
				elements = append(elements, element)
			}
		}
		return object.NewArray(elements)
	}
	if r.harmed == nil {
		r.harmed = slices.Clone(path)
	}
	return nil
}
