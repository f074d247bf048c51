package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/glob"
)

// Destination says where a rollback leads. The zero value is each source's last good state before the present one.
type Destination struct {
	// Revision is the one that all the chosen sources return to.
	Revision int
	// Sources has a revision for each source, as an earlier plan of the same rollback chose it.
	Sources []plan.SourceRun
}

// MakeRollback plans going back to an earlier state. Of the bundle it takes only the installation's name.
func MakeRollback(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, to Destination, options plan.Options) (*plan.Plan, error) {
	asked, err := newRequest(ctx, cluster, plan.ModeRollback, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	way, err := asked.findWayBack(to)
	if err != nil {
		return nil, err
	}
	whole := !options.Partial() && !slices.ContainsFunc(asked.stored.MemberSources(), func(source string) bool { return way[source] == nil })
	if !whole {
		asked.limitTo(slices.Collect(maps.Keys(way)))
	}
	c := asked.newComposition()
	found, err := c.follow(ctx, way, whole)
	if err != nil {
		return nil, err
	}
	for _, source := range slices.Sorted(maps.Keys(way)) {
		if options.Partial() && !found[source] && slices.Contains(c.members, source) {
			return nil, fmt.Errorf("revision %d does not have the source %q, so there is no earlier state of it; to remove it, delete that source",
				way[source].Number, source)
		}
	}
	return c.plan(ctx, way, whole)
}

// findWayBack picks a revision for each chosen source.
func (r *request) findWayBack(to Destination) (wayBack, error) {
	way, current := wayBack{}, r.stored.Current()
	for _, source := range r.stored.SourceNames() {
		number := to.Revision
		switch {
		case !r.Options.Selects(source):
			continue
		case to.Sources != nil:
			if i := slices.IndexFunc(to.Sources, func(run plan.SourceRun) bool { return run.Name == source }); i >= 0 {
				number = to.Sources[i].RollbackTo
			}
		case number == 0 && current != nil:
			number = r.lastGoodBefore(current, source)
		}
		if number != 0 {
			target, err := r.stored.Find(number)
			if err != nil {
				return nil, err
			}
			way[source] = target
		}
	}
	if len(way) == 0 {
		_, missing := r.stored.Find(to.Revision)
		if to.Revision == 0 || missing == nil {
			missing = fmt.Errorf("installation %q has no earlier revision in which that succeeded; its history lists what it has", r.Installation.Name)
		}
		return nil, missing
	}
	return way, nil
}

// lastGoodBefore returns the revision that a source goes back to by default, or 0.
func (r *request) lastGoodBefore(current *installation.Revision, source string) int {
	state := current.Source(source)
	unfinished := current.RollbackTo > 0 && current.Status != installation.Succeeded
	below := current.Number
	switch {
	case state.RollbackTo > 0 && (state.Status != installation.Succeeded || unfinished && state.Since == current.Number):
		// Repeating a rollback that failed finishes it.
		return state.RollbackTo
	case r.Options.Partial():
		// Runs on other sources may have come since this one last changed.
		below = state.Since
	case unfinished:
		below = current.Number + 1
	}
	if good := r.stored.LastGoodOf(source, below); good != nil {
		return good.Number
	}
	return 0
}

// limitTo leaves all sources but these out of the run.
func (r *request) limitTo(sources []string) {
	r.Options.Only, r.Options.Skip = nil, nil
	for _, source := range slices.Sorted(slices.Values(sources)) {
		r.Options.Only = append(r.Options.Only, glob.Quote(source))
	}
}

// plan finishes a rollback whose chosen sources are composed.
func (c *composition) plan(ctx context.Context, way wayBack, whole bool) (*plan.Plan, error) {
	if !whole {
		c.addOtherSources(ctx)
	}
	label := "the state before the run"
	if oldest := way.oldest(); oldest != nil {
		label = fmt.Sprintf("revision %d", oldest.Number)
		c.Draft.RollbackTo, c.Draft.Commit, c.Draft.Edited = oldest.Number, oldest.Commit, oldest.Edited
	}
	if err := c.apply(ctx, label); err != nil {
		return nil, err
	}
	c.rollbackTo = map[string]int{}
	for _, source := range slices.Sorted(maps.Keys(way)) {
		target := way[source]
		c.rollbackTo[source] = target.Number
		if target.Source(source).Status != installation.Succeeded && c.hasSource(source) {
			c.bundle.Findings = append(c.bundle.Findings, manifest.Finding{Rule: "failed-revision", Severity: manifest.Warning,
				Message: fmt.Sprintf("revision %d did not succeed for the source %q when it was applied", target.Number, source)})
		}
	}
	return makePlan(ctx, c.request)
}
