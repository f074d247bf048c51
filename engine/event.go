package engine

import "time"

// Ref names one Kubernetes object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// String gives the form used in messages, such as "Deployment shop/web".
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// EventType says what an Event reports. Later releases may add types.
type EventType string

// Events about one object, from Apply.
const (
	EventApplied   EventType = "applied"
	EventUnchanged EventType = "unchanged"
	EventWaiting   EventType = "waiting"
	EventReady     EventType = "ready"
	EventDeleted   EventType = "deleted"
	EventFailed    EventType = "failed"
	EventSkipped   EventType = "skipped"
	// EventWarning carries a warning about a write that the plan did not have already. It is no outcome.
	EventWarning EventType = "warning"
)

// Events about the run, from any call.
const (
	// EventProgress announces slow work, such as compiling a module or waiting for the lock.
	EventProgress EventType = "progress"
	// EventLog carries what a transform wrote to stderr, led by the step's name. With an Object, it carries the log of
	// a chart's test.
	EventLog EventType = "log"
)

// Event is one report of progress. Secret values in Message are masked. A call delivers its events one at a time.
type Event struct {
	Type    EventType `json:"event"`
	Time    time.Time `json:"time"`
	Object  Ref       `json:"object,omitzero"`
	Message string    `json:"message"`
}
