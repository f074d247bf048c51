package argo

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

// readDirectory makes a source of each manifest in a folder.
func (a *application) readDirectory() error {
	settings := a.source.Get("directory")
	matches := func(key, name string) bool {
		pattern, err := glob.Compile(settings.Get(key).Text())
		return err == nil && pattern.Match(name)
	}
	return fs.WalkDir(os.DirFS(a.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch extension := path.Ext(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (!isTrue(settings.Get("recurse")) || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.IsDir(), !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension):
			return nil
		case matches("exclude", name), settings.Get("include").Text() != "" && !matches("include", name):
			return nil
		case extension == ".jsonnet":
			return gitops.Unknown("it has Jsonnet, which kx does not evaluate")
		}
		file, err := a.Checkout.Require(a.Owner, a.Field, a.dir, name)
		if err == nil && holdsManifests(file) {
			a.Sources = append(a.Sources, project.Source{Path: file})
		}
		return err
	})
}

// holdsManifests leaves out what Argo CD does: files that ask for it, and those without an object's keys.
func holdsManifests(path string) bool {
	if !gitops.IsFile(path) {
		return false
	}
	data, err := source.ReadFile(path)
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	return err != nil || !has("+argocd:skip-file-rendering") && has("apiVersion") && has("kind")
}

// findFiles returns the files of a checkout whose path from the top matches a glob. A "*" stops at the separators.
func findFiles(checkout gitops.Checkout, pattern string, separators ...rune) (paths []string, _ error) {
	// "a/**/b" also matches "a/b".
	deep, err := glob.Compile(pattern, separators...)
	if err != nil {
		return nil, err
	}
	flat, err := glob.Compile(strings.ReplaceAll(pattern, "**/", ""), separators...)
	if err != nil {
		return nil, err
	}
	err = walkFrom(checkout, pattern, func(name string, entry fs.DirEntry) {
		if !entry.IsDir() && (deep.Match(name) || flat.Match(name)) {
			if path, err := checkout.Resolve(checkout.Root, name); err == nil {
				paths = append(paths, path)
			}
		}
	})
	return paths, err
}

// walkFrom visits what lies in the part of a checkout where a glob may match.
func walkFrom(checkout gitops.Checkout, pattern string, visit func(name string, entry fs.DirEntry)) error {
	start := path.Dir(pattern[:strings.IndexAny(pattern+"*", "*?[{")])
	dir, err := checkout.Resolve(checkout.Root, start)
	if err != nil || gitops.IsFile(dir) {
		return nil //nolint:nilerr // nothing matches there
	}
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		} else if err == nil {
			visit(checkout.Relative(file), entry)
		}
		return err
	})
}
