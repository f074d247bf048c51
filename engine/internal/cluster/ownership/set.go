package ownership

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Set is a set of fields as the API server records them, with the means to find them in a decoded object. A nil Set holds
// nothing. An empty one stands for a leaf: a value that is held whole.
type Set smd.Set

var leaf = &Set{}

func parseSet(fieldsV1 string) *Set {
	var fields smd.Set
	if fields.FromJSON(strings.NewReader(fieldsV1)) != nil {
		return nil
	}
	return (*Set)(&fields)
}

func (s *Set) fields() *smd.Set {
	if s == nil {
		return &smd.Set{}
	}
	return (*smd.Set)(s)
}

func (s *Set) fieldsV1() *metav1.FieldsV1 {
	encoded, _ := s.fields().ToJSON() // its values came from JSON
	return metav1.NewFieldsV1(string(encoded))
}

func (s *Set) isLeaf() bool { return s != nil && s.fields().Empty() }

// Empty reports whether the set holds no field.
func (s *Set) Empty() bool { return s.fields().Empty() }

// hasContent reports whether the set holds a field outside the metadata.
func (s *Set) hasContent() bool {
	for path := range s.fields().All() {
		if name := path[0].FieldName; name != nil && *name != "metadata" {
			return true
		}
	}
	return false
}

// Intersection returns the fields that both sets hold.
func (s *Set) Intersection(other *Set) *Set { return (*Set)(s.fields().Intersection(other.fields())) }

// Equal reports whether two sets hold the same fields.
func (s *Set) Equal(other *Set) bool { return s.fields().Equals(other.fields()) }

func (s *Set) union(other *Set) *Set {
	if s == nil {
		return other
	}
	return (*Set)(s.fields().Union(other.fields()))
}

// part is what a set holds of one field or list item.
type part struct {
	*Set
	// itself is true where the set holds the field or item, and not only something inside it.
	itself bool
}

func (s *Set) at(element smd.PathElement) part {
	if s == nil {
		return part{}
	}
	itself := s.Members.Has(element)
	if inner, found := s.Children.Get(element); found {
		return part{(*Set)(inner), itself}
	}
	if itself {
		return part{leaf, true}
	}
	return part{}
}

func (s *Set) field(name string) part { return s.at(smd.FieldNameElement(name)) }

// naming tells how a list's set names its items. It is zero for a list that is held whole, or not at all.
type naming struct {
	keys    []string
	byValue bool
}

func (s *Set) naming() (n naming) {
	note := func(element smd.PathElement) {
		n.byValue = element.Value != nil
		if element.Key != nil && len(*element.Key) > len(n.keys) {
			n.keys = nil
			for _, key := range *element.Key {
				n.keys = append(n.keys, key.Name)
			}
		}
	}
	s.fields().Members.Iterate(note)
	s.fields().Children.Iterate(note)
	return n
}

func (n naming) known() bool { return n.byValue || len(n.keys) > 0 }

func (n naming) element(item any) smd.PathElement {
	if len(n.keys) == 0 {
		return smd.ValueElement(value.NewValueInterface(item))
	}
	members, _ := item.(map[string]any)
	var keys value.FieldList
	for _, name := range n.keys {
		key := members[name]
		// The server counts a port's default protocol as part of its key.
		if key == nil && name == "protocol" {
			key = "TCP"
		}
		if key != nil {
			keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(key)})
		}
	}
	return smd.PathElement{Key: &keys}
}

// Extract returns the part of a value that the set holds, with list items in their live order. Leaves are shared with
// the value, not copied.
func (s *Set) Extract(whole any) any {
	if s == nil || s.isLeaf() {
		return whole
	}
	switch whole := whole.(type) {
	case map[string]any:
		held := make(map[string]any, s.Members.Size())
		for name, child := range whole {
			if inner := s.field(name); inner.Set != nil {
				held[name] = inner.Extract(child)
			}
		}
		return held
	case []any:
		held, names := []any{}, s.naming()
		for _, item := range whole {
			if inner := s.at(names.element(item)); inner.Set != nil {
				held = append(held, inner.Extract(item))
			}
		}
		return held
	}
	return whole
}

// At returns the part of the set at a path in obj, or nil. atomic is true where the set holds a parent of the path as one
// leaf.
func (s *Set) At(obj any, path fieldpath.Path) (inner *Set, atomic bool) {
	for i, step := range path {
		if s == nil || s.isLeaf() {
			return nil, s != nil
		}
		obj, _ = fieldpath.Get(obj, path[i:i+1])
		if name, isField := step.(string); isField {
			s = s.field(name).Set
		} else {
			s = s.at(s.naming().element(obj)).Set
		}
	}
	return s, false
}

// Has reports whether the set has the field at a path in obj, or a part of it. obj may be nil if the path leads through no
// list.
func (s *Set) Has(obj any, path fieldpath.Path) bool {
	inner, _ := s.At(obj, path)
	return inner != nil
}

// Covers is Has, and is also true where the set holds a parent of the field whole.
func (s *Set) Covers(obj any, path fieldpath.Path) bool {
	if s.Empty() {
		return false
	}
	inner, atomic := s.At(obj, path)
	return inner != nil || atomic
}

// Name returns a path in obj as the server's messages write it. It fails below a list whose items the set does not name.
func (s *Set) Name(obj any, path fieldpath.Path) (string, bool) {
	spelt, ok := s.spell(obj, path)
	return strings.TrimPrefix(spelt.String(), "."), ok
}

// spell returns a path in obj as field sets write it. It fails below a list whose items the set does not name.
func (s *Set) spell(obj any, path fieldpath.Path) (smd.Path, bool) {
	var spelt smd.Path
	for i, step := range path {
		obj, _ = fieldpath.Get(obj, path[i:i+1])
		if name, isField := step.(string); isField {
			spelt = append(spelt, smd.FieldNameElement(name))
		} else if names := s.naming(); names.known() {
			spelt = append(spelt, names.element(obj))
		} else {
			return nil, false
		}
		s = s.at(spelt[i]).Set
	}
	return spelt, true
}

// Names lists the fields of the set as the server's messages write them.
func (s *Set) Names() (names []string) {
	for path := range s.fields().All() {
		names = append(names, strings.TrimPrefix(path.String(), "."))
	}
	return names
}

// Leaves returns the paths in obj of the values that the set holds whole.
func (s *Set) Leaves(obj map[string]any) (paths []fieldpath.Path) {
	var walk func(s *Set, path fieldpath.Path, value any)
	walk = func(s *Set, path fieldpath.Path, value any) {
		if s == nil {
			return
		}
		if s.isLeaf() {
			paths = append(paths, slices.Clone(path))
			return
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				walk(s.field(name).Set, append(path, name), value[name])
			}
		case []any:
			names := s.naming()
			for i, item := range value {
				walk(s.at(names.element(item)).Set, append(path, i), item)
			}
		}
	}
	if !s.Empty() {
		walk(s, nil, obj)
	}
	return paths
}
