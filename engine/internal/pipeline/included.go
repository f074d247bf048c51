package pipeline

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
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
func (r *run) inIncludedNamespaces(sources []reading) {
	if !slices.ContainsFunc(sources, func(s reading) bool { return s.spec.Namespace != "" }) {
		return
	}
	var all []*manifest.Object
	for _, s := range sources {
		all = append(all, s.objects...)
	}
	scopes := builtin.ScopesOf(viewOf(all))
	for _, s := range sources {
		for i, o := range s.objects {
			if id := o.ID(); s.spec.Namespace != "" && id.Namespace == "" && scopes.Namespaced(id.Group, id.Kind) {
				s.objects[i] = r.setMetadata("include", o, "namespace", s.spec.Namespace)
			}
		}
	}
}
