package planner

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// backendDown reports a read that failed because a conversion webhook or an aggregated server is down. The run may be
// what repairs that, so it goes on, with the object's state unknown.
func backendDown(resource *kube.Resource, err error) bool {
	return !kinds.BuiltinGroup(resource.Group) &&
		(kube.IsWebhookDown(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err))
}

// observe reads the live state of every object that the plan is about.
func (p *planner) observe(ctx context.Context, leaving []*item) error {
	if p.offline() {
		p.findAutoscaled(ctx)
		return nil
	}
	p.resolveUnserved(ctx, slices.Concat(leaving, p.items))
	var items []*item
	var reads []*kube.Read
	for _, it := range append(leaving[:len(leaving):len(leaving)], p.items...) {
		if it.Resource != nil {
			entry := p.previous[it.ID()]
			items, reads = append(items, it), append(reads, &kube.Read{Target: it.Target(), Labelled: entry.Kind != ""})
		}
	}
	var pending sync.WaitGroup
	pending.Go(func() { p.findAutoscaled(ctx) })
	kube.ReadAll(ctx, p.members, p.members.selector, reads)
	pending.Wait()
	for i, it := range items {
		switch err := reads[i].Err; {
		case err == nil:
			it.Live, it.observed = reads[i].Live, reads[i].Live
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

func (p *planner) learnOwner(ctx context.Context, live object.JSON) {
	id := live.Label(installation.PartOfLabel)
	if _, known := p.others[id]; id != "" && !known && id != p.Installation.ID() {
		p.others[id] = installation.Find(ctx, p.Server, id)
	}
}

// findAutoscaled marks the workloads that an autoscaler of the input, or one that stays in the cluster, targets.
func (p *planner) findAutoscaled(ctx context.Context) {
	scalable := map[string]map[object.ID]*item{}
	autoscalers := map[object.ID]object.JSON{}
	for _, it := range p.items {
		if it.Role != plan.RoleObject {
			continue
		}
		manifestJSON := object.JSON(it.node.Object.JSON())
		switch {
		case it.Group == kube.Autoscalers.Group && it.Ref.Kind == kube.Autoscalers.Kind:
			autoscalers[it.ID()] = manifestJSON
		case it.Ref.Namespace != "" && (it.Group == "apps" || manifestJSON.Query("spec.replicas").Exists()):
			if scalable[it.Ref.Namespace] == nil {
				scalable[it.Ref.Namespace] = map[object.ID]*item{}
			}
			scalable[it.Ref.Namespace][it.ID()] = it
		}
	}
	mark := func(namespace string, autoscaler object.JSON) {
		target := autoscaler.Query("spec.scaleTargetRef")
		group := kinds.Group(target.Get("apiVersion").Str)
		id := object.ID{Group: group, Kind: target.Get("kind").Str, Namespace: namespace, Name: target.Get("name").Str}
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
			live, _ := p.Server.List(ctx, kube.Target{Resource: kube.Autoscalers, Namespace: namespace}, kube.ListOptions{})
			for _, autoscaler := range live {
				id := object.ID{Group: kube.Autoscalers.Group, Kind: kube.Autoscalers.Kind, Namespace: namespace, Name: autoscaler.Name()}
				pruned := p.previous[id].Kind != "" && !p.Options.NoPrune
				if autoscalers[id] == nil && !pruned {
					mark(namespace, autoscaler)
				}
			}
		})
	}
	pending.Wait()
}
