package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// describeSources gives the plan the charts that take part in the run, and what the inventory will say of each source.
func (r reviewer) describeSources() {
	p := r.result
	sources := map[string]installation.Source{}
	for _, entry := range p.Record().Entries {
		sources[entry.Source] = r.stored.Source(entry.Source)
	}
	for _, chart := range r.bundle.Releases {
		if r.Options.Selects(chart.Source) {
			p.Charts = append(p.Charts, chart)
			p.Bookkeeping = p.Bookkeeping || chart.Memory != nil
			sources[chart.Source] = chart.Describe()
		}
	}
	p.AllCharts = r.Mode == plan.ModeApply && r.Named() && !r.Options.Partial() && !r.Options.NoPrune
	for _, source := range sources {
		if source.IsChart() {
			p.Sources = append(p.Sources, source)
		}
	}
	slices.SortFunc(p.Sources, func(a, b installation.Source) int { return strings.Compare(a.Name, b.Name) })
}

// draftRevision notes what the plan's revision will hold beside the steps' bodies.
func (r reviewer) draftRevision(ctx context.Context) error {
	p := r.result
	p.Draft = new(*r.Draft)
	if p.Mode == plan.ModeDelete {
		return r.draftRemainder(ctx)
	}
	p.Draft.Layout = installation.Layout{
		DependsOn: r.bundle.DependsOn, Charts: r.bundle.Charts, LintOff: r.bundle.LintOff, Outputs: p.Record().Outputs,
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
	if r.stored.Current() == nil {
		return nil
	}
	content, err := r.Installation.Load(ctx, r.Server, r.stored.Current())
	p.Draft.Layout = content.Layout
	p.Draft.Layout.Outputs = p.RetainedOutputs
	return err
}
