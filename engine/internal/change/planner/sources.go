package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// describeSources gives the plan the charts that take part in the run, and what the inventory will say of each chart.
func (r reviewer) describeSources() {
	p := r.result
	sources := map[string]installation.Source{}
	for _, name := range p.Record().MemberSources() {
		sources[name] = r.stored.Source(name)
	}
	for _, chart := range r.bundle.Releases {
		if chart.Source == installation.RandomSource {
			p.Charts, p.Bookkeeping = append(p.Charts, chart), p.Bookkeeping || chart.Memory != nil
		} else if r.Options.Selects(chart.Source) {
			p.Charts = append(p.Charts, chart)
			described := chart.Describe()
			described.Digest = r.digestOf(chart)
			sources[chart.Source] = described
		}
	}
	p.AllCharts = r.Mode == plan.ModeApply && r.Named() && !r.Options.Partial() && !r.Options.NoPrune
	for _, source := range sources {
		if source.IsChart() {
			p.Sources = append(p.Sources, source)
		}
	}
	installation.SortedSources(p.Sources)
}

// digestOf covers what a revision holds of a chart that no step shows: its values, and the hooks that this run does not
// have. Secret values are masked first, since the inventory holds no hash of one. The chart's memory changes with them.
func (r reviewer) digestOf(chart installation.Chart) string {
	parts := []any{object.JSON(chart.Values).Map()}
	for _, o := range r.bundle.Reserve {
		if hook := annotation.HookOf(o.JSON()); o.Source() == chart.Source && !o.IsSecret() && !hook.RunsOn(annotation.Install, annotation.Upgrade) {
			parts = append(parts, o.Map())
		}
	}
	return installation.Digest(object.Encode(r.Secrets.Value(parts)))
}

// sourceRuns says of each source that takes part whether the run changes it.
func (r reviewer) sourceRuns() []plan.SourceRun {
	p := r.result
	runs := map[string]*plan.SourceRun{}
	note := func(source string, changed bool) {
		name := installation.SourceName(source)
		if runs[name] == nil {
			before, after := r.stored.Source(name), installation.Record{Sources: p.Sources}.Source(name)
			if slices.Contains(r.uninstalled, name) {
				after = installation.Source{}
			}
			runs[name] = &plan.SourceRun{
				Name: name, Chart: cmp.Or(after.Chart, before.Chart), From: before.Version, To: after.Version,
				Changed: r.Named() && after.IsChart() && before != after, RollbackTo: r.rollbackTo[name],
			}
		}
		runs[name].Changed = runs[name].Changed || changed
	}
	// A source without a name of its own is called by its path, which may be a temporary folder's.
	hasOwnName := map[string]bool{}
	for _, s := range r.bundle.Sources {
		hasOwnName[s.Name] = s.Name != s.Path && !strings.ContainsAny(s.Name, `/\`)
	}
	for _, it := range r.items {
		if previous := r.previous[it.ID()]; it.Role == plan.RoleObject {
			renamed := previous.Source != "" && previous.Source != it.Entry.Source && hasOwnName[it.Entry.Source] && !it.Repeat
			joins := r.Named() && !r.offline() && it.Entry.Exists() && (!previous.Exists() && !it.IsHook || previous.Kept)
			note(it.Entry.Source, it.Writes() || renamed || joins)
		}
	}
	for _, it := range r.departures {
		// An object that is gone already has no step, and still leaves the revision.
		previous := r.previous[it.ID()]
		stays := slices.Contains(r.unchanged, previous) || previous.Kept && !it.Writes()
		note(cmp.Or(previous.Source, it.Entry.Source), !stays)
	}
	for _, chart := range p.Charts {
		if chart.Source != installation.RandomSource {
			note(chart.Source, chart.Memory != nil)
		}
	}
	sorted := []plan.SourceRun{}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		sorted = append(sorted, *runs[name])
	}
	return sorted
}

// draftRevision notes what the plan's revision will hold beside the steps' bodies.
func (r reviewer) draftRevision(ctx context.Context) error {
	p := r.result
	p.Draft = new(*r.Draft)
	p.Draft.Sources = r.sourceRuns()
	p.Bookkeeping = p.Bookkeeping || r.Named() && !r.offline() && p.Revises() && !p.Changes()
	if r.Options.Partial() && r.InventoryVersion != "" {
		p.Draft.Basis = p.BasisIn(r.stored)
	}
	if p.Mode == plan.ModeDelete {
		return r.draftRemainder(ctx)
	}
	p.Draft.Layout = installation.Layout{
		DependsOn: r.bundle.DependsOn, Charts: r.bundle.Charts, LintOff: r.bundle.LintOff, Outputs: p.Record().Outputs, Timeouts: r.bundle.Timeouts, Health: p.Health,
		Keep: *cmp.Or(r.bundle.History, new(installation.DefaultKeep)),
	}
	isStep := map[*manifest.Object]bool{}
	for _, it := range r.items {
		isStep[it.node.Object] = isStep[it.node.Object] || !it.Repeat
	}
	originOf := r.origins()
	for _, o := range slices.Concat(r.bundle.Objects, r.bundle.Reserve) {
		if !isStep[o] && r.bundle.Charts[o.Source()] && r.Options.Selects(o.Source()) {
			hook := installation.Manifest{Ref: o.Ref(), Reserve: true, Body: o.JSON()}
			hook.Ref.Namespace = r.whole.Settle(o.ID(), "").Namespace
			hook.Source, hook.File = originOf(o)
			p.Draft.Reserve = append(p.Draft.Reserve, hook)
		}
	}
	return nil
}

// draftRemainder describes what a delete leaves of an installation, going by its current revision.
func (r reviewer) draftRemainder(ctx context.Context) error {
	p := r.result
	if p.EndsInstallation() {
		return nil
	}
	p.RetainedOutputs = slices.DeleteFunc(slices.Clone(r.stored.Outputs), func(output installation.Output) bool {
		return slices.ContainsFunc(r.leaving, func(it *item) bool { return it.ID() == output.From() })
	})
	content, found, err := r.Installation.LoadLatest(ctx, r.Server, r.stored.History)
	if found != nil {
		p.Draft.Layout = content.Layout
		p.Draft.Layout.Outputs = p.RetainedOutputs
	}
	return err
}
