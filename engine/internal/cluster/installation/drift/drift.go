// Package drift finds how a live object has strayed from its manifest. It only reads: the record of who owns which field
// says what kx applied and still stands, in whatever spelling the server gave it.
package drift

import (
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/diff"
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
				// Without a schema, kx owns a map as well as its keys, and still does when others have taken them all.
				if value, _ := fieldpath.Get(c.wanted, path); !c.tookKeysOf(path, value) {
					standing[path.String()] = true
				}
			}
			continue
		}
		for _, path := range e.Fields().Leaves(c.live) {
			writers[path.String()] = e
		}
	}
	reported := map[string]bool{}
	diff.Unmet(c.wanted, c.live, func(wanted, live diff.Side) {
		if covered(reported, wanted.Path) || live.Present && diff.StoredAs(wanted.Value, live.Value) || !live.Present && !isLost(wanted, standing) ||
			covered(standing, wanted.Path) {
			return
		}
		field, end := Field{Change: Changed, Wanted: wanted.Path, Live: live.Path}, len(live.Path)
		if !live.Present {
			field, end = Field{Change: Removed, Wanted: wanted.Path}, end-1
		}
		// A list or map that is owned whole is reported whole.
		for ; end > 0; end-- {
			if e, found := writers[live.Path[:end].String()]; found {
				field = Field{Change: Changed, Wanted: wanted.Path[:end], Live: live.Path[:end], Manager: e.Manager, Time: timeOf(e)}
				break
			}
		}
		reported[field.Wanted.String()], fields = true, append(fields, field)
	})
	// An item that was put into a list is an addition, unless its writer now owns the whole list.
	diff.Unmet(c.live, c.wanted, func(item, wanted diff.Side) {
		if _, isItem := item.Path[len(item.Path)-1].(int); !isItem || wanted.Present {
			return
		}
		for end := len(item.Path) - 1; end > 0; end-- {
			list := wanted.Path[:end]
			if e, found := writers[item.Path[:end].String()]; found && !covered(reported, list) && !covered(standing, list) && !covered(c.ignored, item.Path) {
				reported[list.String()] = true
				fields = append(fields, Field{Change: Changed, Wanted: list, Live: item.Path[:end], Manager: e.Manager, Time: timeOf(e)})
			}
		}
	})
	return fields
}

// tookKeysOf reports whether a map of the manifest has lost its keys, to another writer or altogether.
func (c comparison) tookKeysOf(path fieldpath.Path, wanted any) bool {
	if keys, _ := wanted.(map[string]any); len(keys) == 0 {
		return false
	}
	live, _ := fieldpath.Get(c.live, path)
	if keys, isMap := live.(map[string]any); isMap && len(keys) == 0 {
		return true
	}
	return slices.ContainsFunc(c.entries, func(e ownership.Entry) bool {
		return e.Class() != ownership.Kx && slices.ContainsFunc(e.Fields().Leaves(c.live), func(theirs fieldpath.Path) bool {
			return len(theirs) > len(path) && slices.Equal(theirs[:len(path)], path)
		})
	})
}

// isLost reports whether a field that the live object lacks was ever stored. The server stores no blank values, and kx still
// owns what the server or a webhook dropped.
func isLost(wanted diff.Side, standing map[string]bool) (lost bool) {
	fieldpath.EachLeaf(wanted.Value, func(below fieldpath.Path, value any) {
		lost = lost || !diff.IsBlank(value) && !covered(standing, slices.Concat(wanted.Path, below))
	})
	return lost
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
