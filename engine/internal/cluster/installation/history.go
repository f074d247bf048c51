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
	// Skipped is the state of a source that a run did not finish because another had failed.
	Skipped = "skipped"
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
	// Edited is true if the files had changes that the commit lacks.
	Edited bool `json:"edited,omitempty"`
	// Message is the user's own line about the run.
	Message string `json:"message,omitempty"`
	// Sources has the state of each source. Read it with Source.
	Sources []SourceState `json:"sources,omitempty"`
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

// LastStored returns the newest revision that is known to be written whole, or nil.
func (h History) LastStored() *Revision {
	for i := range slices.Backward(h.Revisions) {
		if h.Revisions[i].Stored {
			return &h.Revisions[i]
		}
	}
	return nil
}

// Current returns the newest revision, or nil.
func (h History) Current() *Revision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return &h.Revisions[len(h.Revisions)-1]
}

// Unsettled reports whether the cluster may not have what the newest revision holds of a source.
func (h History) Unsettled(source string) bool {
	return h.Current() != nil && h.Current().Source(SourceName(source)).Status != Succeeded
}

// LastGood returns the newest revision below a number that succeeded, or nil.
func (h History) LastGood(below int) *Revision {
	for i, revision := range slices.Backward(h.Revisions) {
		if revision.Number < below && revision.Status == Succeeded {
			return &h.Revisions[i]
		}
	}
	return nil
}

// SinceLastGood returns the revisions from the oldest that is the last good one of some sources, or all if one has none.
func (h History) SinceLastGood(sources []string) []Revision {
	first := h.Next()
	for _, source := range sources {
		good := h.LastGoodOf(source, h.Next())
		if good == nil {
			return h.Revisions
		}
		first = min(first, good.Number)
	}
	return slices.DeleteFunc(slices.Clone(h.Revisions), func(r Revision) bool { return r.Number < first })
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
		kept[i] = strconv.Itoa(revision.Number)
		if revision.Number == number {
			return &h.Revisions[i], nil
		}
	}
	return nil, fmt.Errorf("there is no revision %d; those that are kept: %s", number, cmp.Or(strings.Join(kept, ", "), "none"))
}

// With returns the history with a revision added, or put in place of the one that has its number. It keeps the newest
// few, the newest few that changed each source, and all that a rollback needs. Only the lease's holder may call it, so any
// other running revision is dead.
func (h History) With(revision Revision, keep int) History {
	all := History{Stores: slices.Clone(h.Stores)}
	for _, earlier := range h.Revisions {
		if earlier.Number != revision.Number {
			all.Revisions = append(all.Revisions, earlier.Abandoned())
		}
	}
	all.Revisions = append(all.Revisions, revision)
	kept := all.needed()
	changes := map[string]int{}
	for i, candidate := range slices.Backward(all.Revisions) {
		kept[candidate.Number] = kept[candidate.Number] || i >= len(all.Revisions)-keep
		for _, source := range revision.Sources {
			if candidate.Changed(source.Name) {
				changes[source.Name]++
				kept[candidate.Number] = kept[candidate.Number] || changes[source.Name] <= keep
			}
		}
	}
	all.Revisions = slices.DeleteFunc(all.Revisions, func(candidate Revision) bool { return !kept[candidate.Number] })
	for _, chunk := range revision.Chunks {
		if chunk.Namespace != "" && !slices.Contains(all.Stores, chunk.Namespace) {
			all.Stores = append(all.Stores, chunk.Namespace)
		}
	}
	return all
}

// needed returns the numbers of the newest revision, of the last good state of each of its sources, and of the revisions
// that an unfinished rollback leads to.
func (h History) needed() map[int]bool {
	current := h.Current()
	needed := map[int]bool{current.Number: true}
	if good := h.LastGood(h.Next()); good != nil {
		needed[good.Number] = true
	}
	for _, source := range current.Sources {
		if good := h.LastGoodOf(source.Name, h.Next()); good != nil {
			needed[good.Number] = true
		}
		if source.Status != Succeeded || current.Status != Succeeded && source.Since == current.Number {
			needed[source.RollbackTo] = true
		}
	}
	return needed
}

// Abandoned returns the revision as it reads once its run is dead.
func (r Revision) Abandoned() Revision {
	if r.Status != Running {
		return r
	}
	r.Status, r.Sources = Interrupted, slices.Clone(r.Sources)
	for i, source := range r.Sources {
		if source.Status == Running {
			r.Sources[i].Status = Interrupted
		}
	}
	return r
}
