package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
)

// remover takes objects out of the installation, and out of the way of others.
type remover struct {
	*run

	mu        sync.Mutex
	guard     *guard.Guard
	guardMade time.Time
}

// removeAll runs the removals, between the delete hooks of the charts that they uninstall. The post-delete hooks come
// before the Namespaces, in which they run.
func (r *remover) removeAll(ctx context.Context, proceed bool) (err error) {
	home := r.homeDeletion()
	removals := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.Role != plan.RoleRemoval || t == home })
	if !slices.ContainsFunc(r.tasks, func(t *task) bool { return t.IsDeleteHook() }) {
		r.inWaves(ctx, removals, proceed, home != nil)
		return nil
	}
	r.runInTurn(ctx, proceed, func(t *task) bool { return t.BeforeRemovals })
	if proceed && r.allWell(ctx) {
		// If the removals fail halfway, what the hooks need may be gone, so the next try must not run them again.
		err = r.ledger.noteUninstalling(ctx)
		proceed = err == nil
	}
	namespaces := slices.DeleteFunc(slices.Clone(removals), func(t *task) bool { return !t.IsNamespace() })
	r.inWaves(ctx, slices.DeleteFunc(removals, func(t *task) bool { return t.IsNamespace() }), proceed, true)
	r.runInTurn(ctx, proceed, func(t *task) bool { return t.AfterRemovals })
	r.finishHooks(ctx, func(t *task) bool { return t.IsDeleteHook() })
	r.inWaves(ctx, namespaces, proceed, home != nil)
	return err
}

// inWaves stops at the first wave that fails, since what comes later is what the failed object may need in order to go.
// moreFollows makes it wait for the last wave too.
func (r *remover) inWaves(ctx context.Context, pending []*task, proceed, moreFollows bool) {
	for len(pending) > 0 {
		size := slices.IndexFunc(pending, func(t *task) bool { return t.wave != pending[0].wave })
		if size < 0 {
			size = len(pending)
		}
		wave := pending[:size]
		pending = pending[size:]
		waits := !r.options.NoWait || moreFollows || slices.ContainsFunc(pending, func(t *task) bool { return t.Action == plan.Delete })
		proceed = proceed && r.allWell(ctx)
		var running sync.WaitGroup
		for _, t := range wave {
			switch {
			case t.outcome.Type != "":
				// It was in the way of a write, and went earlier.
			case t.Action == plan.Unchanged:
				r.conclude(t, Unchanged, t.Reason)
			case t.Action == plan.Keep:
				r.conclude(t, Kept, t.Reason)
			case proceed:
				running.Go(func() { r.remove(ctx, t, waits) })
			default:
				r.skip(ctx, t, "it is only removed once everything before it has succeeded")
			}
		}
		running.Wait()
	}
}

func (r *remover) remove(ctx context.Context, t *task, waits bool) {
	outcome, message := Deleted, ""
	var err error
	if t.Action == plan.Delete {
		err = r.retry(ctx, t, func(bool) error { return r.delete(ctx, t, guard.Removal, t.Entry.UID, waits) })
	} else {
		outcome, message = Applied, t.Reason
		err = r.retry(ctx, t, func(bool) error { return r.release(ctx, t) })
	}
	if err != nil {
		r.fail(ctx, t, err)
		return
	}
	t.Entry = installation.Entry{}
	r.conclude(t, outcome, message)
}

// release takes kx's label and field ownership off an object, so that the next tool can manage all of it.
func (r *remover) release(ctx context.Context, t *task) error {
	live, err := r.client.Get(ctx, t.Target())
	if err != nil || live.UID() != t.Live.UID() || r.Named() && !r.IsMember(live) {
		return err
	}
	_, err = r.client.Merge(ctx, t.Target(), ownership.LetGoPatch(live, installation.PartOfLabel), kube.WriteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// homeDeletion returns the task that deletes the inventory's namespace, or nil.
func (r *remover) homeDeletion() *task {
	for _, t := range r.tasks {
		if r.IsHome(t.Step) && t.Action == plan.Delete {
			return t
		}
	}
	return nil
}
