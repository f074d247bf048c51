package ssa

import (
	"bytes"
	"slices"

	"k8s.io/utils/lru"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

var managedFieldsPath = fieldpath.Path{"metadata", "managedFields"}

// entry is one manager's share of an object: an item of its managedFields.
type entry map[string]any

func entries(live map[string]any) []entry {
	managed, _ := fieldpath.Get(live, managedFieldsPath)
	list, _ := managed.([]any)
	all := make([]entry, len(list))
	for i, item := range list {
		all[i], _ = item.(map[string]any)
	}
	return all
}

func (e entry) manager() string {
	name, _ := e["manager"].(string)
	return name
}

func (e entry) set() *Set { return parseSet(object.Encode(e["fieldsV1"])) }

// isDirect is false for writes to a subresource, such as status or scale.
func (e entry) isDirect() bool { return e["subresource"] == nil }

func (e entry) isOurs() bool {
	return e.manager() == kube.Manager && e["operation"] == "Apply" && e.isDirect()
}

func (e entry) isForeign() bool { return !e.isOurs() }

func (e entry) isOneOf(managers []string) bool {
	return e.isForeign() && e.isDirect() && slices.Contains(managers, e.manager())
}

// owned returns the union of the sets of the entries that match, or nil if none does.
func owned(live map[string]any, match func(entry) bool) (union *Set) {
	for _, e := range entries(live) {
		if match(e) {
			union = union.union(e.set())
		}
	}
	return union
}

func anyone(entry) bool { return true }

// Ours returns the fields that kx has applied, or nil if it never applied the object.
func Ours(live map[string]any) *Set { return owned(live, entry.isOurs) }

const ourEntry = `metadata.managedFields.#(manager=="` + kube.Manager + `")#|#(operation=="Apply")`

// AppliedByKx reports whether kx has applied a live object. A controller's child that copied kx's label fails this.
func AppliedByKx(live object.JSON) bool { return live.Query(ourEntry).Exists() }

// OnlyKxWrote reports whether nobody else owns a field of an object's spec or metadata. An apply that sets no field, as
// of a bare Namespace, leaves no other trace.
func OnlyKxWrote(live object.JSON) bool {
	return !slices.ContainsFunc(entries(live.Map()), func(e entry) bool { return e.isForeign() && e.isDirect() })
}

// OwnedValues returns what kx owns in a live object, less the fields that it leaves to others.
func OwnedValues(obj object.JSON, released []fieldpath.Pattern) map[string]any {
	// Every run does this for every object, so the records are neither decoded with the rest nor encoded again.
	obj = bytes.TrimSpace(obj)
	records := obj.Field("metadata").Field("managedFields")
	ours := ourSet(records)
	if ours.fields().Empty() {
		return map[string]any{}
	}
	start := obj.Offset(records)
	rest := slices.Concat(obj[:start], object.JSON("null"), obj[start+len(records):])
	values, _ := ours.extract(rest.Map()).(map[string]any)
	for _, pattern := range released {
		fieldpath.Remove(values, pattern.Find(values)...)
	}
	return values
}

// recentSets saves parsing, since objects of one kind tend to have the same fields. Sets are never modified.
var recentSets = lru.New(128)

func ourSet(records object.JSON) *Set {
	for _, record := range records.Elements() {
		if record.Field("manager").Is(kube.Manager) && record.Field("operation").Is("Apply") {
			fields := record.Field("fieldsV1")
			set, known := recentSets.Get(string(fields))
			if !known {
				set = parseSet(fields)
				recentSets.Add(string(fields), set)
			}
			return set.(*Set)
		}
	}
	return nil
}

// EditedByHand reports whether ManualEdits may find anything, without decoding the object.
func EditedByHand(live object.JSON) bool {
	return slices.ContainsFunc(manualManagers, func(manager string) bool { return bytes.Contains(live, []byte(manager)) })
}

// ManualEdits lists the fields that only edits by hand own. No apply removes those.
func ManualEdits(live map[string]any) []string {
	byHand := func(e entry) bool { return e.isOneOf(manualManagers) }
	others := owned(live, func(e entry) bool { return !byHand(e) }).names()
	return slices.DeleteFunc(owned(live, byHand).names(), func(path string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return fieldpath.Within(other, path) })
	})
}

// VersionRewrite returns the merge patch that moves the records of a dropped API version to the object's own.
func VersionRewrite(live object.JSON, dropped string) object.JSON {
	obj := live.Map()
	for _, e := range entries(obj) {
		if e["apiVersion"] == dropped {
			e["apiVersion"] = obj["apiVersion"]
		}
	}
	return managedFieldsPatch(obj)
}

// managedFieldsPatch stores an object's edited records. It fails on the server if the object has changed since it was read.
func managedFieldsPatch(obj map[string]any) object.JSON {
	metadata := child(obj, "metadata")
	return object.Encode(map[string]any{"metadata": map[string]any{
		"resourceVersion": metadata["resourceVersion"], "managedFields": metadata["managedFields"],
	}})
}

// release changes body so that applying it leaves the matching fields as they are in the live object. A field that kx
// owns is sent with its live value, since dropping it would reset it; any other is left out.
func release(body, live map[string]any, patterns []fieldpath.Pattern, predecessors []string) {
	if len(patterns) == 0 {
		return
	}
	ours := owned(live, func(e entry) bool { return e.isOurs() || e.isOneOf(predecessors) })
	everyones := owned(live, anyone)
	// held returns what must be sent to keep the field at a live path.
	held := func(path fieldpath.Path) (any, bool) {
		value, present := fieldpath.Get(live, path)
		if _, atomic := everyones.At(live, path); !present || atomic {
			return value, present
		}
		part, _ := ours.At(live, path)
		return part.extract(value), part != nil
	}
	for _, pattern := range patterns {
		var unheld []fieldpath.Path
		for _, path := range pattern.Find(body) {
			// The field of a list item that is new is being created, and stays.
			if livePath, exists := fieldpath.Counterpart(path, body, live); exists {
				if _, ok := held(livePath); !ok {
					unheld = append(unheld, path)
				}
			}
		}
		fieldpath.Remove(body, unheld...)
		for _, livePath := range pattern.Find(live) {
			value, ok := held(livePath)
			if path, exists := fieldpath.Counterpart(livePath, live, body); ok && exists {
				fieldpath.Put(body, path, value)
			}
		}
	}
}
