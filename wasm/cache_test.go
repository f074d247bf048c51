package wasm

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// greet runs a module in a new sandbox, as a new process would, and reports whether it had to compile.
func greet(t *testing.T, runtime, dir string, module []byte) (compiled bool) {
	s := newSandbox(t, Config{Runtime: runtime, CacheDir: dir, OnCompile: func(string) { compiled = true }})
	guest, err := s.Load(t.Context(), "greeter", module)
	if assert.NoError(t, err) {
		output, err := guest.Run(t.Context(), nil, Limits{})
		assert.NoError(t, err)
		assert.Equal(t, "hi", string(output.Stdout))
	}
	return compiled
}

func cachedFiles(t *testing.T, dir string) (paths []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestDamagedCacheMendsItself(t *testing.T) {
	module := assemble(t, greeter)
	flip := func(where func(size int) int) func(string, []byte) error {
		return func(path string, data []byte) error {
			data[where(len(data))] ^= 0x10
			return os.WriteFile(path, data, 0o600)
		}
	}
	damages := map[string]func(path string, data []byte) error{
		"removed":     func(path string, _ []byte) error { return os.Remove(path) },
		"emptied":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short":   func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		"renamed":     func(path string, _ []byte) error { return os.Rename(path, path+"0") }, // As on another processor.
		"early flip":  flip(func(size int) int { return min(26, size-1) }),
		"middle flip": flip(func(size int) int { return size / 2 }),
		"last flip":   flip(func(size int) int { return size - 1 }),
	}
	for _, runtime := range runtimes() {
		dir := t.TempDir()
		require.True(t, greet(t, runtime, dir, module))
		require.NotEmpty(t, cachedFiles(t, dir))
		for name, damage := range damages {
			for _, path := range cachedFiles(t, dir) {
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				require.NoError(t, damage(path, data))
				require.True(t, greet(t, runtime, dir, module), "%s %s", path, name)
				require.False(t, greet(t, runtime, dir, module), "after %s %s", path, name)
			}
		}
	}
}

func TestUnusableCacheFailsNothing(t *testing.T) {
	module := assemble(t, greeter)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, runtime := range runtimes() {
		require.True(t, greet(t, runtime, file, module))

		dir := t.TempDir()
		compiled := filepath.Join(dir, "compiled")
		require.NoError(t, os.Mkdir(compiled, 0o500))
		require.True(t, greet(t, runtime, dir, module), "read-only")
		require.NoError(t, os.Chmod(compiled, 0o700))
	}
}

func TestConcurrentProcessesShareACache(t *testing.T) {
	module := assemble(t, greeter)
	for _, runtime := range runtimes() {
		dir := t.TempDir()
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for range 4 {
					greet(t, runtime, dir, module)
				}
			})
		}
		group.Wait()
		greet(t, runtime, dir, module)
		require.False(t, greet(t, runtime, dir, module))
	}
}
