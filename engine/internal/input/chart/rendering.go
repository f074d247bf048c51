package chart

import (
	"context"
	"maps"

	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// situation is what a chart is told about its release and the cluster.
type situation struct {
	number  int
	upgrade bool
	// hiddenAPIs are served, but the chart is not told so.
	hiddenAPIs []string
	// instead has what lookup is to find in place of the live objects. It is nil for one that is not to be found.
	instead map[object.ID]object.JSON
}

// hiding returns the situation in which lookup does not find those objects either.
func (s situation) hiding(ids ...object.ID) situation {
	instead := map[object.ID]object.JSON{}
	maps.Copy(instead, s.instead)
	for _, id := range ids {
		instead[id] = nil
	}
	s.instead = instead
	return s
}

// revision is one rendering of a chart, with all that went into it.
type revision struct {
	render.Output
	situation
	apis   []string
	view   *view
	values generated.Values
	// memory is what would repeat it. It is nil for a rendering that is not to be installed.
	memory   *memory
	warnings manifest.Findings
}

func (r *revision) input(t *target) render.Input {
	return render.Input{
		Release:     render.Release{Name: t.name, Namespace: t.namespace, Revision: r.number, Upgrade: r.upgrade},
		KubeVersion: t.served.version, APIs: r.apis,
	}
}

// renderChart runs the templates once. Also beside an error it returns what they drew and looked up.
func renderChart(ctx context.Context, t *target, chart *render.Configured, s situation, from generated.Source) (*revision, error) {
	r := &revision{situation: s, view: newView(t, s.instead)}
	r.apis = union(t.served.without(s.hiddenAPIs), t.definedAPIs(chart.CRDs()), t.definedAPIs(t.earlier))
	in := r.input(t)
	in.Generate = r.values.Record(from)
	if t.cluster != nil {
		in.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			return r.view.lookup(ctx, apiVersion, kind, namespace, name)
		}
	}
	out, err := chart.Render(ctx, in)
	if err == nil {
		r.Output = *out
	}
	return r, err
}
