package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// admissionLag is how long the API server may take to act on a webhook configuration that it has stored. Nothing in the
// API reports when it does.
const admissionLag = 250 * time.Millisecond

// milestone is something that a task reaches, or fails to.
type milestone struct {
	settled chan struct{}
	// culprit is the task whose failure stopped it.
	culprit *task
}

func (m *milestone) settle(culprit *task) {
	select {
	case <-m.settled:
	default:
		m.culprit = culprit
		close(m.settled)
	}
}

// reached reports whether the task has got there. It may only be asked once no task is running.
func (m *milestone) reached() bool {
	select {
	case <-m.settled:
		return m.culprit == nil
	default:
		return false
	}
}

// task is a step while it runs. Each has a goroutine; only requests take a slot, so waiting costs no concurrency.
type task struct {
	*plan.Step
	exists, ready milestone
	// awaited is true if a later step waits for this one, and awaitedReady if it waits for it to be ready.
	awaited, awaitedReady bool
	// planned is the entry as the plan has it.
	planned installation.Entry
	// first is, for a hook that runs again in the same run, the task that holds its entry.
	first *task

	live    atomic.Pointer[object.JSON]
	body    object.JSON
	outcome Event
	// awaiting is what the task last said that it waits for.
	awaiting string
	// needsPerson is true if the task has failed for a cause that more time would not mend.
	needsPerson bool
	// cleared is true once the object that the task replaces has been deleted.
	cleared bool
	// warned has the warnings that the user has seen.
	warned []string
	// wave is that of a removal, which keeps it when its entry is dropped. early runs the removal ahead of that wave.
	wave  int
	early sync.Once
}

func newTasks(steps []*plan.Step) []*task {
	tasks := make([]*task, len(steps))
	for i, step := range steps {
		t := &task{Step: step, planned: step.Entry, wave: step.Entry.Wave}
		t.exists.settled, t.ready.settled = make(chan struct{}), make(chan struct{})
		live := step.Live
		t.live.Store(&live)
		for _, edge := range step.After {
			earlier := tasks[edge.Step]
			earlier.awaited, earlier.awaitedReady = true, earlier.awaitedReady || edge.Ready
		}
		if step.Repeat {
			t.first = tasks[slices.IndexFunc(steps, func(other *plan.Step) bool { return other.IsHook && other.ID() == step.ID() })]
		}
		tasks[i] = t
	}
	return tasks
}

func (t *task) current() object.JSON { return *t.live.Load() }

// dryRan reports whether the plan showed the server the very body that is sent.
func (t *task) dryRan() bool { return t.Checked == plan.CheckedServer && !t.Late }

// see takes in a newer state of a task's object.
func (r *run) see(t *task, live object.JSON) {
	r.LearnSecrets(t.Step, live)
	t.live.Store(&live)
}

func (r *run) applyAll(ctx context.Context) {
	shown := map[object.Ref][]string{}
	for _, finding := range r.Findings {
		if finding.Object != nil {
			shown[*finding.Object] = append(shown[*finding.Object], finding.Message)
		}
	}
	var running sync.WaitGroup
	for _, t := range r.tasks {
		t.warned = append(t.warned, shown[t.Ref]...)
		if t.Role == plan.RoleRemoval || t.Role == plan.RoleTest || t.IsDeleteHook() {
			continue
		}
		running.Go(func() {
			culprit := r.perform(ctx, t)
			t.exists.settle(culprit)
			t.ready.settle(culprit)
		})
	}
	running.Wait()
}

// perform runs one task, and returns the task to blame if it does not get there.
func (r *run) perform(ctx context.Context, t *task) *task {
	// The inventory's namespace is written before anything else.
	written := t.outcome.Type != ""
	for _, edge := range t.After {
		needed := &r.tasks[edge.Step].exists
		if edge.Ready {
			needed = &r.tasks[edge.Step].ready
		}
		<-needed.settled
		if needed.culprit != nil {
			if t.Role == plan.RoleObject && !written {
				r.skip(ctx, t, fmt.Sprintf("it needs %s, which failed", needed.culprit.Ref))
			}
			return needed.culprit
		}
	}

	ctx, cancel := r.sourceClock(ctx, t)
	defer cancel()
	if culprit := r.remover.awaitObstacles(ctx, t); culprit != nil {
		r.skip(ctx, t, fmt.Sprintf("it needs %s out of its way, which failed", culprit.Ref))
		return culprit
	}

	var err error
	switch {
	case t.Role == plan.RoleGate || t.Role == plan.RoleExternal && !t.awaited:
		return nil
	case t.Role == plan.RoleExternal:
		err = r.awaitExistence(ctx, t)
	case t.Action == plan.Unchanged:
		r.conclude(t, Unchanged, t.Reason)
		if t.Dormant {
			return nil
		}
	case !written:
		err = r.write(ctx, t)
	}
	if err == nil {
		if t.awaited && t.outcome.Type == Applied && strings.HasSuffix(t.Ref.Kind, "WebhookConfiguration") {
			time.Sleep(admissionLag)
		}
		t.exists.settle(nil)
		if t.awaitedReady || !r.options.NoWait && t.Role == plan.RoleObject {
			err = r.awaitReadiness(ctx, t)
		}
	}
	if err != nil {
		r.fail(ctx, t, err)
		return t
	}
	return nil
}

func (r *run) conclude(t *task, outcome, message string) {
	t.outcome = r.emit(Event{Type: outcome, Object: t.Ref, Message: message})
}

func (r *run) skip(ctx context.Context, t *task, why string) {
	if stopped(ctx) {
		why = "the run was stopped"
	}
	r.conclude(t, Skipped, why)
}

// Warning is the type of an event that passes on what a write brought to light. It is no outcome.
const Warning = "warning"

// warn emits the warnings that the plan did not have already.
func (r *run) warn(t *task, warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(t.warned, warning) {
			t.warned = append(t.warned, warning)
			r.emit(Event{Type: Warning, Object: t.Ref, Message: warning})
		}
	}
}

// waiting says what a task waits for, unless it has just said so.
func (r *run) waiting(t *task, what string) {
	if what != t.awaiting {
		t.awaiting = what
		r.emit(Event{Type: Waiting, Object: t.Ref, Message: what})
	}
}

// fail concludes a task that an error, the deadline or an interruption has stopped.
func (r *run) fail(ctx context.Context, t *task, err error) {
	ended := ctx.Err() != nil
	message := refusal.Abridge(err.Error())
	switch {
	case ended && !timedOut(ctx) && t.outcome.Type != "":
		// It was written; only the wait is cut short.
		return
	case ended && t.awaiting == "" && kube.MayHaveLanded(err):
		message = "the run stopped during its request, which may or may not have taken effect"
	case ended && (t.awaiting == "" || !timedOut(ctx)):
		r.skip(ctx, t, "the time was up before its turn")
		return
	case ended:
		message = "timed out waiting: " + t.awaiting
	}
	var hopeless hopelessError
	if live := t.current(); live != nil && (ended || errors.As(err, &hopeless)) {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		diagnosis := r.diagnoser.Diagnose(ctx, live)
		message = strings.Join(append([]string{message}, diagnosis.Lines()...), "\n")
		t.needsPerson = hopeless != "" || len(diagnosis.Cures) > 0
		if holders := r.remover.quotaHolders(t); len(holders) > 0 && strings.Contains(message, "exceeded quota: ") {
			message += "\nthe quota also counts the pods of " + phrase.Some(holders) + ", which kx deletes only once all else " +
				"is ready; delete that yourself, raise the quota, or use ApplyOptions.NoWait"
		}
	}
	if t.Source != "" {
		message = t.Source + ": " + message
	}
	r.conclude(t, Failed, message)
}
