package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// request is what the passes start from. They do not change it.
type request struct {
	// Plan has what is known before any step: the cluster, the installation, the mode and the options.
	*plan.Plan
	Cluster
	// bundle has the objects that the run applies.
	bundle *pipeline.Bundle
	// storedFiles names the file of each object that comes from a revision.
	storedFiles map[*manifest.Object]string
	stored      installation.Record
	// untouched has the members that are neither written nor pruned, though the bundle lacks them.
	untouched map[object.ID]bool
	// takenOver has the members that were there before a failed run, and markedKeep those whose manifest has kx/keep.
	takenOver, markedKeep map[object.ID]bool
	// rollbackTo has the revision that each source of a rollback returns to.
	rollbackTo map[string]int
}

func newRequest(ctx context.Context, cluster Cluster, mode plan.Mode, bundle *pipeline.Bundle, namespace string, options plan.Options) (*request, error) {
	options.NoPrune = options.NoPrune || mode == plan.ModeApply && len(bundle.Unread) > 0
	cluster.Ahead = cluster.Ahead.unlessOld()
	r := &request{Cluster: cluster, bundle: bundle, untouched: map[object.ID]bool{}, Plan: &plan.Plan{
		Cluster: cluster.Identity, Installation: InstallationOf(bundle, namespace), Mode: mode, Options: options,
		Draft: &plan.Draft{}, Secrets: bundle.Secrets,
	}}
	if err := cmp.Or(options.CheckCascade(), r.readInventory(ctx)); err != nil {
		return nil, err
	}
	return r, cmp.Or(r.settleEnvironment(), options.Check(slices.Concat(bundle.SourceNames(), r.stored.SourceNames())))
}

func (r *request) readInventory(ctx context.Context) (err error) {
	if !r.Named() && r.Mode != plan.ModeRollback {
		return nil
	}
	switch {
	case r.Mode == plan.ModeRollback:
		r.Inventory, err = installation.Open(ctx, r.Server, r.Installation)
	case r.Installation.Validate() != nil || r.offline():
		return r.Installation.Validate()
	case r.Ahead != nil:
		r.Inventory, err = r.Ahead.inventory()
	default:
		r.Inventory, err = installation.Read(ctx, r.Server, r.Installation)
	}
	if err == nil {
		r.stored, r.InventoryVersion = r.Inventory.Record, r.Inventory.Version
	}
	return err
}

// settleEnvironment refuses to plan one environment over the installation of another.
func (r *request) settleEnvironment() error {
	r.Environment = r.bundle.Environment
	// A delete or a rollback takes nothing from the project, so it need not name an environment.
	if r.Mode != plan.ModeApply {
		r.Environment = cmp.Or(r.Environment, r.stored.Environment)
	}
	if r.Options.Adopt {
		return nil
	}
	return r.stored.CheckEnvironment(r.Installation, r.Environment)
}

func (r *request) hasSource(name string) bool {
	return slices.ContainsFunc(r.bundle.Sources, func(s pipeline.Origin) bool { return s.Name == name })
}

func (r *request) offline() bool { return r.Server == nil }

func (r *request) workers() int {
	if r.offline() {
		return kube.DefaultConcurrency
	}
	return r.Server.Concurrency()
}

// origins returns a function that names the source of an object, and its file in that source's folder.
func (r *request) origins() func(*manifest.Object) (source, file string) {
	sources := map[string]pipeline.Origin{}
	for _, s := range r.bundle.Sources {
		sources[s.Name] = s
	}
	return func(o *manifest.Object) (string, string) {
		if file, stored := r.storedFiles[o]; stored {
			return o.Source(), file
		}
		return o.Source(), sources[o.Source()].FileOf(o)
	}
}
