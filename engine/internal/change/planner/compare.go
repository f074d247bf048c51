package planner

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// rereads bounds how often a comparison starts over because the object changed between the read and the dry run.
const rereads = 3

// compare decides between unchanged, update and replace by a dry run.
func (d *decision) compare(ctx context.Context) error {
	for attempt := 0; ; attempt++ {
		handover := d.HandoverOf(d.Step, d.wanted.encoded, d.Live)
		if handover.StaysHeadless() {
			return d.decideUnchangeable(ctx, []string{"spec.clusterIP"})
		}
		result, taken, err := d.preview(ctx, handover)
		if err != nil {
			return d.refusedUpdate(ctx, handover, err)
		}
		if result.Version() != d.Live.Version() && attempt < rereads {
			live, err := d.Server.Get(ctx, d.Target())
			if err != nil {
				return fmt.Errorf("reading %s: %w", d.Ref, err)
			}
			d.Live = live
			if live == nil || live.Terminating() {
				d.Entry.UID = ""
				return d.decideCreate(ctx, nil)
			}
			d.Entry.UID = live.UID()
			if live.Version() != result.Version() {
				continue
			}
		}
		if len(taken) > 0 {
			d.because("takes %s", ssa.DescribeConflicts(taken))
		}
		return d.conclude(ctx, handover, result)
	}
}

func (d *decision) conclude(ctx context.Context, handover *ssa.Handover, result object.JSON) error {
	live, after := d.Live.Map(), result.Map()
	if rejection := d.checkStored(ctx, handover.Body, after); rejection != nil {
		return d.refusedUpdate(ctx, handover, rejection)
	}
	if err := handover.CheckErasure(after); err != nil {
		d.fail("foreign-object", nil, "%v", err)
		return nil
	}
	sameOwnership := !handover.ChangesObject() && ownership.Read(d.Live).Ours().Equal(ownership.Read(result).Ours())
	d.describeUpdate(live, after)
	d.result = result
	unchanged, digest := len(d.Diff) == 0 && sameOwnership, d.previous[d.ID()].Digest
	if !unchanged || digest != "" && digest != d.Digest(d.wanted.encoded) {
		if fields := d.unchangeable(ctx, handover, result.Map()); len(fields) > 0 {
			return d.decideUnchangeable(ctx, fields)
		}
	}
	switch {
	case unchanged:
		d.Action, d.Checked, d.Reason = plan.Unchanged, plan.CheckedServer, ""
		d.Settle(d.wanted.encoded, d.Live)
		return nil
	case d.Options.Replace == annotation.ReplaceOnChange && !d.MarkedKeep(d.Live) && d.changesContent():
		return d.decideReplace(ctx, "kx/replace is on-change")
	case len(handover.Predecessors) > 0:
		d.because("the fields of %s pass to kx", phrase.Some(handover.Predecessors))
	case len(d.Diff) == 0:
		d.because("only the ownership of fields changes")
	}
	d.Action = plan.Update
	d.accepted(ctx)
	return nil
}

// changesContent is false where an object only joins the installation.
func (d *decision) changesContent() bool {
	return len(d.Diff) > 1 || len(d.Diff) == 1 && d.Diff[0].Path != partOfPath.String()
}

// preview returns what the object becomes by all the writes that apply would send, and the conflicts that they force.
func (d *decision) preview(ctx context.Context, handover *ssa.Handover) (object.JSON, []refusal.Conflict, error) {
	body := object.Encode(handover.Body)
	result, err := d.dryRun(ctx, body, false)
	conflicts := refusal.Conflicts(err)
	taken := handover.Remaining(conflicts)
	mayTake := d.Plan.Options.ForceConflicts || d.Options.Replace == annotation.ReplaceOnChange && !d.MarkedKeep(d.Live)
	switch {
	case len(taken) > 0 && !mayTake:
		return nil, nil, ssa.ConflictError(taken)
	case handover.Needed() && (err == nil || ssa.Judged(err)):
		// That verdict was on an object with fields that will be gone.
		result, err = d.previewHandover(ctx, handover)
	case len(conflicts) > 0:
		result, err = d.dryRun(ctx, body, true)
	}
	if err == nil || refusal.OnlyAbout(err, d.wanted.unknown) {
		return result, taken, err
	}
	switch foreign, found := handover.ClaimObstacles(ctx, d.Server, d.Target(), err); {
	case found && len(foreign) > 0 && !mayTake:
		err = &ssa.ObstacleError{Fields: foreign, Refusal: err}
	case found:
		result, err = d.previewHandover(ctx, handover)
		taken = append(taken, foreign...)
	}
	return result, taken, err
}

func (d *decision) previewHandover(ctx context.Context, handover *ssa.Handover) (object.JSON, error) {
	reply, err := handover.Preview(ctx, d.Server, d.Target())
	d.passOn(reply.Warnings)
	return reply.Object, err
}

// refusedUpdate handles a dry run that failed on an existing object.
func (d *decision) refusedUpdate(ctx context.Context, handover *ssa.Handover, rejection error) error {
	if len(refusal.ImmutableFields(rejection)) > 0 && !refusal.OnlyAbout(rejection, d.wanted.unknown) {
		return d.decideImmutable(ctx, rejection)
	}
	d.Action = plan.Update
	if err := d.refused(ctx, rejection); err != nil || d.failed() {
		return err
	}
	if err := handover.CheckErasure(nil); err != nil && d.Checked != "" {
		d.fail("foreign-object", nil, "%v", err)
		return nil
	}
	d.describeLocally(desiredBody{body: handover.Body, unknown: d.wanted.unknown}, fieldpath.Clone(handover.Body))
	if d.Action == plan.Update && len(d.Diff) == 0 && !handover.ChangesObject() {
		d.Action = plan.Unchanged
		d.Settle(d.wanted.encoded, d.Live)
	}
	return nil
}
