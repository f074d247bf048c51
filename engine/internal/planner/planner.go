// Package planner decides what applying objects to a cluster would do, and writes nothing.
package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/graph"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/release"
	"github.com/kx-engine/kx/engine/internal/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// planner holds what one planning run learns.
type planner struct {
	*plan.Plan
	Cluster
	bundle   *pipeline.Bundle
	graph    *graph.Graph
	items    []*item
	stored   release.Record
	previous map[object.ID]release.Entry
	// others has the installations that own some of the objects, by ID.
	others map[string]release.Installation
	// upgrades has the charts whose hooks stand as in an upgrade.
	upgrades map[string]bool
	bodies   *ssa.Bodies

	checker                 *lint.Checker
	namespaces, liveSchemas parallel.Memo[string, bool]
	// slowWebhooks has the collections whose dry runs hang on a webhook.
	slowWebhooks sync.Map
}

// Make plans applying a bundle. namespace is the default where the bundle sets none. With the zero Cluster it plans for
// an empty one, and contacts nothing.
func Make(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*plan.Plan, error) {
	if len(bundle.Objects) == 0 {
		return nil, errors.New("the input has no objects; to remove an installation, use kx delete")
	}
	if cluster.Server == nil {
		cluster.API = builtinAPI()
	}
	p, err := newPlanner(ctx, cluster, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	leaving, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	// Only the live objects tell an upgrade from an install, so a chart whose order depends on that is prepared twice.
	if install, upgrades := p, p.reorderedCharts(); len(upgrades) > 0 {
		if p, err = newPlanner(ctx, cluster, bundle, namespace, options); err != nil {
			return nil, err
		}
		p.upgrades = upgrades
		if leaving, err = p.prepare(ctx); err != nil {
			return nil, err
		}
		p.keepWaves(install)
	}
	if err := p.decideAll(ctx); err != nil {
		return nil, err
	}
	p.planRemovals(leaving)
	p.refuseEmptySources()
	p.foreseeOutputs()
	return p.finish(ctx)
}

func newPlanner(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*planner, error) {
	p := &planner{
		Plan: &plan.Plan{
			Cluster:      cluster.Identity,
			Installation: release.Installation{Name: bundle.Name, Namespace: cmp.Or(bundle.Namespace, namespace, "default")},
			Options:      options,
			Findings:     slices.Clone(bundle.Findings),
			Secrets:      bundle.Secrets,
		},
		Cluster:  cluster,
		bundle:   bundle,
		others:   map[string]release.Installation{},
		previous: map[object.ID]release.Entry{},
		checker:  lint.NewChecker(bundle.Objects, lint.CheckerOptions{KubeMinor: cluster.Minor(), Live: cluster.Server != nil, Off: bundle.LintOff}),
	}
	p.bodies = p.Bodies(cluster.Server)
	if !p.Named() {
		return p, nil
	}
	if err := p.Installation.Validate(); err != nil || p.offline() {
		return p, err
	}
	stored, err := release.Read(ctx, p.Server, p.Installation)
	if err != nil {
		return nil, err
	}
	p.stored, p.InventoryVersion = stored.Record, stored.Version
	return p, nil
}

// prepare makes the steps and reads their objects. It returns the steps of the members that have left the input.
func (p *planner) prepare(ctx context.Context) (leaving []*item, err error) {
	if err := p.buildSteps(); err != nil {
		return nil, err
	}
	p.resolveKinds()
	p.addOutputs(p.bundle.Outputs)
	leaving = p.leaving()
	return leaving, p.observe(ctx, leaving)
}

func (p *planner) offline() bool { return p.Server == nil }

func (p *planner) buildGraph() (*graph.Graph, manifest.Findings) {
	return graph.Build(graph.Input{
		Objects: p.bundle.Objects, DependsOn: p.bundle.DependsOn, Charts: p.bundle.Charts, Upgrades: p.upgrades,
		Namespace: p.Installation.Namespace, Scope: p.API.Scope,
	})
}

// buildSteps makes a step of each node of the graph.
func (p *planner) buildSteps() error {
	var findings manifest.Findings
	p.graph, findings = p.buildGraph()
	// The cluster will say whether a dependency outside the input is there.
	p.Findings = append(p.Findings, slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return f.Rule == graph.RuleDangling && !p.offline()
	})...)
	if err := p.Findings.Err(); err != nil {
		return err
	}
	waves := p.graph.Waves()
	for i, node := range p.graph.Nodes {
		it := p.addItem(node)
		if node.Object != nil {
			it.Role, it.Ref.APIVersion, it.Source = plan.RoleObject, node.Object.Ref().APIVersion, node.Object.Position().String()
			it.Options, it.IsHook = node.Options, node.Options.Hook != nil
			it.Entry = entryFor(it.Ref, waves[i])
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

func entryFor(ref object.Ref, wave int) release.Entry {
	return release.Entry{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Wave: wave}
}

// decideAll decides the steps side by side, each after those that it waits for. Hooks come last, since whether they are
// due depends on the rest of their chart.
func (p *planner) decideAll(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers())
	for _, it := range p.items {
		group.Go(func() error {
			defer close(it.decided)
			for _, edge := range it.After {
				<-p.items[edge.Step].decided
			}
			if it.IsHook || groupCtx.Err() != nil {
				it.changing = it.Live == nil
				return groupCtx.Err()
			}
			return p.decide(groupCtx, it)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return p.decideHooks(ctx)
}

func (p *planner) workers() int {
	if p.offline() {
		return kube.DefaultConcurrency
	}
	return p.Server.Concurrency()
}

func (p *planner) finish(ctx context.Context) (*plan.Plan, error) {
	if err := p.guardAll(ctx); err != nil {
		return nil, err
	}
	p.checkHome(ctx)
	for _, it := range p.items {
		p.Findings = append(p.Findings, it.findings...)
	}
	if err := p.Findings.Err(); err != nil {
		return nil, err
	}
	if p.Named() && !p.offline() {
		p.Bookkeeping = p.Bookkeeping || !plan.SameRecord(p.stored, p.Record())
	}
	p.Made = time.Now()
	return p.Plan, nil
}

// checkHome reports an inventory that would have no namespace to live in.
func (p *planner) checkHome(ctx context.Context) {
	if !p.Named() || p.Destroy || p.InventoryVersion != "" || p.Home() != nil || p.namespaceExists(ctx, p.Installation.Namespace) {
		return
	}
	p.Findings = append(p.Findings, manifest.Finding{Rule: "missing-namespace", Severity: manifest.Error, Message: fmt.Sprintf(
		"namespace %q, where the inventory would live, is neither in the cluster nor in the input; add it, or choose another with -n",
		p.Installation.Namespace)})
}

// namespaceExists is false only where the cluster says so.
func (p *planner) namespaceExists(ctx context.Context, name string) bool {
	return p.offline() || p.namespaces.Get(name, func() bool {
		live, err := p.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: name})
		return live != nil || err != nil
	})
}
