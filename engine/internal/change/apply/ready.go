package apply

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Unknown is the type of the event that ends a wait in which kx could not tell whether the object is ready.
const Unknown = "unknown"

const (
	// statusGrace is how long a new custom resource gets to say how it is.
	statusGrace = 5 * time.Second
	// setbackGrace is how long a controller gets to withdraw a failure that the run may have mended.
	setbackGrace = 30 * time.Second
	// graceMargin is the time that a grace leaves for the rest of the run.
	graceMargin = 2 * time.Second
	// A wait's causes are looked for after firstInquiry, and then at least once in every rarestInquiry.
	firstInquiry  = 2 * time.Second
	rarestInquiry = 15 * time.Second
)

func (r *run) awaitReadiness(ctx context.Context, t *task) error {
	w := &readinessWait{run: r, task: t, begun: time.Now(), deletedPods: map[string]bool{}}
	if r.mayHaveMended(t) {
		w.oldSetback = r.diagnoser.Setback(t.current())
	}
	verdict, err := w.await(ctx)
	if err != nil {
		return err
	}
	t.NoteCompletion(t.current())
	switch {
	case verdict.State == readiness.Failed:
		return hopelessError(verdict.Message)
	case verdict.State == readiness.Unknown:
		r.emit(Event{Type: Unknown, Object: t.Ref, Message: "readiness unknown: " + verdict.Message})
	case verdict.State == readiness.Ready && t.outcome.Type == Applied || t.awaiting != "":
		r.emit(Event{Type: Ready, Object: t.Ref, Message: verdict.Message})
	}
	return nil
}

// mayHaveMended reports whether the run writes the task's object or something that it needs, such as a missing Secret.
func (r *run) mayHaveMended(t *task) bool {
	// kx does not know what a custom resource refers to.
	if !kinds.BuiltinGroup(t.Group) && r.writesObjects {
		return true
	}
	for _, edge := range t.After {
		if needed := r.tasks[edge.Step]; needed.Role == plan.RoleObject && needed.Writes() {
			return true
		}
	}
	return t.outcome.Type == Applied
}

// readinessWait is one task's wait for its object to be ready.
type readinessWait struct {
	*run
	task  *task
	begun time.Time
	// oldSetback is the failure that the object reported before this run could mend it.
	oldSetback string
	// deletedPods names those that the wait has cleared out of a StatefulSet's way.
	deletedPods map[string]bool

	// mu guards what the wait says, since the causes of a stall come from another goroutine.
	mu     sync.Mutex
	what   string
	causes []string
}

// await returns the verdict that the wait ends with.
func (w *readinessWait) await(ctx context.Context) (readiness.Verdict, error) {
	verdict := w.judge(ctx)
	patience, waits := w.patience(ctx, verdict)
	if !waits {
		return verdict, nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer w.explainStalls(ctx, giveUp)()
	for ; waits; patience, waits = w.patience(ctx, verdict) {
		var deleted bool
		var err error
		verdict, deleted, err = w.awaitNextState(ctx, verdict, patience)
		if deadEnd, found := errors.AsType[hopelessError](context.Cause(ctx)); found && err != nil {
			return verdict, deadEnd
		}
		if err != nil || deleted {
			return verdict, err
		}
	}
	return verdict, nil
}

func (w *readinessWait) judge(ctx context.Context) readiness.Verdict {
	return w.diagnoser.Judge(ctx, w.task.Resource, w.task.current(), w.task.Options)
}

// patience reports whether a verdict is worth waiting out, and until when. The zero time means the run's own deadline.
func (w *readinessWait) patience(ctx context.Context, verdict readiness.Verdict) (until time.Time, waits bool) {
	t := w.task
	switch {
	case verdict.State == readiness.Pending:
		return time.Time{}, true
	case verdict.State == readiness.Failed && w.oldSetback != "" && w.oldSetback == w.diagnoser.Setback(t.current()):
		until = w.begun.Add(setbackGrace)
	case verdict.State != readiness.Unknown:
		return until, false
	case t.Live.UID() != t.current().UID():
		if t.awaitedReady || w.diagnoser.ExpectsReport(ctx, t.Resource) {
			until = w.begun.Add(statusGrace)
		}
	case t.awaitedReady:
		age := max(w.begun.Sub(t.current().Query("metadata.creationTimestamp").Time()), 0)
		until = w.begun.Add(statusGrace - age)
	}
	// A grace is no reason to run out of time.
	if deadline, bounded := ctx.Deadline(); bounded && until.After(deadline.Add(-graceMargin)) {
		until = deadline.Add(-graceMargin)
	}
	return until, time.Now().Before(until)
}

// awaitNextState waits until the verdict's state or the object's setback changes, or patience runs out.
func (w *readinessWait) awaitNextState(ctx context.Context, from readiness.Verdict, patience time.Time) (verdict readiness.Verdict, deleted bool, err error) {
	limited := ctx
	if !patience.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, patience)
		defer cancel()
	}
	verdict = from
	w.say(verdict)
	err = w.follow(limited, w.task, func(state kube.State) bool {
		verdict, deleted = w.judge(ctx), state.Deleted
		if deleted && !verdict.Done() && verdict.State != readiness.Failed {
			verdict = readiness.Verdict{State: readiness.Failed, Message: "it was deleted before kx saw it become ready"}
		}
		if deleted || verdict.State != from.State || verdict.State == readiness.Failed && w.diagnoser.Setback(w.task.current()) != w.oldSetback {
			return true
		}
		w.say(verdict)
		return false
	})
	if limited.Err() != nil && ctx.Err() == nil {
		err = nil
	}
	return verdict, deleted, err
}

// say reports what the task waits for, unless it has just said so.
func (w *readinessWait) say(verdict readiness.Verdict) {
	what := verdict.Message
	if verdict.State == readiness.Failed {
		what = "it still reports the failure from before this run: " + what
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if what != w.task.awaiting {
		w.task.awaiting, w.what = what, what
		w.announce()
	}
}

func (w *readinessWait) announce() {
	w.emit(Event{Type: Waiting, Object: w.task.Ref, Message: strings.Join(append([]string{w.what}, w.causes...), "\n")})
}

// explainStalls looks for the causes of the wait, less often as it goes on, until the returned function is called.
// At a dead end it calls giveUp.
func (w *readinessWait) explainStalls(ctx context.Context, giveUp func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var explaining sync.WaitGroup
	explaining.Go(func() {
		var diagnosis readiness.Diagnosis
		for {
			select {
			case <-time.After(min(max(time.Since(w.begun)/4, firstInquiry), rarestInquiry)):
			case <-ctx.Done():
				return
			}
			diagnosis = w.diagnoser.Inquire(ctx, w.task.current(), diagnosis)
			deleted := len(w.deletedPods)
			if err := w.actOn(ctx, diagnosis); err != nil {
				giveUp(err)
				return
			}
			causes := diagnosis.Lines()
			if len(w.deletedPods) > deleted {
				causes = nil // they were those of the pod that is gone
			}
			w.mu.Lock()
			if ctx.Err() == nil && !slices.Equal(causes, w.causes) {
				w.causes = causes
				w.announce()
			}
			w.mu.Unlock()
		}
	})
	return func() {
		cancel()
		explaining.Wait()
	}
}
