package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// chooser decides which revision of a release a run installs. Also beside an error, its methods return what the failed
// rendering saw, if there is one.
type chooser struct {
	target  *target
	loaded  *load.Loaded
	source  project.Source
	options Options
}

// choose returns the remembered revision if nothing has changed, and else the next one.
func (c *chooser) choose(ctx context.Context) (*revision, error) {
	m := c.target.stored.memory
	switch {
	case c.target.cluster == nil:
		return c.render(ctx, situation{number: 1}, render.Call.New)
	case c.options.NamesOnly && m == nil:
		return c.beforeInstall(ctx, render.Call.New)
	case c.options.NamesOnly:
		return c.render(ctx, m.situation(), m.Replay(render.Call.New))
	case m == nil:
		return c.first(ctx)
	}
	if same := c.repeat(ctx, m); same != nil {
		return same, nil
	}
	return c.next(ctx, m)
}

func (c *chooser) render(ctx context.Context, s situation, from generated.Source) (*revision, error) {
	return renderChart(ctx, c.target, c.loaded.Configured, s, from)
}

// try renders the chart to see which objects it makes and what it looks up.
func (c *chooser) try(ctx context.Context, s situation) (*revision, error) {
	r, err := c.render(ctx, s, generated.StandIn)
	if err != nil && len(r.values.Draws) > 0 && !isLimit(err) {
		return c.render(ctx, s, render.Call.New)
	}
	return r, err
}

// tryAsInstallToo is try for a chart that cannot find one of its Secrets. Many refuse to make a password in an upgrade.
func (c *chooser) tryAsInstallToo(ctx context.Context, s situation) (*revision, error) {
	trial, err := c.try(ctx, s)
	if err != nil && s.upgrade && !isLimit(err) {
		s.upgrade = false
		return c.try(ctx, s)
	}
	return trial, err
}

func isLimit(err error) bool {
	_, ok := errors.AsType[render.LimitError](err)
	return ok
}

// in returns the chart in one situation.
func (c *chooser) in(ctx context.Context, s situation) generated.Chart {
	return generated.Chart{Identify: c.target.identify, Render: func(from generated.Source) (*render.Output, error) {
		r, err := c.render(ctx, s, from)
		return &r.Output, err
	}}
}

// repeat renders the remembered revision again. It returns nil if that no longer stands.
func (c *chooser) repeat(ctx context.Context, m *memory) *revision {
	if m.Input != c.loaded.Digest {
		return nil
	}
	r := c.replay(ctx, m, m.situation())
	if r == nil || slices.ContainsFunc(r.Objects, func(o *manifest.Object) bool { return editedByOthers(c.target, o, r.view) }) {
		return nil
	}
	if len(c.secretsToRenew(ctx, r)) > 0 {
		return nil
	}
	return r
}

// replay renders the chart with the remembered values in their order. It returns nil unless that gives the remembered
// objects, and none of the values is to be new.
func (c *chooser) replay(ctx context.Context, m *memory, s situation) *revision {
	r, err := c.render(ctx, s, m.Replay(generated.StandIn))
	if err != nil || r.Digest != m.Output || m.Due(time.Now()) || c.regeneratesAny(m.Values, r) {
		return nil
	}
	same := *m
	if !m.Owned && len(m.Draws) > 0 {
		// If this fails the values stay as they are, and the chart's next change looks for their owners in the live objects.
		same.Values, _ = generated.Locate(c.in(ctx, s), m.Values)
	}
	r.values, r.memory = same.Values, &same
	if r.Objects, err = m.Pinned(r.Objects, c.target.identify); err != nil {
		return nil
	}
	return r
}

func (c *chooser) next(ctx context.Context, m *memory) (*revision, error) {
	trial, err := c.withLostSecrets(ctx, m, situation{number: m.Revision + 1, upgrade: c.target.stored.Installed})
	if err != nil {
		return trial, err
	}
	trial = c.protectOwn(ctx, trial)
	renew := c.secretsToRenew(ctx, trial)
	if same := c.replay(ctx, m, trial.situation); same != nil && len(renew) == 0 {
		// Nothing comes of the change, so it is no revision.
		return same, nil
	}
	if trial, err = c.withoutSecrets(ctx, trial, renew); err != nil {
		return trial, err
	}
	// What the chart used to read with lookup is known only from the live object.
	lookedUp := m.situation().instead
	takeLive := func(id object.ID) bool { return slices.Contains(renew, id) || lookedUp[id] != nil }
	return c.complete(ctx, trial, generated.Request{Remembered: m.OutrankedByLive(renew), TakeLive: takeLive})
}

// complete turns a trial into a revision to install, by giving it its generated values.
func (c *chooser) complete(ctx context.Context, trial *revision, request generated.Request) (*revision, error) {
	var live map[object.ID]object.JSON
	var liveErr error
	request.Now, request.Regenerate = time.Now(), c.regenerates
	request.Live = sync.OnceValue(func() map[fields.Place]string {
		live, liveErr = c.target.readLive(ctx, trial.Objects)
		return textsOf(live)
	})
	r, result := trial, &generated.Result{}
	if len(trial.values.Draws)+len(request.Remembered.Draws) > 0 {
		var err error
		result, err = generated.Assign(c.in(ctx, trial.situation), request)
		if err = errors.Join(liveErr, err); err != nil {
			return trial, err
		}
		if err := checkForeignSecrets(c.target, result.Values, live); err != nil {
			return trial, err
		}
		if r, err = c.render(ctx, trial.situation, result.Replay(render.Call.New)); err != nil {
			return r, err
		}
		if r.Objects, err = result.Pinned(r.Objects, c.target.identify); err != nil {
			return r, err
		}
	}
	r.values = result.Values
	r.memory = memorize(c.target, c.source, c.loaded, r)
	if len(result.Replaced) > 0 {
		r.warnings = append(r.warnings, warning(c.source, RuleGenerated,
			"%s gets a new value, since the chart now generates it in another way or from other values", describe(result.Replaced)))
	}
	if len(result.Renewed) > 0 {
		r.warnings = append(r.warnings, warning(c.source, RuleCertificateEnds, "the certificate in %s is near its end, and is renewed", describe(result.Renewed)))
	}
	if len(result.Unclear) > 0 {
		return r, fmt.Errorf("kx cannot tell whose the generated value in %s is, since the text around it has changed. To keep it, set it in "+
			"the values, or make the same change in the live object first. If one entry replaces another, remove the old one in one apply "+
			"and add the new one in the next. %s", describe(result.Unclear), regenerateHint(result.Unclear))
	}
	if len(result.Unreadable) > 0 {
		return r, fmt.Errorf("it would replace the generated value of %s, since kx cannot tell which part of the live value to keep. "+
			"Apply once with the chart and values that made it, or set it in the values. %s", describe(result.Unreadable), regenerateHint(result.Unreadable))
	}
	return r, nil
}

func textsOf(objects map[object.ID]object.JSON) map[fields.Place]string {
	var all []fields.Field
	for id, o := range objects {
		all = append(all, fields.Of(id, o)...)
	}
	return fields.Texts(all)
}

func describe(places []fields.Place) string {
	var described []string
	for _, place := range places {
		described = append(described, place.Describe())
	}
	return phrase.Some(union(described))
}
