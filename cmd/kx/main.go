// Command kx reads, transforms, lints, plans and applies Kubernetes manifests.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	_ "github.com/kx-engine/kx/cmd/kx/internal/collector" // for its effect
	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

// exitCode ends the process with that status, for a command that has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	// Helm's library logs remarks that can quote a chart's values, and they would not be masked.
	log.SetOutput(io.Discard)
	t := view.NewTerminal(os.Stdin, os.Stdout, os.Stderr)
	code, returned := untilSignal(func(ctx context.Context) int { return run(ctx, os.Args, t) })
	if !returned {
		// stderr may be the very thing that the command is stuck on.
		time.AfterFunc(time.Second, func() { os.Exit(code) })
		t.Fail("interrupted")
	}
	os.Exit(code)
}

// run is the one place where an error becomes a message and an exit status.
func run(ctx context.Context, args []string, t *view.Terminal) int {
	root := newRootCommand(args[0], t)
	root.SetArgs(args[1:])
	stopProfile, err := startProfile()
	if err == nil {
		err = cmp.Or(root.ExecuteContext(ctx), stopProfile())
	}
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case onlyBrokenPipe(err) && wroteToCluster.Load():
		t.Fail("stdout was closed, so the report is incomplete; kx plan shows whether anything is left to do")
	case onlyBrokenPipe(err):
		return exitBrokenPipe
	case errors.Is(err, context.Canceled):
		t.Fail("interrupted")
	default:
		t.Fail(view.ErrorText(err))
	}
	return 1
}
