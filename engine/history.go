package engine

import (
	"context"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation/inspect"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Revision describes one run that changed an installation.
type Revision struct {
	Revision int `json:"revision"`
	// Status is "succeeded", "failed", "interrupted" or "running".
	Status string    `json:"status"`
	Time   time.Time `json:"time"`
	// User is the name by which the API server knew whoever ran it.
	User string `json:"user"`
	// Commit is the git commit that the input's folder stood at, if it was in a repository.
	Commit string `json:"commit"`
	// Edited is true if the files had changes that were not committed.
	Edited bool `json:"edited,omitempty"`
	// Message is the line that the user gave with the run.
	Message string `json:"message,omitempty"`
	// Summary says in a few words what the run was to change.
	Summary string `json:"summary"`
	// Failure is the first thing that went wrong.
	Failure string `json:"failure,omitempty"`
	// RollbackTo is the revision that the run went back to, if it was a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Sources has the state of each source as of this revision.
	Sources []SourceState `json:"sources,omitempty"`
}

// SourceState is how one source stood in a revision. A run that leaves a source out does not change its state.
type SourceState struct {
	Name string `json:"name"`
	// Status is one of a revision's, or "skipped" if the run did not finish the source because another had failed.
	Status string `json:"status"`
	// Since is the revision that last changed the source.
	Since int `json:"since"`
	// RollbackTo is the revision that this change went back to, if it was a rollback.
	RollbackTo int    `json:"rollbackTo,omitempty"`
	Chart      string `json:"chart,omitempty"`
	Version    string `json:"version,omitempty"`
	// Leaving is true if that change was to remove the source, and did not finish.
	Leaving bool `json:"leaving,omitempty"`
}

// installation returns the name and namespace that an input gives, and the cluster's survey. It reads no source.
func (c *Cluster) installation(ctx context.Context, in Input, concurrency int) (*pipeline.Bundle, planner.Cluster, error) {
	bundle, err := in.describe(ctx)
	if err != nil {
		return nil, planner.Cluster{}, err
	}
	surveyed, err := c.survey(ctx, concurrency)()
	return bundle, surveyed, err
}

// open reads the inventory of the installation that an input names.
func (c *Cluster) open(ctx context.Context, in Input) (*inspect.Installation, error) {
	bundle, surveyed, err := c.installation(ctx, in, 0)
	if err != nil {
		return nil, err
	}
	return inspect.Open(ctx, inspect.Cluster{Client: surveyed.Server, API: surveyed.API}, bundle, planner.InstallationOf(bundle, c.namespace), in.selection())
}

// History lists the revisions that an installation keeps, the oldest first. It reads no source.
func (c *Cluster) History(ctx context.Context, in Input) ([]Revision, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	stored := opened.History(ctx)
	revisions := make([]Revision, len(stored))
	for i, r := range stored {
		revisions[i] = Revision{
			Revision: r.Number, Status: r.Status, Time: r.Time, User: r.User, Commit: r.Commit, Edited: r.Edited, Message: r.Message,
			Summary: r.Summary, Failure: r.Failure, RollbackTo: r.RollbackTo,
		}
		for _, source := range r.Sources {
			revisions[i].Sources = append(revisions[i].Sources, SourceState(source))
		}
	}
	return revisions, nil
}

// CompareRevisions shows what differs between two revisions, as the plan that leads from one to the other. That plan
// cannot be applied or saved.
func (c *Cluster) CompareRevisions(ctx context.Context, in Input, from, to int) (*Plan, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	sides, err := opened.Bundles(ctx, from, to)
	if err != nil {
		return nil, publicError(err, opened.Secrets())
	}
	return compareBundles(sides[0], sides[1])
}

// PlanRollback plans going back to a revision, or with 0 each source to its last good state before the current revision.
// With Input.Only or Skip, that is the last good state before the source's latest change. It reads no source and
// runs no transform. The plan's warnings say what a rollback cannot undo.
func (c *Cluster) PlanRollback(ctx context.Context, in Input, revision int, options PlanOptions) (*Plan, error) {
	bundle, surveyed, err := c.installation(ctx, in, options.Concurrency)
	if err != nil {
		return nil, err
	}
	to := planner.Destination{Revision: revision}
	return planning(func(ctx context.Context, cluster planner.Cluster) (*plan.Plan, error) {
		made, err := planner.MakeRollback(ctx, cluster, bundle, c.namespace, to, options.internal(in))
		if err == nil {
			// Replan must lead to the same revisions, whatever has been added since.
			to.Sources = made.Draft.Sources
		}
		return made, err
	}).run(ctx, surveyed, bundle, options.Concurrency)
}
