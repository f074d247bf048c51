package repository

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

type groupKind struct{ group, kind string }

// Definitions holds a repository's CRDs by the kind that they define.
type Definitions map[groupKind][]*manifest.Object

// NewDefinitions picks the CRDs out of some objects.
func NewDefinitions(objects []*manifest.Object) Definitions {
	d := Definitions{}
	for _, o := range objects {
		if isWholeCRD(o) {
			kind := groupKind{o.Body().Get("spec", "group").Text(), o.Body().Get("spec", "names", "kind").Text()}
			d[kind] = append(d[kind], o)
		}
	}
	return d
}

// For returns a CRD for each kind among a unit's objects that has one. A repository may hold several releases of a CRD,
// so it takes the one nearest to the unit's path among those that have the object's version.
func (d Definitions) For(objects []*manifest.Object, path string) (crds []*manifest.Object) {
	seen := map[groupKind]bool{}
	for _, o := range objects {
		kind := groupKind{o.ID().Group, o.ID().Kind}
		if seen[kind] || d[kind] == nil {
			continue
		}
		seen[kind] = true
		_, version := kinds.Split(o.Ref().APIVersion)
		candidates := slices.DeleteFunc(slices.Clone(d[kind]), func(crd *manifest.Object) bool {
			return !slices.ContainsFunc(crd.Body().Get("spec", "versions").List(), func(v object.JSON) bool { return v.Get("name").Is(version) })
		})
		if len(candidates) == 0 {
			candidates = d[kind]
		}
		crds = append(crds, Nearest(candidates, path))
	}
	return crds
}

// Nearest returns the object whose file is nearest to a path in the tree of directories.
func Nearest(objects []*manifest.Object, path string) *manifest.Object {
	return slices.MaxFunc(objects, func(a, b *manifest.Object) int {
		return sharedDepth(a.Position().File, path) - sharedDepth(b.Position().File, path)
	})
}

func sharedDepth(a, b string) (depth int) {
	first, second := strings.Split(filepath.ToSlash(a), "/"), strings.Split(filepath.ToSlash(b), "/")
	for depth < min(len(first), len(second)) && first[depth] == second[depth] {
		depth++
	}
	return depth
}

// isWholeCRD tells a CRD from a patch for one.
func isWholeCRD(o *manifest.Object) bool {
	return lint.IsCRD(o.Ref()) && o.Body().Get("spec", "names", "kind").Text() != "" && o.Body().Get("spec", "versions", 0, "schema").Filled()
}
