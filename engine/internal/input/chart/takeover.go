package chart

import (
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// first renders a chart of which nothing is remembered. Its objects may exist all the same: Helm or an earlier kx may
// have installed them. They then say which revision this is, and what was generated.
func (c *chooser) first(ctx context.Context) (*revision, error) {
	t := c.target
	install, err := c.beforeInstall(ctx, generated.StandIn)
	if err != nil && !isLimit(err) {
		// The chart may need real values, or what another source has installed.
		install, err = c.try(ctx, situation{number: 1})
	}
	if err != nil || !t.remembers() && len(install.values.Draws)+len(install.view.asked) == 0 {
		return install, err
	}
	live, err := t.readLive(ctx, install.Objects)
	if err != nil {
		return install, err
	}
	if slices.ContainsFunc(install.Objects, func(o *manifest.Object) bool {
		return live[t.identify(o)] != nil && !render.IsHook(o) && o.Ref().Kind != "Namespace" && o.Ref().Kind != kube.Definitions.Kind
	}) {
		return c.takeOver(ctx, install, live)
	}
	// None of the chart's objects exists, so what was hidden from it belongs to the installation's other sources.
	if len(install.instead) > 0 {
		if install, err = c.try(ctx, situation{number: 1}); err != nil {
			return install, err
		}
	}
	// A hook's Secret may be left from an earlier installation.
	return c.fromLive(ctx, install, false)
}

// fromLive completes a trial with the values of the live objects.
func (c *chooser) fromLive(ctx context.Context, trial *revision, sameRevision bool) (*revision, error) {
	trial, err := c.withoutSecrets(ctx, trial, c.secretsToRenew(ctx, trial))
	if err != nil {
		return trial, err
	}
	return c.complete(ctx, trial, generated.Request{TakeLive: func(object.ID) bool { return true }, SameRevision: sameRevision})
}

// takeOver finds the revision that the live objects are, or else renders the one after it.
func (c *chooser) takeOver(ctx context.Context, install *revision, live map[object.ID]object.JSON) (*revision, error) {
	t := c.target
	number, sameInput := 1, false
	candidates := []situation{{number: 1}}
	if len(install.instead) > 0 {
		candidates = append(candidates, install.situation)
	}
	if record := helmRecordOf(ctx, t, live); record != nil {
		number, sameInput = record.Revision, record.matches(c.loaded)
		if number > 1 {
			candidates = []situation{{number: number, upgrade: true}}
		}
	}
	attempt := func(s situation, sameRevision bool) (*revision, error) {
		trial, err := c.try(ctx, s)
		if err != nil {
			return trial, err
		}
		if s.instead == nil {
			trial = c.protectOwn(ctx, trial)
		}
		return c.fromLive(ctx, trial, sameRevision)
	}
	t.stored.Installed = t.remembers()
	var best *revision
	fewest := 0
	for _, s := range candidates {
		r, err := attempt(s, true)
		if err != nil {
			continue
		}
		if n := c.differences(r.Objects, live); best == nil || n < fewest {
			best, fewest = r, n
		}
		if fewest == 0 {
			break
		}
	}
	switch {
	case best != nil && (fewest == 0 || sameInput):
		return best, nil
	case t.remembers():
		return attempt(situation{number: number + 1, upgrade: true}, false)
	}
	// Without a name nothing is remembered, so an upgrade could never be told from the run after it. Workloads may
	// differ only by the transforms, so it takes changed settings to roll the pods.
	return attempt(situation{number: 1}, best != nil && c.differences(settingsIn(best.Objects), live) == 0)
}

func settingsIn(objects []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return !o.IsSecret() && o.Ref().Kind != "ConfigMap" })
}

// differences counts the objects that are missing, and the texts that differ from the live ones.
func (c *chooser) differences(objects []*manifest.Object, live map[object.ID]object.JSON) (n int) {
	texts := textsOf(live)
	for _, o := range objects {
		id := c.target.identify(o)
		if render.IsHook(o) || id.Kind == kube.Definitions.Kind {
			continue
		}
		if live[id] == nil {
			n++
		}
		for _, f := range fields.Of(id, o.Body()) {
			// The server respells quantities, and leaves out what is empty. Transforms may have moved the object.
			text, exists := texts[f.Place()]
			blank := slices.Contains([]string{"", "0", "false"}, f.Text)
			respelt := strings.Contains(f.Name, "resources"+fields.Step) || len(f.Path) == 2 && f.Path[0] == "metadata"
			if text != f.Text && (exists || !blank) && !respelt && !c.regenerates(f.Place()) {
				n++
			}
		}
	}
	return n
}

// helmRecordOf returns Helm's record of the release, if the live objects are Helm's and the record can be read.
func helmRecordOf(ctx context.Context, t *target, live map[object.ID]object.JSON) *HelmRecord {
	for _, o := range live {
		if o.Annotation(releaseNameMark) == t.name {
			record, _ := ReadHelmRecord(ctx, t.cluster.Reader, t.namespace, t.name) // the live objects alone will do
			return record
		}
	}
	return nil
}
