package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Export writes the files of a revision into a new directory, dest. It adds the working tree's ignored files, such as a
// chart's downloaded dependencies, because those belong to no revision and a project may not render without them.
func Export(ctx context.Context, root, revision, dest string) error {
	commit, err := resolve(ctx, root, revision)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dest, 0o700); err != nil {
		return err
	}
	// Unlike git archive, a checkout from an index of its own keeps the files that are marked export-ignore.
	scratch, err := os.MkdirTemp("", "kx-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	// read-tree -u keeps to a sparse checkout's paths, and has a partial clone fetch what it lacks in one request.
	checkout := append([]string{"GIT_WORK_TREE=" + dest}, index...)
	if _, err := run(ctx, root, checkout, "read-tree", "-m", "-u", "--no-recurse-submodules", commit); err != nil {
		return err
	}
	if err := exportSubmodules(ctx, root, index, dest); err != nil {
		return err
	}
	return addIgnored(ctx, root, dest)
}

// exportSubmodules exports those that are checked out, each at the commit that the index names.
func exportSubmodules(ctx context.Context, root string, index []string, dest string) error {
	const submoduleMode = "160000"
	entries, err := list(ctx, root, index, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); fields[0] == submoduleMode && exists(filepath.Join(root, path, ".git")) {
			if err := Export(ctx, filepath.Join(root, path), fields[1], filepath.Join(dest, path)); err != nil {
				return fmt.Errorf("the submodule %s: %w", path, err)
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// copiedSize is the size up to which an ignored file is copied. kustomize refuses a link that leaves its
// directory.
const copiedSize = 1 << 20

func addIgnored(ctx context.Context, root, dest string) error {
	ignored, err := list(ctx, root, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	// Writing through a Root keeps a symbolic link of the revision from leading a write elsewhere.
	tree, err := os.OpenRoot(dest)
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, path := range ignored {
		path = filepath.Clean(path)
		if parent, err := tree.Lstat(filepath.Dir(path)); err != nil || !parent.IsDir() || exists(filepath.Join(dest, path)) {
			continue
		}
		if err := share(tree, path, filepath.Join(root, path)); err != nil {
			return err
		}
	}
	return nil
}

// share makes a file or a directory of the working tree appear in an export. Of a chart's dependencies all is copied,
// since a chart may not follow a link out of its project.
func share(tree *os.Root, path, original string) error {
	info, err := os.Lstat(original)
	switch {
	case err != nil:
	case info.Mode().IsRegular() && (info.Size() <= copiedSize || isDependency(tree, path)):
		if data, err := os.ReadFile(original); err == nil {
			return tree.WriteFile(path, data, 0o600)
		}
	case info.IsDir() && isDependency(tree, path):
		entries, err := os.ReadDir(original)
		err = errors.Join(err, tree.Mkdir(path, 0o700))
		for _, entry := range entries {
			err = errors.Join(err, share(tree, filepath.Join(path, entry.Name()), filepath.Join(original, entry.Name())))
		}
		return err
	}
	return tree.Symlink(original, path)
}

// isDependency reports whether a path is among a chart's dependencies, in its folder charts.
func isDependency(tree *os.Root, path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if _, err := tree.Stat(filepath.Join(filepath.Dir(path), "Chart.yaml")); err == nil && filepath.Base(path) == "charts" {
			return true
		}
	}
	return false
}
