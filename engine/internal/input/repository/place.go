package repository

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// Placer finds the lines that findings on a kustomization's output go back to. kustomize itself names only the file of
// each object, even where a patch brought the field. The zero value is ready, and safe for concurrent use.
type Placer struct {
	files parallel.Memo[string, []*manifest.Object]

	mu   sync.Mutex
	read []*manifest.Object
}

// Placed returns the objects of the files that findings may have been placed in.
func (p *Placer) Placed() []*manifest.Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.read)
}

// objectsIn returns the objects and the patches that stand in a file.
func (p *Placer) objectsIn(path string) []*manifest.Object {
	return p.files.Get(path, func() []*manifest.Object {
		data, _ := source.ReadFile(path) // a file that cannot be read places nothing
		objects, _ := manifest.Parse(path, data)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.read = append(p.read, objects...)
		return objects
	})
}

// Place returns where the field of a finding on a built object is written, in the object's own file or in a patch among
// the unit's files. Failing that it returns the nearest parent in the object's file.
func (p *Placer) Place(f manifest.Finding, built *manifest.Object, unit Unit) manifest.Position {
	original := namesake(p.objectsIn(f.Position.File), built)
	if f.Position.File == filepath.Dir(unit.Path) {
		// kustomize did not name the file. Of an object and its patches, the object is most likely the longest.
		var all []*manifest.Object
		for _, file := range unit.Files {
			all = append(all, p.objectsIn(file)...)
		}
		slices.SortStableFunc(all, func(a, b *manifest.Object) int { return len(b.JSON()) - len(a.JSON()) })
		original = namesake(all, built)
	}
	if original == nil {
		return f.Position
	}
	path := pathOf(f.Path, built)
	value, present := fieldpath.Get(built.Map(), path)
	candidates := []*manifest.Object{original}
	for _, file := range unit.Files {
		// Only a patch has the very name of the original.
		for _, o := range p.objectsIn(file) {
			if o != original && o.Ref().Kind == built.Ref().Kind && o.Ref().Name == original.Ref().Name && present {
				candidates = append(candidates, o)
			}
		}
	}
	for _, o := range candidates {
		written := o.Map()
		if own, found := fieldpath.Counterpart(path, built.Map(), written); found {
			if ownValue, has := fieldpath.Get(written, own); has && reflect.DeepEqual(ownValue, value) {
				position, _ := o.Locate(own)
				return position
			}
		}
	}
	for ; len(path) > 0; path = path[:len(path)-1] {
		if own, found := fieldpath.Counterpart(path, built.Map(), original.Map()); found {
			position, _ := original.Locate(own)
			return position
		}
	}
	return original.Position()
}

// namesake returns the object that a built one was made from, whose name kustomize may have added to.
func namesake(objects []*manifest.Object, built *manifest.Object) (best *manifest.Object) {
	fit := func(o *manifest.Object) int {
		if o.Ref().Namespace == built.Ref().Namespace {
			return 2*len(o.Ref().Name) + 1
		}
		return 2 * len(o.Ref().Name)
	}
	for _, o := range objects {
		if o.Ref().Kind == built.Ref().Kind && strings.Contains(built.Ref().Name, o.Ref().Name) && (best == nil || fit(o) > fit(best)) {
			best = o
		}
	}
	return best
}

// pathOf reads a finding's path back. It may lead to a field that the object lacks.
func pathOf(text string, o *manifest.Object) fieldpath.Path {
	pattern, err := fieldpath.ParsePattern(text)
	if err != nil {
		return nil
	}
	return pattern.Nearest(o.Map())
}
