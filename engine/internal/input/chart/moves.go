package chart

import (
	"context"
	"maps"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// FollowMoves tells the release what its objects are called after the transforms, given all the run's objects. It
// reports whether the live objects of those names change what the chart renders. The caller then starts again from Objects.
func (r *Release) FollowMoves(ctx context.Context, all []*manifest.Object) bool {
	if r.err != nil || r.target.cluster == nil {
		return false
	}
	t, moved := r.target, map[string]string{}
	rendered := map[*manifest.Object]object.ID{}
	for _, o := range r.result.Objects {
		rendered[o.Original()] = t.identify(o)
	}
	var arrivals []*manifest.Object
	for _, o := range all {
		from, ours := rendered[o.Original()]
		to := t.identifyIn(o, t.installation.Namespace)
		if !ours || from == to || from.Kind != to.Kind {
			continue
		}
		moved[fields.Key(from)] = fields.Key(to)
		if t.installedAs(from) != to {
			arrivals = append(arrivals, t.find(r.result.Objects, from))
		}
	}
	if maps.Equal(moved, t.moved) {
		return false
	}
	t.moved = moved
	if r.result.memory == nil || len(r.result.values.Draws)+len(r.result.view.asked) == 0 {
		return false
	}
	live, err := t.readLive(ctx, arrivals)
	if err == nil && len(live) == 0 {
		return false
	}
	r.decide(ctx)
	return true
}
