package pipeline

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/builtin"
)

// applyWithin is apply, except that a step of an included project sees only the objects of that project.
func (r *run) applyWithin(ctx context.Context, s *step, objects []*manifest.Object) []*manifest.Object {
	if len(s.Within) == 0 {
		return r.apply(ctx, s, objects)
	}
	var before, own, after []*manifest.Object
	for _, o := range objects {
		switch {
		case slices.Contains(s.Within, o.Source()):
			own = append(own, o)
		case own == nil:
			before = append(before, o)
		default:
			after = append(after, o)
		}
	}
	return slices.Concat(before, r.apply(ctx, s, own), after)
}

// inIncludedNamespaces gives the objects of an included project its namespace, where they have none.
func (r *run) inIncludedNamespaces(sources []project.Source, objects [][]*manifest.Object) {
	if !slices.ContainsFunc(sources, func(s project.Source) bool { return s.Namespace != "" }) {
		return
	}
	scopes := builtin.ScopesOf(viewOf(slices.Concat(objects...)))
	for i, s := range sources {
		for j, o := range objects[i] {
			if id := o.ID(); s.Namespace != "" && id.Namespace == "" && scopes.Namespaced(id.Group, id.Kind) {
				objects[i][j] = r.setMetadata("include", o, "namespace", s.Namespace)
			}
		}
	}
}
