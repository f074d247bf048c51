package ssa

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Leftover is a live field that keeps its value although the body removes or changes it.
type Leftover struct {
	Path fieldpath.Path
	// Managers are the others that own it. Without any, it is the server that keeps it.
	Managers []string
	// Allocated marks an address or a port. A new object could have been given the same one.
	Allocated bool
}

// StaysHeadless reports a body that takes "clusterIP: None" out of a Service. The server would put it back.
func (h *Handover) StaysHeadless() bool {
	wanted, path := child(h.Body, "spec"), fieldpath.Path{"spec", "clusterIP"}
	return isService(h.live) && child(h.live, "spec")["clusterIP"] == "None" && wanted["type"] != "ExternalName" &&
		diff.IsBlank(wanted["clusterIP"]) && diff.IsBlank(wanted["clusterIPs"]) && h.willOwn(path) && len(h.managersOf(path)) == 0
}

func isService(obj map[string]any) bool { return obj["kind"] == "Service" && obj["apiVersion"] == "v1" }

var allocatedFields = []any{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"}

// Leftovers compares the result of a dry run with the live object. A value that stays may just be a default, or the work of
// a webhook. To tell, it calls fresh for what the body would make as a new object, which is nil if that is not known.
func (h *Handover) Leftovers(result map[string]any, fresh func() map[string]any) (leftovers []Leftover) {
	for _, path := range h.removedFields() {
		value, _ := fieldpath.Get(h.live, path)
		if !reflect.DeepEqual(value, valueIn(result, h.live, path)) {
			continue
		}
		leftover := Leftover{Path: path, Managers: h.managersOf(path)}
		leftover.Allocated = isService(h.live) && slices.Contains(allocatedFields, path[len(path)-1])
		if len(leftover.Managers) == 0 && !leftover.Allocated {
			anew := valueIn(fresh(), h.live, path)
			if fresh() == nil || reflect.DeepEqual(anew, value) || strings.Contains(fmt.Sprint(anew), twinSuffix) {
				continue
			}
		}
		leftovers = append(leftovers, leftover)
	}
	diff.Unmet(h.Body, result, func(field, other diff.Side) {
		ignored := other.Present && !diff.IsBlank(field.Value) && !diff.StoredAs(field.Value, other.Value) &&
			reflect.DeepEqual(other.Value, valueIn(h.live, h.Body, field.Path))
		if ignored && diff.StoredAs(field.Value, valueIn(fresh(), h.Body, field.Path)) {
			leftovers = append(leftovers, Leftover{Path: field.Path})
		}
	})
	return leftovers
}

// removedFields returns the live values that kx or a predecessor set, and that the body lacks.
func (h *Handover) removedFields() (removed []fieldpath.Path) {
	fields := h.inherited()
	if fields.Empty() {
		return nil
	}
	ours := fields.Extract(h.live)
	var add func(path fieldpath.Path, value any)
	add = func(path fieldpath.Path, value any) {
		if members, isMap := value.(map[string]any); isMap {
			for _, name := range slices.Sorted(maps.Keys(members)) {
				add(below(path, name), members[name])
			}
			return
		}
		livePath, paired := fieldpath.Counterpart(path, ours, h.live)
		// What is owned whole is replaced whole, and has only the server's defaults added.
		if _, atomic := fields.At(h.live, livePath); paired && !atomic && !diff.IsBlank(value) && !diff.IsDefaultKey(path, value) {
			removed = append(removed, livePath)
		}
	}
	diff.Unmet(ours, h.Body, func(field, other diff.Side) {
		if !other.Present {
			add(field.Path, field.Value)
		}
	})
	return removed
}

// valueIn returns the value that obj has at the counterpart of a path in from, or nil.
func valueIn(obj, from map[string]any, path fieldpath.Path) any {
	path, paired := fieldpath.Counterpart(path, from, obj)
	if value, _ := fieldpath.Get(obj, path); paired {
		return value
	}
	return nil
}
