package secret

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// dependentFields has the fields that depend on a sensitive value, and that no search for a value would mask.
type dependentFields struct {
	mu       sync.RWMutex
	byObject map[kindAndName][]dependentField
}

type kindAndName struct{ kind, name string }

type dependentField struct {
	// namespace is empty if the object's manifest names none.
	namespace string
	// pattern has [*] for every list index, since the server may add items. value tells the item from its neighbours.
	pattern fieldpath.Pattern
	value   any
}

func (d *dependentFields) add(key kindAndName, fields ...dependentField) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byObject == nil {
		d.byObject = map[kindAndName][]dependentField{}
	}
	d.byObject[key] = append(d.byObject[key], fields...)
}

func (d *dependentFields) include(other *dependentFields) {
	other.mu.RLock()
	defer other.mu.RUnlock()
	for key, fields := range other.byObject {
		d.add(key, fields...)
	}
}

func identify(obj map[string]any) (key kindAndName, namespace string) {
	metadata, _ := obj["metadata"].(map[string]any)
	key.kind, _ = obj["kind"].(string)
	key.name, _ = metadata["name"].(string)
	namespace, _ = metadata["namespace"].(string)
	return key, namespace
}

// AddFields has some fields of an object masked as a whole, in every version of that object.
func (s *Set) AddFields(obj map[string]any, paths ...fieldpath.Path) {
	key, namespace := identify(obj)
	for _, path := range paths {
		value, present := fieldpath.Get(obj, path)
		if pattern, err := fieldpath.ParsePattern(fieldpath.AnyIndex(path.String())); err == nil && present {
			s.sensitivePart().fields.add(key, dependentField{namespace, pattern, value})
		}
	}
}

// AllFieldsKnown says that every field which depends on one of the present sensitive values has been added. A short
// value, such as 3, then no longer hides other fields that hold the same text by chance.
func (s *Set) AllFieldsKnown() { s.sensitivePart().values.keepShortFormsOutOfFields() }

// DependentPaths returns the fields of an object that were given to AddFields.
func (s *Set) DependentPaths(obj map[string]any) (paths []fieldpath.Path) {
	if s == nil || s.sensitive.Load() == nil {
		return nil
	}
	known := &s.sensitive.Load().fields
	known.mu.RLock()
	defer known.mu.RUnlock()
	key, namespace := identify(obj)
	for _, field := range known.byObject[key] {
		if namespace != "" && field.namespace != "" && namespace != field.namespace {
			continue
		}
		candidates := field.pattern.Find(obj)
		same := slices.DeleteFunc(slices.Clone(candidates), func(path fieldpath.Path) bool {
			value, _ := fieldpath.Get(obj, path)
			hidden, isHidden := value.(Hidden)
			return !reflect.DeepEqual(value, field.value) && (!isHidden || !reflect.DeepEqual(hidden.Value, field.value))
		})
		// The server may have respelt the value, or this version may hold an earlier one. Any candidate could be it.
		if len(same) == 0 {
			same = candidates
		}
		paths = append(paths, same...)
	}
	return paths
}

// Conceal marks, in place, the fields of an object that were given to AddFields. The object must have its kind and name.
func (s *Set) Conceal(obj map[string]any) { ConcealPaths(obj, s.DependentPaths(obj)) }

// Fields lists the paths of the fields that Conceal marks, for RestoreFields.
func (s *Set) Fields(obj object.JSON) (paths []string) {
	if s.Sensitive() == nil {
		return nil
	}
	for _, path := range s.DependentPaths(obj.Map()) {
		paths = append(paths, path.String())
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// RestoreFields is AddFields for the paths that Fields or Places printed.
func (s *Set) RestoreFields(obj object.JSON, paths ...string) {
	if len(paths) > 0 {
		tree := obj.Map()
		s.AddFields(tree, findPlaces(tree, strings.Join(paths, "\n"))...)
	}
}
