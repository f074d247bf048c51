package chart

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// names reports whether an entry of Options.Regenerate names an object, as KIND/NAME or KIND/NAMESPACE/NAME.
func names(entry string, id object.ID) bool {
	kind, name, _ := strings.Cut(entry, "/")
	return strings.EqualFold(kind, id.Kind) && (name == id.Name || name == id.Namespace+"/"+id.Name)
}

func regenerateHint(places []fields.Place) string {
	id := places[0].Object()
	return fmt.Sprintf("ChartOptions.Regenerate %s/%s replaces all of that object's generated values", id.Kind, id.Name)
}

// Regenerates reports whether an entry of Options.Regenerate names the release, or one of its objects that can have new values.
func (r *Release) Regenerates(entry string) bool {
	return entry == r.source.Name || r.err == nil && slices.ContainsFunc(r.result.values.Draws, func(d generated.Draw) bool {
		return !d.Spare && slices.ContainsFunc(d.Places, func(place fields.Place) bool {
			return names(entry, place.Object()) || names(entry, r.target.installedAs(place.Object()))
		})
	})
}

func (c *chooser) regeneratesObject(id object.ID) bool {
	return slices.ContainsFunc(c.options.Regenerate, func(entry string) bool {
		return entry == c.source.Name || names(entry, id) || names(entry, c.target.installedAs(id))
	})
}

// regenerates reports whether the value at a place is to be new in this run.
func (c *chooser) regenerates(place fields.Place) bool {
	return c.regeneratesObject(place.Object()) ||
		slices.ContainsFunc(c.source.Helm.AlwaysRegenerate, func(name string) bool { return strings.HasSuffix(place.Name(), fields.Step+name) })
}

func (c *chooser) regeneratesAny(values generated.Values, r *revision) bool {
	return slices.ContainsFunc(r.Objects, func(o *manifest.Object) bool { return c.regeneratesObject(c.target.identify(o)) }) ||
		slices.ContainsFunc(values.Draws, func(d generated.Draw) bool { return !d.Spare && d.Regenerates(c.regenerates) })
}

// secretsToRenew returns the Secrets in which the chart keeps, by lookup, a certificate of its own that nears its end.
func (c *chooser) secretsToRenew(ctx context.Context, r *revision) (ids []object.ID) {
	for id, shown := range r.view.shown {
		o := c.target.find(r.Objects, id)
		if o == nil || !fields.IsSecret(id) || shown == nil {
			continue
		}
		var due []string
		for _, f := range fields.Of(id, o.Body()) {
			due = append(due, slices.DeleteFunc(generated.PEMBlocks(f.Text), func(block string) bool { return !generated.NearsEnd(block, time.Now()) })...)
		}
		if len(due) == 0 {
			continue
		}
		// A certificate that someone else has put there is not the chart's to replace.
		blind, err := c.render(ctx, situation{number: 1}.hiding(id), render.Call.New)
		if err == nil && slices.ContainsFunc(due, blind.values.Reissues) {
			ids = append(ids, id)
		}
	}
	return ids
}

// withoutSecrets hides from lookup the given Secrets and those to regenerate, in which the chart would find its old values.
func (c *chooser) withoutSecrets(ctx context.Context, trial *revision, ids []object.ID) (*revision, error) {
	for id := range trial.view.shown {
		if fields.IsSecret(id) && c.regeneratesObject(id) && c.target.find(trial.Objects, id) != nil {
			ids = append(slices.Clip(ids), id)
		}
	}
	if len(ids) == 0 {
		return trial, nil
	}
	return c.tryAsInstallToo(ctx, trial.hiding(ids...))
}
