// Package drift finds how a live object has strayed from its manifest. It only reads: the record of who owns which field
// says what kx applied and still stands, in whatever spelling the server gave it.
package drift

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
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

// Compare returns the fields of a manifest that someone has changed or removed, and those that a person has added.
func Compare(wanted map[string]any, live object.JSON, options Options) []Field {
	c := comparison{wanted: wanted, live: live.Map(), managers: managersOf(live), ignored: map[string]bool{}, options: options}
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
	managers     []manager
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
	writers := map[string]manager{}
	for _, m := range c.managers {
		if m.isKx && !c.options.Unapplied {
			m.eachLeaf(c.wanted, func(path fieldpath.Path) { standing[path.String()] = true })
		} else {
			m.eachLeaf(c.live, func(path fieldpath.Path) { writers[path.String()] = m })
		}
	}
	reported := map[string]bool{}
	fieldpath.EachLeaf(c.wanted, func(path fieldpath.Path, value any) {
		if covered(standing, path) || covered(reported, path) {
			return
		}
		livePath, paired := fieldpath.Counterpart(path, c.wanted, c.live)
		current, present := fieldpath.Get(c.live, livePath)
		if present = present && paired; present && same(value, current) || !present && isZero(value) {
			return
		}
		field := Field{Change: Changed, Wanted: slices.Clone(path), Live: livePath}
		if !present {
			field = c.removal(path)
		}
		for end := len(field.Live); end > 0; end-- {
			if m, found := writers[field.Live[:end].String()]; found {
				if m.isController() {
					return
				}
				// A list that is owned whole is reported whole.
				field.Change, field.Wanted, field.Live, field.Manager, field.Time = Changed, field.Wanted[:end], field.Live[:end], m.name, m.time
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

// notes are what kubectl leaves behind on its own account.
var notes = []string{annotation.LastAppliedKey, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause"}

func (c comparison) addedFields() (fields []Field) {
	othersToo := map[string]bool{}
	for _, m := range c.managers {
		if !m.isPerson() {
			m.eachLeaf(c.live, func(path fieldpath.Path) { othersToo[path.String()] = true })
		}
	}
	reported := map[string]bool{}
	for _, m := range c.managers {
		if !m.isPerson() {
			continue
		}
		m.eachLeaf(c.live, func(path fieldpath.Path) {
			key, _ := path[len(path)-1].(string)
			value, _ := fieldpath.Get(c.live, path)
			if covered(othersToo, path) || covered(c.ignored, path) || covered(reported, path) || slices.Contains(notes, key) || value == nil {
				return
			}
			if added := c.addition(path); added != nil {
				reported[added.String()] = true
				fields = append(fields, Field{Change: Added, Live: added, Manager: m.name, Time: m.time})
			}
		})
	}
	return fields
}

// addition returns the list item, or else the field, that the manifest lacks on the way to a live path. It is nil if the
// manifest has the field.
func (c comparison) addition(path fieldpath.Path) fieldpath.Path {
	for end := 1; end <= len(path); end++ {
		_, isItem := path[end-1].(int)
		wantedPath, paired := fieldpath.Counterpart(path[:end], c.live, c.wanted)
		if _, present := fieldpath.Get(c.wanted, wantedPath); (!paired || !present) && (isItem || end == len(path)) {
			return slices.Clone(path[:end])
		}
	}
	return nil
}
