package gitops

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Checkout is the files of a repository. No path that an object names may lead out of it.
type Checkout struct {
	Root string
	// Downloaded is false for the repository that is being read. Name is what messages call a downloaded one.
	Downloaded bool
	Name       string
	// Lists, if set, reports whether git lists files in a hidden folder. Others hold such things as credentials, and are closed.
	Lists func(folder string) bool
}

// ErrOutside is the refusal of a path that leaves its repository.
var ErrOutside = errors.New("it leads outside the repository")

// Resolve returns the file or folder at a path from a folder of the checkout. A path that starts with "/" is from the top.
func (c Checkout) Resolve(dir, path string) (string, error) {
	if filepath.ToSlash(path + " ")[0] == '/' {
		dir = c.Root
	}
	joined := filepath.Join(dir, filepath.FromSlash(path))
	if !holds(c.Root, joined, filepath.Abs) { // before the disk is asked, so that no message tells what exists outside
		return "", ErrOutside
	}
	if _, err := os.Stat(joined); err != nil {
		return "", fs.ErrNotExist
	}
	if !holds(c.Root, joined, realPath) || c.isClosed(joined) {
		return "", ErrOutside
	}
	return joined, nil
}

func (c Checkout) isClosed(file string) bool {
	root, _ := realPath(c.Root) // both have been resolved before
	file, _ = realPath(file)
	name := Checkout{Root: root}.Relative(file)
	if IsFile(file) {
		name = path.Dir(name)
	}
	for ; name != "."; name = path.Dir(name) {
		if strings.HasPrefix(path.Base(name), ".") && c.Lists != nil && !c.Lists(name) {
			return true
		}
	}
	return false
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func holds(root, path string, canonical func(string) (string, error)) bool {
	root, rootErr := canonical(root)
	path, pathErr := canonical(path)
	inside, err := filepath.Rel(root, path)
	return errors.Join(rootErr, pathErr, err) == nil && filepath.IsLocal(inside)
}

// Relative names a path of the checkout from its top, with slashes.
func (c Checkout) Relative(path string) string {
	root, _ := filepath.Abs(c.Root) // only a missing working directory fails these, and nothing was resolved then
	path, _ = filepath.Abs(path)
	relative, _ := filepath.Rel(root, path)
	return filepath.ToSlash(relative)
}

// Require is Resolve for the path that an object has in a field. Its error is a mistake in that field.
func (c Checkout) Require(o Object, field fieldpath.Path, dir, path string) (string, error) {
	if HasPlaceholder(path) {
		return "", Unknownf("only the cluster knows its path %s", path)
	}
	resolved, err := c.Resolve(dir, path)
	switch {
	case errors.Is(err, ErrOutside):
		return "", o.Mistake(field, "cannot use %q: %v", path, err)
	case err != nil && c.Downloaded:
		return "", o.Mistake(field, "%q does not exist in %s; correct the path", path, c.Name)
	case err != nil:
		return "", o.Mistake(field, "%q does not exist in the repository; add it, or correct the path", path)
	}
	return resolved, nil
}

// HasKustomization reports whether a folder has a kustomization's file.
func HasKustomization(dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return IsFile(filepath.Join(dir, name)) })
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// LocalChart returns the chart in a folder or an archive.
func LocalChart(path string) *project.Chart {
	if filepath.IsLocal(path) {
		path = "." + string(filepath.Separator) + path // or it would name a chart of a repository
	}
	return &project.Chart{Chart: path}
}
