package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
)

// finishHooks applies the hooks' delete policies, and records how far each has come if the whole run succeeded.
func (r *run) finishHooks(ctx context.Context) {
	succeeded := r.allWell(ctx)
	states := map[*task]readiness.State{}
	for _, t := range r.tasks {
		if t.IsHook && !t.Dormant && t.exists.culprit == nil && t.outcome.Type != Skipped && t.current() != nil && ctx.Err() == nil {
			states[t] = readiness.Judge(ctx, r.client, t.current(), t.Options).State
		}
	}
	// A hook that still runs, as with --wait=false, may be using the others.
	over := !slices.Contains(slices.Collect(maps.Values(states)), readiness.Pending)
	var running sync.WaitGroup
	for t, state := range states {
		if succeeded && state != readiness.Failed {
			t.Entry.Finished, t.Entry.Installing = state != readiness.Pending, false
			if t.body != nil {
				t.Entry.Digest = t.Digest(t.body)
			}
		}
		live := t.current()
		due := state == readiness.Failed && t.Options.Hook.DeleteAfter(false) || state != readiness.Failed && t.Options.Hook.DeleteAfter(true) && over
		if !due || t.IsClaim() || t.Kept(live) {
			continue
		}
		running.Go(func() {
			if err := r.delete(ctx, t, live.UID(), false); err != nil {
				r.fail(ctx, t, fmt.Errorf("deleting the hook, as its policy asks: %w", err))
			} else {
				r.emit(Event{Type: Deleted, Object: t.Ref, Message: "as its hook-delete-policy asks"})
			}
		})
	}
	running.Wait()
}

// deleteAll removes an installation whose pre-delete hooks have run. The post-delete hooks come before the Namespaces,
// in which they run.
func (r *run) deleteAll(ctx context.Context) error {
	removals := r.removals()
	hooks := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return !t.IsHook })
	if len(hooks) == 0 {
		r.removeAll(ctx, removals, true, false)
		return nil
	}
	var err error
	// If the removals fail halfway, what the hooks need may be gone, so the next try must not run them again.
	if r.deleteHooksRan = r.deleteHooksRan || r.allWell(ctx); r.lock != nil {
		err = r.record(ctx)
	}
	first := slices.IndexFunc(removals, func(t *task) bool { return t.IsNamespace() })
	if first < 0 {
		first = len(removals)
	}
	r.removeAll(ctx, removals[:first], err == nil, true)
	r.runPostDeleteHooks(ctx)
	r.finishHooks(ctx)
	for _, t := range hooks {
		// A hook that the install ran too is a member, and goes with the others.
		if t.Entry.Kind != "" && r.allWell(ctx) {
			if t.Action, t.Live = plan.Delete, t.current(); t.Kept(t.Live) || t.IsClaim() {
				t.Action, t.Reason = plan.Update, "released, not deleted"
			}
			r.remove(ctx, t, !r.options.NoWait)
		}
	}
	r.removeAll(ctx, removals[first:], err == nil, false)
	return err
}

// runPostDeleteHooks runs them one at a time, in the plan's order.
func (r *run) runPostDeleteHooks(ctx context.Context) {
	for _, t := range r.tasks {
		if !t.AfterRemovals {
			continue
		}
		culprit := t
		if r.allWell(ctx) {
			culprit = r.perform(ctx, t)
		} else if t.IsHook {
			r.skip(ctx, t, "it only runs once everything before it has succeeded")
		}
		t.exists.settle(culprit)
		t.ready.settle(culprit)
	}
}
