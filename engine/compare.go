package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/review"
)

// compareBundles returns the differences between two sets of objects as a plan that can be neither applied nor saved.
// The Secret values and sensitive values of both sets are masked.
func compareBundles(before, after *pipeline.Bundle) (*Plan, error) {
	made, err := review.Pair{Before: before, After: after}.Difference()
	return publishComparison(made, after, err)
}

// reviewPair is compareBundles with the findings that the earlier objects did not have.
func reviewPair(ctx context.Context, pair review.Pair) (*Plan, error) {
	made, found, err := pair.Review(ctx)
	compared, err := publishComparison(made, pair.After, err)
	if err == nil && len(found) > 0 {
		compared.Findings = maskedFindings(found, made.Secrets)
	}
	return compared, err
}

func publishComparison(made *plan.Plan, after *pipeline.Bundle, err error) (*Plan, error) {
	compared, err := publish(made, after, err)
	if err == nil {
		compared.plan = nil
	}
	return compared, err
}
