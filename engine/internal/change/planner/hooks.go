package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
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

// operateOnAllCharts makes the run a rollback or a deletion for every chart.
func (p *planner) operateOnAllCharts(operation string) {
	for source := range p.bundle.Charts {
		p.operations[source] = operation
	}
}

// operationOn says what the run does to a chart. An install that failed is still an install the next time.
func (p *planner) operationOn(source string, members []*item) string {
	operation := annotation.Install
	for _, it := range members {
		switch previous := p.previous[it.ID()]; {
		case previous.Installing:
			return cmp.Or(p.operations[source], annotation.Install)
		case it.IsHook && previous.Finished, !it.IsHook && !it.IsContainer() && it.Live != nil:
			operation = annotation.Upgrade
		}
	}
	return cmp.Or(p.operations[source], operation)
}

// reorderedCharts returns the charts that this run upgrades and whose hooks then differ from an install's, as one does
// that is post-install and pre-upgrade.
func (p *planner) reorderedCharts() map[string]string {
	reordered := map[string]string{}
	for source, members := range p.charts() {
		moves := slices.ContainsFunc(members, func(it *item) bool {
			return it.IsHook && it.Options.Hook.Pre(annotation.Install) != it.Options.Hook.Pre(annotation.Upgrade)
		}) || slices.ContainsFunc(p.bundle.Reserve, func(o *manifest.Object) bool {
			return o.Source() == source && annotation.HookOf(o.JSON()).RunsOn(annotation.Upgrade)
		})
		if moves && p.operations[source] == "" && p.operationOn(source, members) == annotation.Upgrade {
			reordered[source] = annotation.Upgrade
		}
	}
	return reordered
}

// installable returns the bundle's objects without the hooks that came as plain manifests, as from helm template, and
// that only a test, a rollback or a deletion may run.
func (p *planner) installable() []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(p.bundle.Objects), func(o *manifest.Object) bool {
		if _, isHook := o.Annotation(annotation.HookKey); !isHook || p.bundle.Charts[o.Source()] || !graph.MayBeHook(o.ID()) {
			return false
		}
		hook := annotation.HookOf(o.JSON())
		unused := !hook.RunsOn(annotation.Install, annotation.Upgrade)
		if unused {
			p.Findings = append(p.Findings, o.Warnf("helm-hook-skipped", nil,
				"this %s hook is left out; make the chart a helm source of kx.yaml to have delete and rollback hooks run", hook.Events()))
		}
		return unused
	})
}

// withDueReserve adds the hooks in reserve that the charts' operations run, each in place of any other hook of its name.
// It returns what is then left in reserve.
func (p *planner) withDueReserve(objects []*manifest.Object) (active, reserve []*manifest.Object) {
	active = slices.Clone(objects)
	for _, o := range p.bundle.Reserve {
		operation, id := p.operations[o.Source()], p.whole.Settle(o.ID(), "")
		i := slices.IndexFunc(active, func(other *manifest.Object) bool { return p.whole.Settle(other.ID(), "") == id })
		switch {
		case !annotation.HookOf(o.JSON()).RunsOn(operation) || !graph.MayBeHook(id) || !p.selects(o.Source()):
			reserve = append(reserve, o)
		case i < 0:
			active = append(active, o)
		case annotation.HookOf(active[i].JSON()) != nil && !annotation.HookOf(active[i].JSON()).RunsOn(operation):
			reserve, active[i] = append(reserve, active[i]), o
		default:
			reserve = append(reserve, o)
		}
	}
	return active, reserve
}

// decideHooks runs a chart's hooks when it is installed or changed, as Helm would on install or upgrade, and otherwise
// leaves them alone, so that a chart with hooks can plan as unchanged.
func (p *planner) decideHooks(ctx context.Context, leaving []*item) error {
	for source, members := range p.charts() {
		if err := p.decideChartHooks(ctx, source, members, leaving); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) decideChartHooks(ctx context.Context, source string, members, leaving []*item) error {
	operation := p.operationOn(source, members)
	changed := p.Destroy || !p.Named() && !slices.ContainsFunc(members, func(it *item) bool { return !it.IsHook }) ||
		!p.Options.NoPrune && slices.ContainsFunc(leaving, func(it *item) bool { return it.Entry.Source == source && it.Live != nil })
	desires := map[*item]desire{}
	for _, it := range members {
		if it.IsHook {
			desires[it] = p.desire(ctx, it)
			it.Entry.Lasting = it.Options.Hook.Lasts()
			changed = changed || !p.restoring && it.Options.Hook.RunsOn(operation) && p.hookChanged(it, desires[it])
		} else {
			changed = changed || it.Writes()
		}
	}
	onlyAdopts := operation == annotation.Upgrade && p.onlyAdopts(members)
	for _, it := range members {
		if !it.IsHook {
			continue
		}
		var err error
		switch previous := p.previous[it.ID()]; {
		case p.Options.NoHooks:
			p.leaveHook(it, desires[it], "--no-hooks was given")
		case onlyAdopts && it.Options.Hook.Runs:
			p.leaveHook(it, desires[it], "the chart only changes hands, which is no upgrade")
		case changed && it.Options.Hook.RunsOn(operation), !p.restoring && p.hookFailed(ctx, it, previous):
			err = p.decideDueHook(ctx, it, desires[it], operation)
		case it.Live == nil && it.unreadable == nil && previous.UID != "" && it.Entry.Lasting:
			it.because("a hook that is meant to stay, and is gone")
			err = p.decideObject(ctx, it, desires[it])
		default:
			p.leaveHook(it, desires[it], "a hook that is not due")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onlyAdopts reports whether a chart joins the installation as it stands, but for its objects' labels and annotations.
func (p *planner) onlyAdopts(members []*item) bool {
	isContent := func(change ssa.FieldChange) bool { return !strings.HasPrefix(change.Path, "metadata.") }
	return p.Named() && p.Options.Adopt && !slices.ContainsFunc(members, func(it *item) bool {
		return p.previous[it.ID()].Kind != "" || !it.IsHook && it.Writes() && (it.Action != plan.Update || slices.ContainsFunc(it.Diff, isContent))
	})
}

// hookFailed reports whether an earlier run started a hook that did not succeed, or of which kx never saw the end.
func (p *planner) hookFailed(ctx context.Context, it *item, previous installation.Entry) bool {
	switch {
	case previous.Kind == "":
		return false
	case previous.Digest == "": // only a run that got to its end leaves one
		return true
	case it.Live == nil:
		return previous.UID != "" && !previous.Finished
	}
	return it.Live.UID() == previous.UID && readiness.Judge(ctx, p.Server, it.Live, it.Options).State == readiness.Failed
}

// leaveHook plans nothing for a hook. One that an earlier run did not wait for is waited for now.
func (p *planner) leaveHook(it *item, d desire, why string) {
	previous := p.previous[it.ID()]
	it.Action, it.Checked, it.Reason = plan.Unchanged, plan.CheckedNone, why
	it.Entry.UID, it.Entry.Digest, it.Entry.Finished = previous.UID, it.Digest(d.encoded), previous.Finished
	running := it.Live != nil && it.Live.UID() == previous.UID && previous.Digest != "" && !previous.Finished
	it.Dormant = !running || p.Options.NoHooks || p.restoring
	if p.restoring && previous.Digest == "" && it.Options.Hook.Runs {
		// What is left of the failed run must not make the installation look failed, or run again.
		if it.Entry.UID, it.Entry.Finished = "", false; p.IsMember(it.Live) {
			leftover := &item{Step: p.stepOf(previous, p.Installation.Namespace)}
			leftover.Live = it.Live
			p.leftovers = append(p.leftovers, leftover)
		}
	}
}

func (p *planner) hookChanged(it *item, d desire) bool {
	// Where a chart has several hooks of one name, the stored digest may be another's.
	if !p.Named() || p.carried[it.ID()] {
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
	if exists && (it.Options.Hook.DeleteBefore() || it.Options.Hook.Runs) && !it.kept() {
		if !p.takeOver(it) {
			return nil
		}
		return p.decideReplace(ctx, it, d, it.Reason)
	}
	return p.decideObject(ctx, it, d)
}
