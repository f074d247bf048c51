package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// selection has a step for each object that takes part in the run, and for each entry that leaves the installation.
type selection struct {
	*request
	// whole orders all the bundle's objects as a first install would. graph has those of this run.
	whole, graph *graph.Graph
	// flow knows which mutations may carry a secret value.
	flow *secret.Flow
	// items follow the graph's nodes.
	items, leaving []*item
	// previous has the inventory's entries, and retained those that stay as they are with no step.
	previous map[object.ID]installation.Entry
	retained []installation.Entry
	// carried has the bundle's objects that this run neither writes nor prunes.
	carried map[object.ID]bool
	// operations says what the run does to each chart whose hooks are ordered by that.
	operations map[string]string
	// uninstalled names the charts of which nothing stays in the input.
	uninstalled []string
	outputs     []plan.Output
	bodies      *ssa.Bodies
	findings    manifest.Findings
}

func selectSteps(ctx context.Context, asked *request, operations map[string]string) (*selection, error) {
	objects, skipped := withoutPipedHooks(asked.bundle)
	all := graph.Input{
		Objects: objects, Reserve: asked.bundle.Reserve, DependsOn: asked.bundle.DependsOn, Charts: asked.bundle.Charts,
		Namespace: asked.Installation.Namespace, Scope: asked.API.Scope,
	}
	whole, findings := graph.Build(all)
	s := &selection{
		request: asked, whole: whole, graph: whole, operations: maps.Clone(operations), bodies: asked.Bodies(asked.Server),
		findings: slices.Concat(asked.bundle.Findings, skipped),
	}
	s.flow = secret.NewFlow(s.lookup)
	s.carried = s.carriedObjects()
	s.sortEntries()
	s.addInherited()
	deleteHooks, err := s.findUninstalledCharts(ctx)
	if err != nil {
		return nil, err
	}
	// A slip in a source that is left out is among the findings of the whole graph only.
	if s.Options.Partial() || findings.Err() == nil && len(s.operations)+len(deleteHooks) > 0 {
		s.graph, findings = graph.Build(s.inputOfRun(all, deleteHooks))
	}
	// The cluster will say whether a dependency outside the input is there.
	s.findings = append(s.findings, slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return f.Rule == graph.RuleDangling && !s.offline()
	})...)
	if err := s.findings.Err(); err != nil {
		return nil, err
	}
	s.addItems()
	s.placeDeleteHooks()
	s.resolveKinds()
	s.addOutputs()
	s.addTests()
	s.reconcileRetained()
	return s, nil
}

// carriedObjects returns the objects of the sources that are left out, and the hooks that are held in reserve.
func (s *selection) carriedObjects() map[object.ID]bool {
	carried := maps.Clone(s.untouched)
	for _, node := range s.whole.Nodes {
		if node.Object != nil && !s.Options.Selects(node.Object.Source()) {
			carried[node.ID] = true
		}
	}
	if s.Mode != plan.ModeDelete {
		for _, o := range s.bundle.Reserve {
			carried[s.whole.Settle(o.ID(), "")] = true
		}
	}
	return carried
}

// sortEntries sorts the inventory's entries into those that the run applies, those that leave and those that stay.
func (s *selection) sortEntries() {
	s.previous = map[object.ID]installation.Entry{}
	for _, entry := range slices.Concat(s.stored.Entries, s.stored.Kept) {
		step := plan.RemovalOf(entry, s.API, s.Installation.Namespace)
		id := step.ID()
		if _, repeated := s.previous[id]; repeated {
			continue
		}
		s.previous[id] = entry
		node := s.whole.Find(id, "")
		switch {
		case node != nil && node.Object != nil && s.Options.Selects(node.Object.Source()):
		case entry.Kept && s.isUsedAgain(entry):
		case s.stays(id, entry):
			s.retained = append(s.retained, entry)
		default:
			step.Options.Keep = s.markedKeep[id]
			s.leaving = append(s.leaving, &item{Step: step})
		}
	}
}

// isUsedAgain reports whether the object that made some kept data is back in the input. The data is then that object's
// again, and no longer for kx to delete.
func (s *selection) isUsedAgain(kept installation.Entry) bool {
	if !kept.IsDependent() {
		return false
	}
	maker := s.whole.Find(kept.MadeBy.ID(), "")
	if maker == nil || maker.Object == nil || !s.Options.Selects(maker.Object.Source()) {
		return false
	}
	return maker.ID.Kind != "StatefulSet" || guard.UsesClaim(maker.ID, maker.Object.JSON(), kept.Name)
}

// stays reports whether an entry that the run does not apply is left as it is.
func (s *selection) stays(id object.ID, entry installation.Entry) bool {
	switch {
	case s.carried[id]:
		return true
	case entry.Kept && s.Mode != plan.ModeDelete && !s.Options.Cascades():
		return true
	case !s.Options.Partial():
		return false
	}
	// Without its source, kx cannot tell whether the user meant to leave it out.
	sourceIsGone := s.Mode == plan.ModeApply && len(s.Options.Only) == 0 && !s.hasSource(entry.Source)
	return entry.Source == "" || !s.Options.Selects(entry.Source) || sourceIsGone
}

// reconcileRetained drops the entries that have got a step after all, as a hook in reserve does once it is due.
func (s *selection) reconcileRetained() {
	s.retained = slices.DeleteFunc(s.retained, func(entry installation.Entry) bool {
		node := s.graph.Find(entry.Ref().ID(), "")
		return node != nil && node.Object != nil
	})
}

// inputOfRun narrows the graph's input to the chosen sources, and adds the hooks that the charts' operations run.
func (s *selection) inputOfRun(all graph.Input, deleteHooks []*manifest.Object) graph.Input {
	left := func(o *manifest.Object) bool { return !s.Options.Selects(o.Source()) }
	run, reserve := all, deleteHooks
	// A delete runs the hooks that were installed, whatever the files have now.
	if s.Mode != plan.ModeDelete {
		reserve = append(slices.DeleteFunc(slices.Clone(all.Reserve), left), deleteHooks...)
	}
	run.Objects, run.Reserve = s.withDueHooks(slices.DeleteFunc(slices.Clone(all.Objects), left), reserve)
	run.Operations, run.Outside = s.operations, s.standIns()
	run.Charts, run.DependsOn = maps.Clone(all.Charts), maps.Clone(all.DependsOn)
	if run.Charts == nil {
		run.Charts = map[string]bool{}
	}
	for _, source := range s.uninstalled {
		run.Charts[source] = true
	}
	// A source that is left out waits for nothing.
	maps.DeleteFunc(run.DependsOn, func(source string, _ []string) bool { return !s.Options.Selects(source) })
	return run
}

// standIns returns, for each source that is left out, the objects to wait for in its place.
func (s *selection) standIns() map[string][]object.ID {
	outside := map[string][]object.ID{}
	for _, node := range s.whole.Nodes {
		// A hook or a Job may have come and gone.
		if node.Object != nil && !s.Options.Selects(node.Object.Source()) && node.Options.Hook == nil && node.ID.Kind != "Job" {
			outside[node.Object.Source()] = append(outside[node.Object.Source()], node.ID)
		}
	}
	for _, entry := range s.stored.Entries {
		if slices.Contains(s.bundle.Unread, entry.Source) && entry.Hook == "" && entry.Kind != "Job" {
			outside[entry.Source] = append(outside[entry.Source], entry.Ref().ID())
		}
	}
	// What a source has gained since it was installed is not what others wait for yet.
	for source, ids := range outside {
		if old := slices.DeleteFunc(slices.Clone(ids), func(id object.ID) bool { return !s.previous[id].Exists() }); len(old) > 0 {
			outside[source] = old
		}
	}
	return outside
}

// addItems makes a step of each node of the graph.
func (s *selection) addItems() {
	// The order of deletion must not depend on which part of the bundle a run takes.
	waves, originOf := s.whole.Waves(), s.origins()
	for _, node := range s.graph.Nodes {
		it := s.addItem(node)
		if node.Object != nil {
			it.Role, it.Ref.APIVersion, it.Source = plan.RoleObject, node.Object.Ref().APIVersion, node.Object.Position().String()
			it.Options, it.IsHook, it.Repeat = node.Options, node.Options.Hook != nil, node.Repeat
			it.Entry = entryFor(it.Ref, graph.FinalizerWave)
			if placed := s.whole.Find(node.ID, ""); placed != nil {
				it.Entry.Wave = waves[placed.Index]
			}
			it.Entry.Source, it.Entry.File = originOf(node.Object)
		}
		for _, edge := range node.After {
			it.After = append(it.After, plan.Edge{Step: edge.To.Index, Ready: edge.Ready || edge.To == node.Definition})
		}
		for _, mutation := range node.Options.Mutations {
			feed := s.graph.Find(mutation.Source, node.ID.Namespace).Index
			it.Feeds, s.items[feed].read = append(it.Feeds, feed), true
		}
	}
}

func (s *selection) addItem(node *graph.Node) *item {
	id := node.ID
	step := &plan.Step{Role: plan.RoleExternal, Group: id.Group, Ref: object.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}}
	if node.Gate != "" {
		step.Role, step.Ref.Name = plan.RoleGate, node.Gate
	}
	it := &item{Step: step, node: node, decided: make(chan struct{})}
	s.items = append(s.items, it)
	return it
}

func entryFor(ref object.Ref, wave int) installation.Entry {
	return installation.Entry{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Wave: wave}
}
