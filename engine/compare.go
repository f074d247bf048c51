package engine

import (
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// compareBundles returns the differences between two sets of objects as a plan that can be neither applied nor saved.
// The Secret values and sensitive values of both sets are masked.
func compareBundles(before, after *pipeline.Bundle) (*Plan, error) {
	made, err := planner.Difference(before, after)
	compared, err := publish(made, after, err)
	if err != nil {
		return nil, err
	}
	compared.plan = nil
	return compared, nil
}
