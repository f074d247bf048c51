package wasm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	overTime   = "the guest passed the time limit of 100ms; raise it with Limits.Timeout"
	overMemory = "the guest passed the memory limit of 512Mi; raise it with Limits.Memory"
	overOutput = "the guest passed the output limit of 1Mi; raise it with Limits.Output"
)

// endless are guests that only the deadline can end.
var endless = map[string]string{
	"loop":                     start(`(loop (br 0))`),
	"loop in a start function": `(func $spin (loop (br 0))) (start $spin)` + start(``),
	"loop in a small leaf":     `(func $spin (loop (br_if 0 (i32.const 1))))` + start(`(call $spin)`),
	"loop by table":            start(`(local i32) (loop (block (br_table 1 0 (local.get 0))) (local.set 0 (i32.const 0)) (br 0))`),
	"loop by backward jump":    start(`(local i32) (loop (block (br_table 0 (local.get 0))) (block (local.set 0 (i32.const 0)) (br 1)))`),
	"loop with a long body": `(memory 1)` + start(`(loop `+
		strings.Repeat(`(i32.store (i32.const 0) (i32.div_u (i32.load (i32.const 0)) (i32.const 3)))`, 300)+` (br 0))`),
	"recursion with no loop": `(func $fork (param i32) (if (local.get 0) (then
		(call $fork (i32.sub (local.get 0) (i32.const 1))) (call $fork (i32.sub (local.get 0) (i32.const 1))))))` +
		start(`(call $fork (i32.const 100))`),
	"recursion past a loop": `(type $t (func (param i32))) (table 1 funcref) (elem (i32.const 0) $fork)
		(func $fork (param i32) (block (br 0) (loop)) (if (local.get 0) (then
		(call_indirect (type $t) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0))
		(call_indirect (type $t) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))))` + start(`(call $fork (i32.const 100))`),
	"calls that multiply": multiplying(60),
	"recursion through a helper": `(table 1 funcref) (elem (i32.const 0) $fork)
		(func $helper (param i32) (call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))
		(func $fork (param i32) (if (local.get 0) (then (call $helper (local.get 0)) (call $helper (local.get 0)))))` +
		start(`(call $fork (i32.const 100))`),
	"loop with a parameter": start(`(i32.const 0) (loop (param i32) (br 0))`),
	"huge fills":            `(memory 8000)` + start(`(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 524288000)) (br 0))`),
	"huge copies":           `(memory 8000)` + start(`(loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 524287999)) (br 0))`),
	"middle fills":          `(memory 16)` + start(`(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 1048576)) (br 0))`),
	"table fills":           `(table 5000000 funcref)` + start(`(loop (table.fill 0 (i32.const 0) (ref.null func) (i32.const 5000000)) (br 0))`),
	"table copies":          `(table 5000000 funcref)` + start(`(loop (table.copy (i32.const 1) (i32.const 0) (i32.const 4999999)) (br 0))`),
	"segment copies": `(memory 16) (data $d "` + strings.Repeat("x", 500_000) + `")` +
		start(`(loop (memory.init $d (i32.const 0) (i32.const 0) (i32.const 500000)) (br 0))`),
	"huge random": imported("random_get", "i32 i32") + `(memory 8000)` +
		start(`(loop (drop (call $random_get (i32.const 0) (i32.const 524288000))) (br 0))`),
}

// multiplying is a chain of functions that each call the next twice: no loop and no recursion, but 2^length calls.
func multiplying(length int) string {
	fields := start(`(call 1)`)
	for i := range length {
		fields += fmt.Sprintf(`(func (call %d) (call %[1]d))`, i+2)
	}
	return fields + `(func)`
}

func TestDeadline(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		for name, fields := range endless {
			t.Run(name, func(t *testing.T) {
				_, err := load(t, s, assemble(t, fields)).Run(t.Context(), nil, Limits{Timeout: 100 * time.Millisecond})
				require.EqualError(t, err, overTime)
			})
		}
	})
}

func TestLimitsAndTraps(t *testing.T) {
	crashed := func(t trap) string { return "the guest crashed: " + string(t) }
	cases := map[string]struct{ fields, want string }{
		"memory growth":     {`(memory 1)` + start(`(loop (drop (memory.grow (i32.const 100))) (br 0))`), overMemory},
		"one huge grow":     {`(memory 1)` + start(`(drop (memory.grow (i32.const -1)))`), overMemory},
		"initial memory":    {`(memory 65536)` + start(``), overMemory},
		"table growth":      {`(table 1 funcref)` + start(`(drop (table.grow 0 (ref.null func) (i32.const 100000000)))`), overMemory},
		"slow table growth": {`(table 1 funcref)` + start(`(loop (drop (table.grow 0 (ref.null func) (i32.const 1000000))) (br 0))`), overMemory},
		"initial table":     {`(table 100000000 funcref)` + start(``), overMemory},
		"stdout flood":      {flood("1"), overOutput},
		"stderr flood":      {flood("2"), overOutput},
		"stack overflow":    {`(func $f (call $f))` + start(`(call $f)`), crashed(trapStack)},
		"unreachable":       {start(`unreachable`), crashed(trapUnreachable)},
		"trap at start":     {`(func $f unreachable) (start $f)` + start(``), crashed(trapUnreachable)},
		"load":              {`(memory 1)` + start(`(drop (i32.load (i32.const 65536)))`), crashed(trapMemory)},
		"small fill":        {`(memory 1)` + start(`(memory.fill (i32.const 1) (i32.const 0) (i32.const 65536))`), crashed(trapMemory)},
		"large fill":        {`(memory 1)` + start(`(memory.fill (i32.const 1) (i32.const 0) (i32.const -1))`), crashed(trapMemory)},
		"large copy":        {`(memory 1)` + start(`(memory.copy (i32.const 1) (i32.const 0) (i32.const -1))`), crashed(trapMemory)},
		"data":              {`(memory 1) (data (i32.const 65536) "x")` + start(``), crashed(trapMemory)},
		"null call":         {`(table 1 funcref)` + start(`(call_indirect (i32.const 0))`), crashed(trapTable)},
		"wrong call":        {`(table 1 funcref) (elem (i32.const 0) $f) (func $f (param i32))` + start(`(call_indirect (i32.const 0))`), crashed(trapSignature)},
		"division":          {start(`(drop (i32.div_s (i32.const 1) (i32.const 0)))`), crashed(trapDivideByZero)},
		"overflow":          {start(`(drop (i32.div_s (i32.const 0x80000000) (i32.const -1)))`), crashed(trapOverflow)},
		"conversion":        {start(`(drop (i32.trunc_f32_s (f32.const nan)))`), crashed(trapConversion)},
		"sockets": {
			imported("sock_accept", "i32 i32 i32") + `(memory 1)` + start(`(if (call $sock_accept (i32.const 3) (i32.const 0) (i32.const 0)) (then unreachable))`),
			crashed(trapUnreachable) + " after it tried to use sockets; the sandbox has none, and no flag allows them",
		},
	}
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				output, err := load(t, s, assemble(t, c.fields)).Run(t.Context(), nil, Limits{Output: 1 << 20})
				require.EqualError(t, err, c.want)
				require.Empty(t, output.Stdout)
				require.LessOrEqual(t, len(output.Stderr), maxStderr)
			})
		}
	})
}

func TestGuestSeesNothingOfTheHost(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, []byte("kept"), 0o644))
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, goGuest(t, "wasm/testdata/guest"))
		for _, attempt := range []string{"read ", "write "} {
			_, err := guest.Run(t.Context(), []byte("\n"+attempt+file), Limits{})
			require.EqualError(t, err, "the guest exited with status 3 after it tried to use files; the sandbox has none, and no flag allows them")
		}
		kept, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, "kept", string(kept))

		output, err := guest.Run(t.Context(), []byte("\nenvironment\nsleep 0s\nsleep 20s"), Limits{})
		require.NoError(t, err)
		require.Regexp(t, `^\[transform\]\n2022-01-01T00:00:00Z\n2022-01-01T00:00:(19|20)Z\n$`, string(output.Stdout))

		_, err = guest.Run(t.Context(), []byte("\nsleep 1h"), Limits{})
		require.EqualError(t, err, "the guest slept past the time limit of 30s; raise it with Limits.Timeout")
	})
}

func TestExitKeepsBothStreams(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		output, err := load(t, s, goGuest(t, "wasm/testdata/guest")).Run(t.Context(), []byte("\nreasons\npanic"), Limits{})
		var failure *Error
		require.ErrorAs(t, err, &failure)
		require.Equal(t, 2, failure.ExitCode)
		require.Contains(t, string(failure.Stderr), "panic: boom")
		require.Equal(t, "reasons\n", string(output.Stdout))
	})
}

func TestCallerCanStopAGuest(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, assemble(t, endless["loop"]))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		_, err := guest.Run(ctx, nil, Limits{Timeout: time.Hour})
		require.ErrorIs(t, err, context.Canceled)
		_, err = guest.RunEach(ctx, nil, lines("{}"), Limits{Timeout: time.Hour})
		require.ErrorIs(t, err, context.Canceled)

		_, err = guest.Run(t.Context(), nil, Limits{Memory: -1})
		require.ErrorContains(t, err, "cannot be negative")
		require.NoError(t, s.Close())
		_, err = guest.Run(t.Context(), nil, Limits{})
		require.ErrorIs(t, err, errClosed)
	})
}
