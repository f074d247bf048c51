package chart

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// decide renders the chart: as its remembered revision if nothing has changed, and else as the next one.
func (r *Release) decide(ctx context.Context) (err error) {
	r.warnings = nil
	regenerate := slices.Contains(r.Regenerate, r.source.Name)
	switch m := r.remembered; {
	case r.cluster == nil || r.NamesOnly && m == nil:
		r.result, err = r.render(ctx, occasion{revision: 1, past: r.hideOwn}, supply{})
	case r.NamesOnly:
		r.result, err = r.render(ctx, m.occasion(), supplyOf(m.Draws))
	case regenerate:
		err = r.regenerate(ctx)
	case m == nil:
		err = r.firstRevision(ctx)
	case !r.repeat(ctx):
		err = r.nextRevision(ctx)
	}
	if r.next == nil {
		r.next = &memory{}
	}
	return err
}

// repeat renders the remembered revision again, and reports whether it still stands.
func (r *Release) repeat(ctx context.Context) bool {
	m := r.remembered
	if m.Input != r.loaded.digest || len(r.lasting(m.Draws)) < len(m.Draws) {
		return false
	}
	out, err := r.render(ctx, m.occasion(), supplyOf(m.Draws))
	if err != nil || out.digest != m.Output {
		return false
	}
	r.applyPins(out, m.Pins)
	if slices.ContainsFunc(out.objects, func(o *manifest.Object) bool { return r.editedByOthers(o, out.view.live[r.idOf(o)]) }) {
		return false
	}
	r.result, r.next = out, m
	return true
}

// lasting leaves out the values that are to be new on every run.
func (r *Release) lasting(draws []draw) []draw {
	return slices.DeleteFunc(slices.Clone(draws), func(d draw) bool { return !d.Spare && d.onlyFor(r.alwaysNew) })
}

// editedByOthers reports whether someone else has given a field of the chart's object another value. A chart that looks
// the object up must see that, or it would undo a password's rotation.
func (r *Release) editedByOthers(o *manifest.Object, live object.JSON) bool {
	if live == nil {
		return false
	}
	rendered, decoded := texts(r.objectFields(o)), live.Map()
	ours := ssa.Ours(decoded)
	return slices.ContainsFunc(fieldsOf(r.idOf(o), live), func(f field) bool {
		if text, set := rendered[f.place()]; !set || text == f.text {
			return false
		}
		// Whoever changes a field takes it from kx. One that kx still owns was only respelt by the server.
		part, atomic := ours.At(decoded, f.path)
		return part == nil && !atomic
	})
}

func (r *Release) nextOccasion() occasion {
	return occasion{revision: r.remembered.Revision + 1, upgrade: r.stored.Installed}
}

func (r *Release) nextRevision(ctx context.Context) error {
	m := r.remembered
	draws := r.lasting(m.Draws)
	on, err := r.protectOwn(ctx, r.nextOccasion(), draws)
	if err != nil {
		return err
	}
	if r.result, err = r.renderInPlace(ctx, on, draws); err != nil {
		return err
	}
	pins := r.applyPins(r.result, slices.DeleteFunc(slices.Clone(m.Pins), func(p pin) bool { return r.alwaysNew(p.Place) }))
	r.next = r.memorize(r.result, r.spares(r.result, draws), pins)
	if r.result.digest == m.Output {
		// Nothing comes of the change, so it is no revision.
		r.next = m
	}
	return nil
}

// regenerate renders the chart with new values. Its own Secrets are hidden from lookup, where it would find the old.
func (r *Release) regenerate(ctx context.Context) (err error) {
	on := occasion{revision: 1}
	if r.remembered != nil {
		on = r.nextOccasion()
	}
	plain, err := r.render(ctx, on, supply{})
	if r.result = plain; err != nil {
		return err
	}
	if on, err = r.protectOwn(ctx, on, plain.draws); err != nil {
		return err
	}
	protected := on.past
	on.past = func(id object.ID, live object.JSON) (object.JSON, bool) {
		if isSecretID(id) && slices.ContainsFunc(plain.objects, func(o *manifest.Object) bool { return r.idOf(o) == id }) {
			return nil, true
		}
		if protected == nil {
			return nil, false
		}
		return protected(id, live)
	}
	if r.result, err = r.render(ctx, on, supplyOf(plain.draws)); err != nil && on.upgrade {
		// Many charts refuse to make a password in an upgrade.
		on.upgrade = false
		r.result, err = r.render(ctx, on, supplyOf(plain.draws))
	}
	if err != nil {
		return err
	}
	r.locate(ctx, r.result)
	r.next = r.memorize(r.result, nil, nil)
	return nil
}

// isOwn reports whether a live object belongs to the installation, or to the Helm release that it may be adopting.
func (r *Release) isOwn(live object.JSON) bool {
	return r.isMember(live) ||
		live.Annotation("meta.helm.sh/release-name") == r.name && live.Annotation("meta.helm.sh/release-namespace") == r.namespace
}

// hideOwn shows a chart the cluster as it was before the chart was installed.
func (r *Release) hideOwn(_ object.ID, live object.JSON) (object.JSON, bool) {
	return nil, r.isOwn(live) && !slices.ContainsFunc(r.earlier, func(o *manifest.Object) bool {
		return o.Ref().Kind == live.Field("kind").Text() && o.Ref().Name == live.Name()
	})
}

// protectOwn deals with a chart that makes an object only if it does not exist yet. Seeing its own object, the chart
// would leave it out, and so have it deleted. The returned occasion hides such objects and APIs.
func (r *Release) protectOwn(ctx context.Context, on occasion, draws []draw) (occasion, error) {
	out, err := r.render(ctx, on, supplyOf(draws))
	if err != nil {
		r.result = out
		return on, err
	}
	rendered := func(in *rendering, id object.ID) *manifest.Object {
		if i := slices.IndexFunc(in.objects, func(o *manifest.Object) bool { return r.idOf(o) == id }); i >= 0 {
			return in.objects[i]
		}
		return nil
	}
	hidden := map[object.ID]bool{}
	for id, live := range out.view.live {
		if r.isOwn(live) && rendered(out, id) == nil {
			hidden[id] = true
		}
	}
	blind := on
	if r.remembered != nil {
		blind.hiddenAPIs = without(r.remembered.Defines, definedAPIs(out.objects))
	}
	if len(hidden)+len(blind.hiddenAPIs) == 0 {
		return on, nil
	}
	blind.past = func(id object.ID, _ object.JSON) (object.JSON, bool) { return nil, hidden[id] }
	other, err := r.render(ctx, blind, supplyOf(slices.Concat(draws, out.draws)))
	if err != nil {
		return on, ctx.Err()
	}
	// Only what comes back stays hidden.
	for id := range hidden {
		o := rendered(other, id)
		hidden[id] = o != nil && (r.remembered == nil || !r.editedByOthers(o, out.view.live[id]))
	}
	blind.hiddenAPIs = without(blind.hiddenAPIs, without(blind.hiddenAPIs, definedAPIs(other.objects)))
	return blind, nil
}
