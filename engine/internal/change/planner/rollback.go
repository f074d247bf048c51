package planner

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// MakeRollback plans going back to a revision, or with 0 to the last good one before the current. Of the bundle it takes
// only the installation's name.
func MakeRollback(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, number int, options plan.Options) (*plan.Plan, error) {
	asked, err := newRequest(ctx, cluster, plan.ModeRollback, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	target := asked.stored.LastGood(asked.stored.Next() - 1)
	if number != 0 {
		target, err = asked.stored.Find(number)
	} else if target == nil {
		err = fmt.Errorf("installation %q has no earlier revision that succeeded; its history lists what it has", asked.Installation.Name)
	}
	if err != nil {
		return nil, err
	}
	return rollBack(ctx, asked, target)
}

func rollBack(ctx context.Context, asked *request, target *installation.Revision) (*plan.Plan, error) {
	restored, err := asked.restore(ctx, target)
	if err != nil {
		return nil, err
	}
	if target.Status != installation.Succeeded {
		restored.Findings = append(restored.Findings, manifest.Finding{
			Rule: "failed-revision", Severity: manifest.Warning, Message: fmt.Sprintf("revision %d did not succeed when it was applied", target.Number),
		})
	}
	asked.Draft.RollbackTo, asked.Draft.Commit = target.Number, target.Commit
	asked.applyRestored(restored)
	return makePlan(ctx, asked)
}

// MakeUndo plans the way back from a run that failed. failed is that run's plan, with the objects as the run found them,
// and revision the number that it stored, or 0.
//
// The way leads to the last revision that succeeded. Without one, it leads to the members as the run found them, and if
// there were none, to no installation at all. An object that the run took over is released, never deleted.
func MakeUndo(ctx context.Context, cluster Cluster, failed *plan.Plan, revision int) (*plan.Plan, error) {
	options := failed.Options
	options.NoPrune = false
	bundle := &pipeline.Bundle{Name: failed.Installation.Name, Namespace: failed.Installation.Namespace, Secrets: failed.Secrets}
	for _, step := range failed.Steps {
		bundle.Sources = append(bundle.Sources, pipeline.Origin{Name: step.Entry.Source})
	}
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
	asked.Automatic, asked.takenOver = true, map[object.ID]bool{}
	var before installation.Content
	hooks := map[object.ID]bool{}
	for _, step := range failed.Steps {
		switch {
		case step.Live == nil || step.Role == plan.RoleExternal || step.Entry.Kept && step.Action != plan.Keep:
		case !failed.IsMember(step.Live):
			asked.takenOver[step.ID()] = true
		case step.IsHook:
			hooks[step.ID()] = true
		default:
			before.Manifests = append(before.Manifests, step.AsApplied(step.Live))
		}
	}
	if good := asked.stored.LastGood(asked.stored.Next()); good != nil {
		return rollBack(ctx, asked, good)
	}
	asked.untouched, asked.Options.NoHooks = hooks, true
	for _, entry := range failed.Retained {
		if !entry.Kept {
			asked.untouched[entry.Ref().ID()] = true
		}
	}
	if len(before.Manifests)+len(asked.untouched) == 0 {
		asked.Mode = plan.ModeDelete
		return makePlan(ctx, asked)
	}
	before.Layout.Outputs = asked.stored.Outputs
	restored, err := pipeline.Restore(before, "the state before the run", bundle)
	if err != nil {
		return nil, err
	}
	asked.applyRestored(restored)
	return makePlan(ctx, asked)
}

// restore returns the bundle that a stored revision comes to.
func (r *request) restore(ctx context.Context, revision *installation.Revision) (*pipeline.Restored, error) {
	like := *r.bundle
	like.Namespace = r.Installation.Namespace
	return pipeline.RestoreRevision(ctx, r.Server, revision, &like)
}

// applyRestored makes a request apply an earlier state. What that state cannot give back stays as it is.
func (r *request) applyRestored(restored *pipeline.Restored) {
	r.bundle, r.storedFiles = restored.Bundle, restored.Files
	for _, lost := range restored.Lost {
		r.untouched[lost.Ref.ID()], restored.Findings = true, append(restored.Findings, lost.Finding())
	}
}
