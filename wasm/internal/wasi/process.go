// Package wasi is everything that a guest can call: a WASI preview 1 with three streams, a made-up clock and seeded
// randomness, and the hooks of package meter. Every runtime binds these same functions, so they behave alike.
package wasi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// Reasons for which a process stops, besides an Exit and the errors of its context, streams and Reserve.
var (
	ErrOverslept   = errors.New("slept past the time limit")
	ErrOutOfBounds = errors.New("out of bounds memory access")
)

// Exit is the status that a guest exits with.
type Exit uint32

func (e Exit) Error() string { return fmt.Sprintf("exited with status %d", uint32(e)) }

// Process is the host's side of one running guest.
type Process struct {
	Context        context.Context
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Reserve is asked before the guest's memory or tables grow by that many bytes.
	Reserve func(bytes int64) error
	// MaxSleep bounds the sum of the guest's sleeps, which take no real time.
	MaxSleep time.Duration
	// Seed and Variant choose the random bytes.
	Seed, Variant uint64
	// RuntimeDraws is how many requests for random bytes the language's runtime makes as it starts. They do not count
	// for Drew, and Variant does not change them.
	RuntimeDraws int

	// Stopped is why the guest must not run on. A runtime looks at it after each call.
	Stopped error
	// Denied names what the guest asked for and the sandbox lacks, such as "files".
	Denied string
	// Drew says that the guest asked for random bytes.
	Drew bool

	slept    time.Duration
	readings time.Duration
	random   *rand.ChaCha8
}

// Function is a host function. Its result, if it has one, is an i32.
type Function struct {
	// Type is written as in meter.Import.
	Type string
	run  func(p *Process, m memory, args []uint64) uint32
}

// Call runs the function for a guest with that linear memory. Arguments of type i32 must be zero-extended.
func (f Function) Call(p *Process, linear []byte, args []uint64) uint32 {
	if !p.alive() {
		return 0
	}
	return f.run(p, linear, args)
}

func (p *Process) stop(reason error) {
	if p.Stopped == nil {
		p.Stopped = reason
	}
}

func (p *Process) alive() bool {
	p.stop(p.Context.Err())
	return p.Stopped == nil
}

// chunk is how many bytes the host handles between two looks at the deadline.
const chunk = 1 << 20

// inChunks calls work for consecutive ranges of n bytes, while the process lives.
func (p *Process) inChunks(n int, work func(from, to int)) {
	for from := 0; from < n && p.alive(); from += chunk {
		work(from, min(from+chunk, n))
	}
}
