package engine

import (
	"context"
	"time"

	"github.com/kx-engine/kx/engine/internal/apply"
	"github.com/kx-engine/kx/engine/internal/plan"
)

// ErrStalePlan means that Apply did not start, since an object or the inventory has changed since the plan was made.
var ErrStalePlan = plan.ErrStale

// ApplyOptions qualifies Apply. The zero value waits up to five minutes for everything to be ready.
type ApplyOptions struct {
	// NoWait skips the last wait. Waits that a later object depends on still happen.
	NoWait bool
	// Timeout bounds the whole run.
	Timeout time.Duration
	// Concurrency caps requests in flight. Zero means 32.
	Concurrency int
	// Immediate says that this is the first try of a plan that was made just now. If it is under a second old, Apply
	// then trusts what planning read, and saves reading every object again.
	Immediate bool
	OnEvent   func(Event)
}

// Result says what Apply did.
type Result struct {
	// Outcomes has each object's last word, in the plan's order: applied, unchanged, deleted, failed or skipped.
	Outcomes []Event
	Outputs  map[string]Output
}

// Apply executes a plan. If the run started, there is a Result, also beside an error. A failure skips only what depends
// on it, and all pruning. Cancelling the context stops the run and leaves the inventory accurate.
func (c *Cluster) Apply(ctx context.Context, p *Plan, options ApplyOptions) (*Result, error) {
	if !p.valid() {
		return nil, errNoPlan
	}
	run := apply.Options{NoWait: options.NoWait, Timeout: options.Timeout, Immediate: options.Immediate}
	if options.OnEvent != nil {
		run.Emit = func(event apply.Event) { options.OnEvent(publishEvent(event)) }
	}
	done, err := apply.Run(ctx, c.client.WithConcurrency(options.Concurrency), p.plan, run)
	if done == nil {
		return nil, publicError(err, p.plan.Secrets)
	}
	result := &Result{Outputs: publishOutputs(done.Outputs)}
	for _, outcome := range done.Outcomes {
		result.Outcomes = append(result.Outcomes, publishEvent(outcome))
	}
	return result, publicError(err, p.plan.Secrets)
}

func publishEvent(event apply.Event) Event {
	return Event{Type: EventType(event.Type), Time: event.Time, Object: Ref(event.Object), Message: event.Message}
}
