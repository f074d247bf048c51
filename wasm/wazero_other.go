//go:build !unix

package wasm

import "context"

// withLinearMemory leaves the guest's memory on Go's heap.
func withLinearMemory(ctx context.Context, _ int64) (_ context.Context, release func()) {
	return ctx, func() {}
}
