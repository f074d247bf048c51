package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// GoGuest returns a wasip1 build of the Go package in dir, which is absolute or relative to Root. The file is shared:
// do not change it.
func GoGuest(t testing.TB, dir string) string {
	t.Helper()
	return buildOnce(t, dir, filepath.Base(dir)+".wasm", "-race=false", "GOOS=wasip1", "GOARCH=wasm")
}

// Kx returns a build of the kx command, with the race detector if the test has it.
// The file is shared: do not change it.
func Kx(t testing.TB) string {
	t.Helper()
	return buildOnce(t, filepath.Join("cmd", "kx"), "kx", RaceFlag)
}

// builds maps a package's folder to its func() (string, error).
var builds sync.Map

func buildOnce(t testing.TB, dir, name, race string, env ...string) string {
	t.Helper()
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(t), dir)
	}
	once, _ := builds.LoadOrStore(dir, sync.OnceValues(func() (string, error) { return build(dir, name, race, env) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build writes to a lasting path, so that go build can skip the link when another test binary has already done it.
func build(dir, name, race string, env []string) (string, error) {
	key := sha256.Sum256([]byte(dir + race))
	outDir, err := CacheDir("builds", fmt.Sprintf("%x", key[:8]))
	if err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(outDir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	path := filepath.Join(outDir, name)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-pgo=off", race, "-o", path, ".")
	cmd.Dir = dir
	cmd.Env = append(startEnv[:len(startEnv):len(startEnv)], env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", dir, err, strings.TrimSpace(string(output)))
	}
	return path, nil
}

// Both are read before any test can point HOME elsewhere, which would cost it the Go build cache.
var (
	startEnv                = os.Environ()
	userCache, errUserCache = os.UserCacheDir()
)

// CacheDir creates and returns a folder for test files that outlive a run.
func CacheDir(elem ...string) (string, error) {
	if errUserCache != nil {
		return "", errUserCache
	}
	dir := filepath.Join(append([]string{userCache, "kx-test"}, elem...)...)
	return dir, os.MkdirAll(dir, 0o755)
}
