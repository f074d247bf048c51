// Package apply executes a plan: each object as soon as what it needs is there, then the removals.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/rights"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

const (
	// DefaultTimeout bounds a run unless the caller says otherwise.
	DefaultTimeout = 5 * time.Minute
	// freshFor is how long after it was made a plan runs without its objects being read again.
	freshFor = time.Second
	// aftermath bounds what must still happen once the run's own time is up: diagnosis, the inventory and the lease.
	aftermath = 20 * time.Second
)

// The types of events. Applied, Unchanged, Deleted, Kept, Failed and Skipped are also outcomes.
const (
	Applied   = "applied"
	Unchanged = "unchanged"
	Waiting   = "waiting"
	Ready     = "ready"
	Deleted   = "deleted"
	Kept      = "kept"
	Failed    = "failed"
	Skipped   = "skipped"
	Progress  = "progress"
)

// Event reports on an object, or with type Progress on the run.
type Event struct {
	Type    string
	Time    time.Time
	Object  object.Ref
	Message string
}

// Options qualifies a run.
type Options struct {
	// NoWait skips the waits that nothing later depends on.
	NoWait  bool
	Timeout time.Duration
	// Spent is the part of Timeout that planning has used.
	Spent time.Duration
	// Immediate lets a plan that was made a moment ago run without its objects being read again.
	Immediate bool
	// Message is stored with the revision.
	Message string
	Emit    func(Event)
}

// Result says what happened to each object.
type Result struct {
	Outcomes []Event
	Sources  []SourceOutcome
	Outputs  []plan.Output
	// Revision is the number of the revision that the run stored, or 0.
	Revision int
	// Found is the plan with its objects as the run found them.
	Found *plan.Plan
}

// run is one execution of a plan.
type run struct {
	// Plan is the run's own copy, whose steps follow their objects as the run goes.
	*plan.Plan
	options   Options
	client    *kube.Client
	watcher   *kube.Watcher
	bodies    *ssa.Bodies
	flow      *secret.Flow
	diagnoser readiness.Diagnoser
	tasks     []*task
	outputs   []plan.Output

	ledger  *ledger
	remover *remover
	// found is the plan with its objects as they were when the run began. Nothing changes it.
	found *plan.Plan
	abort context.CancelCauseFunc
	// writesObjects is true if the plan changes anything.
	writesObjects bool
	// begun is when the run last knew that the plan holds.
	begun time.Time

	sourceDeadlines parallel.Memo[string, time.Time]
	kinds           sync.Map
	emitting        sync.Mutex
}

// Run executes a plan. The result is nil if the run could not start; the error wraps plan.ErrStale if the cluster has
// changed since the plan was made.
func Run(ctx context.Context, client *kube.Client, p *plan.Plan, options Options) (*Result, error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.NoWait = options.NoWait && !p.RunsTests()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	ctx, cancel := context.WithTimeout(ctx, options.Timeout+extraTime(p)-options.Spent)
	defer cancel()

	r := &run{Plan: p.Copy(), options: options, client: client, abort: abort, begun: time.Now()}
	r.ledger, r.remover = &ledger{run: r}, &remover{run: r}
	result, err := r.execute(ctx)
	return result, r.Secrets.Error(err)
}

func (r *run) execute(ctx context.Context) (*Result, error) {
	client := r.client
	fresh := r.options.Immediate && time.Since(r.Made) < freshFor && r.Cluster.Server == client.Server()
	if !fresh {
		if err := r.verifyCluster(ctx, client); err != nil {
			return nil, err
		}
	}
	if err := rights.Check(ctx, client, r.Plan); err != nil {
		return nil, err
	}
	r.client = client.Patient()
	r.watcher = kube.NewWatcher(ctx, r.client)
	r.bodies = r.Bodies(r.client)
	r.flow = secret.NewFlow(plan.LiveLookup(ctx, r.client))
	r.diagnoser.Client, r.diagnoser.Secrets, r.diagnoser.Rules = client, r.Secrets, r.Health
	r.writesObjects = r.Changes()
	defer r.ledger.unlock(ctx)
	if err := r.ledger.begin(ctx, fresh); err != nil {
		return nil, err
	}

	r.begun = time.Now()
	memory := chartMemory{r}
	err := memory.storeDuring(ctx, r.applyAll)
	err = errors.Join(err, binder{r}.readOutputs(ctx))
	r.finishHooks(ctx, func(t *task) bool { return !t.IsDeleteHook() })
	tester{r}.runAll(ctx)
	err = errors.Join(err, r.remover.removeAll(ctx, err == nil))
	err = errors.Join(err, memory.finish(ctx, err == nil && r.allWell(ctx)))
	err = errors.Join(err, r.ledger.end(ctx, errors.Join(r.verdict(ctx, r.result()), err)))
	result := r.result()
	result.Sources = r.sourceOutcomes(ctx)
	return result, errors.Join(r.verdict(ctx, result), err)
}

func (r *run) result() *Result {
	result := &Result{Outputs: r.outputs, Found: r.found}
	if r.ledger.draft != nil {
		result.Revision = r.ledger.draft.Number
	}
	for _, t := range r.tasks {
		if t.outcome.Type != "" {
			result.Outcomes = append(result.Outcomes, t.outcome)
		}
	}
	return result
}

// verdict is the error that sums up a run in which something was left undone.
func (r *run) verdict(ctx context.Context, result *Result) error {
	counts := map[string]int{}
	for _, outcome := range result.Outcomes {
		counts[outcome.Type]++
	}
	switch cause := context.Cause(ctx); {
	case cause != nil && !timedOut(ctx):
		return cause
	case counts[Failed]+counts[Skipped] == 0:
		return nil
	case timedOut(ctx) && slices.ContainsFunc(r.tasks, func(t *task) bool { return t.needsPerson }):
		return fmt.Errorf("timed out after %s, with %d failed and %d skipped", r.options.Timeout, counts[Failed], counts[Skipped])
	case timedOut(ctx):
		return fmt.Errorf("timed out after %s, with %d failed and %d skipped; ApplyOptions.Timeout allows longer",
			r.options.Timeout, counts[Failed], counts[Skipped])
	}
	return fmt.Errorf("%d failed and %d skipped", counts[Failed], counts[Skipped])
}

func timedOut(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// stopped reports whether the caller or a lost lease has ended the run. After a timeout it may still tidy up.
func stopped(ctx context.Context) bool { return ctx.Err() != nil && !timedOut(ctx) }

// afterwards returns a context for what must happen even though the run's own has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), aftermath)
}

func (r *run) emit(event Event) Event {
	event.Time, event.Message = time.Now(), r.Secrets.Text(event.Message)
	if r.options.Emit != nil {
		r.emitting.Lock()
		defer r.emitting.Unlock()
		r.options.Emit(event)
	}
	return event
}

// allWell reports whether nothing has failed or been skipped so far. No task may be running.
func (r *run) allWell(ctx context.Context) bool {
	for _, t := range r.tasks {
		if t.outcome.Type == Failed || t.outcome.Type == Skipped {
			return false
		}
	}
	return ctx.Err() == nil
}
