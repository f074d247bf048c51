package cachedir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	t.Setenv("KX_CACHE_DIR", t.TempDir())
	dir := Open("", "things")
	require.Equal(t, filepath.Join(os.Getenv("KX_CACHE_DIR"), "things"), dir)
	for age, name := range []string{"new", "old", "oldest"} {
		entry := filepath.Join(dir, name)
		require.NoError(t, os.Mkdir(entry, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(entry, "file"), make([]byte, 100), 0o600))
		then := time.Now().Add(-time.Duration(age+1) * time.Hour)
		require.NoError(t, os.Chtimes(entry, then, then))
	}
	Touch(filepath.Join(dir, "oldest"))
	Trim(dir, 250)
	require.DirExists(t, filepath.Join(dir, "new"))
	require.DirExists(t, filepath.Join(dir, "oldest"))
	require.NoDirExists(t, filepath.Join(dir, "old"))
}
