package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// MakeDestroy plans removing an installation: all of its inventory if it has a name, and else the bundle's objects.
func MakeDestroy(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*plan.Plan, error) {
	p, err := newPlanner(ctx, cluster, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	return p.destroy(ctx)
}

func (p *planner) destroy(ctx context.Context) (*plan.Plan, error) {
	p.Destroy, p.Options.NoPrune, p.Options.Only, p.Options.Skip = true, false, nil, nil
	entries, kept, err := p.inputEntries()
	if err := cmp.Or(err, p.checkEnvironment()); err != nil {
		return nil, err
	}
	if !p.Named() {
		p.stored.Entries = entries
	} else if err := p.findRemains(ctx); err != nil {
		return nil, err
	}
	if err := p.addDeleteHooks(ctx); err != nil {
		return nil, err
	}
	leaving := p.leaving()
	for _, it := range leaving {
		it.Options.Keep = kept[it.ID()]
	}
	if err := p.observe(ctx, leaving); err != nil {
		return nil, err
	}
	if err := p.decideAll(ctx, nil); err != nil {
		return nil, err
	}
	p.placeDeleteHooks()
	p.planRemovals(leaving)
	return p.finish(ctx)
}

// inputEntries lists the input's objects as an inventory would, and says which of them its manifests keep.
func (p *planner) inputEntries() (entries []installation.Entry, kept map[object.ID]bool, err error) {
	g, findings := graph.Build(graph.Input{
		Objects: p.bundle.Objects, DependsOn: p.bundle.DependsOn, Charts: p.bundle.Charts, Namespace: p.Installation.Namespace, Scope: p.API.Scope,
	})
	kept = map[object.ID]bool{}
	for i, wave := range g.Waves() {
		if node := g.Nodes[i]; node.Object != nil {
			ref := node.Object.Ref()
			ref.Namespace = node.ID.Namespace
			entries, kept[node.ID] = append(entries, entryFor(ref, wave)), node.Options.Keep
		}
	}
	return entries, kept, findings.Err()
}

// addDeleteHooks makes a step of each delete hook: those of the current revision, or without one those of the input.
func (p *planner) addDeleteHooks(ctx context.Context) error {
	current := p.stored.Current()
	if p.Options.NoHooks || len(p.stored.Entries) == 0 || current != nil && !current.HasDeleteHooks {
		return nil
	}
	if current != nil {
		if err := p.restore(ctx, current); err != nil {
			return fmt.Errorf("%w; to delete without the charts' hooks, pass --no-hooks", err)
		}
		clear(p.carried)
	}
	hooks := *p.bundle
	hooks.Objects, hooks.Reserve, hooks.DependsOn, hooks.Outputs, hooks.Findings = nil, nil, nil, nil, p.Findings
	taken := map[object.ID]bool{}
	for _, o := range slices.Concat(p.bundle.Objects, p.bundle.Reserve) {
		hook, id := annotation.HookOf(o.JSON()), o.ID()
		id.Namespace = cmp.Or(id.Namespace, p.Installation.Namespace)
		switch {
		case hook == nil:
			taken[id] = true
		case taken[id] || !p.bundle.Charts[o.Source()] || !hook.RunsOn(annotation.Delete) || !graph.MayBeHook(id):
		case hook.Pre(annotation.Delete) && p.stored.DeleteHooksRan:
		case p.acceptsObjects(ctx, id.Namespace):
			hooks.Objects, taken[id] = append(hooks.Objects, o), true
		}
	}
	p.use(&hooks)
	p.operateOnAllCharts(annotation.Delete)
	if err := p.buildSteps(); err != nil {
		return err
	}
	p.resolveKinds()
	// As with Helm, what a hook's policy leaves behind is no longer the installation's.
	p.bodies.Labels = nil
	return nil
}

// acceptsObjects is false for a namespace that an earlier delete has got to.
func (p *planner) acceptsObjects(ctx context.Context, namespace string) bool {
	live, err := p.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: namespace})
	return err != nil || live != nil && !live.Terminating()
}

// placeDeleteHooks moves the post-delete hooks behind the removals. A hook keeps its entry only if it is a member as well,
// and is then removed once all hooks have run.
func (p *planner) placeDeleteHooks() {
	for _, it := range p.items {
		waitsForPost := func(edge plan.Edge) bool { return p.items[edge.Step].AfterRemovals }
		switch {
		case it.IsHook:
			it.AfterRemovals, it.Entry = !it.Options.Hook.Pre(annotation.Delete), p.previous[it.ID()]
		case it.Role == plan.RoleGate:
			it.AfterRemovals = slices.ContainsFunc(it.After, waitsForPost)
		}
		if !it.AfterRemovals {
			it.After = slices.DeleteFunc(it.After, waitsForPost)
		}
		if it.Entry.Kind != "" {
			body := object.JSON(it.Body).Map()
			fieldpath.Put(body, partOfPath, p.Installation.ID())
			it.Body = []byte(object.Encode(body))
		}
	}
}

// findRemains looks for what a killed run leaves where there is no inventory: its lock, or the namespace that it made
// for the inventory.
func (p *planner) findRemains(ctx context.Context) error {
	if p.Bookkeeping = p.InventoryVersion != ""; p.Bookkeeping {
		return nil
	}
	locked, err := p.Installation.Locked(ctx, p.Server)
	if err != nil {
		return err
	}
	p.Bookkeeping = locked
	home := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: p.Installation.Namespace}
	if live, _ := p.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: home.Name}); p.IsMember(live) && ssa.OnlyKxWrote(live) {
		p.stored.Entries = []installation.Entry{entryFor(home, 0)}
	} else if !locked {
		p.Findings = append(p.Findings, manifest.Finding{Rule: "no-installation", Severity: manifest.Warning, Message: fmt.Sprintf(
			"there is no installation %q in namespace %q; if it lives elsewhere, pass -n", p.Installation.Name, home.Name)})
	}
	return nil
}
