// Command kx reads, transforms, lints, plans and applies Kubernetes manifests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

// exitCode ends the process with that status, for a command that has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal stops the run cleanly; a second one kills it.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args, view.NewTerminal(os.Stdin, os.Stdout, os.Stderr)))
}

// run is the one place where an error becomes a message and an exit status.
func run(ctx context.Context, args []string, t *view.Terminal) int {
	root := newRootCommand(args[0], t)
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, context.Canceled):
		t.Fail("interrupted")
	default:
		t.Fail(err.Error())
	}
	return 1
}
