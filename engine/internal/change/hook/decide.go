package hook

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
)

// Situation is all that decides what a run does about one hook.
type Situation struct {
	Hook *annotation.Hook
	// State has been brought up to date with the live object.
	State     State
	Operation string
	// ChartChanges is true if the run writes or removes an object of the chart, or a hook of this operation has changed.
	ChartChanges bool
	// OnlyAdopts is true if a Helm release joins the installation as it stands.
	OnlyAdopts bool
	// Disabled is true if the user wants no hooks to run.
	Disabled bool
	// Lost is true for a hook that is meant to stay in the cluster, has run, and is gone.
	Lost bool
}

// Action is what a run does about a hook.
type Action int

// The actions.
const (
	// Leave does nothing, and the hook need not exist.
	Leave Action = iota
	// Run creates the hook, or replaces the one that is there.
	Run
	// Restore creates a hook that was lost, and runs no other.
	Restore
	// Await waits for a hook that an earlier run started.
	Await
	// Abandon removes what is left of a hook of the run that a rollback undoes.
	Abandon
)

// Decide returns what to do, and the reason that the plan shows.
func Decide(s Situation) (Action, string) {
	belongs, rollback := s.Hook.RunsOn(s.Operation), s.Operation == annotation.Rollback
	switch {
	case rollback && s.State.Unfinished() && s.Hook.Runs && (!belongs || s.Disabled):
		return Abandon, "a hook of the run that failed"
	case s.Disabled:
		return Leave, "hooks are turned off"
	case s.OnlyAdopts && s.Hook.Runs:
		return Leave, "the chart only changes hands, which is no upgrade"
	case belongs && s.ChartChanges, s.State.Unfinished() && (belongs || !rollback):
		return Run, "a Helm " + s.Operation + " hook"
	case s.Lost:
		return Restore, "a hook that is meant to stay, and is gone"
	case s.State == Running && !rollback:
		return Await, "a hook that an earlier run did not wait for"
	}
	return Leave, "a hook that is not due"
}

// Next is the state that a run records before it takes the action.
func (a Action) Next(current State) State {
	switch {
	case a == Run || a == Restore:
		return Pending
	case a == Abandon, a == Leave && current.Unfinished():
		return NotRun
	}
	return current
}

// Replaces reports whether a hook that exists is deleted before it runs. A Job or Pod runs again only as a new object,
// whatever its policy.
func Replaces(hook *annotation.Hook) bool { return hook.DeleteBefore() || hook.Runs }

// PolicyDeletes reports whether a hook's policy has it deleted at the end of a run. chart has the live states of the
// chart's hooks in that run. While one of them still runs, it may be using the others.
func PolicyDeletes(hook *annotation.Hook, live readiness.State, chart []readiness.State) bool {
	if live == readiness.Failed {
		return hook.DeleteAfter(false)
	}
	return hook.DeleteAfter(true) && !slices.Contains(chart, readiness.Pending)
}

// Member is what one object of a chart tells about whether the chart is installed.
type Member struct {
	IsHook bool
	State  State
	// Installing is true if it is a hook of an install that has not succeeded.
	Installing bool
	// Exists is true if it is in the cluster. It is false for what outlives an uninstall: Namespaces, CRDs and kept data.
	Exists bool
}

// OperationOn says whether applying a chart installs or upgrades it. An install that failed is an install the next time.
func OperationOn(members []Member) string {
	switch {
	case slices.ContainsFunc(members, func(m Member) bool { return m.Installing }):
	case slices.ContainsFunc(members, func(m Member) bool { return m.IsHook && m.State == Succeeded || !m.IsHook && m.Exists }):
		return annotation.Upgrade
	}
	return annotation.Install
}
