package planner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation/drift"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Drifted is an object that is not as the current revision has it.
type Drifted struct {
	Object  object.Ref
	Deleted bool
	Fields  []DriftedField
}

// DriftedField is one of its fields, with both values masked and as JSON.
type DriftedField struct {
	drift.Field
	Path             string
	Expected, Actual json.RawMessage
}

// Drift compares the cluster with the installation's current revision, whose number it returns too. It only reads.
func Drift(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string) (revision int, drifted []Drifted, _ error) {
	p, err := open(ctx, cluster, bundle, namespace, plan.Options{})
	if err != nil {
		return 0, nil, err
	}
	current := p.stored.Current()
	if current == nil {
		return 0, nil, fmt.Errorf("installation %q has no revision to compare with; it gets one at its next change, and until then kx plan shows drift", p.Installation.Name)
	}
	if err := p.restore(ctx, current); err != nil {
		return 0, nil, err
	}
	if len(p.Findings) > 0 {
		return 0, nil, fmt.Errorf("kx cannot tell whether there is drift: %s", p.Findings[0])
	}
	p.bundle.Outputs = nil
	if _, err := p.prepare(ctx); err != nil {
		return 0, nil, err
	}
	for _, it := range p.items {
		previous := p.previous[it.ID()]
		// A hook that is not due keeps what an earlier revision gave it.
		expected := it.IsHook && previous.Lasting && previous.UID != "" || !it.IsHook && !previous.Finished
		switch {
		case it.Role != plan.RoleObject:
		case it.unreadable != nil:
			return 0, nil, fmt.Errorf("reading %s: %w", it.Ref, it.unreadable)
		case it.Resource == nil && p.API.GroupFailed(it.Group):
			return 0, nil, fmt.Errorf("reading %s: discovery of its group failed", it.Ref)
		case it.Live == nil || it.Live.Terminating():
			if expected {
				drifted = append(drifted, Drifted{Object: it.Ref, Deleted: true})
			}
		case !it.IsHook:
			if fields := p.driftedFields(ctx, it, previous); len(fields) > 0 {
				drifted = append(drifted, Drifted{Object: it.Ref, Fields: fields})
			}
		}
	}
	return current.Number, drifted, nil
}

func (p *planner) driftedFields(ctx context.Context, it *item, previous installation.Entry) (fields []DriftedField) {
	wanted := it.node.Object.Map()
	p.bodies.Finish(ctx, it.Subject(), wanted)
	it.Entry.Hidden = previous.Hidden
	options := drift.Options{Ignored: it.Released(), Unapplied: p.stored.Unsettled() && (it.IsSecret() || previous.Digest != it.Digest(object.Encode(wanted)))}
	// What a mutation fills in is not in the revision.
	for _, mutation := range it.Options.Mutations {
		for _, path := range mutation.Targets(wanted) {
			pattern, _ := fieldpath.ParsePattern(ssa.StoredAt(wanted, path).String()) // a printed path reads back
			options.Ignored = append(slices.Clone(options.Ignored), pattern)
		}
	}
	it.StripBookkeeping(wanted)
	found := drift.Compare(wanted, it.Live, options)
	if len(found) == 0 {
		return nil
	}
	live := it.Live.Map()
	for _, side := range []map[string]any{wanted, live} {
		secret.Conceal(side, it.IsSecret(), it.Options.Mutations)
	}
	show := func(side map[string]any, path fieldpath.Path) json.RawMessage {
		value, _ := fieldpath.Get(side, path)
		switch {
		case path == nil:
			return nil
		case previous.Hides(path.String()):
			value = secret.Hidden{}
		}
		return ssa.Show(value, p.Secrets)
	}
	for _, field := range found {
		path := field.Live
		if path == nil {
			path = field.Wanted
		}
		fields = append(fields, DriftedField{field, path.String(), show(wanted, field.Wanted), show(live, field.Live)})
	}
	return fields
}
