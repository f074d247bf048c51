package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

type repository struct {
	*testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	testenv.Need(t, "git")
	r := repository{t, t.TempDir()}
	r.git("init")
	return r
}

func (r repository) git(args ...string) {
	_, err := command{dir: r.dir, settings: []string{"user.name=test", "user.email=test@example.com"}}.run(r.Context(), args...)
	require.NoError(r, err)
}

func (r repository) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (r repository) commit(name, text string) string {
	r.write(name, text)
	r.git("add", ".")
	r.git("commit", "-m", text)
	commit, err := resolve(r.Context(), r.dir, "HEAD")
	require.NoError(r, err)
	return commit
}

func TestStateOf(t *testing.T) {
	r, hooked := newRepository(t), newRepository(t)
	hooked.commit("a", "another repository")
	r.commit(".gitignore", "*.log")
	commit := r.commit("app/a.yaml", "a")
	t.Setenv("GIT_DIR", filepath.Join(hooked.dir, ".git"))
	for _, c := range []struct {
		file   string
		edited bool
	}{{"app/run.log", false}, {"elsewhere/new.yaml", false}, {"app/new.yaml", true}, {"app/a.yaml", true}, {".gitignore", true}} {
		r.write(c.file, "changed")
		state, found := StateOf(t.Context(), "", t.TempDir(), filepath.Join(r.dir, "app", "a.yaml"))
		require.True(t, found)
		assert.Equal(t, State{filepath.Join(r.dir, "app"), commit, c.edited}, state, c.file)
		r.git("checkout", ".")
		r.git("clean", "-fdx")
	}
	_, found := StateOf(t.Context(), t.TempDir())
	assert.False(t, found)
}

func TestIsAncestor(t *testing.T) {
	r := newRepository(t)
	first, second := r.commit("a", "1"), r.commit("a", "2")
	r.git("checkout", first)
	sibling := r.commit("a", "3")
	for pair, want := range map[[2]string]bool{{first, second}: true, {second, first}: false, {first, first}: false, {sibling, second}: false} {
		got, err := IsAncestor(t.Context(), r.dir, pair[0], pair[1])
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := IsAncestor(t.Context(), r.dir, first, "0123456789012345678901234567890123456789")
	require.ErrorContains(t, err, "no revision")
}
