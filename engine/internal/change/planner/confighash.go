package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// configHashPath leads, from a pod template, to the hash that the built-in config-hash stamps.
var configHashPath = fieldpath.Path{"metadata", "annotations", "kx/config-hash"}

// markPendingConfig keeps a partial run from spending a workload's config hash. That hash covers the ConfigMaps and Secrets
// as the input has them, and the run may leave a changed one out. The hash then gets a mark. The run that brings that change
// takes the mark off, and so restarts the pods.
func (d describer) markPendingConfig(ctx context.Context, body map[string]any) {
	if !d.Plan.Options.Partial() || d.Mode != plan.ModeApply || d.offline() {
		return
	}
	path := fieldpath.Path{"spec", "template"}
	if d.Ref.Kind == "CronJob" {
		path = fieldpath.Path{"spec", "jobTemplate", "spec", "template"}
	}
	path = slices.Concat(path, configHashPath)
	hash, _ := fieldpath.Get(body, path)
	if hash, isText := hash.(string); isText && d.readsPendingConfig(ctx) {
		fieldpath.Put(body, path, hash+"-pending")
	}
}

func (d describer) readsPendingConfig(ctx context.Context) bool {
	workload := d.whole.Find(d.ID(), "")
	return workload != nil && slices.ContainsFunc(workload.Needs(), func(config *graph.Node) bool {
		isConfig := config.ID.Group == "" && (config.ID.Kind == "ConfigMap" || config.ID.Kind == "Secret")
		if !isConfig || config.Object == nil || d.Plan.Options.Selects(config.Object.Source()) {
			return false
		}
		wanted := config.Object.Map()
		ssa.Normalize(wanted, nil)
		live, err := d.Server.Get(ctx, kube.Target{Resource: d.API.Preferred("", config.ID.Kind), Namespace: config.ID.Namespace, Name: config.ID.Name})
		owned := ownership.OwnedValues(live, nil)
		return err != nil || slices.ContainsFunc([]string{"data", "binaryData"}, func(field string) bool {
			want, _ := wanted[field].(map[string]any)
			have, _ := owned[field].(map[string]any)
			return !maps.Equal(want, have)
		})
	})
}
