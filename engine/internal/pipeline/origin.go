package pipeline

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// Origin is one of a bundle's sources.
type Origin struct {
	Name string
	// Path is the file, folder or glob that it reads, if it is of that sort.
	Path     string
	Position manifest.Position
}

// FileOf returns the file that holds an object, relative to its source's folder. It is empty where the source is no
// folder.
func (s Origin) FileOf(o *manifest.Object) string {
	file, err := filepath.Rel(s.folder(), o.Position().File)
	if s.Path == "" || err != nil || file == "." || !filepath.IsLocal(file) {
		return ""
	}
	return filepath.ToSlash(file)
}

// folder returns the path up to its first wildcard.
func (s Origin) folder() string {
	if i := strings.IndexAny(s.Path, "*?["); i >= 0 {
		return filepath.Dir(s.Path[:i] + "x")
	}
	return s.Path
}

// Gap is a place in the input that should have given objects and gave none.
type Gap struct {
	Position manifest.Position
	Cause    string
	// Accident is false where people also do this on purpose.
	Accident bool
}

// EmptySources returns a gap for each source that comes to no object, by its name.
func (b *Bundle) EmptySources() map[string]Gap {
	gaps := map[string]Gap{}
	for _, s := range b.Sources {
		gaps[s.Name] = Gap{s.Position, fmt.Sprintf("the source %q holds no objects", s.Name), true}
	}
	for _, e := range b.edits {
		if e.after != nil || e.before == nil {
			continue
		}
		if gap, known := gaps[e.before.Source()]; known {
			gap.Cause = fmt.Sprintf("no object of the source %q is left after step %s", e.before.Source(), e.step)
			// These two only ever do as they are told.
			gap.Accident = e.step != "drop" && e.step != "local-config"
			gaps[e.before.Source()] = gap
		}
	}
	for _, o := range slices.Concat(b.Objects, b.Reserve) {
		delete(gaps, o.Source())
	}
	return gaps
}

// GapAt says what has become of a file of the source that used to hold objects. A file that was taken out is no gap.
func (s Origin) GapAt(file string) (Gap, bool) {
	if s.Path == "" || file == "" {
		return Gap{}, false
	}
	path := s.folder()
	for name := range strings.SplitSeq(file, "/") {
		path = filepath.Join(path, name)
		if _, err := os.Lstat(path); err != nil {
			return Gap{}, false
		}
		if _, err := os.Stat(path); err != nil {
			return Gap{manifest.Position{File: path}, "this link leads nowhere", true}, true
		}
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Gap{}, false
	}
	text, err := os.ReadFile(path)
	if objects, findings := (manifest.File{Name: path}).Parse(text); err != nil || len(objects) > 0 || findings.Err() != nil {
		return Gap{}, false
	}
	if bytes.ContainsRune(text, '#') {
		return Gap{manifest.Position{File: path}, "this file holds nothing but comments", false}, true
	}
	return Gap{manifest.Position{File: path}, "this file is empty", true}, true
}

// AnyGap returns the first empty manifest or dangling link in the source's folder.
func (s Origin) AnyGap() (gap Gap, found bool) {
	if s.Path == "" {
		return Gap{}, false
	}
	// Reading the source has reported what cannot be read.
	_ = fs.WalkDir(os.DirFS(s.folder()), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == ".":
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))):
			if gap, found = s.GapAt(file); found && gap.Accident {
				return fs.SkipAll
			}
		}
		return nil
	})
	return gap, found && gap.Accident
}
