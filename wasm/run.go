package wasm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/kx-engine/kx/wasm/internal/wasi"
)

// Output is what a guest wrote.
type Output struct {
	Stdout []byte
	// Stderr is cut off after 64 KiB. It is the guest's text: escape it for a terminal.
	Stderr []byte
	// DrewRandom says that the guest asked for random bytes, beyond those with which Go's runtime starts.
	DrewRandom bool
}

// Run runs the module once on stdin. A guest's failure is an *Error. Stderr is set even then, and so is Stdout if the
// guest exited by itself, since a KRM function gives its reasons there.
func (m *Module) Run(ctx context.Context, stdin []byte, limits Limits) (Output, error) {
	j, err := m.begin(ctx, limits)
	if err != nil {
		return Output{}, err
	}
	defer j.end()
	var stdout bytes.Buffer
	result := j.execute(j.deadline, 0, bytes.NewReader(stdin), &stdout)
	output := Output{Stderr: shownStderr(result.stderr), DrewRandom: result.drew}
	if result.cause == nil {
		output.Stdout = stdout.Bytes()
		return output, nil
	}
	if ctx.Err() != nil {
		return output, ctx.Err()
	}
	failure := explain(result.cause, j.limits, result.denied)
	failure.Stderr = output.Stderr
	if failure.ExitCode != 0 {
		output.Stdout = stdout.Bytes()
	}
	return output, failure
}

// job is one call of Run or RunEach: the limits that its instances share.
type job struct {
	module         *Module
	limits         Limits
	deadline       context.Context
	cancel         context.CancelFunc
	memory, output budget
}

func (m *Module) begin(ctx context.Context, limits Limits) (*job, error) {
	limits, err := limits.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := m.sandbox.enter(); err != nil {
		return nil, err
	}
	j := &job{module: m, limits: limits, memory: budget{limit: limits.Memory}, output: budget{limit: limits.Output}}
	j.deadline, j.cancel = context.WithTimeout(ctx, limits.Timeout)
	return j, nil
}

func (j *job) end() {
	j.cancel()
	j.module.sandbox.busy.Done()
}

// instance is one execution of the module, and what became of it.
type instance struct {
	job               *job
	reserved, written int64
	stderr            []byte
	denied            string
	drew              bool
	cause             error // nil for success
}

func (j *job) execute(ctx context.Context, seed int, stdin io.Reader, stdout io.Writer) *instance {
	i := &instance{job: j}
	p := &wasi.Process{
		Context: ctx, Stdin: stdin, Stdout: i.counted(stdout.Write), Stderr: i.counted(i.keepStderr),
		Reserve: i.reserve, MaxSleep: j.limits.Timeout, Seed: uint64(seed), Variant: j.module.options.RandomVariant,
	}
	if j.module.info.Go {
		p.RuntimeDraws = 1
	}
	i.cause = cmp.Or(ctx.Err(), i.reserve(j.module.info.Initial))
	if i.cause == nil {
		err := j.module.program.run(p, j.limits.Memory)
		i.cause, i.denied, i.drew = cmp.Or(p.Stopped, err), p.Denied, p.Drew
	}
	if errors.Is(i.cause, wasi.Exit(0)) {
		i.cause = nil
	}
	j.memory.give(i.reserved)
	return i
}

func (i *instance) reserve(n int64) error {
	switch {
	case i.reserved+n > i.job.limits.Memory:
		return errMemory
	case i.reserved+n > maxLinearMemory:
		return errAddressSpace
	case !i.job.memory.take(n):
		return errCrowded
	}
	i.reserved += n
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// counted charges a stream to the output limit.
func (i *instance) counted(write writerFunc) writerFunc {
	return func(data []byte) (int, error) {
		if !i.job.output.take(int64(len(data))) {
			return 0, errOutput
		}
		i.written += int64(len(data))
		return write(data)
	}
}

func (i *instance) keepStderr(data []byte) (int, error) {
	i.stderr = appendStderr(i.stderr, data)
	return len(data), nil
}

// appendStderr keeps a byte more than is shown, to tell that there was more.
func appendStderr(kept, data []byte) []byte {
	return append(kept, data[:min(len(data), maxStderr+1-len(kept))]...)
}

func shownStderr(kept []byte) []byte {
	const notice = "\n[the rest of stderr is left out]\n"
	if len(kept) <= maxStderr {
		return kept
	}
	return append(kept[:maxStderr-len(notice)], notice...)
}
