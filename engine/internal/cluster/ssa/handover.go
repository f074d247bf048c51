package ssa

import (
	"context"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Handover is how a body goes onto a live object. An apply removes only the fields that kx alone owns. So where others
// have to go too, kx first edits the object's managedFields to become their owner, and one apply then makes the whole change.
type Handover struct {
	// Body leaves the released fields as they are.
	Body map[string]any
	ownership.Transfer

	encoded  object.JSON
	live     map[string]any
	entries  ownership.Entries
	adopting bool
	released []fieldpath.Path
	// presets are the values, by field of the spec, that the server would not return to by itself.
	presets map[string]any
	// patchesFirst is true where an apply alone cannot make the change, so that a merge patch makes it beforehand.
	patchesFirst bool
	// emptyLists are removed by that patch, since no apply would.
	emptyLists []fieldpath.Path
}

// NewHandover works out what must pass to kx before a body is applied. released are the fields that kx leaves to others.
// adopt lets kx take the object from another deploy tool.
func NewHandover(body, live object.JSON, released []fieldpath.Pattern, adopt bool) *Handover {
	h := &Handover{Body: body.Map(), encoded: live, live: live.Map(), entries: ownership.Read(live)}
	if adopt {
		_, managed := ownership.ManagedBy(live)
		h.adopting = managed || h.entries.Ours() == nil
	}
	h.Transfer = h.entries.Succession(h.adopting)
	h.release(released)
	for _, pattern := range released {
		h.released = append(h.released, pattern.Find(h.live)...)
	}
	h.Sharers = slices.DeleteFunc(h.Sharers, func(manager string) bool { return !h.changesSharedField(manager) })
	h.Claims = slices.DeleteFunc(append(h.staleFields(), h.staleMarks()...), h.isReleased)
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
	return len(h.Predecessors)+len(h.Sharers)+len(h.Claims) > 0 || h.patchesFirst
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
	theirs := h.entries.Where(func(e ownership.Entry) bool { return e.IsOneOf(manager) }).Fields()
	shared := theirs.Intersection(h.entries.Ours())
	if shared.Empty() {
		return false
	}
	diff.Unmet(shared.Extract(h.live), h.Body, func(field, other diff.Side) {
		changes = changes || !diff.IsDefaultKey(field.Path, field.Value) && (!other.Present || !diff.StoredAs(other.Value, field.Value))
	})
	return changes
}

// inherited returns the fields of kx and of its predecessors.
func (h *Handover) inherited() *ownership.Set {
	return h.entries.Where(func(e ownership.Entry) bool { return e.IsOurs() || e.IsOneOf(h.Predecessors...) }).Fields()
}

func (h *Handover) willOwn(path fieldpath.Path) bool {
	return h.inherited().Has(h.live, path)
}

// managersOf names the managers, other than kx and its predecessors, that own a live field or a part of it.
func (h *Handover) managersOf(path fieldpath.Path) (managers []string) {
	for _, e := range h.entries {
		givesWay := e.IsOurs() || e.IsOneOf(h.Predecessors...) || e.IsOneOf(h.Sharers...) && h.willOwn(path)
		if !givesWay && !slices.Contains(managers, e.Manager) && e.Fields().Covers(h.live, path) {
			managers = append(managers, e.Manager)
		}
	}
	return managers
}

// entriesPatch returns the merge patch that hands the fields to kx.
func (h *Handover) entriesPatch() (object.JSON, error) {
	after, err := h.entries.After(h.Transfer, h.live)
	return after.Patch(h.encoded), err
}

// Migrate hands the fields to kx, and returns the object as it is then. force allows it to take others' fields.
func (h *Handover) Migrate(ctx context.Context, client kube.Objects, target kube.Target, force bool) (object.JSON, error) {
	entries, err := h.entriesPatch()
	if err != nil {
		return nil, err
	}
	var reply kube.Reply
	if !h.patchesFirst && len(h.emptyLists) == 0 {
		// A policy that objects to the live content refuses this too, and then the new content has to go along.
		if reply, err = client.Merge(ctx, target, entries, kube.WriteOptions{}); !refusal.Is(err, refusal.Denied) {
			return reply.Object, err
		}
	}
	// A merge patch takes others' fields without asking, so a dry run looks for conflicts.
	_, err = client.Apply(ctx, target, object.Encode(h.Body), kube.WriteOptions{DryRun: true})
	if conflicts := h.Remaining(refusal.Conflicts(err)); len(conflicts) > 0 && !force {
		return nil, ConflictError(conflicts)
	} else if err != nil && !Judged(err) {
		return nil, err
	}
	content, err := h.contentPatch()
	if err != nil {
		return nil, err
	}
	if content, err = jsonpatch.MergeMergePatches(content, entries); err != nil {
		return nil, err
	}
	if reply, err = client.Merge(ctx, target, content, kube.WriteOptions{}); err != nil {
		return nil, err
	}
	// The server has recorded the changed fields as an update of kx's, which passes to its applies in turn.
	if entries, err = NewHandover(object.Encode(h.Body), reply.Object, nil, false).entriesPatch(); err != nil {
		return nil, err
	}
	reply, err = client.Merge(ctx, target, entries, kube.WriteOptions{})
	return reply.Object, err
}

// Remaining returns those of a dry run's conflicts that the handover does not settle.
func (h *Handover) Remaining(conflicts []refusal.Conflict) []refusal.Conflict {
	if len(conflicts) == 0 || !h.Needed() {
		return conflicts
	}
	after, err := h.entries.After(h.Transfer, h.live)
	if err != nil {
		return conflicts
	}
	held := map[refusal.Conflict]bool{}
	for _, e := range after {
		for _, field := range e.Fields().Names() {
			held[refusal.Conflict{Manager: e.Manager, Field: field}] = !e.IsOurs()
		}
	}
	return slices.DeleteFunc(slices.Clone(conflicts), func(c refusal.Conflict) bool {
		// The server spells the field in its manager's API version, so only a manager that gives something up is looked at.
		gives := len(h.Claims) > 0 || slices.Contains(h.Predecessors, c.Manager) || slices.Contains(h.Sharers, c.Manager)
		return gives && !held[c]
	})
}

// Judged reports whether a failed apply got as far as checking ownership, so that it has no conflicts but those it names.
func Judged(err error) bool {
	return refusal.Is(err, refusal.FieldConflict, refusal.Invalid, refusal.Denied) || apierrors.IsForbidden(err)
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
	after, err := h.entries.After(h.Transfer, h.live)
	if err != nil {
		return nil, err
	}
	obj := fieldpath.Clone(h.live)
	for _, path := range h.emptyLists {
		fieldpath.Remove(obj, path)
	}
	merged := fieldpath.Clone(after.Merge(obj, h.Body))
	maps.Copy(child(merged, "spec"), h.presets)
	return merged, nil
}
