package chart

import (
	"context"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// beforeInstall renders the chart for the cluster as it was before the chart was installed.
func (c *chooser) beforeInstall(ctx context.Context, from generated.Source) (*revision, error) {
	for s := (situation{number: 1}); ; {
		r, err := c.render(ctx, s, from)
		var own []object.ID
		for id, live := range r.view.live {
			_, hidden := s.instead[id]
			isEarlier := func(o *manifest.Object) bool { return o.Ref().Kind == id.Kind && o.Ref().Name == id.Name }
			if !hidden && c.target.isOwn(live) && !slices.ContainsFunc(c.target.earlier, isEarlier) {
				own = append(own, id)
			}
		}
		if len(own) == 0 || isLimit(err) {
			return r, err
		}
		s = s.hiding(own...)
	}
}

// withLostSecrets tries the next revision. The chart finds its deleted Secrets as it last saw them, since the data that
// their passwords guard may still be there.
func (c *chooser) withLostSecrets(ctx context.Context, m *memory, s situation) (*revision, error) {
	trial, err := c.try(ctx, s)
	lost := m.situation().instead
	maps.DeleteFunc(lost, func(id object.ID, _ object.JSON) bool {
		if !fields.IsSecret(id) || isLimit(err) || err == nil && c.target.find(trial.Objects, id) == nil {
			return true
		}
		id = c.target.installedAs(id)
		answer := c.target.read(ctx, installation.Lookup{Resource: kube.Secrets, Namespace: id.Namespace, Name: id.Name})
		return answer.err != nil || len(answer.found) > 0
	})
	if len(lost) == 0 {
		return trial, err
	}
	s.instead = lost
	return c.tryAsInstallToo(ctx, s)
}

// protectOwn deals with a chart that makes an object only if it does not exist yet. Seeing its own object, the chart
// would leave it out, and so have it deleted. The returned trial does not see such objects and APIs.
func (c *chooser) protectOwn(ctx context.Context, trial *revision) *revision {
	t, m := c.target, c.target.stored.memory
	var missing []object.ID
	for id, live := range trial.view.live {
		if t.isOwn(live) && t.find(trial.Objects, id) == nil {
			missing = append(missing, id)
		}
	}
	s := trial.hiding(missing...)
	if m != nil {
		s.hiddenAPIs = without(m.Defines, t.definedAPIs(trial.Objects))
	}
	if len(missing)+len(s.hiddenAPIs) == 0 {
		return trial
	}
	blind, err := c.try(ctx, s)
	if err != nil {
		return trial
	}
	// Only what comes back stays hidden.
	needed := trial.hiding(slices.DeleteFunc(missing, func(id object.ID) bool {
		return t.find(blind.Objects, id) == nil
	})...)
	needed.hiddenAPIs = without(s.hiddenAPIs, without(s.hiddenAPIs, t.definedAPIs(blind.Objects)))
	if protected, err := c.try(ctx, needed); err == nil {
		return protected
	}
	return trial
}

// editedByOthers reports whether someone else has given another value to a field of an object that the chart makes and
// looks up. The chart must see that, or it would undo a password's rotation.
func editedByOthers(t *target, o *manifest.Object, seen *view) bool {
	id := t.identify(o)
	live := seen.live[id]
	if live == nil {
		return false
	}
	rendered, decoded := fields.Texts(fields.Of(id, o.Body())), live.Map()
	ours := ownership.Read(live).Ours()
	return slices.ContainsFunc(fields.Of(id, live), func(f fields.Field) bool {
		if text, set := rendered[f.Place()]; !set || text == f.Text || len(f.Path) == 2 && f.Path[0] == "metadata" {
			return false
		}
		// Whoever changes a field takes it from kx. One that kx still owns was only respelt by the server.
		part, atomic := ours.At(decoded, f.Path)
		return part == nil && !atomic
	})
}
