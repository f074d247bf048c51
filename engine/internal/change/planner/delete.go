package planner

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// Extent says how much of a named installation a delete removes.
type Extent int

// The extents.
const (
	// AllMembers removes all that the inventory lists.
	AllMembers Extent = iota
	// InputOnly removes the members that the bundle has, and leaves the others installed.
	InputOnly
)

// MakeDelete plans removing an installation. One without a name has no inventory, so the bundle's objects stand in.
func MakeDelete(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, extent Extent, options plan.Options) (*plan.Plan, error) {
	options.NoPrune = false
	asked, err := newRequest(ctx, cluster, plan.ModeDelete, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	input, findings := graph.Build(graph.Input{
		Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: asked.Installation.Namespace, Scope: cluster.API.Scope,
	})
	if err := findings.Err(); err != nil {
		return nil, err
	}
	asked.bundle, asked.markedKeep = withoutObjects(bundle), map[object.ID]bool{}
	for _, node := range input.Nodes {
		asked.markedKeep[node.ID] = node.Options.Keep
	}
	switch {
	case !asked.Named():
		asked.stored.Entries = plan.EntriesOf(input)
	case asked.InventoryVersion == "":
		if err := asked.findRemains(ctx); err != nil {
			return nil, err
		}
	case extent == InputOnly:
		asked.leaveOthersThan(input)
	}
	return makePlan(ctx, asked)
}

// withoutObjects returns a bundle that applies nothing. Its charts' objects are in reserve, since their delete hooks
// serve where there is no revision.
func withoutObjects(bundle *pipeline.Bundle) *pipeline.Bundle {
	emptied := *bundle
	emptied.Objects, emptied.DependsOn, emptied.Outputs, emptied.Releases = nil, nil, nil, nil
	emptied.Reserve = slices.DeleteFunc(slices.Concat(bundle.Objects, bundle.Reserve), func(o *manifest.Object) bool { return !bundle.Charts[o.Source()] })
	return &emptied
}

// leaveOthersThan limits a delete to the objects of a graph, and the data that those have made.
func (r *request) leaveOthersThan(input *graph.Graph) {
	has := func(id object.ID) bool {
		node := input.Find(id, "")
		return node != nil && node.Object != nil
	}
	for _, entry := range slices.Concat(r.stored.Entries, r.stored.Kept) {
		id := plan.RemovalOf(entry, r.API, r.Installation.Namespace).ID()
		r.untouched[id] = !has(id) && !has(entry.MadeBy.ID())
	}
}

// findRemains looks for what a killed run leaves where there is no inventory: its lease, or the namespace that it made
// for the inventory.
func (r *request) findRemains(ctx context.Context) (err error) {
	if r.Bookkeeping, err = r.Installation.Locked(ctx, r.Server); err != nil {
		return err
	}
	home := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.Installation.Namespace}
	// A user who may not read the namespace has not made it.
	live, _ := r.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: home.Name})
	if r.IsMember(live) && ownership.OnlyKxWrote(live) {
		r.stored.Entries = []installation.Entry{entryFor(home, 0)}
		return nil
	} else if r.Bookkeeping {
		return nil
	}
	// A teardown that runs twice succeeds, but one that looks in the wrong namespace must not.
	namesakes := r.Installation.Namesakes(ctx, r.Server)
	missing := r.Installation.NotFound(namesakes)
	if len(namesakes) > 0 {
		return missing
	}
	r.bundle.Findings = append(slices.Clone(r.bundle.Findings), manifest.Finding{Rule: "no-installation", Severity: manifest.Warning, Message: missing.Error()})
	return nil
}

// acceptsObjects is false for a namespace that an earlier delete has got to.
func (r *request) acceptsObjects(ctx context.Context, namespace string) bool {
	live, err := r.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: namespace})
	return err != nil || live != nil && !live.Terminating()
}
