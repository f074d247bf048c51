package engine

import (
	"context"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation/inspect"
	"github.com/kx-engine/kx/engine/internal/input/git"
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
	// Summary says in a few words what the run was to change.
	Summary string `json:"summary"`
	// Failure is the first thing that went wrong.
	Failure string `json:"failure,omitempty"`
	// RollbackTo is the revision that the run went back to, if it was a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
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
	return inspect.Open(ctx, inspect.Cluster{Client: surveyed.Server, API: surveyed.API}, bundle, planner.InstallationOf(bundle, c.namespace))
}

// History lists the revisions that an installation keeps, the oldest first. It reads no source.
func (c *Cluster) History(ctx context.Context, in Input) ([]Revision, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	stored := opened.List(ctx)
	revisions := make([]Revision, len(stored))
	for i, r := range stored {
		revisions[i] = Revision{r.Number, r.Status, r.Time, r.User, r.Commit, r.Summary, r.Failure, r.RollbackTo}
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

// PlanRollback plans going back to a revision, or with 0 to the last good one before the current. It reads no source and
// runs no transform. The plan's warnings say what a rollback cannot undo.
func (c *Cluster) PlanRollback(ctx context.Context, in Input, revision int, options PlanOptions) (*Plan, error) {
	bundle, surveyed, err := c.installation(ctx, in, options.Concurrency)
	if err != nil {
		return nil, err
	}
	return planning(func(ctx context.Context, cluster planner.Cluster) (*plan.Plan, error) {
		made, err := planner.MakeRollback(ctx, cluster, bundle, c.namespace, revision, options.internal())
		if err == nil {
			// Replan must lead to the same revision, whatever has been added since.
			revision = made.Draft.RollbackTo
		}
		return made, err
	}).run(ctx, surveyed, bundle, options.Concurrency)
}

// commit returns the git commit that the input's folder stands at, or "".
func (in Input) commit(ctx context.Context) string {
	state, _ := git.StateOf(ctx, slices.Concat([]string{in.Project}, in.Files, in.Kustomizations)...)
	return state.Commit
}
