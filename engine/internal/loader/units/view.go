package units

import (
	"context"
	"io/fs"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// view is the gitops.Cluster for the reading of one object. It notes what the reader was told, so that the object is read
// again only if an answer changes.
type view struct {
	survey *survey
	// near is the object that is being read, and cluster the one that it is in. That is nil before any is known.
	near     *manifest.Object
	cluster  *cluster
	evidence evidence

	// stillHold has a test for each answer.
	stillHold []func(*cluster, evidence) bool
	// missed says that the reader asked for an object that the cluster does not have yet.
	missed bool
}

func (v *view) isCurrent(c *cluster, e evidence) bool {
	return !slices.ContainsFunc(v.stillHold, func(holds func(*cluster, evidence) bool) bool { return !holds(c, e) })
}

func (v *view) Find(id object.ID) (gitops.Object, bool) {
	found := v.cluster.find(id)
	v.stillHold = append(v.stillHold, func(c *cluster, _ evidence) bool { return c.find(id).object == found.object })
	if found.object == nil {
		v.missed = true
		return gitops.Object{}, false
	}
	return found.part.locate(found.object), true
}

func (v *view) FindAnywhere(id object.ID) (gitops.Object, bool) {
	if found, ok := v.Find(id); ok {
		return found, true
	}
	namesakes := slices.DeleteFunc(slices.Clone(v.survey.written[groupKind{id.Group, id.Kind}]), func(o *manifest.Object) bool {
		return o.ID().Name != id.Name || !o.Body().Get("spec").Filled()
	})
	if len(namesakes) == 0 {
		return gitops.Object{}, false
	}
	return v.survey.asWritten(repository.Nearest(namesakes, v.near.Position().File)), true
}

func (v *view) All(group, kind string) (objects []gitops.Object) {
	found := v.cluster.all(group, kind)
	v.stillHold = append(v.stillHold, func(c *cluster, _ evidence) bool {
		return slices.EqualFunc(c.all(group, kind), found, func(a, b member) bool { return a.object == b.object })
	})
	for _, m := range found {
		objects = append(objects, m.part.locate(m.object))
	}
	if v.cluster == nil {
		for _, o := range v.survey.written[groupKind{group, kind}] {
			objects = append(objects, v.survey.asWritten(o))
		}
	}
	return objects
}

func (v *view) Checkout(ctx context.Context, origin gitops.Origin) (gitops.Checkout, error) {
	own := v.evidence.isOwn(origin)
	v.stillHold = append(v.stillHold, func(_ *cluster, e evidence) bool { return e.isOwn(origin) == own })
	if own {
		return v.survey.top, nil
	}
	return v.survey.download(ctx, origin)
}

func (v *view) ChartFile(ctx context.Context, chart project.Chart, name string) ([]byte, error) {
	facts := v.survey.inspect(ctx, chart)
	if facts.err != nil {
		return nil, facts.err
	}
	for _, file := range facts.chart.Raw {
		if file.Name == name {
			return file.Data, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (v *view) ReadValues(ctx context.Context, location string) ([]byte, error) {
	return source.Options{Fetcher: v.survey.fetcher, SOPS: v.survey.bare.Opener(&secret.Set{}, true)}.ReadValues(ctx, location)
}
