package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/glob"
)

// Origin is one of a bundle's sources.
type Origin struct {
	Name string
	// Path is the file, folder or glob that it reads, if it is of that sort.
	Path     string
	Position manifest.Position
	// Inherited has the objects that Helm installed for a chart's release and that the chart no longer has.
	Inherited []installation.Entry

	// empty has the empty files that the source, or a step that sees its objects, has read. They are sorted by name.
	empty []source.EmptyFile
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

// folder returns the path without the part that is a pattern.
func (s Origin) folder() string {
	if strings.ContainsAny(s.Path, "*?[") {
		return glob.Base(s.Path)
	}
	return s.Path
}

// Gap is a place in the input that should have given objects and gave none.
type Gap struct {
	Position manifest.Position
	Cause    string
	// Accident says that the gap must not pass for the wish to prune.
	Accident bool
}

func gapOf(f source.EmptyFile) Gap {
	if f.HasComments {
		return Gap{manifest.Position{File: f.Name}, "this file holds nothing but comments", true}
	}
	return Gap{manifest.Position{File: f.Name}, "this file is empty", true}
}

// onEmpty returns a function that notes an empty file for the i-th source.
func (r *run) onEmpty(i int) func(source.EmptyFile) {
	return func(f source.EmptyFile) {
		r.mu.Lock()
		defer r.mu.Unlock()
		s := &r.bundle.Sources[i]
		if at, known := s.findEmpty(f.Name); !known {
			s.empty = slices.Insert(s.empty, at, f)
		}
	}
}

func (s Origin) findEmpty(name string) (index int, found bool) {
	return slices.BinarySearchFunc(s.empty, name, func(f source.EmptyFile, name string) int { return strings.Compare(f.Name, name) })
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
			gaps[e.before.Source()] = gap
		}
	}
	for _, o := range slices.Concat(b.Objects, b.Reserve) {
		delete(gaps, o.Source())
	}
	return gaps
}

// GapAt says why an object that the source used to give may be missing. file is what FileOf returned for it. The gap is in
// that file, or else in one that the whole source depends on, such as a values file. A file that was taken out is no gap.
func (s Origin) GapAt(file string) (Gap, bool) {
	if s.Path != "" && file != "" {
		path := s.folder()
		for name := range strings.SplitSeq(file, "/") {
			path = filepath.Join(path, name)
			if leadsNowhere(path) {
				return Gap{manifest.Position{File: path}, "this link leads nowhere", true}, true
			}
		}
		if at, found := s.findEmpty(path); found {
			return gapOf(s.empty[at]), true
		}
	}
	if at := slices.IndexFunc(s.empty, func(f source.EmptyFile) bool { return !f.IsManifest }); at >= 0 {
		return gapOf(s.empty[at]), true
	}
	return Gap{}, false
}

func leadsNowhere(path string) bool {
	_, linkErr := os.Lstat(path)
	_, targetErr := os.Stat(path)
	return linkErr == nil && targetErr != nil
}

// AnyGap returns the first empty file that the source depends on.
func (s Origin) AnyGap() (Gap, bool) {
	if len(s.empty) == 0 {
		return Gap{}, false
	}
	return gapOf(s.empty[0]), true
}
