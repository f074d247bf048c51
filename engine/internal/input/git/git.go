// Package git asks the git program about a working tree and its revisions. It never changes either.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
	case errors.Is(err, exec.ErrNotFound):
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

// hookVariables tie git to one repository. Git sets them for a hook, with paths that hold only in the hook's directory.
var hookVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	settings := []string{"-C", dir, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.splitIndex=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hookVariables, name)
	})
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = slices.Concat(inherited, []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0"}, env), &stderr
	output, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "), err.Error()))
	}
	return string(output), err
}
