package engine

import (
	"cmp"
	"context"
	"iter"
	"reflect"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/apply"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation/inspect"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// EventUnknown takes the place of EventReady where an object does not say whether it is ready. The run goes on.
const EventUnknown EventType = apply.Unknown

// watchInterval is the pause between two readings by WatchStatus.
const watchInterval = 2 * time.Second

// Health is the state of one installed object: "ready", "progressing", "failed", "missing" or "unknown". Data that has
// left the input is "kept".
type Health struct {
	Ref
	// Source names the source that the object is from, if that is known.
	Source string `json:"source,omitempty"`
	State  string `json:"state"`
	// Message says what the state rests on. Further lines give causes: reasons of pods, events and the end of a log.
	Message string `json:"message"`
}

// Status is what an installation looks like now.
type Status struct {
	Objects []Health `json:"objects"`
	// Sources has the installed ones, with their charts. The status of each is the worst state among its objects.
	Sources []InstalledSource `json:"sources"`
	Outputs map[string]Output `json:"outputs"`
}

// Status reads an installation: by its inventory if the input has a name, and else by the input's objects.
func (c *Cluster) Status(ctx context.Context, in Input) (*Status, error) {
	bundle, survey, err := c.gather(ctx, in, 0, needMembers)
	if err != nil {
		return nil, err
	}
	return c.status(ctx, in, bundle, survey)
}

// WatchStatus reads the input once, and the installation every two seconds. It yields the first status and each that
// differs from the one before. The sequence ends with an error, which may be the context's.
func (c *Cluster) WatchStatus(ctx context.Context, in Input) iter.Seq2[*Status, error] {
	return func(yield func(*Status, error) bool) {
		bundle, survey, err := c.gather(ctx, in, 0, needMembers)
		for last := (*Status)(nil); err == nil; survey, err = c.survey(ctx, 0)() {
			var status *Status
			if status, err = c.status(ctx, in, bundle, survey); err != nil {
				break
			}
			if !reflect.DeepEqual(status, last) && !yield(status, nil) {
				return
			}
			last = status
			select {
			case <-time.After(watchInterval):
			case <-ctx.Done():
			}
		}
		yield(nil, cmp.Or(ctx.Err(), err))
	}
}

func (c *Cluster) status(ctx context.Context, in Input, bundle *pipeline.Bundle, survey planner.Cluster) (*Status, error) {
	cluster, ref := inspect.Cluster{Client: survey.Server, API: survey.API}, planner.InstallationOf(bundle, c.namespace)
	opened, err := inspect.OpenOrInfer(ctx, cluster, bundle, ref, in.selection())
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	objects, outputs, err := opened.Status(ctx, &readiness.Diagnoser{Client: c.client})
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	status := &Status{Objects: make([]Health, len(objects)), Outputs: publishOutputs(outputs)}
	for i, obj := range objects {
		status.Objects[i] = Health{Ref(obj.Object), obj.Source, obj.State, obj.Message}
	}
	status.Sources = publishSources(opened.SourceHealth(objects))
	return status, nil
}
