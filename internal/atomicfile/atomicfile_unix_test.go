//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func requireFile(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, text, string(data))
	info, err := os.Lstat(path)
	require.NoError(t, err)
	require.Equal(t, mode, info.Mode())
}

func TestWriteFollowsALinkAndReplaceDoesNot(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, Write(file, []byte("old")))
	require.NoError(t, os.Chmod(file, 0o660))
	require.NoError(t, os.Symlink(file, link))
	require.NoError(t, Write(link, []byte("new")))
	require.NoError(t, Replace(link, []byte("private"), 0o600))
	requireFile(t, file, "new", 0o660)
	requireFile(t, link, "private", 0o600)
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	require.NoError(t, Replace(file, []byte("old"), 0o600))
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := Write(file, make([]byte, 2<<20))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.ErrorContains(t, err, "/file: file too large")
	requireFile(t, file, "old", 0o600)
	entries, _ := os.ReadDir(dir)
	require.Len(t, entries, 1)
}
