package wasm

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

func runtimes() []string { return slices.Compact([]string{"wazero", defaultRuntime}) }

// onEachRuntime runs a test with a sandbox of each runtime in this build.
func onEachRuntime(t *testing.T, test func(*testing.T, *Sandbox)) {
	for _, runtime := range runtimes() {
		t.Run(runtime, func(t *testing.T) { test(t, newSandbox(t, Config{Runtime: runtime})) })
	}
}

// newSandbox shares a cache between tests, unless the config names one.
func newSandbox(t testing.TB, config Config) *Sandbox {
	t.Helper()
	var err error
	if config.CacheDir == "" {
		config.CacheDir, err = testenv.CacheDir("kx")
		require.NoError(t, err)
	}
	s, err := New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func load(t testing.TB, s *Sandbox, binary []byte) *Module {
	t.Helper()
	module, err := s.Load(t.Context(), "guest", binary)
	require.NoError(t, err)
	return module
}

func goGuest(t testing.TB, dir string) []byte {
	t.Helper()
	binary, err := os.ReadFile(testenv.GoGuest(t, dir))
	require.NoError(t, err)
	return binary
}

// assemble compiles the fields of a module from WebAssembly text.
func assemble(t testing.TB, fields string, flags ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "m.wat"), []byte("(module "+fields+")"), 0o644))
	command := exec.Command(testenv.Need(t, "wat2wasm"), append(flags, "m.wat", "-o", "m.wasm")...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	binary, err := os.ReadFile(filepath.Join(dir, "m.wasm"))
	require.NoError(t, err)
	return binary
}

// start is a module's _start function.
func start(body string) string { return `(func (export "_start") ` + body + `)` }

// imported is an import of $name from WASI.
func imported(name, params string) string {
	return `(import "wasi_snapshot_preview1" "` + name + `" (func $` + name + ` (param ` + params + `) (result i32)))`
}

var (
	importWrite = imported("fd_write", "i32 i32 i32 i32")
	// greeter writes "hi".
	greeter = importWrite + `(memory 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00hi")` +
		start(`(drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))`)
)

func lines(texts ...string) (objects [][]byte) {
	for _, text := range texts {
		objects = append(objects, []byte(text))
	}
	return objects
}

func repeated(text string, count int) [][]byte { return lines(slices.Repeat([]string{text}, count)...) }

func flood(fd string) string {
	return importWrite + `(memory 2) (data (i32.const 0) "\00\01\00\00\00\00\01\00")` +
		start(strings.ReplaceAll(`(loop (drop (call $fd_write (i32.const FD) (i32.const 0) (i32.const 1) (i32.const 8))) (br 0))`, "FD", fd))
}
