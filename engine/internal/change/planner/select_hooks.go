package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// withoutPipedHooks leaves out the hooks that came as plain manifests, as from helm template, and that only a test, a
// rollback or a deletion may run.
func withoutPipedHooks(bundle *pipeline.Bundle) (objects []*manifest.Object, warnings manifest.Findings) {
	objects = slices.DeleteFunc(slices.Clone(bundle.Objects), func(o *manifest.Object) bool {
		if _, isHook := o.Annotation(annotation.HookKey); !isHook || bundle.Charts[o.Source()] || !graph.MayBeHook(o.ID()) {
			return false
		}
		piped := annotation.HookOf(o.JSON())
		unused := !piped.RunsOn(annotation.Install, annotation.Upgrade)
		if unused {
			warnings = append(warnings, o.Warnf("helm-hook-skipped", nil,
				"this %s hook is left out; make the chart a helm source of kx.yaml to have delete and rollback hooks run", piped.Events()))
		}
		return unused
	})
	return objects, warnings
}

// expectedOperations says what the run does to the charts whose hooks need an order of their own, as far as the
// inventory tells. The others keep the order of the whole bundle, which saves building a second graph.
func (r *request) expectedOperations() map[string]string {
	operations := map[string]string{}
	if r.Mode == plan.ModeRollback {
		for source := range r.bundle.Charts {
			operations[source] = annotation.Rollback
		}
		return operations
	}
	members := map[string][]hook.Member{}
	for _, entry := range r.stored.Entries {
		members[entry.Source] = append(members[entry.Source], hook.Member{
			Installing: entry.Installing, Exists: entry.UID != "",
		})
	}
	needsOrder := func(o *manifest.Object, inReserve bool) bool {
		if _, isHook := o.Annotation(annotation.HookKey); !isHook || !r.bundle.Charts[o.Source()] || r.Mode == plan.ModeDelete {
			return false
		}
		h := annotation.HookOf(o.JSON())
		isPre, isPost := h.Pre(annotation.Install) || h.Pre(annotation.Upgrade), h.Post(annotation.Install) || h.Post(annotation.Upgrade)
		return isPre && isPost || inReserve && (isPre || isPost)
	}
	for i, o := range slices.Concat(r.bundle.Objects, r.bundle.Reserve) {
		if needsOrder(o, i >= len(r.bundle.Objects)) {
			operations[o.Source()] = hook.OperationOn(members[o.Source()])
		}
	}
	return operations
}

// withDueHooks moves the hooks that the charts' operations run from reserve to the objects. One whose name is taken by
// an ordinary object, or by a hook that runs too, stays in reserve, where the graph finds it.
func (s *selection) withDueHooks(objects, reserve []*manifest.Object) (active, rest []*manifest.Object) {
	active = objects
	for _, o := range reserve {
		operation, id := s.operations[o.Source()], s.whole.Settle(o.ID(), "")
		if !annotation.HookOf(o.JSON()).RunsOn(operation) || !graph.MayBeHook(id) {
			rest = append(rest, o)
			continue
		}
		i := slices.IndexFunc(active, func(other *manifest.Object) bool { return s.whole.Settle(other.ID(), "") == id })
		if i < 0 {
			active = append(active, o)
			continue
		}
		if namesake := annotation.HookOf(active[i].JSON()); namesake != nil && !namesake.RunsOn(operation) && active[i].Source() == o.Source() {
			active[i], o = o, active[i]
		}
		rest = append(rest, o)
	}
	return active, rest
}

// findUninstalledCharts notes the charts that leave the installation whole, and returns their delete hooks.
func (s *selection) findUninstalledCharts(ctx context.Context) ([]*manifest.Object, error) {
	departing := s.departingSources()
	if len(departing) == 0 {
		return nil, nil
	}
	runsHooks := !s.Options.NoHooks && !s.Options.Orphan && !s.Automatic
	var hooks []*manifest.Object
	var stored map[string][]*manifest.Object
	if runsHooks {
		var err error
		if stored, err = s.storedCharts(ctx, departing); err != nil {
			return nil, fmt.Errorf("%w; to go on without the charts' delete hooks, use PlanOptions.NoHooks", err)
		}
	}
	for _, source := range departing {
		objects, isStored := stored[source]
		if !isStored && !s.bundle.Charts[source] && !s.stored.Source(source).IsChart() {
			continue
		}
		s.uninstalled = append(s.uninstalled, source)
		if runsHooks && s.stored.Current() == nil {
			objects = slices.DeleteFunc(slices.Clone(s.bundle.Reserve), func(o *manifest.Object) bool { return o.Source() != source })
		}
		if due := s.deleteHooksAmong(ctx, objects); len(due) > 0 {
			s.operations[source], hooks = annotation.Delete, append(hooks, due...)
		}
	}
	return hooks, nil
}

// departingSources names the sources that the input no longer has, and of which no member stays. Namespaces and CRDs do
// not count, since they often pass to another source.
func (s *selection) departingSources() (sources []string) {
	if s.Options.NoPrune {
		return nil
	}
	staying := map[string]int{}
	for _, entry := range s.stored.Entries {
		if graph.MayBeHook(entry.Ref().ID()) {
			staying[entry.Source]++
		}
	}
	sources = slices.Clone(s.stored.Uninstalling)
	for _, it := range s.leaving {
		if !it.Entry.Kept && !it.IsContainer() {
			staying[it.Entry.Source]--
		}
		if !it.Entry.Kept {
			sources = append(sources, it.Entry.Source)
		}
	}
	slices.Sort(sources)
	return slices.DeleteFunc(slices.Compact(sources), func(source string) bool {
		return staying[source] > 0 || !s.Options.Selects(source) || s.Mode != plan.ModeDelete && s.hasSource(source)
	})
}

// storedCharts returns the objects of those sources that are charts, from the newest revision that has each. That may
// not be the current one: a run that set out to remove a chart may have failed before it got there.
func (s *selection) storedCharts(ctx context.Context, sources []string) (map[string][]*manifest.Object, error) {
	candidates := s.stored.SinceLastGood(sources)
	wanted := slices.DeleteFunc(slices.Clone(sources), func(source string) bool {
		known := s.stored.Source(source)
		return len(s.stored.Sources) > 0 && !known.IsChart()
	})
	if !slices.ContainsFunc(candidates, func(revision installation.Revision) bool { return revision.HasDeleteHooks }) {
		return nil, nil
	}
	hooksAreDue := func(source string) bool {
		return !slices.Contains(s.stored.Uninstalling, source) && s.stored.Source(source).IsChart()
	}
	charts := map[string][]*manifest.Object{}
	for _, revision := range slices.Backward(candidates) {
		if len(wanted) == 0 {
			break
		}
		restored, err := s.restoreSources(ctx, &revision, wanted)
		if err != nil && !revision.Stored {
			continue // its run was killed before it had written the revision
		} else if errors.Is(err, installation.ErrPartMissing) && !slices.ContainsFunc(wanted, hooksAreDue) {
			continue // a delete was killed while it removed the history, which is the last thing that it does
		} else if err != nil {
			return nil, err
		}
		for _, o := range slices.Concat(restored.Objects, restored.Reserve) {
			if restored.Charts[o.Source()] && slices.Contains(wanted, o.Source()) {
				charts[o.Source()] = append(charts[o.Source()], o)
			}
		}
		wanted = slices.DeleteFunc(wanted, func(source string) bool { return charts[source] != nil })
	}
	return charts, nil
}

// deleteHooksAmong returns the delete hooks among a chart's objects that can run. One cannot if an object that is no
// hook has its name, or its namespace is on its way out.
func (s *selection) deleteHooksAmong(ctx context.Context, objects []*manifest.Object) (hooks []*manifest.Object) {
	for _, o := range objects {
		h, id := annotation.HookOf(o.JSON()), s.whole.Settle(o.ID(), "")
		if h == nil || !h.RunsOn(annotation.Delete) || !graph.MayBeHook(id) {
			continue
		}
		taken := s.carried[id] || s.whole.Find(id, "") != nil || slices.ContainsFunc(objects, func(other *manifest.Object) bool {
			return s.whole.Settle(other.ID(), "") == id && annotation.HookOf(other.JSON()) == nil
		})
		if !taken && s.acceptsObjects(ctx, cmp.Or(id.Namespace, s.Installation.Namespace)) {
			hooks = append(hooks, o)
		}
	}
	return hooks
}

// placeDeleteHooks marks the steps that run beside the removals. No write of the run may wait for one of those, and no
// pre-delete hook for a post-delete hook.
func (s *selection) placeDeleteHooks() {
	const write, beforeRemovals, afterRemovals = 0, 1, 2
	stages := make([]int, len(s.items))
	for i, it := range s.items {
		switch {
		case it.IsHook && s.operations[it.Entry.Source] == annotation.Delete:
			stages[i] = beforeRemovals
			if it.node.Post {
				stages[i] = afterRemovals
			}
		case it.Role == plan.RoleGate:
			for _, edge := range it.node.After {
				if edge.Declared {
					stages[i] = max(stages[i], stages[edge.To.Index])
				}
			}
		}
		it.BeforeRemovals, it.AfterRemovals = stages[i] == beforeRemovals, stages[i] == afterRemovals
		it.After = slices.DeleteFunc(it.After, func(edge plan.Edge) bool { return stages[edge.Step] > stages[i] })
	}
}
