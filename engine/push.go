package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/push"
)

// PushFile publishes a transform to an OCI registry, with Docker's credentials. It returns a reference for Step.Use that
// is pinned by digest. The file is a WebAssembly module that the sandbox can load, a script, or FILE:FUNCTION. A script
// goes with all that it imports from the working directory, and without an interpreter: each kx runs it with its own.
func PushFile(ctx context.Context, file, ref string) (pinned string, err error) {
	return push.File(ctx, file, ref)
}

// PushProject publishes a kx.yaml, or the one in a folder, for other projects to include. Its lock and the files that it
// names go with it, and files lists them all.
func PushProject(ctx context.Context, path, ref string) (pinned string, files []string, err error) {
	pinned, files, err = push.Project(ctx, path, ref)
	return pinned, files, publicError(err, nil)
}
