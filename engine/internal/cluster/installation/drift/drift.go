// Package drift finds how a live object has strayed from its manifest. It only reads: the record of who owns which field
// says what kx applied and still stands, in whatever spelling the server gave it.
package drift

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// The ways in which a field can drift.
const (
	Changed = "changed"
	Removed = "removed"
	Added   = "added"
)

// Field is one field that differs.
type Field struct {
	Change string
	// Wanted leads to the field in the manifest and Live to that in the live object. Each is nil where it has none.
	Wanted, Live fieldpath.Path
	// Manager and Time say who last wrote it. The server keeps no record of who removed a field.
	Manager string
	Time    time.Time
}

// Options says what is no drift.
type Options struct {
	// Ignored are the fields that the manifest leaves to others.
	Ignored []fieldpath.Pattern
	// Unapplied says that kx may never have written this manifest, so that even the fields it owns must be compared.
	Unapplied bool
}

// Compare returns the fields of a manifest that were changed or removed, by anyone, and the fields that anything but a known
// controller has added.
func Compare(wanted map[string]any, live object.JSON, options Options) []Field {
	entries := ownership.Read(live).Where(func(e ownership.Entry) bool { return e.Subresource != "status" })
	c := comparison{wanted: wanted, live: live.Map(), entries: entries, ignored: map[string]bool{}, options: options}
	for _, pattern := range options.Ignored {
		for _, path := range pattern.Find(c.live) {
			c.ignored[path.String()] = true
		}
		fieldpath.Remove(wanted, pattern.Find(wanted)...)
	}
	return append(c.changedFields(), c.addedFields()...)
}

type comparison struct {
	wanted, live map[string]any
	entries      ownership.Entries
	ignored      map[string]bool
	options      Options
}

// covered reports whether a set of printed paths has a path, or a parent of it.
func covered(set map[string]bool, path fieldpath.Path) bool {
	for end := 1; end <= len(path); end++ {
		if set[path[:end].String()] {
			return true
		}
	}
	return false
}

func (c comparison) changedFields() (fields []Field) {
	standing := map[string]bool{}
	writers := map[string]ownership.Entry{}
	for _, e := range c.entries {
		if e.Class() == ownership.Kx && !c.options.Unapplied {
			for _, path := range e.Fields().Leaves(c.wanted) {
				standing[path.String()] = true
			}
			continue
		}
		for _, path := range e.Fields().Leaves(c.live) {
			writers[path.String()] = e
		}
	}
	reported := map[string]bool{}
	fieldpath.EachLeaf(c.wanted, func(path fieldpath.Path, value any) {
		if covered(standing, path) || covered(reported, path) {
			return
		}
		livePath, paired := fieldpath.Counterpart(path, c.wanted, c.live)
		current, present := fieldpath.Get(c.live, livePath)
		present = present && paired
		if present && same(value, current) || !present && isZero(value) {
			return
		}
		field := Field{Change: Changed, Wanted: slices.Clone(path), Live: livePath}
		if !present {
			field = c.removal(path)
		}
		for end := len(field.Live); end > 0; end-- {
			if e, found := writers[field.Live[:end].String()]; found {
				// A list that is owned whole is reported whole.
				field.Change, field.Wanted, field.Live, field.Manager, field.Time = Changed, field.Wanted[:end], field.Live[:end], e.Manager, timeOf(e)
				break
			}
		}
		// Items that others put into an empty list are additions, unless one of them owns the list whole.
		if items, isList := value.([]any); isList && len(items) == 0 && field.Manager == "" {
			return
		}
		if field.Change == Removed {
			field.Live = nil
		}
		reported[field.Wanted.String()], fields = true, append(fields, field)
	})
	return fields
}

// removal returns the outermost part of a path that the live object lacks. Its Live leads to the nearest parent.
func (c comparison) removal(path fieldpath.Path) Field {
	field := Field{Change: Removed}
	for end := 1; end <= len(path); end++ {
		field.Wanted = slices.Clone(path[:end])
		livePath, paired := fieldpath.Counterpart(field.Wanted, c.wanted, c.live)
		if _, present := fieldpath.Get(c.live, livePath); !paired || !present {
			break
		}
		field.Live = livePath
	}
	return field
}

// same allows for the server's own spelling of a quantity.
func same(wanted, live any) bool {
	if reflect.DeepEqual(wanted, live) || isZero(wanted) && reflect.TypeOf(wanted) == reflect.TypeFor[map[string]any]() {
		return true
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(wanted))
	b, errB := resource.ParseQuantity(fmt.Sprint(live))
	return errA == nil && errB == nil && a.Equal(b) && a.String() == fmt.Sprint(live)
}

// isZero reports the values that the server does not store.
func isZero(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

func (c comparison) addedFields() (fields []Field) {
	unexpected := func(e ownership.Entry) bool { return e.Class() != ownership.Kx && e.Class() != ownership.Controller }
	for _, addition := range c.entries.Additions(c.live, c.wanted, unexpected) {
		if !covered(c.ignored, addition.Path) {
			fields = append(fields, Field{Change: Added, Live: addition.Path, Manager: addition.By.Manager, Time: timeOf(addition.By)})
		}
	}
	return fields
}

func timeOf(e ownership.Entry) time.Time {
	if e.Time == nil {
		return time.Time{}
	}
	return e.Time.UTC()
}
