//go:build unix

package source

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

func TestPipes(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe.yaml")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	_, err := read(t.Context(), project.Source{Path: dir})
	require.ErrorContains(t, err, "it is a pipe")

	go func() { _ = os.WriteFile(pipe, []byte(namespace), 0o600) }()
	objects, err := read(t.Context(), project.Source{Path: pipe})
	require.NoError(t, err)
	require.Len(t, objects, 1)

	soon, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	objects, _ = read(soon, project.Source{Path: pipe}) // nobody writes, and it still returns
	require.Empty(t, objects)
}

func TestALinkToAFolderThatIsGone(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"a.yaml": namespace})
	require.NoError(t, os.Symlink("../moved", filepath.Join(dir, "base")))
	_, err := read(t.Context(), project.Source{Path: dir})
	require.ErrorContains(t, err, "it is a link to ../moved")
}
