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

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/pipeline"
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
	stored   installation.Record
	previous map[object.ID]installation.Entry
	// others has the installations that own some of the objects, by ID.
	others  map[string]installation.Ref
	bodies  *ssa.Bodies
	members *memberLog

	// whole is the graph of all the bundle's objects as a first install orders them. graph has those of this run.
	whole *graph.Graph
	// reserve has the hooks that are no part of the run.
	reserve []*manifest.Object
	// operations says what the run does to a chart, where that is no install or not yet known.
	operations map[string]string
	// outside has, for each source that is left out, the objects to wait for in its place.
	outside map[string][]object.ID
	// carried has the members that are neither written nor pruned, and takenOver those that are let go, not deleted.
	carried, takenOver map[object.ID]bool
	// restoring is true where the bundle is an earlier state of the installation, and not a project's.
	restoring   bool
	storedFiles map[*manifest.Object]string
	// leftovers are the hooks of a failed run that a rollback removes.
	leftovers []*item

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
	return p.make(ctx)
}

func (p *planner) make(ctx context.Context) (*plan.Plan, error) {
	if err := cmp.Or(p.checkEnvironment(), p.checkSelection()); err != nil {
		return nil, err
	}
	leaving, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	// Only the live objects tell an upgrade from an install, so a chart whose hooks depend on that is prepared twice.
	if upgrades := p.reorderedCharts(); len(upgrades) > 0 {
		p.use(p.bundle)
		p.operations = upgrades
		if leaving, err = p.prepare(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.decideAll(ctx, leaving); err != nil {
		return nil, err
	}
	p.checkAdmission(ctx)
	p.planRemovals(leaving)
	p.questionPrunes()
	p.foreseeOutputs()
	return p.finish(ctx)
}

func newPlanner(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*planner, error) {
	p := &planner{
		Plan: &plan.Plan{
			Cluster:      cluster.Identity,
			Installation: InstallationOf(bundle, namespace),
			Options:      options,
			Draft:        &plan.Draft{},
		},
		Cluster: cluster, others: map[string]installation.Ref{}, operations: map[string]string{}, carried: map[object.ID]bool{},
	}
	p.members = &memberLog{Reader: cluster.Server, selector: p.Installation.Selector(), seen: map[object.ID]bool{}}
	p.bodies = p.Bodies(cluster.Server)
	if p.use(bundle); !p.Named() {
		return p, nil
	}
	if err := p.Installation.Validate(); err != nil || p.offline() {
		return p, err
	}
	if p.Inventory = cluster.ReadAhead; p.Inventory == nil {
		var err error
		if p.Inventory, err = installation.Read(ctx, p.Server, p.Installation); err != nil {
			return nil, err
		}
	}
	p.stored, p.InventoryVersion = p.Inventory.Record, p.Inventory.Version
	return p, nil
}

// use starts over with a bundle.
func (p *planner) use(bundle *pipeline.Bundle) {
	p.bundle, p.Findings, p.Secrets = bundle, slices.Clone(bundle.Findings), bundle.Secrets
	p.Steps, p.items, p.Outputs, p.Retained, p.previous = nil, nil, nil, nil, map[object.ID]installation.Entry{}
	p.checker = lint.NewChecker(bundle.Objects, lint.CheckerOptions{
		KubeMinor: p.Minor(), Live: !p.offline(), Off: bundle.LintOff, Namespace: p.Installation.Namespace,
	})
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

// decideAll decides the steps side by side, each after those that it waits for. Hooks come last, since whether they are
// due depends on the rest of their chart.
func (p *planner) decideAll(ctx context.Context, leaving []*item) error {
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
	return p.decideHooks(ctx, leaving)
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
	p.clearTheWay(ctx)
	p.checkHome(ctx)
	p.mentionStrays(ctx)
	p.hideEarlierSecrets()
	p.takeCharts()
	p.review(ctx)
	for _, it := range p.items {
		p.Findings = append(p.Findings, it.findings...)
	}
	if err := p.Findings.Err(); err != nil {
		return nil, err
	}
	if p.Named() && !p.offline() {
		p.Bookkeeping = p.Bookkeeping || !installation.SameMembers(p.stored, p.Record())
	}
	p.draftRevision()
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
