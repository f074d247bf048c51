package wasm

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/wasm/internal/wasi"
)

var (
	errMemory       = errors.New("memory limit")
	errAddressSpace = errors.New("the guest asked for 4Gi of memory or more, which WebAssembly cannot address")
	errOutput       = errors.New("output limit")
	// errCrowded is a lack of memory that an instance would not have met alone.
	errCrowded = errors.New("memory taken by other instances")
)

// Error is a guest's failure: a limit, a trap, a non-zero exit, or the wrong number of replies. The text of a limit
// names the flag of kx that raises it.
type Error struct {
	// Index is the object that a guest of RunEach had in hand, or -1.
	Index int
	// ExitCode is the status that the guest exited with, or 0 if it failed in another way.
	ExitCode int
	// Stderr is the start of what the guest wrote there. It is the guest's text: escape it for a terminal.
	Stderr []byte

	message string
}

func (e *Error) Error() string { return e.message }

// explain words the reason for which an instance ended.
func explain(cause error, limits Limits, denied string) *Error {
	e := &Error{Index: -1, message: cause.Error()}
	var (
		exit  wasi.Exit
		fault trap
	)
	switch {
	case errors.Is(cause, context.DeadlineExceeded):
		e.message = fmt.Sprintf("the guest passed the time limit of %s; raise it with Limits.Timeout", limits.Timeout)
	case errors.Is(cause, wasi.ErrOverslept):
		e.message = fmt.Sprintf("the guest slept past the time limit of %s; raise it with Limits.Timeout", limits.Timeout)
	case errors.Is(cause, errMemory):
		e.message = fmt.Sprintf("the guest passed the memory limit of %s; raise it with Limits.Memory", quantity(limits.Memory))
	case errors.Is(cause, errOutput):
		e.message = fmt.Sprintf("the guest passed the output limit of %s; raise it with Limits.Output", quantity(limits.Output))
	case errors.As(cause, &exit):
		e.ExitCode, e.message = int(exit), "the guest "+exit.Error()+hint(denied)
	case errors.As(cause, &fault), errors.Is(cause, wasi.ErrOutOfBounds):
		e.message = "the guest crashed: " + cause.Error() + hint(denied)
	}
	return e
}

func hint(denied string) string {
	if denied == "" {
		return ""
	}
	return fmt.Sprintf(" after it tried to use %s; the sandbox has none, and no flag allows them", denied)
}
