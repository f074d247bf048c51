package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/planner"
)

// Health is the state of one installed object: "ready", "progressing", "failed", "missing" or "unknown".
type Health struct {
	Ref
	State   string `json:"state"`
	Message string `json:"message"`
}

// Status is what an installation looks like now.
type Status struct {
	Objects []Health          `json:"objects"`
	Outputs map[string]Output `json:"outputs"`
}

// Status reads an installation: by its inventory if the input has a name, and else by the input's objects.
func (c *Cluster) Status(ctx context.Context, in Input) (*Status, error) {
	bundle, survey, err := c.gather(ctx, in, 0, needMembers)
	if err != nil {
		return nil, err
	}
	objects, outputs, err := planner.Status(ctx, survey, bundle, c.namespace)
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	status := &Status{Objects: make([]Health, len(objects)), Outputs: publishOutputs(outputs)}
	for i, obj := range objects {
		status.Objects[i] = Health{Ref(obj.Object), obj.State, obj.Message}
	}
	return status, nil
}
