package planner

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// decisions has an action for each step of the input.
type decisions struct {
	*observation
	// abandoned are the hooks of a failed run that a rollback removes.
	abandoned []*item

	checker *lint.Checker
	// screen answers whether an object may be replaced at all.
	screen                  *guard.Guard
	currentHooks            func() map[object.ID][]*manifest.Object
	namespaces, liveSchemas parallel.Memo[string, bool]
	// slowWebhooks has the collections whose dry runs hang on a webhook.
	slowWebhooks sync.Map
}

// decide decides the steps side by side, each after those that it waits for. Hooks come last, since whether they are due
// depends on the rest of their chart.
func decide(ctx context.Context, observed *observation) (*decisions, error) {
	d := &decisions{
		observation:  observed,
		screen:       guard.New(observed.Plan, nil, nil),
		currentHooks: sync.OnceValue(func() map[object.ID][]*manifest.Object { return observed.readCurrentHooks(ctx) }),
		checker: lint.NewChecker(observed.bundle.Objects, lint.CheckerOptions{
			KubeMinor: observed.Minor(), Live: !observed.offline(), Off: observed.bundle.LintOff, Namespace: observed.Installation.Namespace,
		}),
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(d.workers())
	for _, it := range d.items {
		group.Go(func() error {
			defer close(it.decided)
			for _, edge := range it.After {
				<-d.items[edge.Step].decided
			}
			if it.IsHook || groupCtx.Err() != nil {
				it.changing = it.Live == nil
				return groupCtx.Err()
			}
			return d.decideStep(groupCtx, it)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := d.decideHooks(ctx); err != nil {
		return nil, err
	}
	d.decideTests(ctx)
	return d, nil
}

func (d *decisions) decideStep(ctx context.Context, it *item) (err error) {
	switch {
	case it.failed():
	case it.Role == plan.RoleGate:
		it.changing = slices.ContainsFunc(it.After, func(edge plan.Edge) bool { return d.items[edge.Step].changing })
		it.upgrading = slices.ContainsFunc(it.After, func(edge plan.Edge) bool { return d.items[edge.Step].upgrading })
	case it.Role == plan.RoleExternal:
		d.about(it).decideExternal(ctx)
	default:
		err = d.begin(ctx, it).decideObject(ctx)
		it.changing = it.Writes()
		it.upgrading = it.changing && it.observed != nil && graph.ClassOf(it.node.ID) == graph.ClassWorkload
	}
	return err
}

func (d *decisions) about(it *item) *decision { return &decision{validator{describer{d, it}}} }

// begin builds the body that an object's decision starts from.
func (d *decisions) begin(ctx context.Context, it *item) *decision {
	started := d.about(it)
	started.buildBody(ctx)
	return started
}

// namespaceExists is false only where the cluster says so.
func (d *decisions) namespaceExists(ctx context.Context, name string) bool {
	return d.offline() || d.namespaces.Get(name, func() bool {
		live, err := d.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: name})
		return live != nil || err != nil
	})
}

func (d *decision) decideExternal(ctx context.Context) {
	if d.Live != nil {
		d.foreseeUnchanged(ctx)
		return
	}
	d.changing = true
	if d.offline() || d.unreadable != nil {
		return
	}
	// Only a controller that this run installs or instructs could still make it.
	possible := slices.ContainsFunc(d.graph.Actors, func(other *graph.Node) bool { return !other.Awaits(d.node) })
	for _, dependent := range d.node.Dependents {
		if dependent.Object == nil {
			d.fail(graph.RuleDangling, nil, "it is not in the cluster, and the run waits for %s, which was left out; apply that source too", dependent)
			continue
		}
		missing := "it depends on %s, which is neither in the input nor in the cluster; "
		if d.carried[d.ID()] {
			missing, possible = "it depends on %s, which was left out and is not in the cluster; ", false
		}
		path := fieldpath.Path{"metadata", "annotations", annotation.DependsOnKey}
		if possible {
			d.findings = append(d.findings, dependent.Object.Warnf(graph.RuleDangling, path, missing+"apply will wait for it", d.Ref))
		} else {
			d.findings = append(d.findings, dependent.Object.Errorf(graph.RuleDangling, path, missing+"add it, or correct the name", d.Ref))
		}
	}
}
