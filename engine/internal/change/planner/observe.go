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
)

// observation has the live object of each step.
type observation struct {
	*selection
	// others has the installations that own some of the objects, by ID.
	others  map[string]installation.Ref
	members *memberLog
}

func observe(ctx context.Context, selected *selection) (*observation, error) {
	o := &observation{selection: selected, others: map[string]installation.Ref{}}
	o.members = &memberLog{Reader: o.memberReader(), selector: o.Installation.Selector(), seen: map[object.ID]bool{}}
	if o.offline() {
		o.findAutoscaled(ctx)
		return o, nil
	}
	o.resolveUnserved(ctx, o.leaving)
	var items []*item
	var reads []*kube.Read
	for _, it := range slices.Concat(o.leaving, o.items) {
		if it.Resource != nil {
			entry := o.previous[it.ID()]
			items, reads = append(items, it), append(reads, &kube.Read{Target: it.Target(), Labelled: entry.Exists() && !entry.IsDependent()})
		}
	}
	var pending sync.WaitGroup
	pending.Go(func() { o.findAutoscaled(ctx) })
	kube.ReadAll(ctx, o.members, o.members.selector, reads)
	pending.Wait()
	for i, it := range items {
		switch err := reads[i].Err; {
		case err == nil:
			it.Live, it.observed = reads[i].Live, reads[i].Live
			o.LearnSecrets(it.Step, it.Live)
			o.learnOwner(ctx, it.Live)
		case plan.BackendDown(it.Resource, err):
			it.unreadable, it.Unreadable = err, true
		case apierrors.IsForbidden(err):
			it.fail("forbidden", nil, "%v", err)
			it.unreadable = err
		default:
			return nil, fmt.Errorf("reading %s: %w", it.Ref, err)
		}
	}
	return o, nil
}

func (o *observation) learnOwner(ctx context.Context, live object.JSON) {
	id := live.Label(installation.PartOfLabel)
	if _, known := o.others[id]; id != "" && !known && id != o.Installation.ID() {
		o.others[id] = installation.Find(ctx, o.Server, id)
	}
}

func (o *observation) findAutoscaled(ctx context.Context) {
	manifests := map[*plan.Step]object.JSON{}
	for _, it := range o.items {
		if it.Role == plan.RoleObject {
			manifests[it.Step] = it.node.Object.JSON()
		}
	}
	plan.MarkAutoscaled(ctx, o.Server, manifests, func(id object.ID) bool {
		return !o.Options.NoPrune && slices.ContainsFunc(o.leaving, func(it *item) bool { return it.ID() == id })
	})
}
