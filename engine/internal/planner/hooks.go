package planner

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/plan"
)

// charts returns the objects of each chart, by source.
func (p *planner) charts() map[string][]*item {
	charts := map[string][]*item{}
	for _, it := range p.items {
		if it.Role == plan.RoleObject && p.bundle.Charts[it.node.Object.Source()] && !it.failed() {
			charts[it.node.Object.Source()] = append(charts[it.node.Object.Source()], it)
		}
	}
	return charts
}

// operationOn tells an install from an upgrade. An install that failed is still an install the next time.
func (p *planner) operationOn(members []*item) string {
	operation := annotation.Install
	for _, it := range members {
		switch previous := p.previous[it.ID()]; {
		case previous.Installing:
			return annotation.Install
		case it.IsHook && previous.Finished, !it.IsHook && !it.IsContainer() && it.Live != nil:
			operation = annotation.Upgrade
		}
	}
	return operation
}

// reorderedCharts returns the charts that this run upgrades and whose hooks then stand elsewhere, as one does that is
// post-install and pre-upgrade.
func (p *planner) reorderedCharts() map[string]bool {
	reordered := map[string]bool{}
	for source, members := range p.charts() {
		moves := slices.ContainsFunc(members, func(it *item) bool {
			return it.IsHook && it.Options.Hook.Pre(annotation.Install) != it.Options.Hook.Pre(annotation.Upgrade)
		})
		if moves && p.operationOn(members) == annotation.Upgrade {
			reordered[source] = true
		}
	}
	return reordered
}

// keepWaves takes the order of deletion from the install's steps, so that it stays the same from run to run.
func (p *planner) keepWaves(install *planner) {
	for _, it := range p.items {
		if it.Role == plan.RoleObject {
			it.Entry.Wave = install.items[install.graph.Find(it.node.ID, "").Index].Entry.Wave
		}
	}
}

// decideHooks runs a chart's hooks when it is installed or changed, as Helm would on install or upgrade, and otherwise
// leaves them alone, so that a chart with hooks can plan as unchanged.
func (p *planner) decideHooks(ctx context.Context) error {
	for _, members := range p.charts() {
		if err := p.decideChartHooks(ctx, members); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) decideChartHooks(ctx context.Context, members []*item) error {
	operation := p.operationOn(members)
	changed := !p.Named() && !slices.ContainsFunc(members, func(it *item) bool { return !it.IsHook })
	desires := map[*item]desire{}
	for _, it := range members {
		if it.IsHook {
			desires[it] = p.desire(ctx, it)
			changed = changed || it.Options.Hook.RunsOn(operation) && p.hookChanged(it, desires[it])
		} else {
			changed = changed || it.Writes()
		}
	}
	for _, it := range members {
		if !it.IsHook {
			continue
		}
		previous := p.previous[it.ID()]
		// A hook's entry has a digest only once a run with it has succeeded.
		interrupted := previous.Kind != "" && previous.Digest == ""
		if !interrupted && (!changed || !it.Options.Hook.RunsOn(operation)) {
			it.Action, it.Checked, it.Reason, it.Dormant = plan.Unchanged, plan.CheckedNone, "a hook that is not due", true
			it.Entry.UID, it.Entry.Digest, it.Entry.Finished = previous.UID, it.Digest(desires[it].encoded), previous.Finished
			continue
		}
		if err := p.decideDueHook(ctx, it, desires[it], operation); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) hookChanged(it *item, d desire) bool {
	if !p.Named() {
		return false
	}
	return p.previous[it.ID()].Digest != it.Digest(d.encoded) || it.Live != nil && !it.HasUnhashedValues(d.body)
}

func (p *planner) decideDueHook(ctx context.Context, it *item, d desire, operation string) error {
	defer func() { it.changing = it.Writes() }()
	it.because("a Helm %s hook", operation)
	it.Entry.Installing = operation == annotation.Install
	exists := it.Live != nil && !it.Live.Terminating() && p.newContainer(it) == nil
	// A Job or Pod runs again only as a new object, whatever its policy.
	runs := it.IsJob() || it.Group == "" && it.Ref.Kind == "Pod"
	if exists && (it.Options.Hook.DeleteBefore() || runs) && !it.kept() {
		if !p.takeOver(it) {
			return nil
		}
		return p.decideReplace(ctx, it, d, it.Reason)
	}
	return p.decideObject(ctx, it, d)
}
