// Package repository finds what there is to lint in a repository that kx knows nothing about: its projects,
// kustomizations, charts and loose manifests.
package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// Kind says how a unit is read.
type Kind string

// The kinds of unit.
const (
	Project       Kind = "project"
	Kustomization Kind = "kustomization"
	Chart         Kind = "chart"
	Manifests     Kind = "manifests"
)

// Unit is a set of objects that are installed together.
type Unit struct {
	Kind Kind
	// Path is the file that defines the unit. For Manifests it is their directory, or the file if there is only one.
	Path string
	// Files are the manifests, or the files that a project or a kustomization names, with those of its bases.
	Files []string
	// Obstacle says why the unit cannot be checked, where that is known without reading it.
	Obstacle string
}

// Contents is what Discover found.
type Contents struct {
	Units []Unit
	// CRDs are all those that stand in a file of the repository, even outside the paths that were asked for.
	CRDs []*manifest.Object
}

// Discover finds the units under some paths. For a path that has none, such as a patch, it finds the units that use it.
// The paths in the result are relative to the current directory, unless an absolute path was asked for.
// enableHelm says that kustomizations may run helm.
func Discover(ctx context.Context, paths []string, enableHelm bool) (Contents, error) {
	var roots []root
	targets := map[root][]string{}
	for _, path := range paths {
		r, target, err := locate(ctx, path)
		if err != nil {
			return Contents{}, err
		}
		if targets[r] == nil {
			roots = append(roots, r)
		}
		targets[r] = append(targets[r], target)
	}
	base, err := realPath(".")
	if err != nil || slices.ContainsFunc(paths, filepath.IsAbs) {
		base = ""
	}
	var contents Contents
	for _, r := range roots {
		t, err := scan(ctx, r, targets[r], base)
		if err != nil {
			return Contents{}, err
		}
		t.enableHelm = enableHelm
		for _, unit := range t.units(ctx) {
			unit.Path, unit.Files = t.shown(unit.Path), slices.Clone(unit.Files)
			for i, file := range unit.Files {
				unit.Files[i] = t.shown(file)
			}
			contents.Units = append(contents.Units, unit)
		}
		for _, f := range t.files {
			contents.CRDs = append(contents.CRDs, f.crds...)
		}
	}
	slices.SortStableFunc(contents.Units, func(a, b Unit) int { return cmp.Compare(a.Path, b.Path) })
	return contents, ctx.Err()
}

// root is where a scan starts: the top of a working tree, or else the path that was asked for.
type root struct {
	path  string
	inGit bool
}

func locate(ctx context.Context, path string) (_ root, target string, _ error) {
	if path == "" || path == "-" || strings.Contains(path, "://") {
		return root{}, "", errors.New("kx lint takes files and directories; give standard input or a URL with -f")
	}
	info, err := os.Stat(path)
	if err != nil {
		return root{}, "", fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	dir, name := path, ""
	if !info.IsDir() {
		dir, name = filepath.Dir(path), filepath.Base(path)
	}
	if dir, err = realPath(dir); err != nil {
		return root{}, "", err
	}
	target = filepath.Join(dir, name)
	top, err := git.Root(ctx, dir)
	switch {
	case err != nil && !errors.Is(err, git.ErrNoRepository):
		return root{}, "", fmt.Errorf("cannot tell what git ignores in %s: %w", path, err)
	case err != nil, target != top && git.Ignores(ctx, top, target): // what is asked for by name is wanted
		return root{path: target}, target, nil
	}
	return root{top, true}, target, nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// list returns the absolute paths of a root's files.
func (r root) list(ctx context.Context) (paths []string, err error) {
	if r.inGit {
		paths, err = git.Files(ctx, r.path)
		for i, path := range paths {
			paths[i] = filepath.Join(r.path, path)
		}
		return paths, err
	}
	err = filepath.WalkDir(r.path, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case !entry.IsDir():
			paths = append(paths, path)
		}
		return ctx.Err()
	})
	return paths, err
}

// within reports whether a path is dir or lies below it.
func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}
