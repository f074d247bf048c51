package apply

import (
	"context"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// hopelessError is a state that waiting will not mend.
type hopelessError string

func (e hopelessError) Error() string { return string(e) }

func (r *run) awaitExistence(ctx context.Context, t *task) error {
	if t.current() != nil {
		return nil
	}
	if err := (binder{r}).awaitKind(ctx, t); err != nil {
		return err
	}
	r.waiting(t, "it does not exist yet")
	err := r.follow(ctx, t, func(state kube.State) bool { return !state.Deleted })
	if err == nil && !t.awaitedReady {
		r.emit(Event{Type: Ready, Object: t.Ref, Message: "it exists"})
	}
	return err
}

// follow keeps the task's view of its object current until visit is content.
func (r *run) follow(ctx context.Context, t *task, visit func(kube.State) bool) error {
	return r.retry(ctx, t, func(bool) error {
		return r.watcher.Follow(ctx, t.Target(), t.current(), func(state kube.State) bool {
			if state.Object != nil {
				r.see(t, state.Object)
			}
			return visit(state)
		})
	})
}

// awaitDeletion waits until the object with that UID is gone. kx never removes a finalizer; it only names them.
func (r *run) awaitDeletion(ctx context.Context, t *task, uid string) error {
	r.see(t, nil)
	return r.follow(ctx, t, func(state kube.State) bool {
		gone := state.Deleted || state.Object.UID() != uid
		if !gone && state.Object.Terminating() {
			r.waiting(t, deletionProgress(t.Step, state.Object))
		}
		return gone
	})
}

func deletionProgress(step *plan.Step, live object.JSON) string {
	progress := "it is being deleted"
	if finalizers := live.Finalizers(); len(finalizers) > 0 {
		progress += ", held by the finalizer " + strings.Join(finalizers, ", ")
	}
	if step.IsContainer() {
		for _, condition := range live.Query(`status.conditions.#(status=="True")#`).Array() {
			if kind := condition.Get("type").Str; strings.HasPrefix(kind, "Namespace") || kind == "Terminating" {
				progress += "; " + condition.Get("message").Str
			}
		}
	}
	return progress
}
