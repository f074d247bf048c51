package apply

import (
	"context"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/readiness"
	"github.com/kx-engine/kx/internal/object"
)

// statusGrace is how long a new custom resource that something depends on gets to show a first status.
const statusGrace = 5 * time.Second

// hopelessError is a state that waiting will not mend.
type hopelessError string

func (e hopelessError) Error() string { return string(e) }

func (r *run) awaitExistence(ctx context.Context, t *task) error {
	if t.current() != nil {
		return nil
	}
	if err := r.awaitKind(ctx, t); err != nil {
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

func (r *run) awaitReadiness(ctx context.Context, t *task) error {
	verdict := readiness.Judge(ctx, r.client, t.current(), t.Options)
	graceEnds := time.Now().Add(r.grace(t))
	for verdict.State == readiness.Pending || verdict.State == readiness.Unknown && time.Now().Before(graceEnds) {
		var err error
		if verdict, err = r.awaitNextState(ctx, t, verdict, graceEnds); err != nil {
			return err
		}
	}
	t.NoteCompletion(t.current())
	worthSaying := t.awaiting != "" || t.outcome.Type == Applied
	switch {
	case verdict.State == readiness.Failed:
		return hopelessError(verdict.Message)
	case verdict.State == readiness.Unknown && worthSaying:
		r.emit(Event{Type: Ready, Object: t.Ref, Message: "readiness unknown: " + verdict.Message})
	case verdict.State == readiness.Ready && worthSaying || t.awaiting != "":
		r.emit(Event{Type: Ready, Object: t.Ref, Message: verdict.Message})
	}
	return nil
}

// grace is what is left of the time for a first status.
func (r *run) grace(t *task) time.Duration {
	switch {
	case !t.awaitedReady:
		return 0
	case t.Live.UID() != t.current().UID():
		return statusGrace
	}
	return min(statusGrace, statusGrace-time.Since(t.current().Query("metadata.creationTimestamp").Time()))
}

// awaitNextState waits until the verdict's state changes, or the grace of an unknown one ends.
func (r *run) awaitNextState(ctx context.Context, t *task, from readiness.Verdict, graceEnds time.Time) (readiness.Verdict, error) {
	limited := ctx
	if from.State == readiness.Unknown {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, graceEnds)
		defer cancel()
	}
	r.waiting(t, from.Message)
	verdict := from
	err := r.follow(limited, t, func(state kube.State) bool {
		verdict = readiness.Judge(ctx, r.client, t.current(), t.Options)
		if state.Deleted && !verdict.Done() && verdict.State != readiness.Failed {
			verdict = readiness.Verdict{State: readiness.Failed, Message: "it was deleted before kx saw it become ready"}
		}
		if verdict.State == from.State {
			r.waiting(t, verdict.Message)
		}
		return verdict.State != from.State
	})
	if limited.Err() != nil && ctx.Err() == nil {
		return verdict, nil
	}
	return verdict, err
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
