package planner

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// buildGraphs orders all the bundle's objects, and then those that take part in this run.
func (p *planner) buildGraphs() manifest.Findings {
	all := graph.Input{
		Objects: p.installable(), Reserve: p.bundle.Reserve, DependsOn: p.bundle.DependsOn, Charts: p.bundle.Charts,
		Namespace: p.Installation.Namespace, Scope: p.API.Scope,
	}
	var findings manifest.Findings
	p.whole, findings = graph.Build(all)
	p.noteCarried()
	if p.graph, p.reserve = p.whole, all.Reserve; !p.partial() && len(p.operations) == 0 || findings.Err() != nil {
		return findings
	}
	run := all
	run.Objects, run.Reserve = p.withDueReserve(slices.DeleteFunc(slices.Clone(all.Objects), func(o *manifest.Object) bool { return !p.selects(o.Source()) }))
	run.Operations, run.Outside, run.DependsOn = p.operations, p.outside, p.dependsOn()
	p.graph, findings = graph.Build(run)
	p.reserve = run.Reserve
	return findings
}

// buildSteps makes a step of each node of the graph.
func (p *planner) buildSteps() error {
	findings := p.buildGraphs()
	// The cluster will say whether a dependency outside the input is there.
	p.Findings = append(p.Findings, slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return f.Rule == graph.RuleDangling && !p.offline()
	})...)
	if err := p.Findings.Err(); err != nil {
		return err
	}
	// The order of deletion must not depend on which part of the bundle a run takes.
	waves, originOf := p.whole.Waves(), p.origins()
	for _, node := range p.graph.Nodes {
		it := p.addItem(node)
		if node.Object != nil {
			it.Role, it.Ref.APIVersion, it.Source = plan.RoleObject, node.Object.Ref().APIVersion, node.Object.Position().String()
			it.Options, it.IsHook = node.Options, node.Options.Hook != nil
			it.Entry = entryFor(it.Ref, graph.FinalizerWave)
			if placed := p.whole.Find(node.ID, ""); placed != nil {
				it.Entry.Wave = waves[placed.Index]
			}
			it.Entry.Source, it.Entry.File = originOf(node.Object)
		}
		for _, edge := range node.After {
			it.After = append(it.After, plan.Edge{Step: edge.To.Index, Ready: edge.Ready || edge.To == node.Definition})
		}
		for _, mutation := range node.Options.Mutations {
			feed := p.graph.Find(mutation.Source, node.ID.Namespace).Index
			it.Feeds, p.items[feed].read = append(it.Feeds, feed), true
		}
	}
	return nil
}

func (p *planner) addItem(node *graph.Node) *item {
	id := node.ID
	step := &plan.Step{Role: plan.RoleExternal, Group: id.Group, Ref: object.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}}
	if node.Gate != "" {
		step.Role, step.Ref.Name = plan.RoleGate, node.Gate
	}
	it := &item{Step: step, node: node, decided: make(chan struct{})}
	p.Steps, p.items = append(p.Steps, step), append(p.items, it)
	return it
}

func entryFor(ref object.Ref, wave int) installation.Entry {
	return installation.Entry{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Wave: wave}
}

// origins returns a function that names the source of an object, and its file in that source's folder.
func (p *planner) origins() func(*manifest.Object) (source, file string) {
	sources := map[string]pipeline.Origin{}
	for _, s := range p.bundle.Sources {
		sources[s.Name] = s
	}
	return func(o *manifest.Object) (string, string) {
		if p.restoring {
			return o.Source(), p.storedFiles[o]
		}
		return o.Source(), sources[o.Source()].FileOf(o)
	}
}
