package review

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/loader"
)

// Change returns the objects of an input before and after some change, ready to be compared.
func Change(ctx context.Context, old, next loader.Input) (Pair, error) {
	before, beforeGenerated, err := loadToCompare(ctx, old, loader.NoChecks)
	if err != nil {
		return Pair{}, fmt.Errorf("the project cannot be read as it is:\n%w", err)
	}
	after, afterGenerated, err := loadToCompare(ctx, next, loader.AllChecks)
	if err != nil {
		return Pair{}, fmt.Errorf("the project fails with the change:\n%w", err)
	}
	equalizeGenerated(before, after, beforeGenerated, afterGenerated)
	return Pair{Before: before, After: after}, nil
}
