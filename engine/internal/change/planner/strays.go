package planner

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// A stray is an object that kx applied for the installation, and that its inventory does not list.

// memberLog is a reader that notes the objects that lists by the installation's label return. They show strays at no
// cost in requests.
type memberLog struct {
	kube.Reader
	selector string

	mu   sync.Mutex
	seen map[object.ID]bool
}

func (l *memberLog) List(ctx context.Context, t kube.Target, options kube.ListOptions) ([]object.JSON, error) {
	objects, err := l.Reader.List(ctx, t, options)
	if options.Labels == l.selector {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, obj := range objects {
			id := object.ID{Group: t.Resource.Group, Kind: t.Resource.Kind, Namespace: obj.Namespace(), Name: obj.Name()}
			// A controller's child may have copied the label.
			l.seen[id] = ownership.AppliedByKx(obj) && !obj.Terminating()
		}
	}
	return objects, err
}

// mentionStrays warns of each stray. A delete, and a run that finds members but no inventory, search every kind for them.
func (r reviewer) mentionStrays(ctx context.Context) {
	if !r.Named() || r.offline() {
		return
	}
	lostInventory := r.InventoryVersion == "" && slices.ContainsFunc(r.items, func(it *item) bool { return r.IsMember(it.Live) })
	if r.result.EndsInstallation() || lostInventory {
		r.listMembersEverywhere(ctx)
	}
	for _, it := range r.items {
		if it.Role != plan.RoleExternal {
			delete(r.members.seen, it.ID())
		}
	}
	var strays []string
	for id, applied := range r.members.seen {
		if applied && !r.previous[id].Exists() {
			strays = append(strays, id.String())
		}
	}
	slices.Sort(strays)
	for _, stray := range strays {
		r.result.Findings = append(r.result.Findings, manifest.Finding{Rule: "stray-object", Severity: manifest.Warning, Message: stray +
			" has this installation's label but is not in its inventory, so kx leaves it alone; add it to the input, or delete it with kubectl"})
	}
}

func (r reviewer) listMembersEverywhere(ctx context.Context) {
	options := kube.ListOptions{Labels: r.members.selector, MetadataOnly: true}
	var lists sync.WaitGroup
	for _, collection := range guard.Collections(r.API, "") {
		lists.Go(func() {
			// This only serves a warning, so what cannot be listed is passed over.
			ctx, cancel := context.WithTimeout(ctx, searchPatience)
			defer cancel()
			if _, err := r.members.List(ctx, collection, options); apierrors.IsForbidden(err) && collection.Resource.Namespaced {
				collection.Namespace = r.Installation.Namespace
				_, _ = r.members.List(ctx, collection, options)
			}
		})
	}
	lists.Wait()
}

const searchPatience = 10 * time.Second
