package ssa

import (
	"context"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Handover is how a body goes onto a live object. An apply removes only the fields that kx alone owns. So where others
// have to go too, kx first edits the object's managedFields to become their owner, and one apply then makes the whole change.
type Handover struct {
	// Body leaves the released fields as they are.
	Body map[string]any
	// Predecessors are the managers whose fields all pass to kx.
	Predecessors []string

	live     map[string]any
	released []fieldpath.Path
	// sharers give up the fields that kx owns too.
	sharers []string
	// claims are further fields of the live object that pass to kx, whoever owns them.
	claims []fieldpath.Path
	// presets are the values, by field of the spec, that the server would not return to by itself.
	presets map[string]any
	// patchesFirst is true where an apply alone cannot make the change, so that a merge patch makes it beforehand.
	patchesFirst bool
	// emptyLists are removed by that patch, since no apply would.
	emptyLists []fieldpath.Path
}

// NewHandover works out what must pass to kx before a body is applied. released are the fields that kx leaves to others.
func NewHandover(body, live object.JSON, released []fieldpath.Pattern, adoption Adoption) *Handover {
	h := &Handover{Body: body.Map(), live: live.Map()}
	h.Predecessors, h.sharers = succession(h.live, adoption)
	release(h.Body, h.live, released, h.Predecessors)
	for _, pattern := range released {
		h.released = append(h.released, pattern.Find(h.live)...)
	}
	h.sharers = slices.DeleteFunc(h.sharers, func(manager string) bool { return !h.changesSharedField(manager) })
	h.claims = slices.DeleteFunc(h.staleFields(), h.isReleased)
	h.presets = h.serviceFamilies()
	h.patchesFirst = len(h.presets) > 0 || h.emptiesCollection()
	h.emptyLists = slices.DeleteFunc(h.unownedEmptyLists(), h.isReleased)
	return h
}

// Needed reports whether Migrate has anything to do before the apply.
func (h *Handover) Needed() bool { return h.ChangesObject() || len(h.emptyLists) > 0 }

// ChangesObject reports whether the handover is sure to make a difference. Removing an empty list is not: that may be a
// default, which comes straight back.
func (h *Handover) ChangesObject() bool {
	return len(h.Predecessors)+len(h.sharers)+len(h.claims) > 0 || h.patchesFirst
}

func (h *Handover) isReleased(path fieldpath.Path) bool {
	return slices.ContainsFunc(h.released, func(released fieldpath.Path) bool {
		return sharedSteps(path, released) == min(len(path), len(released))
	})
}

func sharedSteps(a, b fieldpath.Path) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (h *Handover) changesSharedField(manager string) (changes bool) {
	theirs := owned(h.live, func(e entry) bool { return e.isOneOf([]string{manager}) })
	shared := (*Set)(theirs.fields().Intersection(Ours(h.live).fields()))
	if shared.isLeaf() {
		return false
	}
	eachDifference(shared.extract(h.live), h.Body, func(d difference) {
		changes = changes || !isDefaultKey(d.path, d.value) && (d.missing || !sameValue(d.other, d.value))
	})
	return changes
}

// migrated returns a copy of the live object, with its managedFields as they are after the handover.
func (h *Handover) migrated() (map[string]any, error) {
	obj := fieldpath.Clone(h.live)
	ours, everyones, claimed := Ours(obj).fields(), owned(obj, anyone), smd.NewSet()
	for _, path := range h.claims {
		if spelt, ok := everyones.spell(obj, path); ok {
			claimed.Insert(spelt)
		}
	}
	var kept []any
	for _, e := range entries(obj) {
		fields := e.set().fields().RecursiveDifference(claimed)
		if e.isOneOf(h.sharers) {
			fields = fields.Difference(ours)
		}
		// csaupgrade takes only updates, but a predecessor may have used server-side apply too.
		if e.isOneOf(h.Predecessors) {
			e["operation"] = "Update"
		}
		if e["fieldsV1"] = (*Set)(fields).fieldsV1(); !fields.Empty() || e.isOurs() || e.isOneOf(h.Predecessors) {
			kept = append(kept, map[string]any(e))
		}
	}
	fieldpath.Put(obj, managedFieldsPath, kept)
	if err := csaupgrade.UpgradeManagedFields(&unstructured.Unstructured{Object: obj}, sets.New(h.Predecessors...), kube.Manager); err != nil {
		return nil, err
	}
	if claimed.Empty() {
		return obj, nil
	}
	if !slices.ContainsFunc(entries(obj), entry.isOurs) {
		fieldpath.Put(obj, managedFieldsPath, append(kept, map[string]any{
			"manager": kube.Manager, "operation": "Apply", "apiVersion": obj["apiVersion"], "fieldsType": "FieldsV1",
		}))
	}
	for _, e := range entries(obj) {
		if e.isOurs() {
			e["fieldsV1"] = e.set().union((*Set)(claimed)).fieldsV1()
		}
	}
	return obj, nil
}

// Migrate hands the fields to kx, and returns the object as it is then. force allows it to take others' fields.
func (h *Handover) Migrate(ctx context.Context, client kube.Objects, target kube.Target, force bool) (object.JSON, error) {
	obj, err := h.migrated()
	if err != nil {
		return nil, err
	}
	var reply kube.Reply
	if !h.patchesFirst && len(h.emptyLists) == 0 {
		// A policy that objects to the live content refuses this too, and then the new content has to go along.
		if reply, err = client.Merge(ctx, target, managedFieldsPatch(obj), kube.WriteOptions{}); !kube.IsDenied(err) {
			return reply.Object, err
		}
	}
	// A merge patch takes others' fields without asking, so a dry run looks for conflicts.
	_, err = client.Apply(ctx, target, object.Encode(h.Body), kube.WriteOptions{DryRun: true})
	if conflicts := h.Remaining(kube.Conflicts(err)); len(conflicts) > 0 && !force {
		return nil, ConflictError(conflicts)
	} else if err != nil && !Judged(err) {
		return nil, err
	}
	content, err := h.contentPatch()
	if err != nil {
		return nil, err
	}
	if content, err = jsonpatch.MergeMergePatches(content, managedFieldsPatch(obj)); err != nil {
		return nil, err
	}
	if reply, err = client.Merge(ctx, target, content, kube.WriteOptions{}); err != nil {
		return nil, err
	}
	// The server has recorded the changed fields as an update of kx's, which passes to its applies in turn.
	if obj, err = NewHandover(object.Encode(h.Body), reply.Object, nil, Adoption{}).migrated(); err != nil {
		return nil, err
	}
	reply, err = client.Merge(ctx, target, managedFieldsPatch(obj), kube.WriteOptions{})
	return reply.Object, err
}

// Remaining returns those of a dry run's conflicts that the handover does not settle.
func (h *Handover) Remaining(conflicts []kube.Conflict) []kube.Conflict {
	if len(conflicts) == 0 || !h.Needed() {
		return conflicts
	}
	obj, err := h.migrated()
	if err != nil {
		return conflicts
	}
	held := map[kube.Conflict]bool{}
	for _, e := range entries(obj) {
		for path := range e.set().fields().All() {
			held[kube.Conflict{Manager: e.manager(), Field: strings.TrimPrefix(path.String(), ".")}] = e.isForeign()
		}
	}
	return slices.DeleteFunc(slices.Clone(conflicts), func(c kube.Conflict) bool {
		// The server spells the field in its manager's API version, so only a manager that gives something up is looked at.
		gives := len(h.claims) > 0 || slices.Contains(h.Predecessors, c.Manager) || slices.Contains(h.sharers, c.Manager)
		return gives && !held[c]
	})
}

// Judged reports whether a failed apply got as far as checking ownership, so that it has no conflicts but those it names.
func Judged(err error) bool {
	return len(kube.Conflicts(err)) > 0 || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || kube.IsDenied(err)
}

// Preview has the server judge the object as it will be after the handover and the apply. A dry run cannot see the effects
// of another, so kx merges the body itself and sends the outcome.
func (h *Handover) Preview(ctx context.Context, client kube.Objects, target kube.Target) (kube.Reply, error) {
	patch, err := h.contentPatch()
	if err != nil {
		return kube.Reply{}, err
	}
	return client.Merge(ctx, target, patch, kube.WriteOptions{DryRun: true})
}

// contentPatch returns the merge patch that does to the object's content what the handover and the apply do.
func (h *Handover) contentPatch() (object.JSON, error) {
	merged, err := h.merged()
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(object.Encode(h.live), object.Encode(merged))
}

func (h *Handover) merged() (map[string]any, error) {
	obj, err := h.migrated()
	if err != nil {
		return nil, err
	}
	for _, path := range h.emptyLists {
		fieldpath.Remove(obj, path)
	}
	merged, _ := mergeInto(obj, h.Body, shares{ours: part{Set: Ours(obj)}, others: part{Set: owned(obj, entry.isForeign)}}).(map[string]any)
	merged = fieldpath.Clone(merged)
	maps.Copy(child(merged, "spec"), h.presets)
	if managed, present := fieldpath.Get(h.live, managedFieldsPath); present {
		fieldpath.Put(merged, managedFieldsPath, managed)
	} else {
		fieldpath.Remove(merged, managedFieldsPath)
	}
	return merged, nil
}
