//go:build unix

package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bareMachine has an empty cache and nothing on PATH. The function that it returns adds a shell script to PATH.
func bareMachine(t *testing.T) func(name, script string) string {
	bin, cache := t.TempDir(), userCache
	userCache = t.TempDir()
	t.Cleanup(func() { userCache = cache })
	t.Setenv("PATH", bin)
	return func(name, script string) string {
		path := filepath.Join(bin, name)
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755))
		return path
	}
}

func TestAToolFromPathMustHaveThePinnedVersion(t *testing.T) {
	add := bareMachine(t)
	_, err := findTool("kubectl")
	assert.ErrorContains(t, err, "make tools")

	add("kubectl", "echo Client Version: v1.32.0")
	_, err = findTool("kubectl")
	assert.ErrorContains(t, err, "v1.34.")

	want := add("kubectl", "echo Client Version: v1.34.9")
	path, err := findTool("kubectl")
	require.NoError(t, err)
	assert.Equal(t, want, path)
}

func TestAnInstalledToolsetGoesBeforePath(t *testing.T) {
	add := bareMachine(t)
	add("sops", "echo sops 2.0.0")
	require.ErrorIs(t, extras.Install(t.Context()), ErrNoInstaller)

	const create = `/bin/mkdir -p "$5/bin"; echo >"$5/bin/sops"; /bin/chmod +x "$5/bin/sops"`
	add("conda", create+"; echo connection lost; exit 1")
	require.ErrorContains(t, extras.Install(t.Context()), "connection lost")
	assert.Equal(t, os.Getenv("PATH"), PathWithTools(), "half an installation is not used")

	add("conda", create)
	require.NoError(t, extras.Install(t.Context()))
	t.Setenv("PATH", PathWithTools())
	path, err := findTool("sops")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(extras.Bin(), "sops"), path)

	add("conda", "exit 1")
	assert.NoError(t, extras.Install(t.Context()), "it is not installed twice")
}
