// Package repository finds what there is to read in a repository that kx knows nothing about: its projects,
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
	// Patches are those of Files that change other files' objects: kustomizations and their patches.
	Patches []string
	// Obstacle says why the unit cannot be checked, where that is known without reading it.
	Obstacle string
}

// Options say what the units' loader will be allowed, so that what needs more can be told at once.
type Options struct {
	// EnableHelm lets kustomizations run helm, and Network lets them fetch at least something.
	EnableHelm, Network bool
}

// Repository is a git working tree, or a folder that is in none, with the paths in it that were asked for. The paths that it
// takes and returns are relative to the current directory, unless an absolute path was asked for.
type Repository struct{ t *tree }

// Discover reads the repositories that hold some paths.
func Discover(ctx context.Context, paths []string, options Options) (repositories []Repository, _ error) {
	var roots []root
	targets := map[root][]string{}
	for _, path := range paths {
		r, target, err := locate(ctx, path)
		if err != nil {
			return nil, err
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
	for _, r := range roots {
		files, err := r.list(ctx)
		if err != nil {
			return nil, err
		}
		t, err := scan(ctx, &tree{root: r, Options: options, targets: targets[r], base: base}, files)
		if err != nil {
			return nil, err
		}
		repositories = append(repositories, Repository{t})
	}
	return repositories, nil
}

// Copy reads a copy of the repository, such as an earlier revision. files are named from the top of the copy.
func (r Repository) Copy(ctx context.Context, top string, files []string) (Repository, error) {
	t := &tree{root: root{path: top, isCopy: true}, Options: r.t.Options}
	for _, target := range r.t.targets {
		t.targets = append(t.targets, filepath.Join(top, strings.TrimPrefix(target, r.t.path)))
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = filepath.Join(top, file)
	}
	t, err := scan(ctx, t, paths)
	return Repository{t}, err
}

// Top is the folder that Flux's and Argo CD's paths start from. Outside git it is the current directory, if that holds what
// was asked for.
func (r Repository) Top() string {
	t := r.t
	here, err := realPath(".")
	switch {
	case t.isWhole():
		return t.shown(t.path)
	case err == nil && within(t.path, here):
		return t.shown(here)
	case t.targets[0] == t.path && !isDir(t.path):
		return t.shown(filepath.Dir(t.path))
	}
	return t.shown(t.path)
}

// IsWhole reports whether Top is known to be the top of a repository, so that nothing outside it may be read.
func (r Repository) IsWhole() bool { return r.t.isWhole() }

// Lists reports whether the repository has files in a hidden folder, which is named from Top with slashes.
func (r Repository) Lists(folder string) bool {
	return r.t.hidden[filepath.Join(r.t.absolute(r.Top()), filepath.FromSlash(folder))]
}

// Targets returns the paths that were asked for.
func (r Repository) Targets() []string { return r.t.allShown(r.t.targets) }

// Units returns the units under the paths that were asked for. For a path that has none, such as a patch, it returns the
// units that use it. The files and folders in used belong to no unit.
func (r Repository) Units(ctx context.Context, used []string) []Unit {
	return r.t.shownUnits(r.t.units(ctx, r.t.setOf(used)))
}

// Entries returns the units of the whole repository that may hold objects of Flux or Argo CD which install others.
func (r Repository) Entries(ctx context.Context, used []string) []Unit {
	delivering := pathSet{}
	for _, f := range r.t.files {
		if f.delivers {
			delivering.add(f.path)
		}
	}
	if len(delivering) == 0 {
		return nil
	}
	whole := *r.t
	whole.targets = []string{r.t.path}
	return r.t.shownUnits(slices.DeleteFunc(whole.units(ctx, r.t.setOf(used)), func(unit Unit) bool {
		if unit.Kind == Chart {
			return !slices.ContainsFunc(r.t.files, func(f file) bool { return f.delivers && within(f.path, unit.Files[0]) })
		}
		return unit.Kind == Project || unit.Obstacle != "" || !slices.ContainsFunc(unit.Files, func(file string) bool { return delivering[file] })
	}))
}

// Built returns the files that a controller reads when it builds some files and folders with kustomize.
func (r Repository) Built(ctx context.Context, paths ...string) Unit {
	built := Unit{Kind: Kustomization}
	for _, path := range paths {
		path = r.t.absolute(path)
		if k := r.t.kustomizationAt(ctx, path); k != nil {
			unit := k.unitOfController()
			built.Files, built.Patches = append(built.Files, unit.Files...), append(built.Patches, unit.Patches...)
			built.Obstacle = cmp.Or(built.Obstacle, unit.Obstacle)
		} else if !isDir(path) {
			built.Files = append(built.Files, path)
		}
	}
	built.Files, built.Patches = r.t.allShown(built.Files), r.t.allShown(built.Patches)
	return built
}

// CRDs returns all those that stand in a file, even outside the paths that were asked for.
func (r Repository) CRDs() (crds []*manifest.Object) {
	for _, f := range r.t.files {
		crds = append(crds, f.crds...)
	}
	return crds
}

// ControllerObjects returns the objects of Flux and Argo CD as they stand in the files.
func (r Repository) ControllerObjects() (objects []*manifest.Object) {
	for _, f := range r.t.files {
		objects = append(objects, f.controllerObjects...)
	}
	return objects
}

// root is where a scan starts: the top of a working tree, or else the path that was asked for.
type root struct {
	path  string
	inGit bool
	// isCopy marks a working tree's copy, which git does not know.
	isCopy bool
}

func (r root) isWhole() bool { return r.inGit || r.isCopy }

// excludes reports whether a path leads out of a whole repository, by its name or through a link.
func (r root) excludes(path string) bool {
	if !r.isWhole() {
		return false
	}
	resolved, err := filepath.EvalSymlinks(path)
	return !within(path, r.path) || err == nil && !within(resolved, r.path)
}

func locate(ctx context.Context, path string) (_ root, target string, _ error) {
	if path == "" || path == "-" || strings.Contains(path, "://") {
		return root{}, "", errors.New("a path to search is a file or a directory; give standard input or a URL with Input.Files")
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
	return root{path: top, inGit: true}, target, nil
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

// Within is for two paths that a Repository has returned. It reports whether the first is the second or lies below it.
func Within(path, dir string) bool {
	inside, err := filepath.Rel(dir, path)
	if err != nil && filepath.IsAbs(path) == filepath.IsAbs(dir) { // dir goes up further than path
		return strings.Trim(dir, `./\`) == ""
	}
	return err == nil && path != "" && filepath.IsLocal(inside)
}

// within reports whether a path is dir or lies below it.
func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}
