package planner

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// decideImmutable handles a change that the server refuses to make in place.
func (d *decision) decideImmutable(ctx context.Context, rejection error) error {
	d.Action = plan.Replace
	d.describeReplacement(ctx)
	culprits := immutableChanges(d.Step, rejection)
	change := phrase.Some(culprits) + " is immutable"
	path, problem := ssa.PathIn(d.wanted.body, culprits[0]), change
	if len(culprits) == 1 && path.String() == culprits[0] {
		problem = "this field is immutable"
	}
	return d.replaceIfAllowed(ctx, path, change, problem)
}

// decideUnchangeable handles a change that the server would accept and not make.
func (d *decision) decideUnchangeable(ctx context.Context, fields []string) error {
	d.Action = plan.Replace
	d.describeReplacement(ctx)
	change := "an update would leave " + phrase.Some(fields) + " as it is"
	return d.replaceIfAllowed(ctx, ssa.PathIn(d.wanted.body, fields[0]), change, change+", unlike in a new object")
}

// replaceIfAllowed gives change as the reason for the replacement, or else reports problem at path.
func (d *decision) replaceIfAllowed(ctx context.Context, path fieldpath.Path, change, problem string) error {
	switch {
	case d.MarkedKeep(d.Live):
		d.fail("immutable-field", path, "%s, and kx/keep forbids replacing the object; undo the change", problem)
	case d.MayReplace(d.Step):
		return d.checkReplace(ctx, change)
	default:
		d.fail("immutable-field", path, "%s; undo the change, or to delete the object and create it again, annotate it with "+
			"kx/replace: on-immutable or use PlanOptions.ReplaceImmutable", problem)
	}
	d.Action = ""
	return nil
}

// immutableChanges names the changed fields at fault.
func immutableChanges(step *plan.Step, rejection error) (culprits []string) {
	for _, field := range refusal.ImmutableFields(rejection) {
		before := len(culprits)
		for _, change := range step.Diff {
			if field.Forbids(change.Path) {
				culprits = append(culprits, change.Path)
			}
		}
		if len(culprits) == before {
			culprits = append(culprits, field.Path)
		}
	}
	return culprits
}

func (d *decision) decideReplace(ctx context.Context, why string) error {
	d.Action = plan.Replace
	d.describeReplacement(ctx)
	return d.checkReplace(ctx, why)
}

// describeReplacement has the server fill in its defaults, by a dry run under a name that is free, so that they do not
// show as removed. A Service's addresses would be taken.
func (d *decision) describeReplacement(ctx context.Context) {
	after := fieldpath.Clone(d.wanted.body)
	if _, hangs := d.slowWebhooks.Load(d.Target().Collection()); !hangs && (d.Group != "" || d.Ref.Kind != "Service") {
		if twin := ssa.Twin(ctx, d.Server, d.Target(), d.wanted.encoded, d.Live); twin != nil {
			after = ownership.OwnedValues(twin, nil)
			for _, path := range []fieldpath.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
				if value, present := fieldpath.Get(d.wanted.body, path); present {
					fieldpath.Put(after, path, value)
				}
			}
		}
	}
	d.describeLocally(d.wanted, after)
}

func (d *decision) checkReplace(ctx context.Context, why string) error {
	d.Entry.UID, d.Entry.Preexisting = "", false
	if d.Reason != why {
		d.because("%s", why)
	}
	if rejection := ssa.CheckReplacement(ctx, d.Server, d.Target(), d.wanted.encoded, d.Live); rejection != nil {
		return d.refused(ctx, rejection)
	}
	d.accepted(ctx)
	return nil
}
