package wasm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/kx-engine/kx/wasm/internal/meter"
	"github.com/kx-engine/kx/wasm/internal/wasi"
)

const (
	fuzzInput = "{}\n"
	// hung is far longer than any run under fuzzLimits takes, even on a busy machine.
	hung = 20 * time.Second
)

var fuzzLimits = Limits{Timeout: 100 * time.Millisecond, Memory: 16 << 20, Output: 1 << 20}

// FuzzModule checks that no module can crash the host or pass a limit, and that one which stays within the limits
// does the same with and without the rewrite.
func FuzzModule(f *testing.F) {
	for _, fields := range []string{
		greeter, rewritten, rewritten + `(func (data.drop 0))`, flood("1"), flood("2"),
		endless["recursion past a loop"], endless["loop by table"], endless["loop by backward jump"], endless["loop with a parameter"],
		`(memory 1)` + start(`(drop (memory.grow (i32.const 300)))`),
		`(memory 1)` + start(`(local i32) (loop (i32.store8 (local.get 0) (local.get 0))
			(br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 60)))) unreachable`),
	} {
		f.Add(assemble(f, fields))
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		for _, runtime := range runtimes() {
			guest, err := newSandbox(t, Config{Runtime: runtime, CacheDir: "unused"}).load("fuzz", module, noCache)
			if err != nil {
				continue
			}
			output, err := runWithinLimits(t, guest)
			guest.program.close()
			if err != nil && strings.Contains(err.Error(), "limit") || !bytes.HasPrefix(module, []byte("\x00asm")) || hasCustomSection(module) {
				continue
			}
			original, valid := observe(t, module, guest.info)
			require.True(t, valid, "the rewrite made an invalid module valid")
			require.LessOrEqual(t, int64(original.memorySize), fuzzLimits.Memory, "the memory limit did not hold")
			require.Equal(t, original.ending == "", err == nil, "it ends with %q, and in the sandbox with %v", original.ending, err)
			if err == nil {
				require.Equal(t, original.stdout, string(output.Stdout))
			}
			metered, _, err := meter.Rewrite(module)
			require.NoError(t, err)
			rewritten, _ := observe(t, metered, guest.info)
			require.Equal(t, original, rewritten)
		}
	})
}

func runWithinLimits(t *testing.T, guest *Module) (output Output, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = guest.Run(t.Context(), []byte(fuzzInput), fuzzLimits)
	}()
	select {
	case <-done:
	case <-time.After(hung):
		t.Fatal("the time limit did not hold")
	}
	require.LessOrEqual(t, int64(len(output.Stdout)+len(output.Stderr)), fuzzLimits.Output, "the output limit did not hold")
	return output, err
}

// hasCustomSection is for a module that the rewrite took. kx drops those sections unread, where wazero would trust them.
func hasCustomSection(module []byte) bool {
	for rest := module[8:]; len(rest) > 0; {
		if rest[0] == 0 {
			return true
		}
		size, n := binary.Uvarint(rest[1:])
		rest = rest[1+n+int(size):]
	}
	return false
}

// behaviour is all that can be seen of a run.
type behaviour struct {
	stdout, stderr, ending string
	memorySize, memorySum  uint32
}

// anyMemory lets the host functions find the memory of a module that does not export it.
type anyMemory struct{ api.Module }

func (m anyMemory) ExportedMemory(string) api.Memory {
	if memory := m.Memory(); memory != nil && !reflect.ValueOf(memory).IsNil() {
		return memory
	}
	return nil
}

// observe runs a module as it stands on wazero's interpreter, with the sandbox's WASI and none of its limits.
func observe(t *testing.T, module []byte, info meter.Info) (seen behaviour, valid bool) {
	var stdout, stderr strings.Builder
	ctx, cancel := context.WithTimeout(t.Context(), 3*hung)
	defer cancel()
	p := &wasi.Process{
		Context: ctx, Stdin: strings.NewReader(fuzzInput), Stdout: &stdout, Stderr: &stderr,
		Reserve: func(int64) error { return nil }, MaxSleep: fuzzLimits.Timeout,
	}
	ctx = context.WithValue(ctx, processKey{}, p)
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(wazeroFeatures).WithCloseOnContextDone(true))
	defer runtime.Close(ctx)
	for from, functions := range hostModules(info) {
		builder := runtime.NewHostModuleBuilder(from)
		for name, function := range functions {
			params, results, _ := strings.Cut(function.Type, ":")
			call := api.GoModuleFunc(func(ctx context.Context, caller api.Module, stack []uint64) {
				wazeroFunction(function, params)(ctx, anyMemory{caller}, stack)
			})
			builder.NewFunctionBuilder().WithGoModuleFunction(call, wazeroTypes(params), wazeroTypes(results)).Export(name)
		}
		_, err := builder.Instantiate(ctx)
		require.NoError(t, err)
	}
	compiled, err := runtime.CompileModule(ctx, module)
	if err != nil {
		return seen, false
	}
	instance, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions())
	if err != nil {
		// The words of a failure to start hold indexes, which the rewrite changes.
		if !errors.Is(p.Stopped, wasi.Exit(0)) {
			seen.ending = "no start"
		}
	} else {
		if _, err = instance.ExportedFunction("_start").Call(ctx); err != nil && !errors.Is(p.Stopped, wasi.Exit(0)) {
			seen.ending = cmp.Or(p.Stopped, wazeroTrap(err)).Error()
		}
		if memory := (anyMemory{instance}).ExportedMemory(""); memory != nil {
			contents, _ := memory.Read(0, memory.Size())
			seen.memorySize, seen.memorySum = memory.Size(), crc32.ChecksumIEEE(contents)
		}
	}
	if seen.ending == string(trapStack) {
		t.Skip("the interpreter's stack is smaller than the compiler's")
	}
	seen.stdout, seen.stderr = stdout.String(), stderr.String()
	return seen, true
}
