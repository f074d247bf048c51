package ssa

import (
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// IsOurs reports whether an entry is that of kx's applies.
func (e Entry) IsOurs() bool {
	return e.Manager == kube.Manager && e.Operation == "Apply" && e.Subresource == ""
}

// IsManual reports whether an entry records edits by hand, which no apply removes.
func (e Entry) IsManual() bool {
	return e.Subresource == "" && slices.Contains(manualManagers, e.Manager)
}

var manualManagers = []string{"kubectl-edit", "kubectl-patch", "kubectl-label", "kubectl-annotate", "kubectl-set"}

// EditedByHand reports whether ManualEdits may find anything, without decoding the object.
func EditedByHand(live object.JSON) bool {
	return slices.ContainsFunc(live.Query("metadata.managedFields.#.manager").Array(), func(manager gjson.Result) bool {
		return slices.Contains(manualManagers, manager.Str)
	})
}

// Ours returns the fields that kx has applied, or nil if it never applied the object.
func Ours(live map[string]any) Set { return Owned(live, Entry.IsOurs) }

// AppliedByKx reports whether kx has applied a live object. A controller's child that copied kx's label fails this.
func AppliedByKx(live object.JSON) bool {
	return live.Query(`metadata.managedFields.#(manager=="` + kube.Manager + `")#|#(operation=="Apply")`).Exists()
}

// The managers whose fields pass to kx when it takes an object over, so that what the manifest lacks really goes.
var (
	kubectlManagers = []string{"kubectl-client-side-apply", "kubectl-last-applied", "kubectl", "before-first-apply"}
	adoptedManagers = []string{"helm", "helm-controller", "kustomize-controller", "argocd-controller", "argocd-application-controller", "kapp"}
)

// Predecessors returns the managers of a live object whose fields should pass to kx.
func Predecessors(live map[string]any, adopting bool) []string {
	first := Ours(live) == nil
	var managers []string
	for _, entry := range Entries(live) {
		// kx's own patches are recorded apart from its applies.
		passes := entry.Manager == kube.Manager && !entry.IsOurs() ||
			first && slices.Contains(kubectlManagers, entry.Manager) ||
			adopting && slices.Contains(adoptedManagers, entry.Manager)
		if passes && entry.Subresource == "" && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// Migration returns the merge patch that hands the managers' fields to kx. It fails on the server if the object has
// changed since it was read.
func Migration(live object.JSON, managers []string) (object.JSON, error) {
	obj := &unstructured.Unstructured{Object: live.Map()}
	entries := obj.GetManagedFields()
	for i, entry := range entries {
		// csaupgrade takes only updates, but a predecessor may have used server-side apply too.
		if entry.Manager != kube.Manager && entry.Subresource == "" && slices.Contains(managers, entry.Manager) {
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate
		}
	}
	obj.SetManagedFields(entries)
	if err := csaupgrade.UpgradeManagedFields(obj, sets.New(managers...), kube.Manager); err != nil {
		return nil, err
	}
	managed, _ := fieldpath.Get(obj.Object, fieldpath.Path{"metadata", "managedFields"})
	return managedFieldsPatch(live, managed), nil
}

// VersionRewrite returns the merge patch that moves the records of a dropped API version to the object's own.
func VersionRewrite(live object.JSON, dropped string) object.JSON {
	managed, _ := fieldpath.Get(live.Map(), fieldpath.Path{"metadata", "managedFields"})
	entries, _ := managed.([]any)
	for _, item := range entries {
		if entry, _ := item.(map[string]any); entry["apiVersion"] == dropped {
			entry["apiVersion"] = live.Query("apiVersion").Str
		}
	}
	return managedFieldsPatch(live, entries)
}

func managedFieldsPatch(live object.JSON, entries any) object.JSON {
	return object.Encode(map[string]any{"metadata": map[string]any{"resourceVersion": live.Version(), "managedFields": entries}})
}

// Inherit returns what a forced apply's result becomes once the predecessors' fields have passed to kx: without those
// that only they own.
func Inherit(result map[string]any, predecessors []string) map[string]any {
	leaves := func(e Entry) bool {
		return !e.IsOurs() && e.Subresource == "" && slices.Contains(predecessors, e.Manager)
	}
	rest, _ := Owned(result, leaves).Drop(result, Owned(result, func(e Entry) bool { return !leaves(e) })).(map[string]any)
	if rest["metadata"] == nil || rest["kind"] == nil {
		return result
	}
	return rest
}

// Release changes body so that applying it leaves the matching fields as they are in the live object. A field that kx
// owns is sent with its live value, since dropping it would reset it; any other is left out.
func Release(body, live map[string]any, patterns []fieldpath.Pattern, predecessors []string) {
	ours := Owned(live, func(e Entry) bool {
		return e.IsOurs() || e.Subresource == "" && slices.Contains(predecessors, e.Manager)
	})
	everyones := Owned(live, func(Entry) bool { return true })
	// held returns what must be sent to keep the field at a live path.
	held := func(path fieldpath.Path) (any, bool) {
		value, present := fieldpath.Get(live, path)
		if _, atomic := everyones.At(live, path); !present || atomic {
			return value, present
		}
		part, _ := ours.At(live, path)
		return part.Extract(value), part != nil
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

// OwnedValues returns what kx owns in a live object, less the fields that it leaves to others.
func OwnedValues(obj object.JSON, released []fieldpath.Pattern) map[string]any {
	live := obj.Map()
	ours := Ours(live)
	if len(ours) == 0 {
		return map[string]any{}
	}
	values, _ := ours.Extract(live).(map[string]any)
	for _, pattern := range released {
		fieldpath.Remove(values, pattern.Find(values)...)
	}
	return values
}

// ManualEdits lists the fields that only edits by hand own.
func ManualEdits(live map[string]any) []string {
	others := Owned(live, func(e Entry) bool { return !e.IsManual() }).Leaves("")
	return slices.DeleteFunc(Owned(live, Entry.IsManual).Leaves(""), func(path string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return fieldpath.Within(other, path) })
	})
}

// OnlyKxWrote reports whether nobody else owns a field of an object's spec or metadata. An apply that sets no field, as
// of a bare Namespace, leaves no other trace.
func OnlyKxWrote(live object.JSON) bool {
	return !slices.ContainsFunc(Entries(live.Map()), func(e Entry) bool { return !e.IsOurs() && e.Subresource == "" })
}
