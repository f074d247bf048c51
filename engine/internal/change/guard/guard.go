// Package guard finds what a deletion would take along: the contents of a Namespace or CRD, and what the garbage
// collector removes with its owner. Prune, delete and replace all ask it, when they plan and again just before they
// delete.
package guard

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
	"github.com/kx-engine/kx/internal/phrase"
)

// Guard answers for one plan. It lists each collection at most once, and is safe for concurrent use.
type Guard struct {
	plan   *plan.Plan
	client kube.Reader
	api    *kube.API
	// steps has the plan's own objects, by UID.
	steps map[string]*plan.Step
	// deleted has the identities of those that the plan removes.
	deleted map[object.ID]bool

	lists    parallel.Memo[kube.Target, listing]
	families *parallel.Memo[string, *family]
}

// New returns the guard of a plan.
func New(p *plan.Plan, client kube.Reader, api *kube.API) *Guard {
	g := &Guard{
		plan: p, client: client, api: api, steps: map[string]*plan.Step{}, deleted: map[object.ID]bool{},
		families: &parallel.Memo[string, *family]{},
	}
	for _, step := range p.Steps {
		if step.Role != plan.RoleExternal && step.Live != nil {
			g.steps[step.Live.UID()] = step
			g.deleted[step.ID()] = g.deleted[step.ID()] || step.Action == plan.Delete
		}
	}
	return g
}

// Afresh returns a guard that lists a container's contents anew.
func (g *Guard) Afresh() *Guard {
	return &Guard{plan: g.plan, client: g.client, api: g.api, steps: g.steps, deleted: g.deleted, families: g.families}
}

// isDoomed reports whether the plan itself deletes an object, for good or to replace it.
func (g *Guard) isDoomed(uid string) bool {
	step := g.steps[uid]
	return step != nil && (step.Action == plan.Delete || step.Action == plan.Replace)
}

// isKept reports whether an object's annotations, or those of its manifest, forbid deleting it.
func (g *Guard) isKept(o *found) bool {
	step := g.steps[o.uid]
	return !g.isDoomed(o.uid) && (o.markedKeep && !o.isDerived() || step != nil && step.Options.Keep)
}

// Fallout is what deleting one object means for others, beyond those that the plan deletes anyway.
type Fallout struct {
	// Kept has the objects that must stay and that kx cannot spare, so that the deletion must not happen.
	Kept []string
	// Spared has the objects that the deleted one owns, and that stay.
	Spared []string
	// Guarded has what goes only if the user allows it: data, and others' objects in a Namespace or CRD.
	Guarded []string
	// Data is the part of Guarded that nothing brings back.
	Data []string
	// Children has the other objects that go, except those that a controller derives, such as a Deployment's pods.
	Children []string
	// Unlisted has the kinds that kx could not look at, and Blind is true if that is reason enough to ask the user.
	Unlisted []string
	Blind    bool
	// Deletions carry it out, in order. The first is that of the object itself.
	Deletions []Deletion
}

// Deletion is one request to delete. Orphan leaves the object's dependents in place.
type Deletion struct {
	Target kube.Target
	UID    string
	Orphan bool
}

// TakesAlong lists all that goes with the object.
func (f Fallout) TakesAlong() []string { return slices.Concat(f.Guarded, f.Children) }

// Objection says why the object may not be deleted, or is empty.
func (f Fallout) Objection(allowCascade bool) string {
	switch {
	case len(f.Kept) > 0:
		return "it holds " + phrase.Some(f.Kept) + ", which kx/keep protects"
	case allowCascade:
		return ""
	case len(f.Guarded) > 0:
		return "deleting it would take along " + phrase.Some(f.Guarded) + "; pass --allow-cascade to allow that, or annotate it with kx/keep"
	case f.Blind:
		return "kx cannot see what deleting it would take along, since it cannot list " + phrase.Some(f.Unlisted) +
			"; pass --allow-cascade to delete it all the same, or annotate it with kx/keep"
	}
	return ""
}

// Inspect says what deleting a step's live object would do. successor is the body that takes its place, or nil.
func (g *Guard) Inspect(ctx context.Context, step *plan.Step, live, successor object.JSON) (Fallout, error) {
	var fallout Fallout
	owners := g.familyAround(ctx, step)
	if step.IsContainer() {
		g.inspectContents(ctx, step, live, owners, &fallout)
	}
	walk := descent{Guard: g, family: owners, fallout: &fallout, visited: map[string]bool{}}
	if isStatefulSet(step) {
		walk.adopted = adoptedBy(successor, live)
		// These claims go with it by its own account, so they must not go unseen.
		deletesClaims := live.Query("spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete"
		fallout.Blind = deletesClaims && successor == nil && slices.Contains(owners.unlisted, "persistentvolumeclaims")
	}
	fallout.Deletions = walk.from(step.Target(), live.UID())
	if isStatefulSet(step) && successor != nil && slices.Contains(owners.unlisted, "persistentvolumeclaims") {
		fallout.Deletions[0].Orphan = true
	}
	if !step.IsContainer() {
		fallout.Unlisted = slices.Clone(owners.unlisted)
	}
	for _, names := range []*[]string{&fallout.Kept, &fallout.Spared, &fallout.Guarded, &fallout.Children, &fallout.Unlisted} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return fallout, ctx.Err()
}
