package secret

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// A run knows only today's sensitive values. So that a live object stays masked once a value has changed, kx stores the
// places that it put one in: a path on each line.

// PlacesKey is the annotation with the places of an object that no inventory lists.
const PlacesKey = "kx/sensitive-fields"

// Places lists the fields in which an object holds a secret. Items of a list may move, so a path names them by their
// names, or else with [*].
func (s *Set) Places(obj map[string]any) string {
	if s == nil {
		return ""
	}
	paths := s.DependentPaths(obj)
	fieldpath.EachLeaf(obj, func(path fieldpath.Path, value any) {
		if !reflect.DeepEqual(s.Value(value), value) {
			paths = append(paths, slices.Clone(path))
		}
	})
	isSecret := make(map[string]bool, len(paths))
	for _, path := range paths {
		isSecret[path.String()] = true
	}
	places := make([]string, len(paths))
	for i, path := range paths {
		for depth, step := range path {
			if _, isIndex := step.(int); !isIndex {
				places[i] += strings.TrimPrefix(path[:depth+1].String(), path[:depth].String())
				continue
			}
			namePath := append(slices.Clone(path[:depth+1]), "name")
			value, _ := fieldpath.Get(obj, namePath)
			if name, named := value.(string); named && !isSecret[namePath.String()] {
				places[i] += fmt.Sprintf("[name=%q]", name)
			} else {
				places[i] += "[*]"
			}
		}
	}
	slices.Sort(places)
	return strings.Join(slices.Compact(places), "\n")
}

func findPlaces(obj map[string]any, places string) (paths []fieldpath.Path) {
	for line := range strings.Lines(places) {
		if pattern, err := fieldpath.ParsePattern(strings.TrimSuffix(line, "\n")); err == nil {
			paths = append(paths, pattern.Find(obj)...)
		}
	}
	return paths
}

// AtPlaces returns the fields of an object that some lists of places name, or its own annotation does.
func AtPlaces(obj map[string]any, lists ...string) (paths []fieldpath.Path) {
	own, _ := fieldpath.Get(obj, fieldpath.Path{"metadata", "annotations", PlacesKey})
	annotated, _ := own.(string)
	for _, places := range append(slices.Clip(lists), annotated) {
		paths = append(paths, findPlaces(obj, places)...)
	}
	return paths
}

// PlacesWhere returns those of the places in some lists that pass a test.
func PlacesWhere(test func(place string) bool, lists ...string) string {
	places := strings.Split(strings.Join(lists, "\n"), "\n")
	places = slices.DeleteFunc(places, func(place string) bool { return place == "" || !test(place) })
	slices.Sort(places)
	return strings.Join(slices.Compact(places), "\n")
}

// Has reports whether an object has a field at a place.
func Has(obj map[string]any, place string) bool { return len(findPlaces(obj, place)) > 0 }

// ConcealFormer marks, in place, the fields of a live object that may hold an earlier sensitive value. If there is any, it
// also marks other tools' copies of the object.
func ConcealFormer(live map[string]any, paths []fieldpath.Path) {
	if len(paths) == 0 {
		return
	}
	paths = slices.Clone(paths)
	for _, key := range copyAnnotations {
		paths = append(paths, fieldpath.Path{"metadata", "annotations", key})
	}
	for _, path := range paths {
		value, present := fieldpath.Get(live, path)
		if _, marked := value.(Hidden); present && !marked {
			fieldpath.Put(live, path, Hidden{Value: value, Former: true})
		}
	}
}

// Reads reports whether what read finds in an object is, holds or lies in one of some fields.
func Reads(obj map[string]any, read func(map[string]any) []any, paths []fieldpath.Path) bool {
	if len(paths) == 0 {
		return false
	}
	concealed := fieldpath.Clone(obj)
	ConcealPaths(concealed, paths)
	return !reflect.DeepEqual(read(obj), read(concealed))
}
