package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/internal/object"
)

// finishHooks records how far some of the run's hooks have come, and applies their delete policies. Each chart stands by
// itself: the failure of another source does not make its hooks run again.
func (r *run) finishHooks(ctx context.Context, included func(*task) bool) {
	charts := map[string][]*task{}
	for _, t := range r.tasks {
		if t.Role == plan.RoleObject && included(t) {
			charts[t.planned.Source] = append(charts[t.planned.Source], t)
		}
	}
	tidy, cancel := afterwards(ctx)
	defer cancel()
	var deleting sync.WaitGroup
	for _, members := range charts {
		for _, t := range r.endChart(tidy, members) {
			if !stopped(ctx) {
				deleting.Go(func() { r.deleteByPolicy(tidy, t) })
			}
		}
	}
	deleting.Wait()
}

// endChart moves a chart's hooks to their next state, and returns those that their policy deletes.
func (r *run) endChart(ctx context.Context, members []*task) (expired []*task) {
	// Where a name ran several times, only its last object is still there.
	last, states := map[*task]*task{}, map[*task]readiness.State{}
	written := true
	for _, t := range members {
		written = written && t.exists.reached()
		if t.IsHook && !t.Dormant && t.exists.reached() && t.current() != nil {
			holder := cmp.Or(t.first, t)
			last[holder], states[holder] = t, readiness.Judge(ctx, r.client, t.current(), t.Options, r.Health).State
			if t.outcome.Type == Failed && states[holder] != readiness.Pending {
				states[holder] = readiness.Failed
			}
			// A hook that was waited for in vain is no hook that the run left running.
			written = written && t.outcome.Type != Failed && states[holder] != readiness.Failed
		}
	}
	all := slices.Collect(maps.Values(states))
	for holder, t := range last {
		if !holder.IsDeleteHook() {
			state := hook.Ended(states[holder], written)
			holder.Entry.Hook, holder.Entry.UID = string(state), t.current().UID()
			holder.Entry.Installing = holder.Entry.Installing && state.Unfinished()
		}
		if hook.PolicyDeletes(t.Options.Hook, states[holder], all) {
			expired = append(expired, t)
		}
	}
	return expired
}

// deleteByPolicy leaves a hook in place if a deletion rule protects it.
func (r *run) deleteByPolicy(ctx context.Context, t *task) {
	err := r.remover.delete(ctx, t, guard.HookPolicy, t.current().UID(), false)
	if _, protected := errors.AsType[objection](err); protected {
		return
	} else if err != nil {
		r.fail(ctx, t, fmt.Errorf("deleting the hook, as its policy asks: %w", err))
		return
	}
	r.emit(Event{Type: Deleted, Object: t.Ref, Message: "as its hook-delete-policy asks"})
}

// lastRunOf returns the object that the latest earlier step with a hook's name has left.
func (r *run) lastRunOf(repeat *task) (live object.JSON) {
	for _, t := range r.tasks[:slices.Index(r.tasks, repeat)] {
		if t == repeat.first || t.first == repeat.first && !t.Dormant {
			live = t.current()
		}
	}
	return live
}

// runInTurn runs some delete hooks one at a time, in the plan's order.
func (r *run) runInTurn(ctx context.Context, proceed bool, included func(*task) bool) {
	for _, t := range r.tasks {
		if !included(t) {
			continue
		}
		culprit := t
		if proceed && r.allWell(ctx) {
			culprit = r.perform(ctx, t)
		} else if t.IsHook {
			r.skip(ctx, t, "it only runs once everything before it has succeeded")
		}
		t.exists.settle(culprit)
		t.ready.settle(culprit)
	}
}
