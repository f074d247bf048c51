package ssa

import (
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// ErasureError reports a first apply that would erase what someone else put into the object.
type ErasureError struct {
	// Fields are paths in the live object.
	Fields   []fieldpath.Path
	Managers []string
}

func (e *ErasureError) Error() string {
	names := make([]string, len(e.Fields))
	for i, path := range e.Fields {
		names[i] = path.String()
	}
	return fmt.Sprintf("it exists already, written by %s, and taking it over would erase %s; make the manifest match the live "+
		"object or leave this one out, or use PlanOptions.Adopt to erase that", phrase.Some(e.Managers), phrase.Some(names))
}

// mayErase reports whether the handover is the first, and takes fields that the user did not ask to adopt.
func (h *Handover) mayErase() bool {
	return !h.adopting && h.entries.Ours() == nil && slices.ContainsFunc(h.Predecessors, func(name string) bool { return name != kube.Manager })
}

// CheckErasure returns an *ErasureError if the handover and the apply would erase what someone else wrote, unless kx is to
// adopt the object. result is the object afterwards by a dry run. Where there is none, pass nil: defaults that the server
// would fill in again then count as erased too.
func (h *Handover) CheckErasure(result map[string]any) error {
	if !h.mayErase() {
		return nil
	}
	if result == nil {
		var err error
		if result, err = h.merged(); err != nil {
			return err
		}
	}
	// What kubectl apply set came from a manifest, and the next kubectl apply of this one would remove it too.
	unrecorded := h.entries.Where(func(e ownership.Entry) bool { return e.IsOneOf(h.Predecessors...) && !e.IsFromManifest() }).Fields()
	var erased []fieldpath.Path
	diff.Unmet(h.live, result, func(before, after diff.Side) {
		gone := !diff.IsBlank(before.Value) && (!after.Present || after.Value == "" || after.Value == nil)
		switch {
		case ownership.IsKubectlNote(before.Path) || before.Path[0] == "status":
		case h.holdsData(before.Path):
			// No plan shows a Secret's old value, so nothing would bring that back.
			if gone || secret.IsSecret(h.live) && !diff.IsBlank(before.Value) {
				erased = append(erased, keysOf(before)...)
			}
		case gone && unrecorded.Covers(h.live, before.Path):
			erased = append(erased, keysOf(before)...)
		}
	})
	if len(erased) == 0 {
		return nil
	}
	return &ErasureError{Fields: erased, Managers: h.Predecessors}
}

// holdsData reports the fields that hold data rather than settings, or on which others' data depends: the keys of a Secret
// or ConfigMap, and the versions and schemas of a CRD.
func (h *Handover) holdsData(path fieldpath.Path) bool {
	switch fmt.Sprint(h.live["apiVersion"], " ", h.live["kind"]) {
	case "v1 Secret", "v1 ConfigMap":
		return path[0] == "data" || path[0] == "binaryData"
	case kube.Definitions.APIVersion() + " " + kube.Definitions.Kind:
		isProse := path[len(path)-1] == "description" && len(path) > 1 && path[len(path)-2] != "properties"
		return sharedSteps(path, fieldpath.Path{"spec", "versions"}) == 2 && !isProse
	}
	return false
}

// keysOf names the keys of a map of data, labels or annotations that goes whole, and any other field by its own path.
func keysOf(field diff.Side) (paths []fieldpath.Path) {
	_, isMap := field.Value.(map[string]any)
	if !isMap || len(field.Path) > 1 && field.Path[0] != "metadata" {
		return []fieldpath.Path{field.Path}
	}
	diff.Unmet(field.Value, map[string]any{}, func(key, _ diff.Side) {
		if !ownership.IsKubectlNote(key.Path) {
			paths = append(paths, below(field.Path, key.Path...))
		}
	})
	return paths
}

// PreviewErasure is CheckErasure for an object that no plan has seen. It sends a dry run if it needs one.
func (h *Handover) PreviewErasure(ctx context.Context, client kube.Objects, target kube.Target) error {
	if !h.mayErase() {
		return nil
	}
	reply, _ := h.Preview(ctx, client, target) // without a result, the check is the stricter
	return h.CheckErasure(reply.Object.Map())
}
