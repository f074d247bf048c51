package planner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// ErrNothingToUndo means that a run failed without having changed anything.
var ErrNothingToUndo = errors.New("the run changed nothing, so there is nothing to roll back")

// MakeUndo plans the way back from a run that failed. failed is that run's plan, with the objects as the run found them,
// and revision the number that it stored, or 0.
//
// Each source that the run changed returns to its last good state. One that has none returns to its members as the run
// found them, and if there were none, it is removed. An object that the run took over is released, never deleted.
func MakeUndo(ctx context.Context, cluster Cluster, failed *plan.Plan, revision int) (*plan.Plan, error) {
	options := failed.Options
	options.NoPrune, options.Only, options.Skip, options.AllowCascade, options.Cascade = false, nil, nil, false, nil
	bundle := &pipeline.Bundle{Name: failed.Installation.Name, Namespace: failed.Installation.Namespace, Secrets: failed.Secrets}
	if failed.Draft != nil {
		bundle.History = &failed.Draft.Layout.Keep
	}
	asked, err := newRequest(ctx, cluster, plan.ModeRollback, bundle, "", options)
	if err != nil {
		return nil, err
	}
	if revision != 0 && asked.stored.Next() != revision+1 {
		return nil, errors.New("another run has changed the installation since")
	}
	before := cmp.Or(revision, asked.stored.Next())
	changed := asked.sourcesToUndo(failed, before)
	if len(changed) == 0 {
		return nil, ErrNothingToUndo
	}
	way := wayBack{}
	for _, source := range changed {
		// A source that was removed since may have new data, which the earlier passwords would not open.
		if good := asked.stored.LastGoodOf(source, before); good != nil && !asked.stored.RemovedBetween(source, good.Number, before) {
			way[source] = good
		}
	}
	whole := !slices.ContainsFunc(asked.stored.MemberSources(), func(source string) bool { return !slices.Contains(changed, source) })
	if !whole {
		asked.limitTo(changed)
	}
	asked.Automatic, asked.takenOver = true, map[object.ID]bool{}
	c := asked.newComposition()
	c.content.Layout.Outputs = asked.stored.Outputs
	found, err := c.follow(ctx, way, false)
	if err != nil {
		return nil, err
	}
	c.addAsFound(failed, func(source string) bool { return slices.Contains(changed, source) && !found[source] })
	if whole && len(c.content.Manifests)+len(asked.untouched) == 0 {
		asked.Mode = plan.ModeDelete
		return makePlan(ctx, asked)
	}
	return c.plan(ctx, way, whole)
}

// sourcesToUndo names the sources that a run changed. A run that follows an interrupted one answers for what that left.
func (r *request) sourcesToUndo(failed *plan.Plan, revision int) (sources []string) {
	var earlier *installation.Revision
	for i := range r.stored.Revisions {
		if r.stored.Revisions[i].Number < revision {
			earlier = &r.stored.Revisions[i]
		}
	}
	for _, run := range failed.SourceRuns() {
		if run.Changed || earlier != nil && slices.Contains([]string{installation.Interrupted, installation.Running}, earlier.Source(run.Name).Status) {
			sources = append(sources, run.Name)
		}
	}
	return sources
}

// addAsFound adds the members of some sources as a failed run found them, and notes the objects that it took over.
func (c *composition) addAsFound(failed *plan.Plan, chosen func(source string) bool) {
	for _, step := range failed.Steps {
		switch {
		case step.Live == nil || step.Role == plan.RoleExternal || step.Entry.IsDependent():
		case !failed.IsMember(step.Live):
			c.takenOver[step.ID()] = true
		case !chosen(installation.SourceName(step.Entry.Source)) || c.taken[step.ID()]:
		case failed.Inventory != nil && slices.ContainsFunc(failed.Inventory.Kept, func(kept installation.Entry) bool { return kept.UID == step.Live.UID() }):
			// It was kept data before the run, and is so again.
		case step.IsHook:
			c.untouched[step.ID()] = true
		default:
			c.content.Manifests, c.taken[step.ID()] = append(c.content.Manifests, step.AsApplied(step.Live)), true
		}
	}
	for _, entry := range failed.Retained {
		if !entry.Kept && chosen(installation.SourceName(entry.Source)) {
			c.untouched[entry.Ref().ID()] = true
		}
	}
	// An output must not wait for an object that the way back removes.
	c.content.Layout.Outputs = slices.DeleteFunc(slices.Clone(c.content.Layout.Outputs), func(output installation.Output) bool {
		source, isMember := c.owners[output.From()]
		return isMember && chosen(source) && !c.taken[output.From()]
	})
}
