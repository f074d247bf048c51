// Package conformance runs the same cases through a guest in each language, as their authors would: with kx new and
// kx test.
package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/scaffold"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/wasm"
)

func TestLanguages(t *testing.T) {
	for _, language := range scaffold.Languages {
		t.Run(language.Name, func(t *testing.T) {
			t.Parallel()
			if language.Tool != "" {
				testenv.Need(t, language.Tool)
			}
			if language.Name == "rust" {
				needRustTarget(t)
			}
			dir := filepath.Join(t.TempDir(), "my project")
			kx(t, "new", language.Name, dir)
			require.Contains(t, kx(t, "test", dir), "1 passed")

			source, err := os.ReadFile(filepath.Join("testdata", "guests", path.Base(language.Source)))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, language.Source), []byte(language.Localize(string(source))), 0o644))
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "tests")))
			require.NoError(t, os.CopyFS(filepath.Join(dir, "tests"), os.DirFS("testdata/tests")))
			require.Contains(t, kx(t, "test", dir), "6 passed")

			requireSameOnEveryRuntime(t, language.Step(dir))
		})
	}
}

func needRustTarget(t *testing.T) {
	dir, err := exec.Command("rustc", "--print", "target-libdir", "--target", "wasm32-unknown-unknown").Output()
	if err == nil {
		_, err = os.Stat(strings.TrimSpace(string(dir)))
	}
	if err != nil {
		testenv.Missing(t, "Rust has no library for wasm32-unknown-unknown: %v", err)
	}
}

func cacheDir(t *testing.T, name string) string {
	dir, err := testenv.CacheDir(name)
	require.NoError(t, err)
	return dir
}

// kx returns the stdout of a command that must succeed.
func kx(t *testing.T, args ...string) string {
	t.Helper()
	stdout, _ := kxStreams(t, args...)
	return stdout
}

func kxStreams(t *testing.T, args ...string) (stdout, stderr string) {
	t.Helper()
	var messages strings.Builder
	command := exec.Command(testenv.Kx(t), args...)
	command.Dir, command.Stderr = t.TempDir(), &messages
	command.Env = append(os.Environ(), "KX_CACHE_DIR="+cacheDir(t, "kx"))
	output, err := command.Output()
	require.NoError(t, err, "kx %v:\n%s%s", args, output, &messages)
	return string(output), messages.String()
}

// requireSameOnEveryRuntime compares raw replies, over enough objects for several instances and one long line.
func requireSameOnEveryRuntime(t *testing.T, step string) {
	module, err := os.ReadFile(step)
	require.NoError(t, err)
	config := []byte(`{"greeting":"hello"}`)
	if language := script.LanguageOf(step); language != nil {
		program, err := script.Pack(t.Context(), "", step, "", module)
		require.NoError(t, err)
		config, err = program.Config(config, false)
		require.NoError(t, err)
		module = language.Interpreter()
	}
	var objects [][]byte
	for i := range 600 {
		name, width := []string{"edit", "drop", "add", "config", "warning", "error", "other"}[i%7], 1
		if i == 2 {
			width = 200_000
		}
		objects = append(objects, fmt.Appendf(nil, `{"metadata":{"name":%q},"data":{"old":"%*d"}}`, name, width, i))
	}
	var first [][]byte
	for _, runtime := range []string{"wazero", ""} { // The default is wasmtime, where it is built in.
		sandbox, err := wasm.New(wasm.Config{Runtime: runtime, CacheDir: cacheDir(t, "kx")})
		require.NoError(t, err)
		defer sandbox.Close()
		guest, err := sandbox.Load(t.Context(), step, module)
		require.NoError(t, err)
		replies, err := guest.RunEach(t.Context(), fmt.Appendf(nil, `{"config":%s}`, config), objects, wasm.Limits{})
		require.NoError(t, err, "%s", replies.Stderr)
		require.Equal(t, "{}", string(replies.Lines[6]), "an object left alone")
		require.False(t, replies.DrewRandom, "kx runs a guest that draws random bytes twice")
		if first == nil {
			first = replies.Lines
		}
		require.Equal(t, first, replies.Lines)
	}
}
