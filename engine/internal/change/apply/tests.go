package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
)

// Log is the type of an event that carries what a chart's test has written.
const Log = "log"

// tester runs the charts' test hooks.
type tester struct{ *run }

// runAll runs the tests of each chart that is ready, one at a time. As in Helm, a chart's first failure ends its tests.
func (r tester) runAll(ctx context.Context) {
	failedCharts := map[string]bool{}
	for _, t := range r.tasks {
		if t.outcome.Type == Failed || t.outcome.Type == Skipped {
			failedCharts[t.planned.Source] = true
		}
	}
	var started []*task
	for _, t := range r.tasks {
		switch source := t.planned.Source; {
		case t.Role != plan.RoleTest:
		case t.Dormant:
			r.conclude(t, Unchanged, t.Reason)
		case ctx.Err() != nil || failedCharts[source]:
			r.skip(ctx, t, "a test only runs once the rest of its chart has succeeded")
		default:
			err := r.create(ctx, t)
			if err == nil {
				started = append(started, t)
				err = r.awaitReadiness(ctx, t)
				r.showLogs(ctx, t)
			}
			if err != nil {
				failedCharts[source] = true
				r.fail(ctx, t, fmt.Errorf("the test failed: %w", err))
			}
		}
	}
	r.tidy(ctx, started)
}

// create replaces what an earlier run of the test has left. That may be newer than the plan, since a test can be one of
// this run's other hooks too.
func (r tester) create(ctx context.Context, t *task) error {
	if err := binder(r).awaitKind(ctx, t); err != nil {
		return err
	}
	live, err := r.client.Get(ctx, t.Target())
	if err != nil {
		return err
	}
	if live != nil && (annotation.HookOf(live) == nil || r.Owner(live) != "") {
		return errors.New("an object that is no hook of this chart has taken its name since the plan")
	}
	t.Live, t.Action = live, plan.Create
	r.see(t, live)
	// What the deletion rules protect, such as a claim, is updated in place.
	request := guard.Request{Step: t.Step, Cause: guard.Replacement, Live: live}
	if live != nil && hook.Replaces(t.Options.Hook) && (t.Options.Hook.Runs || guard.New(r.found, nil, nil).Screen(request).Outcome == guard.Delete) {
		t.Action = plan.Replace
	}
	err = r.write(ctx, t)
	t.Entry = t.planned // a test is no member
	return err
}

func (r tester) showLogs(ctx context.Context, t *task) {
	if !t.Options.Hook.Runs || stopped(ctx) {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	for _, log := range r.diagnoser.Logs(ctx, t.current()) {
		r.emit(Event{Type: Log, Object: t.Ref, Message: log})
	}
}

// tidy applies the tests' delete policies. A test that has not finished stays, with all that it may be using.
func (r tester) tidy(ctx context.Context, started []*task) {
	if stopped(ctx) {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	states := make([]readiness.State, len(started))
	for i, t := range started {
		states[i] = readiness.Judge(ctx, r.client, t.current(), t.Options, r.Health).State
	}
	for i, t := range started {
		if hook.PolicyDeletes(t.Options.Hook, states[i], states) {
			r.deleteByPolicy(ctx, t)
		}
	}
}
