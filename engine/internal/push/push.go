// Package push packs a transform with what it declares, and publishes it to an OCI registry.
package push

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/wasm"
)

// File publishes a module, a script or FILE:FUNCTION, and returns a reference that is pinned by digest.
func File(ctx context.Context, file, ref string) (pinned string, err error) {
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
	if err == nil && !isScript {
		err = checkLoads(ctx, ref, content)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was pushed: %w", err)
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

func checkLoads(ctx context.Context, name string, module []byte) error {
	sandbox, err := wasm.New(wasm.Config{})
	if err != nil {
		return err
	}
	defer sandbox.Close()
	_, err = sandbox.Load(ctx, name, module)
	return err
}
