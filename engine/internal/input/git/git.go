// Package git runs the git program, to ask about a working tree and its revisions or to clone a repository. It never
// changes the user's own.
package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoRepository means that a directory is in no working tree, or that git is not installed.
var ErrNoRepository = errors.New("it is not in a git repository")

// Root returns the top of the working tree that holds a directory, as an absolute path without symbolic links.
func Root(ctx context.Context, dir string) (string, error) {
	output, err := run(ctx, dir, nil, "rev-parse", "--show-toplevel")
	switch {
	case errors.Is(err, errNotInstalled):
		return "", fmt.Errorf("%w, or git is not on PATH", ErrNoRepository)
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return "", ErrNoRepository
	case err != nil:
		return "", err
	}
	return filepath.EvalSymlinks(strings.TrimSuffix(output, "\n"))
}

// Files lists the files of a working tree that git does not ignore, relative to its root. A submodule or another
// repository inside it is one entry.
func Files(ctx context.Context, root string) ([]string, error) {
	files, err := list(ctx, root, nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	slices.Sort(files)
	return slices.Compact(files), err // a file with a merge conflict is listed once for each side
}

// Ignores reports whether git ignores a path, which need not exist.
func Ignores(ctx context.Context, root, path string) bool {
	_, err := run(ctx, root, nil, "check-ignore", "--quiet", "--", path)
	return err == nil
}

func list(ctx context.Context, dir string, env []string, args ...string) ([]string, error) {
	output, err := run(ctx, dir, env, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}
