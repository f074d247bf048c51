package engine

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/wasm"
)

// PushFile is Push for a file, which may also be a script, or FILE:FUNCTION. A script is published with all that it
// imports from the working directory, and without an interpreter: each kx runs it with its own.
func PushFile(ctx context.Context, file, ref string) (pinned string, err error) {
	file, function := script.Split(file)
	content, err := source.ReadFile(file)
	if err != nil {
		return "", err
	}
	declared, _, err := declaration.Beside(file)
	isScript := script.LanguageOf(file) != nil
	if err == nil && isScript {
		content, err = packScript(ctx, file, function, content)
	}
	if err == nil {
		content, err = declared.Attach(content)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("nothing was pushed: %w", err)
	case !isScript:
		return Push(ctx, content, ref)
	}
	return fetch.Publish(ctx, content, ref)
}

func packScript(ctx context.Context, file, function string, source []byte) ([]byte, error) {
	program, err := script.Pack(ctx, "", file, function, source)
	if err != nil {
		return nil, err
	}
	return program.Encode()
}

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
	return fetch.Publish(ctx, transform, ref)
}
