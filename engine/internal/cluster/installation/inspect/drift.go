package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/hook"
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

// DriftedField is one of its fields, with the expected value as Shown.Before and the actual one as Shown.After.
type DriftedField struct {
	drift.Field
	Shown diff.Field
}

// Drift compares the cluster with the current revision, whose number it returns too.
func (i *Installation) Drift(ctx context.Context) (revision int, drifted []Drifted, _ error) {
	current := i.latest(ctx)
	if current == nil {
		return 0, nil, fmt.Errorf("installation %q has no revision to compare with; it gets one at its next change, and until then a plan shows drift", i.Name)
	}
	expected, err := i.restore(ctx, current)
	if err != nil {
		return 0, nil, err
	}
	for _, lost := range expected.Lost {
		if i.Selects(lost.Source) {
			return 0, nil, fmt.Errorf("kx cannot tell whether there is drift: %s", lost.Finding())
		}
	}
	members, manifests, err := i.readExpected(ctx, expected.Bundle)
	if err != nil {
		return 0, nil, err
	}
	bodies := (&plan.Plan{Installation: i.Ref}).Bodies(i.Client)
	for _, m := range members {
		switch {
		case m.unreadable != nil:
			return 0, nil, fmt.Errorf("reading %s: %w", m.Ref, m.unreadable)
		case m.Live == nil || m.Live.Terminating():
			if m.IsHook && hook.Lasting(m.Entry) || !m.IsHook && !m.Entry.Finished {
				drifted = append(drifted, Drifted{Object: m.Ref, Deleted: true})
			}
		case !m.IsHook: // a hook that is not due keeps what an earlier revision gave it
			wanted := manifests[m.Step].Map()
			bodies.Finish(ctx, m.Subject(), wanted)
			if fields := i.driftedFields(m, wanted); len(fields) > 0 {
				drifted = append(drifted, Drifted{Object: m.Ref, Fields: fields})
			}
		}
	}
	return current.Number, drifted, nil
}

// readExpected reads the live objects of a revision, and returns each with its manifest.
func (i *Installation) readExpected(ctx context.Context, expected *pipeline.Bundle) ([]member, map[*plan.Step]object.JSON, error) {
	g, findings := graph.Build(graph.Input{Objects: expected.Objects, Charts: expected.Charts, Namespace: i.Namespace, Scope: i.API.Scope})
	if err := findings.Err(); err != nil {
		return nil, nil, err
	}
	stored := map[object.ID]installation.Entry{}
	for _, entry := range i.Entries {
		stored[g.Settle(entry.Ref().ID(), "")] = entry
	}
	entries := slices.DeleteFunc(plan.EntriesOf(g), func(e installation.Entry) bool { return !i.Selects(e.Source) })
	for n, entry := range entries {
		if known := stored[entry.Ref().ID()]; known.Exists() {
			known.APIVersion = entry.APIVersion
			entries[n] = known
		}
	}
	members, err := i.read(ctx, entries)
	manifests := map[*plan.Step]object.JSON{}
	for _, m := range members {
		node := g.Find(m.ID(), "")
		m.Options, m.IsHook, manifests[m.Step] = node.Options, node.Options.Hook != nil, node.Object.JSON()
	}
	plan.MarkAutoscaled(ctx, i.Client, manifests, func(object.ID) bool { return false })
	return members, manifests, err
}

func (i *Installation) driftedFields(m member, wanted map[string]any) (fields []DriftedField) {
	options := drift.Options{Ignored: m.Released(), Unapplied: i.Unsettled(m.Entry.Source) && (m.IsSecret() || m.Entry.Digest != m.Digest(object.Encode(wanted)))}
	// What a mutation fills in is not in the revision.
	for _, mutation := range m.Options.Mutations {
		for _, path := range mutation.Targets(wanted) {
			pattern, _ := fieldpath.ParsePattern(ssa.StoredAt(wanted, path).String()) // a printed path reads back
			options.Ignored = append(slices.Clone(options.Ignored), pattern)
		}
	}
	m.StripBookkeeping(wanted)
	found := drift.Compare(wanted, m.Live, options)
	if len(found) == 0 {
		return nil
	}
	live := m.Live.Map()
	for _, side := range []map[string]any{wanted, live} {
		hidden := m.Entry.HiddenPaths(side)
		secret.Conceal(side, m.IsSecret(), m.Options.Mutations)
		secret.ConcealFormer(side, hidden)
	}
	sideOf := func(obj map[string]any, path fieldpath.Path) diff.Side {
		value, reachable := fieldpath.Get(obj, path)
		if path != nil && !reachable { // it lies inside a hidden field
			value = secret.Hidden{}
		}
		return diff.Side{Path: path, Value: value, Present: path != nil}
	}
	for _, field := range found {
		fields = append(fields, DriftedField{field, diff.Describe(sideOf(wanted, field.Wanted), sideOf(live, field.Live), i.input.Secrets)})
	}
	return fields
}
