package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/review"
)

// PlanAgainst compares the input with itself as it was at a git revision, such as "origin/main". It needs no cluster and
// leaves the working tree as it is. The plan shows what the input changes, not what a cluster would make of that, and it
// can be neither applied nor saved. Its Findings are those that the revision did not have, errors too.
func PlanAgainst(ctx context.Context, in Input, revision string) (*Plan, error) {
	before, after, err := review.Sides(ctx, in.internal(), revision)
	if err != nil {
		return nil, publicError(err, nil)
	}
	return reviewPair(ctx, review.Pair{Before: before, After: after})
}
