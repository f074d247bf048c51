package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
)

// SourceOutcome says how a run ended for one of the sources that took part in it.
type SourceOutcome struct {
	Name string
	// Status is one of the states of a revision, or installation.Skipped.
	Status string
}

// sourceOutcomes judges each source by its own objects. No task may be running.
func (r *run) sourceOutcomes(ctx context.Context) (outcomes []SourceOutcome) {
	statuses := map[string]string{}
	for _, t := range r.tasks {
		name := installation.SourceName(t.planned.Source)
		unfinished := t.outcome.Type == Skipped || t.Role == plan.RoleObject && !t.ready.reached()
		switch {
		case t.Role == plan.RoleGate || t.Role == plan.RoleExternal:
		case stopped(ctx) && (unfinished || t.outcome.Type == Failed):
			statuses[name] = installation.Interrupted
		case t.outcome.Type == Failed:
			statuses[name] = installation.Failed
		case unfinished:
			statuses[name] = cmp.Or(statuses[name], installation.Skipped)
		}
	}
	for _, source := range r.found.SourceRuns() {
		outcomes = append(outcomes, SourceOutcome{source.Name, cmp.Or(statuses[source.Name], installation.Succeeded)})
	}
	return outcomes
}

// sourceStates returns how the sources stand as a revision begins. Those that the run changes are running, and the others
// are as in the revision before.
func (l *ledger) sourceStates(number int) (states []installation.SourceState) {
	record, current := l.Record(), l.history.Current()
	runs := map[string]plan.SourceRun{}
	for _, run := range l.found.SourceRuns() {
		runs[run.Name] = run
	}
	for _, name := range record.MemberSources() {
		state := installation.SourceState{Name: name, Status: installation.Running, Since: number, RollbackTo: runs[name].RollbackTo}
		switch _, takesPart := runs[name]; {
		case runs[name].Changed:
			state.Leaving = !slices.ContainsFunc(l.found.Steps, func(step *plan.Step) bool {
				return step.Role == plan.RoleObject && !step.IsDeleteHook() && installation.SourceName(step.Entry.Source) == name
			})
		case current != nil:
			state = current.Source(name)
			if state.Status == installation.Running {
				state.Status = installation.Interrupted
			}
		case !takesPart:
			state.Status = installation.Skipped
		}
		state.Chart, state.Version = record.Source(name).Chart, record.Source(name).Version
		states = append(states, state)
	}
	return states
}

// concludeSources puts the run's outcomes into the states, and drops the sources that it has removed.
func (l *ledger) concludeSources(states []installation.SourceState, outcomes []SourceOutcome) []installation.SourceState {
	states = slices.Clone(states)
	for i, state := range states {
		if j := slices.IndexFunc(outcomes, func(o SourceOutcome) bool { return o.Name == state.Name }); j >= 0 && l.vouchesFor(state, outcomes[j]) {
			states[i].Status = outcomes[j].Status
		}
	}
	remaining := l.Record().MemberSources()
	return slices.DeleteFunc(states, func(state installation.SourceState) bool { return !slices.Contains(remaining, state.Name) })
}

// vouchesFor reports whether a run's outcome for a source replaces the state that it had. Only a run that waits can tell
// that a failure has passed, and one that did not get to an unchanged source knows nothing new of it.
func (l *ledger) vouchesFor(state installation.SourceState, outcome SourceOutcome) bool {
	switch {
	case state.Status == installation.Running || outcome.Status == installation.Failed:
		return true
	case outcome.Status != installation.Succeeded:
		return false
	}
	return !l.options.NoWait || state.Status != installation.Failed
}

// settles reports whether a run that changed nothing has found a source in order that was not. That state is then the one
// for a rollback to return to.
func (l *ledger) settles(outcomes []SourceOutcome, failure error) bool {
	current := l.history.Current()
	if current == nil || !l.keepsHistory() {
		return false
	}
	recovered := slices.ContainsFunc(outcomes, func(outcome SourceOutcome) bool {
		state := current.Source(outcome.Name)
		return state.Status != installation.Succeeded && outcome.Status == installation.Succeeded && l.vouchesFor(state, outcome)
	})
	// A run may also have failed for a cause that is no source's, such as an output without a value.
	return recovered || failure == nil && !l.Options.Partial() && current.Status != installation.Succeeded &&
		(!l.options.NoWait || current.Status != installation.Failed)
}

// sourceClock returns the context for a task of a source that sets its own timeout. That time runs from the source's first
// task. Where any source sets one, the others have the run's timeout in the same way.
func (r *run) sourceClock(ctx context.Context, t *task) (context.Context, context.CancelFunc) {
	timeouts := r.layout().Timeouts
	if len(timeouts) == 0 || t.Role != plan.RoleObject {
		return ctx, func() {}
	}
	source := installation.SourceName(t.planned.Source)
	return context.WithDeadline(ctx, r.sourceDeadlines.Get(source, func() time.Time {
		return time.Now().Add(cmp.Or(timeouts[source], r.options.Timeout))
	}))
}

// extraTime is what the sources' own timeouts add to the run's.
func extraTime(p *plan.Plan) (extra time.Duration) {
	if p.Draft != nil {
		for _, source := range p.SourceRuns() {
			extra += p.Draft.Layout.Timeouts[source.Name]
		}
	}
	return extra
}
