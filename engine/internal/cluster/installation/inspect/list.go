package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// Summary describes an installation by its inventory alone.
type Summary struct {
	installation.Ref
	Environment string
	// Created is when the inventory was first written, and Updated when the current revision was.
	Created, Updated time.Time
	Revision         int
	Status           string
	Sources          []SourceSummary
	Kept             []object.Ref
	// Err is set if the inventory cannot be read.
	Err error
}

// SourceSummary describes one source of an installation.
type SourceSummary struct {
	installation.Source
	Status string
}

// The states that an installation can have beside those of a revision.
const (
	// statusUnknown is that of one without a history, which is where outcomes are recorded.
	statusUnknown = "unknown"
	// statusDeleted is that of one of which only kept data is left.
	statusDeleted = "deleted"
)

// List describes the installations in a namespace, or with "" in all, sorted by namespace and name.
func List(ctx context.Context, client kube.Reader, namespace string) ([]Summary, error) {
	found, err := installation.FindAll(ctx, client, namespace)
	if err != nil {
		return nil, fmt.Errorf("looking for installations: %w", err)
	}
	summaries := make([]Summary, len(found))
	var reads sync.WaitGroup
	for n, parent := range found {
		reads.Go(func() {
			summaries[n] = summarise(ctx, client, parent.Ref)
			summaries[n].Created, summaries[n].Updated = parent.Created, cmp.Or(summaries[n].Updated, parent.Created)
		})
	}
	reads.Wait()
	slices.SortFunc(summaries, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return summaries, ctx.Err()
}

func summarise(ctx context.Context, client kube.Reader, ref installation.Ref) Summary {
	summary := Summary{Ref: ref, Status: statusUnknown}
	inventory, err := installation.Read(ctx, client, ref)
	if err != nil {
		summary.Err = err
		return summary
	}
	opened := Installation{Cluster: Cluster{Client: client}, Ref: ref, Record: inventory.Record}
	opened.noteDeadRun(ctx)
	summary.Environment = opened.Environment
	current := opened.Current()
	if current != nil {
		summary.Revision, summary.Updated, summary.Status = current.Number, current.Time, current.Status
	}
	for _, name := range opened.MemberSources() {
		source := SourceSummary{opened.Source(name), statusUnknown}
		source.Name = name
		if current != nil {
			source.Status = current.Source(name).Status
		}
		// A run on one source that succeeds does not make the whole good.
		if summary.Status == installation.Succeeded {
			summary.Status = source.Status
		}
		summary.Sources = append(summary.Sources, source)
	}
	for _, entry := range opened.Kept {
		summary.Kept = append(summary.Kept, entry.Ref())
	}
	if len(opened.Entries) == 0 && len(opened.Kept) > 0 {
		summary.Status = statusDeleted
	}
	return summary
}
