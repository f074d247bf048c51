// Package hook decides when a chart's hooks run, and what the inventory then says of them. Planning and applying both
// ask it. A hook moves through these states:
//
//	NotRun ──due──> Pending ──> Succeeded ──due──> Pending ...
//	                   │ ├────> Running ──> Succeeded or Failed
//	                   │ └────> Failed ──the next run──> Pending
//	                   └─ stays Pending if the run stops before the rest of the chart is written
package hook

import (
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
)

// State says how far a hook has come. The inventory stores it.
type State string

// The states.
const (
	// NotRun is a hook that has never been due.
	NotRun State = "not-run"
	// Pending is written before a run starts the hook, so that it still stands if that run is killed.
	Pending State = "pending"
	// Running is a hook that had not finished when a run ended without waiting.
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
)

// StateOf returns the state that an entry records.
func StateOf(entry installation.Entry) State {
	switch {
	case !entry.Exists():
		return NotRun
	case entry.Hook != "":
		return State(entry.Hook)
	// The first inventories had no key for it.
	case entry.Digest == "":
		return Pending
	case entry.Finished:
		return Succeeded
	case entry.UID != "":
		return Running
	}
	return NotRun
}

// Unfinished reports whether the hook was due and has yet to succeed.
func (s State) Unfinished() bool { return s == Pending || s == Failed }

// Observed is the state of a running hook once kx has looked at it. One that is gone may have failed.
func (s State) Observed(exists bool, live readiness.State) State {
	if s == Running && (!exists || live == readiness.Failed) {
		return Failed
	}
	return s
}

// Ended is the state of a hook that a run has started or waited for. chartWritten is true if that run wrote all the
// chart's objects and none of its hooks failed. Without that, all its hooks run again, as they do when Helm tries again.
func Ended(live readiness.State, chartWritten bool) State {
	switch {
	case live == readiness.Failed:
		return Failed
	case !chartWritten:
		return Pending
	case live == readiness.Pending:
		return Running
	}
	return Succeeded
}

// Lasting reports whether an entry is that of a hook that has run and is meant to stay in the cluster.
func Lasting(entry installation.Entry) bool { return entry.Lasting && entry.UID != "" }
