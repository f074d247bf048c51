package engine

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/fetch"
	"github.com/kx-engine/kx/wasm"
)

// Push publishes a WebAssembly transform to an OCI registry with Docker's credentials, after checking that the sandbox
// can load it. It returns a reference for Step.Use that is pinned by digest.
func Push(ctx context.Context, transform []byte, ref string) (pinned string, err error) {
	sandbox, err := wasm.New(wasm.Config{})
	if err != nil {
		return "", err
	}
	defer sandbox.Close()
	if _, err := sandbox.Load(ctx, ref, transform); err != nil {
		return "", fmt.Errorf("nothing was pushed: %w", err)
	}
	return fetch.Push(ctx, transform, ref, fetch.Options{})
}
