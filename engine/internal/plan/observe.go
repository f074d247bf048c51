package plan

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/kinds"
)

// manyReads is the number of objects in a collection from which a list is cheaper than reading each.
const manyReads = 8

// lookup is one object to read, and the result.
type lookup struct {
	target cluster.Target
	// member is true if the object should carry the installation's label.
	member bool
	live   cluster.Object
	err    error
}

// readAll reads objects with requests that grow with kinds and namespaces rather than with objects.
func readAll(ctx context.Context, client *cluster.Client, installation inventory.Installation, lookups []*lookup) {
	type collection struct{ apiVersion, plural, namespace string }
	collections := map[collection][]*lookup{}
	for _, l := range lookups {
		key := collection{l.target.Resource.APIVersion(), l.target.Resource.Plural, l.target.Namespace}
		collections[key] = append(collections[key], l)
	}
	var pending sync.WaitGroup
	for _, wanted := range collections {
		pending.Go(func() { readCollection(ctx, client, installation, wanted) })
	}
	pending.Wait()
}

// readCollection never lists others' objects in full unless they are few: a namespace's Secrets, or a cluster's CRDs,
// can be hundreds of megabytes.
func readCollection(ctx context.Context, client *cluster.Client, installation inventory.Installation, wanted []*lookup) {
	collection := wanted[0].target.Collection()
	// list sorts the wanted objects into those that it finds and the rest. A user who may not list reads one by one.
	list := func(options cluster.ListOptions) (found, rest []*lookup, total int) {
		objects, err := client.List(ctx, collection, options)
		if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
			return nil, wanted, -1
		}
		byName := make(map[string]cluster.Object, len(objects))
		for _, object := range objects {
			byName[object.Name()] = object
		}
		for _, l := range wanted {
			if l.live, l.err = byName[l.target.Name], err; l.live != nil {
				found = append(found, l)
			} else if err == nil {
				rest = append(rest, l)
			}
		}
		return found, rest, len(objects)
	}

	members := 0
	for _, l := range wanted {
		if l.member {
			members++
		}
	}
	if members > 1 {
		_, wanted, _ = list(cluster.ListOptions{Labels: inventory.PartOfLabel + "=" + installation.ID()})
	}
	if len(wanted) >= manyReads {
		if existing, _, total := list(cluster.ListOptions{MetadataOnly: true}); total >= 0 {
			if wanted = existing; len(wanted) >= manyReads && 2*len(wanted) >= total {
				_, wanted, _ = list(cluster.ListOptions{})
			}
		}
	}
	var reads errgroup.Group
	reads.SetLimit(client.Concurrency())
	for _, l := range wanted {
		reads.Go(func() error {
			l.live, l.err = client.Get(ctx, l.target)
			return nil
		})
	}
	_ = reads.Wait() // each lookup holds its own error
}

// backendDown reports a read that failed because a conversion webhook or an aggregated server is down. The run may be
// what repairs that, so it goes on, with the object's state unknown.
func backendDown(resource *cluster.Resource, err error) bool {
	return !kinds.BuiltinGroup(resource.Group) &&
		(cluster.IsWebhookDown(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err))
}

// observe reads the live state of every object that the plan is about.
func (p *planner) observe(ctx context.Context, leaving []*item) error {
	if p.offline() {
		p.findAutoscaled(ctx)
		return nil
	}
	var items []*item
	var lookups []*lookup
	for _, it := range append(leaving[:len(leaving):len(leaving)], p.items...) {
		if it.Resource != nil {
			entry := p.previous[it.ID()]
			items, lookups = append(items, it), append(lookups, &lookup{target: it.Target(), member: entry.Kind != ""})
		}
	}
	var pending sync.WaitGroup
	pending.Go(func() { p.findAutoscaled(ctx) })
	readAll(ctx, p.Client, p.Installation, lookups)
	pending.Wait()
	for i, it := range items {
		switch err := lookups[i].err; {
		case err == nil:
			it.Live, it.observed = lookups[i].live, lookups[i].live
			p.LearnSecrets(it.Step, it.Live)
			p.learnOwner(ctx, it.Live)
		case backendDown(it.Resource, err):
			it.unreadable, it.Unreadable = err, true
		case apierrors.IsForbidden(err):
			it.fail("forbidden", nil, "%v", err)
			it.unreadable = err
		default:
			return fmt.Errorf("reading %s: %w", it.Ref, err)
		}
	}
	return nil
}

func (p *planner) learnOwner(ctx context.Context, live cluster.Object) {
	id := live.Label(inventory.PartOfLabel)
	if _, known := p.others[id]; id != "" && !known && id != p.Installation.ID() {
		p.others[id] = inventory.Find(ctx, p.Client, id)
	}
}

// LearnSecrets has a live Secret's values masked, as the input's are.
func (p *Plan) LearnSecrets(step *Step, live cluster.Object) {
	if step.IsSecret() && live != nil {
		p.Secrets.AddObject(live.Map())
	}
}

// findAutoscaled marks the workloads that an autoscaler of the input, or one that stays in the cluster, targets.
func (p *planner) findAutoscaled(ctx context.Context) {
	scalable := map[string]map[manifest.ID]*item{}
	autoscalers := map[manifest.ID]cluster.Object{}
	for _, it := range p.items {
		if it.Role != RoleObject {
			continue
		}
		manifestJSON := cluster.Object(it.node.Object.JSON())
		switch {
		case it.Group == cluster.Autoscalers.Group && it.Ref.Kind == cluster.Autoscalers.Kind:
			autoscalers[it.ID()] = manifestJSON
		case it.Ref.Namespace != "" && (it.Group == "apps" || manifestJSON.Field("spec.replicas").Exists()):
			if scalable[it.Ref.Namespace] == nil {
				scalable[it.Ref.Namespace] = map[manifest.ID]*item{}
			}
			scalable[it.Ref.Namespace][it.ID()] = it
		}
	}
	mark := func(namespace string, autoscaler cluster.Object) {
		target := autoscaler.Field("spec.scaleTargetRef")
		group := kinds.Group(target.Get("apiVersion").Str)
		id := manifest.ID{Group: group, Kind: target.Get("kind").Str, Namespace: namespace, Name: target.Get("name").Str}
		if it := scalable[namespace][id]; it != nil {
			it.Autoscaled = true
		}
	}
	for id, autoscaler := range autoscalers {
		mark(id.Namespace, autoscaler)
	}
	if p.offline() {
		return
	}
	var pending sync.WaitGroup
	for namespace := range scalable {
		pending.Go(func() {
			// A user who may not list autoscalers meets them as an ownership conflict instead.
			live, _ := p.Client.List(ctx, cluster.Target{Resource: cluster.Autoscalers, Namespace: namespace}, cluster.ListOptions{})
			for _, autoscaler := range live {
				id := manifest.ID{Group: cluster.Autoscalers.Group, Kind: cluster.Autoscalers.Kind, Namespace: namespace, Name: autoscaler.Name()}
				pruned := p.previous[id].Kind != "" && !p.Options.NoPrune
				if autoscalers[id] == nil && !pruned {
					mark(namespace, autoscaler)
				}
			}
		})
	}
	pending.Wait()
}
