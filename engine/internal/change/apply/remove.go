package apply

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// removeAll runs the removals wave by wave. It stops at the first failure, since what comes later is what the failed
// object may need in order to go. moreFollows makes it wait for the last wave too.
func (r *run) removeAll(ctx context.Context, pending []*task, proceed, moreFollows bool) {
	home := r.doomedHome()
	for len(pending) > 0 {
		size := slices.IndexFunc(pending, func(t *task) bool { return t.Entry.Wave != pending[0].Entry.Wave })
		if size < 0 {
			size = len(pending)
		}
		wave := pending[:size]
		pending = pending[size:]
		waits := !r.options.NoWait || moreFollows || home != nil || slices.ContainsFunc(pending, func(t *task) bool { return t.Action == plan.Delete })
		proceed = proceed && r.allWell(ctx)
		var running sync.WaitGroup
		for _, t := range wave {
			switch {
			case t.outcome.Type != "":
				// It was in the way of a write, and went earlier.
			case t.Action == plan.Unchanged:
				r.conclude(t, Unchanged, t.Reason)
			case proceed:
				running.Go(func() { r.remove(ctx, t, waits) })
			default:
				r.skip(ctx, t, "it is only removed once everything before it has succeeded")
			}
		}
		running.Wait()
	}
}

func (r *run) remove(ctx context.Context, t *task, waits bool) {
	outcome, message := Deleted, ""
	var err error
	if t.Action == plan.Delete {
		err = r.retry(ctx, t, func(bool) error { return r.delete(ctx, t, t.Entry.UID, waits) })
	} else {
		outcome, message = Applied, t.Reason
		err = r.retry(ctx, t, func(bool) error { return r.removeLabel(ctx, t) })
	}
	if err != nil {
		r.fail(ctx, t, err)
		return
	}
	t.Entry = installation.Entry{}
	r.conclude(t, outcome, message)
}

func (r *run) removeLabel(ctx context.Context, t *task) error {
	_, err := r.client.Merge(ctx, t.Target(), object.Encode(map[string]any{
		"metadata": map[string]any{"uid": t.Live.UID(), "labels": map[string]any{installation.PartOfLabel: nil}},
	}), kube.WriteOptions{Manager: "kx-release"})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// removals returns the tasks that remove an object, in their order, but for the inventory's namespace.
func (r *run) removals() []*task {
	home := r.doomedHome()
	return slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.Role != plan.RoleRemoval || t == home })
}
