package project

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Boundary holds input that is not trusted to one folder. A nil Boundary holds nothing back.
type Boundary struct {
	// Root is the folder that no path may leave, also through a link.
	Root string
	// Home is where the input stands. The hidden folders on the way to it are the only ones that are open, since others
	// hold such things as git's credentials.
	Home string
}

// Check refuses a path that leads across the boundary. The path need not exist.
func (b *Boundary) Check(path string) error {
	if b == nil || path == "" {
		return nil
	}
	root := resolved(b.Root)
	name, err := filepath.Rel(root, resolved(path))
	if err != nil || path == "-" || !filepath.IsLocal(name) {
		return fmt.Errorf("%s leads outside %s, and this input may read nothing else of the machine", path, b.Root)
	}
	home, _ := filepath.Rel(root, resolved(b.Home)) // with an error, no hidden folder is open
	for folder := filepath.Dir(name); folder != "."; folder = filepath.Dir(folder) {
		holdsHome := strings.HasPrefix(home+string(filepath.Separator), folder+string(filepath.Separator))
		if strings.HasPrefix(filepath.Base(folder), ".") && !holdsHome {
			return fmt.Errorf("%s leads into the hidden folder %s, which this input may not read; move it out of there", path, folder)
		}
	}
	return nil
}

// resolved returns an absolute path with its links followed as far as it exists.
func resolved(path string) string {
	absolute, _ := filepath.Abs(path) // it fails only where there is no working directory, and nothing can be read
	if real, err := filepath.EvalSymlinks(absolute); err == nil || filepath.Dir(absolute) == absolute {
		return real
	}
	return filepath.Join(resolved(filepath.Dir(absolute)), filepath.Base(absolute))
}

// at returns the boundary for input that stands in another folder.
func (b *Boundary) at(home string) *Boundary {
	if b == nil {
		return nil
	}
	return &Boundary{Root: b.Root, Home: home}
}

// CheckBoundary refuses a source that names a place across its boundary. What reads a folder checks the files in it.
func (s Source) CheckBoundary() error {
	paths := []string{s.Path, s.Kustomize}
	if s.Helm != nil {
		paths = append(paths, s.Helm.ValuesFiles...)
		if s.Helm.Repo == "" {
			paths = append(paths, s.Helm.Chart)
		}
	}
	for _, path := range paths {
		_, err := os.Lstat(path)
		if err != nil && path != "-" { // an address, a glob, or a mistake that reading reports
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "*")
		}
		if err := s.Boundary.Check(path); err != nil {
			return err
		}
	}
	return nil
}

// BoundaryOf returns the boundary of a file or folder that was found under some paths: its git work tree, or else the
// working directory or the path that holds it.
func BoundaryOf(found string, paths []string) *Boundary {
	b := &Boundary{Root: filepath.Dir(found), Home: found}
	// The file itself may be a link, so only its folder says where it stands.
	start := resolved(b.Root)
	if info, err := os.Lstat(found); err == nil && info.IsDir() {
		b.Root, start = found, resolved(found)
	}
	b.Home = start
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			b.Root = dir
			return b
		}
	}
	for _, path := range append([]string{"."}, paths...) {
		if name, err := filepath.Rel(resolved(path), start); err == nil && filepath.IsLocal(name) {
			b.Root = path
			break
		}
	}
	return b
}
