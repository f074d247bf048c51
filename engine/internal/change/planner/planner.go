// Package planner decides what applying objects to a cluster would do, and writes nothing.
//
// A plan is made in passes. Each takes the result of the one before, which it embeds, and so cannot see what a later
// pass finds:
//
//	request   what was asked, and the inventory           request.go, delete.go, rollback.go
//	select    a step for each object that takes part      select.go
//	observe   the live object of each step                observe.go
//	decide    what to do about each object of the input   decide.go
//	guard     what becomes of the members that leave      removals.go
//	order     which steps stand in another's way          obstacles.go
//	review    accidents and risks; the finished plan      review.go
package planner

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// oldestMinor is the first version of Kubernetes 1 with strict field validation.
const oldestMinor = 25

// Make plans applying a bundle. namespace is the default where the bundle sets none. With the zero Cluster it plans for
// an empty one, and contacts nothing.
func Make(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*plan.Plan, error) {
	if len(bundle.Objects) == 0 {
		return nil, errors.New("the input has no objects; to remove an installation, delete it")
	}
	if minor := cluster.Minor(); minor > 0 && minor < oldestMinor {
		return nil, fmt.Errorf("the cluster runs Kubernetes %s, which may drop a misspelt field without a word; kx applies only to 1.%d or later",
			cluster.Version, oldestMinor)
	}
	if cluster.Server == nil {
		cluster.API = builtinAPI()
	}
	asked, err := newRequest(ctx, cluster, plan.ModeApply, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	made, err := makePlan(ctx, asked)
	if findings, ok := errors.AsType[manifest.Findings](err); ok {
		return nil, bundle.Relocate(ctx, findings)
	}
	if err == nil {
		made.Findings = bundle.Relocate(ctx, made.Findings)
	}
	return made, err
}

func makePlan(ctx context.Context, asked *request) (*plan.Plan, error) {
	observed, err := selectAndObserve(ctx, asked, asked.expectedOperations())
	if err != nil {
		return nil, err
	}
	// Only the live objects can tell that a chart which is new to the inventory is installed already.
	if actual, differs := observed.correctedOperations(); differs {
		if observed, err = selectAndObserve(ctx, asked, actual); err != nil {
			return nil, err
		}
	}
	decided, err := decide(ctx, observed)
	if err != nil {
		return nil, err
	}
	guarded, err := guardDeletions(ctx, decided)
	if err != nil {
		return nil, err
	}
	return review(ctx, order(ctx, guarded))
}

func selectAndObserve(ctx context.Context, asked *request, operations map[string]string) (*observation, error) {
	selected, err := selectSteps(ctx, asked, operations)
	if err != nil {
		return nil, err
	}
	return observe(ctx, selected)
}
