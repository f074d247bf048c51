package units

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
)

// walk follows one entry point. As in a cluster, there is no order to go by: a HelmRelease may come before its values, and a
// Kustomization may deliver its own variables. So the walk goes in rounds. Each puts the clusters together from what has been
// read so far, asks what their objects deliver, and reads what is new or has changed, until nothing is.
type walk struct {
	survey *survey
	entry  *Unit
	// parts are those that the entry point leads to, itself first. clusters has their objects, by destination.
	parts    []*part
	clusters map[string]*cluster
	// owners are the objects that deliver, in the order in which they were reached.
	owners   []ownerKey
	readings map[ownerKey]*reading
	// sensitive are the values that the parts have taken from Secrets.
	sensitive []string
	rounds    int
	// failure says that the walk was cut short.
	failure manifest.Findings
}

// ownerKey names an object that delivers, and the cluster that it is in.
type ownerKey struct {
	destination string
	id          object.ID
}

// reading is what a reader made of one object.
type reading struct {
	owner      member
	view       *view
	deliveries []*gitops.Delivery
	parts      []*part
}

// These stop objects that deliver each other in ever new forms.
const maxRounds, maxParts = 100, 20_000

func (w *walk) start(ctx context.Context) {
	bare := *w.entry
	bare.input = w.survey.bare
	bare.input.Boundary = w.entry.input.Boundary
	if bare.load(ctx) != nil || bare.Obstacle != "" { // loading it as an ordinary unit says why
		return
	}
	w.parts = []*part{{survey: w.survey, unit: bare.Unit, result: &result{bundle: bare.Bundle}, done: true}}
	w.readings = map[ownerKey]*reading{}
	w.settle(ctx, func(*part) bool { return false })
}

// settle reads parts until none is left to read. Of the charts that make only ordinary objects, it takes those that are wanted,
// and those that may have the CRDs for them.
func (w *walk) settle(ctx context.Context, wanted func(*part) bool) {
	for {
		w.plan(ctx)
		if !w.run(ctx, w.due(wanted, w.neededGroups(wanted))) {
			return
		}
	}
}

// run reads parts side by side, and reports whether it is worth another round.
func (w *walk) run(ctx context.Context, parts []*part) bool {
	if len(parts) == 0 || w.failure != nil {
		return false
	}
	w.rounds++
	if w.rounds > maxRounds || len(w.parts) > maxParts {
		w.failure = manifest.Findings{parts[0].position().Errorf(source.Rule,
			"%s keeps changing what it delivers, or leads to objects without end; look for one that delivers itself", parts[0].Owner.Ref())}
		return false
	}
	return sideBySide(ctx, parts, func(p *part) error { p.run(ctx); return nil }) == nil
}

// due returns the parts to read next. One that lacks an object waits for those that lack none, and a chart for all the others,
// so that few are read twice.
func (w *walk) due(wanted func(*part) bool, groups map[string]bool) []*part {
	var tiers [3][]*part
	for _, p := range w.parts {
		switch {
		case p.done:
		case p.chart == nil && !p.waiting:
			tiers[0] = append(tiers[0], p)
		case p.chart == nil || p.mayDeliver():
			tiers[1] = append(tiers[1], p)
		case wanted(p) || p.chart.err == nil && len(groups) > 0 && slices.ContainsFunc(p.chart.defines(), func(group string) bool { return groups[group] }):
			tiers[2] = append(tiers[2], p)
		}
	}
	for _, tier := range tiers {
		if tier != nil {
			return tier
		}
	}
	return nil
}

// neededGroups returns the custom API groups that the wanted parts use or ask for.
func (w *walk) neededGroups(wanted func(*part) bool) map[string]bool {
	groups := map[string]bool{}
	for _, p := range w.parts {
		if !wanted(p) {
			continue
		}
		for _, o := range p.objects() {
			if group := o.ID().Group; isCustom(group) {
				groups[group] = true
			}
		}
		if p.chart != nil {
			for _, api := range p.chart.asks {
				groups[groupOf(api)] = true
			}
		}
	}
	return groups
}

// plan brings parts and clusters up to date with what has been read.
func (w *walk) plan(ctx context.Context) {
	w.assemble()
	var claims []gitops.Claim
	for _, key := range w.owners {
		c := w.clusters[key.destination]
		owner := c.find(key.id)
		claims = append(claims, readerOf(key.id).Claims(owner.part.locate(owner.object), &view{survey: w.survey, near: owner.object, cluster: c})...)
	}
	evidence := w.survey.weigh(claims)
	w.sensitive = nil
	for _, p := range w.parts[1:] {
		w.sensitive = append(w.sensitive, p.Sensitive...)
	}
	slices.Sort(w.sensitive)
	w.sensitive = slices.Compact(w.sensitive)
	for _, key := range w.owners {
		if w.readings[key] == nil {
			w.readings[key] = &reading{}
		}
	}
	_ = sideBySide(ctx, w.owners, func(key ownerKey) error { // the caller sees an ended context
		w.update(ctx, key, evidence)
		return nil
	})
	w.assemble()
}

// update reads an owner again if it has changed, or something that it depends on.
func (w *walk) update(ctx context.Context, key ownerKey, e evidence) {
	r, c := w.readings[key], w.clusters[key.destination]
	owner := c.find(key.id)
	if r.owner.object != owner.object || !r.view.isCurrent(c, e) {
		r.view = &view{survey: w.survey, near: owner.object, cluster: c, evidence: e}
		r.deliveries = readerOf(key.id).Read(ctx, owner.part.locate(owner.object), r.view)
	}
	r.owner = owner
	parts := make([]*part, len(r.deliveries))
	for i, d := range r.deliveries {
		var earlier *part
		if i < len(r.parts) {
			earlier = r.parts[i]
		}
		destination := cmp.Or(d.Destination, key.destination)
		parts[i] = w.survey.partFor(ctx, d, w.clusters[destination], earlier)
		parts[i].slot, parts[i].destination, parts[i].parent, parts[i].waiting = slot{key, i}, destination, owner.part, r.view.missed
		if parts[i] != earlier {
			parts[i].inherit(w.sensitive)
		}
	}
	r.parts = parts
}

// assemble lists the parts that can be reached, and gathers their objects.
func (w *walk) assemble() {
	w.parts, w.owners, w.clusters = w.parts[:1:1], nil, map[string]*cluster{}
	reached := map[ownerKey]bool{}
	for i := 0; i < len(w.parts); i++ {
		p := w.parts[i]
		if w.clusters[p.destination] == nil {
			w.clusters[p.destination] = newCluster()
		}
		for _, o := range p.objects() {
			w.clusters[p.destination].add(member{o, p})
			if key := (ownerKey{p.destination, o.ID()}); readerOf(key.id) != nil && !reached[key] {
				reached[key], w.owners = true, append(w.owners, key)
				if r := w.readings[key]; r != nil {
					w.parts = append(w.parts, r.parts...)
				}
			}
		}
	}
}

// reached returns the files and folders that the parts read. Those of a part that was left out stay free, to be checked as
// units of their own. So do those of a failed build of a folder with no kustomization, which may hold anything.
func (w *walk) reached() (paths []string) {
	for _, p := range w.parts[1:] {
		listed := len(p.Sources) > 0 && p.Sources[0].Kustomize != "" && !gitops.HasKustomization(p.Sources[0].Kustomize)
		if !p.done || p.result.skipped == nil && (!listed || !isLeftOut(p)) {
			paths = append(paths, p.unit.Files...)
		}
	}
	return paths
}

// entryPaths returns the files or the folder by which another walk would come to this one's first objects.
func (w *walk) entryPaths() (paths []string) {
	switch w.entry.Kind {
	case repository.Chart:
		return []string{filepath.Dir(w.entry.Path)}
	case repository.Kustomization:
		return []string{w.entry.Path}
	}
	for _, o := range w.parts[0].objects() {
		if readerOf(o.ID()) != nil {
			paths = append(paths, o.Position().File)
		}
	}
	return paths
}
