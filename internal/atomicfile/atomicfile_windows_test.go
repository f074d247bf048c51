package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWriteWaitsForAReaderOfTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kx.lock")
	require.NoError(t, Write(path, []byte("old")))
	reader, err := os.Open(path)
	require.NoError(t, err)
	time.AfterFunc(300*time.Millisecond, func() { _ = reader.Close() })

	require.NoError(t, Replace(path, []byte("new"), 0o666))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "new", string(content))
}
