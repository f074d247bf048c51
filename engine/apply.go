package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/apply"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// EventKept is the outcome of data that has left the input and stays in the cluster.
const EventKept EventType = apply.Kept

// ErrStalePlan means that Apply did not start, since an object or the inventory has changed since the plan was made.
var ErrStalePlan = plan.ErrStale

// ApplyOptions qualifies Apply. The zero value waits up to five minutes for everything to be ready.
type ApplyOptions struct {
	// NoWait skips the last wait. Waits that a later object depends on still happen.
	NoWait bool
	// Timeout bounds the whole run.
	Timeout time.Duration
	// Spent is the part of Timeout that the caller has used already, as on planning.
	Spent time.Duration
	// RollbackOnFailure takes each source that the run changed back to its last good state if the run fails or times out, and implies the last wait. After
	// a first install it removes what the run created. It needs a named installation.
	RollbackOnFailure bool
	// RollbackTimeout bounds the way back. Zero means Timeout, or a minute if that is longer.
	RollbackTimeout time.Duration
	// Message is a line of the user's, which the history shows with the run's revision.
	Message string
	// Concurrency caps requests in flight. Zero means 32.
	Concurrency int
	// Immediate lets the first Apply of a plan that is under a second old trust what planning read, which saves reading
	// every object again.
	Immediate bool
	OnEvent   func(Event)
}

// Result says what Apply did.
type Result struct {
	// Outcomes has each object's last word, in the plan's order: applied, unchanged, deleted, kept, failed or skipped.
	Outcomes []Event
	// Sources has the outcome of each source that took part.
	Sources []SourceOutcome
	Outputs map[string]Output
	// ReadinessUnknown lists the objects that were waited for and did not say whether they are ready.
	ReadinessUnknown []Ref
	// Notes are those of the charts that a successful run changed.
	Notes []Note
	// Revision is the number of the revision that the run stored, or 0.
	Revision int
	// Rollback is set where the run failed and ApplyOptions.RollbackOnFailure took effect.
	Rollback *Rollback
}

// SourceOutcome says how a run ended for one source.
type SourceOutcome struct {
	Name string `json:"name"`
	// Status is "succeeded", "failed", "interrupted", or "skipped" if the run did not finish it because another had failed.
	Status string `json:"status"`
}

// Rollback says how the way back from a failed run went.
type Rollback struct {
	// Plan is nil if none could be made, and Result if the plan did not start.
	Plan   *Plan
	Result *Result
	// Err is nil if the installation is back in its last good state.
	Err error
}

// Apply executes a plan. If the run started, there is a Result, also beside an error. A failure skips only what depends
// on it, and all pruning. Cancelling the context stops the run and leaves the inventory accurate.
func (c *Cluster) Apply(ctx context.Context, p *Plan, options ApplyOptions) (*Result, error) {
	if !p.valid() {
		return nil, errNoPlan
	}
	if options.RollbackOnFailure && (!p.plan.Named() || p.plan.Mode == plan.ModeDelete) {
		return nil, errors.New("only an apply of a named installation can be rolled back; set Input.Name, or name in kx.yaml")
	}
	run := apply.Options{NoWait: options.NoWait && !options.RollbackOnFailure, Timeout: options.Timeout, Spent: options.Spent, Message: options.Message}
	run.Immediate = !p.tried.Swap(true) && options.Immediate
	unknown := map[Ref]bool{}
	run.Emit = func(event apply.Event) {
		if event.Type == apply.Unknown {
			unknown[Ref(event.Object)] = true
		}
		if options.OnEvent != nil {
			options.OnEvent(publishEvent(event))
		}
	}
	done, err := apply.Run(ctx, c.client.WithConcurrency(options.Concurrency), p.plan, run)
	err = publicError(err, p.plan.Secrets)
	if done == nil {
		return nil, err
	}
	result := &Result{Outputs: publishOutputs(done.Outputs), Revision: done.Revision}
	if err == nil {
		result.Notes = notesOf(done.Found)
	}
	for _, source := range done.Sources {
		result.Sources = append(result.Sources, SourceOutcome(source))
	}
	for _, outcome := range done.Outcomes {
		result.Outcomes = append(result.Outcomes, publishEvent(outcome))
		if unknown[Ref(outcome.Object)] {
			result.ReadinessUnknown = append(result.ReadinessUnknown, Ref(outcome.Object))
		}
	}
	// After Ctrl-C or a lost lock, the installation is no longer this run's to change.
	if err != nil && options.RollbackOnFailure && ctx.Err() == nil && !errors.Is(err, installation.ErrLeaseLost) {
		result.Rollback = c.undo(ctx, done, options)
		err = fmt.Errorf("%w; %s", err, result.Rollback.outcome())
	}
	return result, err
}

func (c *Cluster) undo(ctx context.Context, failed *apply.Result, options ApplyOptions) *Rollback {
	started, timeout := time.Now(), cmp.Or(options.RollbackTimeout, max(cmp.Or(options.Timeout, apply.DefaultTimeout), time.Minute))
	planning, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var made *plan.Plan
	surveyed, err := c.survey(planning, options.Concurrency)()
	if err == nil {
		made, err = planner.MakeUndo(planning, surveyed, failed.Found, failed.Revision)
	}
	back := &Rollback{}
	back.Plan, back.Err = publish(made, &pipeline.Bundle{Secrets: failed.Found.Secrets}, err)
	if back.Err != nil {
		return back
	}
	if options.OnEvent != nil {
		options.OnEvent(Event{Type: EventProgress, Time: time.Now(), Message: "the run failed, so kx goes back to " + back.destination()})
		for _, warning := range back.Plan.Warnings {
			options.OnEvent(Event{Type: EventProgress, Time: time.Now(), Message: "warning: " + warning.String()})
		}
	}
	back.Result, back.Err = c.Apply(ctx, back.Plan, ApplyOptions{
		Timeout: timeout, Spent: time.Since(started), Concurrency: options.Concurrency, Immediate: true, OnEvent: options.OnEvent,
	})
	return back
}

func (r *Rollback) destination() string {
	switch {
	case r.Plan.RollbackTo > 0:
		return fmt.Sprintf("revision %d", r.Plan.RollbackTo)
	case r.Plan.plan.Mode == plan.ModeDelete:
		return "the state before the install"
	}
	return "the state before the run"
}

func (r *Rollback) outcome() string {
	if errors.Is(r.Err, planner.ErrNothingToUndo) {
		return r.Err.Error()
	} else if r.Err != nil {
		return fmt.Sprintf("the rollback failed too: %v", r.Err)
	}
	return "rolled back to " + r.destination()
}

func publishEvent(event apply.Event) Event {
	return Event{Type: EventType(event.Type), Time: event.Time, Object: Ref(event.Object), Message: event.Message}
}
