package origin

import (
	"bytes"
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// shadow follows a run's objects through a second run that has stand-ins for the sensitive values. An object's twin is
// what that run has in its place.
type shadow struct {
	disguise Disguise
	replaced map[*manifest.Object][]replacement
	// assumed has the objects, as first read or made, that some stage could not repeat.
	assumed map[*manifest.Object]bool
}

// replacement is a field in which a twin differs. value is nil if the twin lacks the field.
type replacement struct {
	path  fieldpath.Path
	value object.JSON
}

func newShadow(disguise Disguise) *shadow {
	return &shadow{disguise, map[*manifest.Object][]replacement{}, map[*manifest.Object]bool{}}
}

// replacements returns how an object's twin differs. An object that no stage has compared inherits them from its
// previous version.
func (s *shadow) replacements(o *manifest.Object) []replacement {
	own, compared := s.replaced[o]
	if compared || o.Previous() == nil {
		return own
	}
	for _, r := range s.replacements(o.Previous()) {
		if path, kept := counterpart(r.path, o.Previous().Body(), o.Body()); kept {
			own = append(own, replacement{path, r.value})
		}
	}
	return own
}

func (s *shadow) differs(o *manifest.Object) bool { return len(s.replacements(o)) > 0 }

func (s *shadow) twins(objects []*manifest.Object) []*manifest.Object {
	twins := slices.Clone(objects)
	for i, o := range objects {
		body := o.Body()
		for _, r := range s.replacements(o) {
			body = with(body, r.path, r.value)
		}
		twins[i], _ = o.Edit("", body) // it cannot fail, since no replacement touches the identity
	}
	return twins
}

var errOtherObjects = errors.New("the stand-ins give other objects")

// compare records how the twins differ from the objects.
func (s *shadow) compare(objects, twins []*manifest.Object) error {
	if !slices.EqualFunc(objects, twins, func(o, twin *manifest.Object) bool { return o.Ref().Kind == twin.Ref().Kind }) {
		return errOtherObjects
	}
	// A name may end in a hash of the content. Plans show names, so references to one need no hiding.
	var names [][2]object.JSON
	for i, o := range objects {
		if name, other := o.Ref().Name, twins[i].Ref().Name; name != other {
			names = append(names, [2]object.JSON{object.Quote(name), object.Quote(other)})
		}
	}
	for i, o := range objects {
		twin := twins[i].Body()
		var own []replacement
		var index object.Index
		for _, path := range differences(nil, o.Body(), twin) {
			value, other := index.Get(o.Body(), path...), index.Get(twin, path...)
			isName := slices.ContainsFunc(names, func(n [2]object.JSON) bool { return bytes.Equal(n[0], value) && bytes.Equal(n[1], other) })
			if !isIdentity(path) && !isName && !slices.Equal(path, fieldpath.Path{"metadata"}) {
				own = append(own, replacement{path, other})
			}
		}
		s.replaced[o] = own
	}
	return nil
}

// assumeAll takes all that a stage made or changed as dependent, for a stage that could not be repeated.
func (s *shadow) assumeAll(stage Stage) {
	given := make(map[*manifest.Object]bool, len(stage.Inputs))
	for _, o := range stage.Inputs {
		given[o] = true
	}
	for _, o := range stage.Outputs {
		if given[o] {
			continue
		}
		made := []object.Change{{After: o.Body()}}
		if given[o.Previous()] {
			made = object.Diff(o.Previous().Body(), o.Body())
		}
		s.replaced[o] = append(s.replacements(o), s.disguised(o, made)...)
		s.assumed[o.Original()] = true
	}
}

// maxAssumedFields bounds the paths that an inventory must hold for one object, such as a large CRD.
const maxAssumedFields = 300

// disguised returns a stand-in for every field that the changes wrote.
func (s *shadow) disguised(o *manifest.Object, changes []object.Change) (all []replacement) {
	for _, change := range changes {
		eachLeaf(change.Path, change.After, func(path fieldpath.Path, leaf object.JSON) {
			if standIn := s.disguise.Scalar(leaf); !bytes.Equal(standIn, leaf) && !isIdentity(path) {
				all = append(all, replacement{path, standIn})
			}
		})
	}
	if len(all) <= maxAssumedFields {
		return all
	}
	var coarse []replacement
	for _, r := range all {
		top := r.path[:1]
		switch {
		case top[0] == "metadata":
			coarse = append(coarse, r)
		case !slices.ContainsFunc(coarse, func(c replacement) bool { return slices.Equal(c.path, top) }):
			coarse = append(coarse, replacement{top, s.disguise.Matching(o.Body().Get(top...), func(string) bool { return true })})
		}
	}
	return coarse
}
