package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/guard"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/readiness"
	"github.com/kx-engine/kx/engine/internal/release"
	"github.com/kx-engine/kx/internal/object"
)

// removeAll runs the removals wave by wave. It stops at the first failure, since what comes later is what the failed
// object may need in order to go.
func (r *run) removeAll(ctx context.Context, proceed bool) {
	home := r.doomedHome()
	pending := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.Role != plan.RoleRemoval || t == home })
	for len(pending) > 0 {
		size := slices.IndexFunc(pending, func(t *task) bool { return t.Entry.Wave != pending[0].Entry.Wave })
		if size < 0 {
			size = len(pending)
		}
		wave := pending[:size]
		pending = pending[size:]
		waits := !r.options.NoWait || home != nil || slices.ContainsFunc(pending, func(t *task) bool { return t.Action == plan.Delete })
		proceed = proceed && r.allWell(ctx)
		var running sync.WaitGroup
		for _, t := range wave {
			switch {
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
	t.Entry = release.Entry{}
	r.conclude(t, outcome, message)
}

// delete is the one way in which kx deletes an object of the user's.
func (r *run) delete(ctx context.Context, t *task, uid string, waits bool) error {
	if err := r.checkAgain(ctx, t, uid); err != nil {
		return err
	}
	gone, err := r.client.Delete(ctx, t.Target(), uid)
	if err != nil || gone || !waits {
		return err
	}
	return r.awaitDeletion(ctx, t, uid)
}

// checkAgain looks again at what a deletion would destroy, since minutes may have passed since the plan.
func (r *run) checkAgain(ctx context.Context, t *task, uid string) error {
	live, err := r.client.Get(ctx, t.Target())
	switch {
	case err != nil || live.UID() != uid || live.Terminating():
		return err
	case t.Options.Keep || annotation.Kept(annotation.Of(live)):
		return errors.New("it was not deleted: it is marked kx/keep")
	case t.Role == plan.RoleRemoval && r.Named() && !r.IsMember(live):
		return errors.New("it was not deleted: it has left the installation since the plan")
	case !t.IsContainer():
		return nil
	}
	api, err := r.client.Discover(ctx)
	if err != nil {
		return err
	}
	contents, err := guard.New(r.Plan, r.diagnoser.Client, api).Inspect(ctx, t.Step)
	if objection := contents.Objection(r.Options.AllowCascade); err == nil && objection != "" {
		return fmt.Errorf("it was not deleted: %s", objection)
	}
	return err
}

func (r *run) removeLabel(ctx context.Context, t *task) error {
	_, err := r.client.Merge(ctx, t.Target(), object.Encode(map[string]any{
		"metadata": map[string]any{"uid": t.Live.UID(), "labels": map[string]any{release.PartOfLabel: nil}},
	}), kube.WriteOptions{Manager: "kx-release"})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// finishHooks applies the hooks' delete policies, and records them as done if the whole run succeeded.
func (r *run) finishHooks(ctx context.Context) {
	succeeded, over := r.allWell(ctx), r.hooksAreOver(ctx)
	var running sync.WaitGroup
	for _, t := range r.tasks {
		if !t.IsHook || t.Dormant || t.exists.culprit != nil || ctx.Err() != nil {
			continue
		}
		if succeeded {
			t.Entry.Finished, t.Entry.Installing = true, false
			if t.body != nil {
				t.Entry.Digest = t.Digest(t.body)
			}
		}
		live := t.current()
		verdict := readiness.Judge(ctx, r.client, live, t.Options)
		due := verdict.State == readiness.Failed && t.Options.Hook.DeleteAfter(false) ||
			verdict.State != readiness.Failed && t.Options.Hook.DeleteAfter(true) && over
		if !due || t.IsClaim() || t.Options.Keep || annotation.Kept(annotation.Of(live)) {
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

// hooksAreOver is false while a hook still runs, as with --wait=false: it may be using the others.
func (r *run) hooksAreOver(ctx context.Context) bool {
	return !slices.ContainsFunc(r.tasks, func(t *task) bool {
		return t.IsHook && !t.Dormant && t.exists.culprit == nil &&
			readiness.Judge(ctx, r.client, t.current(), t.Options).State == readiness.Pending
	})
}
