// Package update foresees which changes to a valid object the API server refuses to make in place.
package update

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Refusal is the server's reason not to change a field.
type Refusal struct {
	// Field is empty for a rule on the whole object.
	Field string
	// Reason goes on from the field's name, as in "is immutable".
	Reason string
	Remedy Remedy
}

// Remedy is what an apply can do about a refusal.
type Remedy int

const (
	// Replace deletes the object and creates it again.
	Replace Remedy = iota
	// RemoveDefault is what kx does by itself about a default that is in the way. Other tools fail.
	RemoveDefault
	// None is for a refusal that apply does not get around, such as that of a CRD's rule which allows some changes.
	None
)

func (r Refusal) String() string { return cmp.Or(r.Field, "the object") + " " + r.Reason }

// Path leads to the field, or to the list that holds it.
func (r Refusal) Path() (path fieldpath.Path) {
	beforeIndex, _, _ := strings.Cut(r.Field, "[")
	for key := range strings.FieldsFuncSeq(beforeIndex, func(r rune) bool { return r == '.' }) {
		path = append(path, key)
	}
	return path
}

// Refusals compares two normalised bodies of the object that ref names. Where the answer depends on what only a cluster
// knows, such as the address that it gave a Service, it refuses nothing.
func Refusals(v *rules.Validator, ref object.Ref, before, after map[string]any) []Refusal {
	id := ref.ID()
	if check := builtins[id.Group+"/"+id.Kind]; check != nil {
		earlier := ref
		earlier.APIVersion, _ = before["apiVersion"].(string)
		c := &change{
			before: v.WithDefaults(earlier, before), after: v.WithDefaults(ref, after), writtenBefore: before, writtenAfter: after, minor: v.Minor(),
		}
		check(c)
		return append(c.refusals, leftovers(id, before, after)...)
	}
	if kinds.BuiltinGroup(id.Group) {
		return leftovers(id, before, after)
	}
	// Between two versions of a custom resource lies a conversion that only the cluster can make.
	if before["apiVersion"] != after["apiVersion"] {
		return nil
	}
	var refusals []Refusal
	for _, e := range v.BrokenTransitions(ref, before, after) {
		asServerSays := apierrors.NewInvalid(schema.GroupKind{Group: id.Group, Kind: id.Kind}, id.Name, field.ErrorList{e})
		remedy := None
		if len(refusal.ImmutableFields(asServerSays)) > 0 {
			remedy = Replace
		}
		refusals = append(refusals, Refusal{
			Field: strings.TrimPrefix(e.Field, "<nil>"), Reason: "breaks a rule of its CRD (" + strings.TrimSpace(e.Detail) + ")",
			Remedy: remedy,
		})
	}
	slices.SortFunc(refusals, func(a, b Refusal) int { return cmp.Compare(a.String(), b.String()) })
	return refusals
}

// change is an update of a built-in object, with the server's defaults on both sides. Its methods take the paths of
// fields, with dots between the keys.
type change struct {
	before, after map[string]any
	// writtenBefore and writtenAfter have no defaults, and have the fields that a feature gate drops.
	writtenBefore, writtenAfter map[string]any
	minor                       int
	refusals                    []Refusal
}

func (c *change) refuse(field, reason string) {
	c.refusals = append(c.refusals, Refusal{Field: field, Reason: reason})
}

func (c *change) old(field string) any      { return get(c.before, field) }
func (c *change) new(field string) any      { return get(c.after, field) }
func (c *change) changed(field string) bool { return !same(c.old(field), c.new(field)) }

func (c *change) immutable(fields ...string) {
	for _, field := range fields {
		if c.changed(field) {
			c.refuse(field, "is immutable")
		}
	}
}

// immutableOnceSet is for fields that may be given a first value.
func (c *change) immutableOnceSet(fields ...string) {
	for _, field := range fields {
		if !isEmpty(c.old(field)) {
			c.immutable(field)
		}
	}
}

// immutableIfGiven is for fields that the server fills in, and keeps when a manifest drops them.
func (c *change) immutableIfGiven(fields ...string) {
	for _, field := range fields {
		if !isEmpty(c.new(field)) {
			c.immutableOnceSet(field)
		}
	}
}

// immutableExcept covers every field of parent but those named.
func (c *change) immutableExcept(parent string, mutable ...string) {
	keys := slices.Concat(slices.Collect(maps.Keys(fields(c.old(parent)))), slices.Collect(maps.Keys(fields(c.new(parent)))))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if !slices.Contains(mutable, key) {
			c.immutable(strings.TrimPrefix(parent+"."+key, "."))
		}
	}
}

// disregard takes a field out of both sides.
func (c *change) disregard(parent string, keys ...string) {
	for _, key := range keys {
		delete(fields(c.old(parent)), key)
		delete(fields(c.new(parent)), key)
	}
}

func get(value any, path string) any {
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		value = fields(value)[key]
	}
	return value
}

func fields(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func items(value any) []any {
	items, _ := value.([]any)
	return items
}

func isEmpty(value any) bool { return value == nil || value == "" || reflect.DeepEqual(value, []any{}) }

// same compares as the server does, which cannot tell an empty list from a missing one.
func same(a, b any) bool { return isEmpty(a) && isEmpty(b) || reflect.DeepEqual(a, b) }

// includes reports whether a list has every item of another.
func includes(list, other any) bool {
	return !slices.ContainsFunc(items(other), func(item any) bool {
		return !slices.ContainsFunc(items(list), func(candidate any) bool { return same(candidate, item) })
	})
}
