package script

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPythonPacksWhatIsImportedAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.py", "b.py", "private.py", "pkg/__init__.py", "pkg/deep/c.py", "pkg/notes.txt"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "pkg", "deep", "up")))
	for source, want := range map[string]string{
		"import os, a as x, \\\r\n  b":                     "a.py b.py",
		"def f():\n\tfrom a import (x,\n y)":               "a.py",
		"x = '#'; import a # , private":                    "a.py",
		"try: import a\nexcept: import b":                  "a.py b.py",
		"importlib.import_module('a'); import b":           "a.py b.py",
		"from pkg.deep import c":                           "pkg/__init__.py pkg/deep/c.py",
		"# Note: import private\nx = ': import private'":   "",
		"\"\"\"It's so:\nimport private\n\"\"\"\nimport a": "a.py",
	} {
		program, err := Pack(t.Context(), dir, filepath.Join(dir, "main.py"), "", []byte(source))
		require.NoError(t, err)
		delete(program.Files, "main.py")
		require.Equal(t, want, strings.Join(slices.Sorted(maps.Keys(program.Files)), " "), source)
	}
}
