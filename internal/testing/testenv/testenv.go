// Package testenv finds what tests need from the machine: tools, the vendor corpus and compiled guests.
package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something that CI installs. With KX_NO_SKIP set it fails instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("KX_NO_SKIP") != "" {
		t.Fatalf(format+" (KX_NO_SKIP is set)", args...)
	}
	t.Skipf(format, args...)
}

// Corpus returns a path in the folder of vendor manifests: $KX_CORPUS, or ../shared/corpus. They are not part of the
// repository, so where they are absent the test skips even under KX_NO_SKIP.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	dir := CorpusDir(Root(t))
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no vendor manifests at %s; KX_CORPUS names another folder", dir)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// CorpusDir is where the vendor manifests are expected, given the repository's root.
func CorpusDir(root string) string {
	if dir := os.Getenv("KX_CORPUS"); dir != "" {
		return dir
	}
	return filepath.Join(root, "..", "shared", "corpus")
}

// Root returns the repository's root.
func Root(t testing.TB) string {
	t.Helper()
	root, err := FindRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// startDir is read before any test can change directory.
var startDir, _ = os.Getwd()

// FindRoot is Root for callers outside a test.
func FindRoot() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testing", "testenv")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run this from inside the kx repository")
}
