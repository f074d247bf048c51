package pipeline

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// followingMoves returns the transformed objects of all sources. Only those show where a chart's objects go. If the
// cluster already has objects there, the chart takes its generated values from them, and the transforms run again.
func (c *charts) followingMoves(ctx context.Context, transformed func() []*manifest.Object) []*manifest.Object {
	r := c.run
	before := *r.bundle
	objects, again := transformed(), false
	for _, opened := range c.releases {
		if opened != nil && len(r.failures) == 0 && opened.FollowMoves(ctx, objects) {
			again = true
		}
	}
	if !again {
		return objects
	}
	*r.bundle = before
	return transformed()
}
