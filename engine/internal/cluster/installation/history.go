package installation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultKeep is how many revisions an installation keeps unless its project says otherwise.
const DefaultKeep = 10

// The states of a revision.
const (
	// Running is stored while a run is at work. If that run is killed, the revision reads as Interrupted.
	Running     = "running"
	Succeeded   = "succeeded"
	Failed      = "failed"
	Interrupted = "interrupted"
)

// History lists an installation's revisions. It is part of the inventory, and so is written at no cost of its own.
type History struct {
	// Revisions has the oldest first.
	Revisions []Revision `json:"revisions,omitempty"`
	// Stores are the other namespaces that may hold parts of revisions.
	Stores []string `json:"stores,omitempty"`
}

// Revision describes one run that changed the installation, and says where the objects that it meant to apply are.
type Revision struct {
	Number int       `json:"number"`
	Status string    `json:"status"`
	Time   time.Time `json:"time"`
	User   string    `json:"user,omitempty"`
	Commit string    `json:"commit,omitempty"`
	// RollbackTo is the revision that the run went back to, if it was a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Summary says in a few words what the run was to change, and Failure why it did not succeed.
	Summary string  `json:"summary,omitempty"`
	Failure string  `json:"failure,omitempty"`
	Chunks  []Chunk `json:"chunks,omitempty"`
	// Stored is true once every chunk is known to be written. Only then may a later revision share them.
	Stored bool `json:"stored,omitempty"`
	// HasDeleteHooks spares kx delete from reading a revision that has none.
	HasDeleteHooks bool `json:"hasDeleteHooks,omitempty"`
}

// Current returns the newest revision, or nil.
func (h History) Current() *Revision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return &h.Revisions[len(h.Revisions)-1]
}

// Unsettled reports whether the newest revision is one that did not succeed.
func (h History) Unsettled() bool { return h.Current() != nil && h.Current().Status != Succeeded }

// LastGood returns the newest revision below a number that succeeded, or nil.
func (h History) LastGood(below int) *Revision {
	for i, revision := range slices.Backward(h.Revisions) {
		if revision.Number < below && revision.Status == Succeeded {
			return &h.Revisions[i]
		}
	}
	return nil
}

// SinceLastGood returns the last revision that succeeded and those after it, or all if none has.
func (h History) SinceLastGood() []Revision {
	good := h.LastGood(h.Next())
	return slices.DeleteFunc(slices.Clone(h.Revisions), func(r Revision) bool { return good != nil && r.Number < good.Number })
}

// Next returns the number that the next revision will have.
func (h History) Next() int {
	if current := h.Current(); current != nil {
		return current.Number + 1
	}
	return 1
}

// Find returns the revision with a number.
func (h History) Find(number int) (*Revision, error) {
	kept := make([]string, len(h.Revisions))
	for i, revision := range h.Revisions {
		if kept[i] = strconv.Itoa(revision.Number); revision.Number == number {
			return &h.Revisions[i], nil
		}
	}
	return nil, fmt.Errorf("there is no revision %d; those that are kept: %s", number, cmp.Or(strings.Join(kept, ", "), "none"))
}

// With returns the history with a revision added, or put in place of the one that has its number. It keeps the newest
// few, and always the last that succeeded. Only the lock's holder may call it, so any other running revision is dead.
func (h History) With(revision Revision, keep int) History {
	all := History{Stores: slices.Clone(h.Stores)}
	for _, earlier := range h.Revisions {
		if earlier.Status == Running {
			earlier.Status = Interrupted
		}
		if earlier.Number != revision.Number {
			all.Revisions = append(all.Revisions, earlier)
		}
	}
	all.Revisions = append(all.Revisions, revision)
	kept, good := History{Stores: all.Stores}, all.LastGood(all.Next())
	for i, candidate := range all.Revisions {
		if i >= len(all.Revisions)-keep || good != nil && candidate.Number == good.Number {
			kept.Revisions = append(kept.Revisions, candidate)
		}
	}
	for _, chunk := range revision.Chunks {
		if chunk.Namespace != "" && !slices.Contains(kept.Stores, chunk.Namespace) {
			kept.Stores = append(kept.Stores, chunk.Namespace)
		}
	}
	return kept
}
