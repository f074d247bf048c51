//go:build unix

package wasm

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A limit on the size of files makes writes fail part way, as a full disk does. It binds the whole process, so the test
// runs in one of its own.
func TestFullCacheFailsNothing(t *testing.T) {
	module := assemble(t, greeter)
	if os.Getenv("KX_TEST_ALONE") == "" {
		command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), "KX_TEST_ALONE=1")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	for _, runtime := range runtimes() {
		dir := t.TempDir()
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 200, Max: before.Max}))
		guest := load(t, newSandbox(t, Config{Runtime: runtime, CacheDir: dir}), module)
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
		output, err := guest.Run(t.Context(), nil, Limits{})
		require.NoError(t, err)
		require.Equal(t, "hi", string(output.Stdout))
		require.True(t, greet(t, runtime, dir, module))
		require.False(t, greet(t, runtime, dir, module))
	}
}

func TestCacheThatOthersCanWriteIsNotTrusted(t *testing.T) {
	module, dir := assemble(t, greeter), t.TempDir()
	greet(t, defaultRuntime, dir, module)
	require.NoError(t, os.Chmod(filepath.Join(dir, "compiled"), 0o777))
	require.True(t, greet(t, defaultRuntime, dir, module))
}
