package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/internal/object"
)

// NoteCommit gives a plan that was just made the git commit of its input, which is at the first of the paths that lies in a
// repository. It is a risk if that commit comes before the one that is installed, as when an old pipeline runs again.
func NoteCommit(ctx context.Context, p *plan.Plan, paths ...string) {
	unsettled := func(run plan.SourceRun) bool { return p.Inventory.Unsettled(run.Name) }
	if p.Inventory == nil || !p.Revises() && !slices.ContainsFunc(p.SourceRuns(), unsettled) {
		return
	}
	state, found := git.StateOf(ctx, paths...)
	if !found {
		return
	}
	p.Draft.Commit, p.Draft.Edited = state.Commit, state.Edited
	installed := installedCommit(p)
	if installed == "" || installed == state.Commit {
		return
	}
	// A clone that lacks the installed commit cannot tell.
	if older, _ := git.IsAncestor(ctx, state.Dir, state.Commit, installed); older {
		p.Risks = slices.Insert(p.Risks, 0, plan.Risk{
			Category: "older-commit", Object: object.Ref{Kind: "Installation", Name: p.Installation.Name},
			Message: fmt.Sprintf("goes back from commit %.12s to its ancestor %.12s", installed, state.Commit),
		})
	}
}

// installedCommit returns the commit of the newest revision that changed a source which the plan changes again.
func installedCommit(p *plan.Plan) string {
	for _, revision := range slices.Backward(p.Inventory.Revisions) {
		if slices.ContainsFunc(p.SourceRuns(), func(run plan.SourceRun) bool { return run.Changed && revision.Changed(run.Name) }) {
			return revision.Commit
		}
	}
	return ""
}
