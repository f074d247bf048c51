package repository

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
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

// Read notes that findings may be placed in a file.
func (p *Placer) Read(file string) { p.objectsIn(file) }

// Place returns where a field of a built object is written: in the object's own file, or in a patch among the unit's files.
// Failing that it returns the nearest parent in the object's file.
func (p *Placer) Place(o *manifest.Object, path fieldpath.Path, unit Unit) manifest.Position {
	// What kustomize has built is compared with the files, without what later steps made of it.
	built := o.Original()
	original := namesake(p.objectsIn(built.Position().File), built)
	if isDir(built.Position().File) {
		// kustomize did not name the file. Of an object and its patches, the object is most likely the longest.
		var all []*manifest.Object
		for _, file := range unit.Files {
			all = append(all, p.objectsIn(file)...)
		}
		slices.SortStableFunc(all, func(a, b *manifest.Object) int { return len(b.JSON()) - len(a.JSON()) })
		original = namesake(all, built)
	}
	if original == nil {
		return built.Position()
	}
	body := built.Map()
	value, present := fieldpath.Get(body, path)
	if position, found := placeOf(original, path, body, value); found {
		return position
	}
	if present {
		for _, file := range unit.Files {
			// Only a patch has the very name of the original.
			for _, patch := range p.objectsIn(file) {
				if patch != original && patch.Ref().Kind == built.Ref().Kind && patch.Ref().Name == original.Ref().Name {
					if position, found := placeOf(patch, path, body, value); found {
						return position
					}
				}
			}
		}
	}
	own, _ := fieldpath.Counterpart(path, body, original.Map())
	inOriginal := own != nil && original.Body().Get(own...) != nil
	if position, found := p.InPatches(unit.Patches, path, built.Body().Get(path...), !inOriginal); found {
		return position
	}
	for ; len(path) > 0; path = path[:len(path)-1] {
		if own, found := fieldpath.Counterpart(path, body, original.Map()); found {
			position, _ := original.Locate(own)
			return position
		}
	}
	return original.Position()
}

// placeOf finds a field in an object that has it with the value that it has in the built one.
func placeOf(o *manifest.Object, path fieldpath.Path, built map[string]any, value any) (manifest.Position, bool) {
	written := o.Map()
	if own, found := fieldpath.Counterpart(path, built, written); found {
		if ownValue, has := fieldpath.Get(written, own); has && reflect.DeepEqual(ownValue, value) {
			position, _ := o.Locate(own)
			return position, true
		}
	}
	return manifest.Position{}, false
}

// InPatches looks for a field in the text of some files, since a patch may be a string, or a list of operations, or name no
// object. It takes a line that gives the field's key its value. If the field is new, a line with the key will do.
func (p *Placer) InPatches(files []string, path fieldpath.Path, value object.JSON, isNew bool) (best manifest.Position, found bool) {
	if len(path) == 0 || value == nil {
		return best, false
	}
	key, text := strings.ReplaceAll(fmt.Sprint(path[len(path)-1]), "/", "~1"), cmp.Or(value.Text(), string(value))
	for _, file := range files {
		data, _ := source.ReadFile(file) // a file that cannot be read places nothing
		lines := strings.Split(string(data), "\n")
		for i, line := range lines {
			entry := strings.TrimLeft(line, " -")
			name, written, _ := strings.Cut(entry, ":")
			name, written = unquoted(name), unquoted(written)
			here := manifest.Position{File: file, Line: i + 1, Column: len(line) - len(entry) + 1}
			hasKey := name == path[len(path)-1]
			hasPointer := name == "path" && strings.HasSuffix(written, "/"+key)
			afterPointer := name == "value" && i > 0 && strings.HasSuffix(unquoted(lines[i-1]), "/"+key)
			switch {
			case (hasKey || afterPointer && !isNew) && written == text:
				return here, true
			case (hasKey || hasPointer) && isNew && !found:
				best, found = here, true
			}
		}
	}
	return best, found
}

func unquoted(text string) string {
	text, _, _ = strings.Cut(text, " #")
	return strings.Trim(text, " \t\r\"'")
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

// PathOf reads a finding's path back. It may lead to a field that the object lacks.
func PathOf(text string, o *manifest.Object) fieldpath.Path {
	pattern, err := fieldpath.ParsePattern(text)
	if err != nil {
		return nil
	}
	return pattern.Nearest(o.Map())
}
