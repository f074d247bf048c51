package planner

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// rereads bounds how often a comparison starts over because the object changed between the read and the dry run.
const rereads = 3

// compare decides between unchanged, update and replace by a dry run.
func (p *planner) compare(ctx context.Context, it *item, d desire) error {
	for attempt := 0; ; attempt++ {
		handover := p.HandoverOf(it.Step, d.encoded, it.Live)
		if handover.StaysHeadless() {
			return p.decideUnchangeable(ctx, it, d, []string{"spec.clusterIP"})
		}
		result, taken, err := p.preview(ctx, it, d, handover)
		if err != nil {
			return p.refusedUpdate(ctx, it, d, handover, err)
		}
		if result.Version() != it.Live.Version() && attempt < rereads {
			live, err := p.Server.Get(ctx, it.Target())
			if err != nil {
				return fmt.Errorf("reading %s: %w", it.Ref, err)
			}
			if it.Live = live; live == nil || live.Terminating() {
				it.Entry.UID = ""
				return p.decideCreate(ctx, it, d, nil)
			}
			if it.Entry.UID = live.UID(); live.Version() != result.Version() {
				continue
			}
		}
		if len(taken) > 0 {
			it.because("takes %s", ssa.DescribeConflicts(taken))
		}
		return p.conclude(ctx, it, d, handover, result)
	}
}

func (p *planner) conclude(ctx context.Context, it *item, d desire, handover *ssa.Handover, result object.JSON) error {
	live, after := it.Live.Map(), result.Map()
	if refusal := p.checkStored(ctx, it, handover.Body, after); refusal != nil {
		return p.refusedUpdate(ctx, it, d, handover, refusal)
	}
	if managers := handover.Unadopted(); len(managers) > 0 {
		it.warn("shared-object", "%s wrote it and keeps its fields, so what the manifest lacks stays; pass --adopt to take them over", phrase.Some(managers))
	}
	sameOwnership := !handover.ChangesObject() && ssa.Ours(live).Equal(ssa.Ours(after))
	p.describeUpdate(it, d, live, after)
	it.result = result
	unchanged, digest := len(it.Diff) == 0 && sameOwnership, p.previous[it.ID()].Digest
	if !unchanged || digest != "" && digest != it.Digest(d.encoded) {
		if fields := p.unchangeable(ctx, it, d, handover, result.Map()); len(fields) > 0 {
			return p.decideUnchangeable(ctx, it, d, fields)
		}
	}
	switch {
	case unchanged:
		it.Action, it.Checked, it.Reason = plan.Unchanged, plan.CheckedServer, ""
		it.Settle(d.encoded, it.Live)
		return nil
	case it.Options.Replace == annotation.ReplaceOnChange && !it.kept() && p.changesContent(it):
		return p.decideReplace(ctx, it, d, "kx/replace is on-change")
	case len(handover.Predecessors) > 0:
		it.because("the fields of %s pass to kx", phrase.Some(handover.Predecessors))
	case len(it.Diff) == 0:
		it.because("only the ownership of fields changes")
	}
	it.Action = plan.Update
	p.accepted(ctx, it, d)
	return nil
}

// changesContent is false where an object only joins the installation.
func (p *planner) changesContent(it *item) bool {
	return len(it.Diff) > 1 || len(it.Diff) == 1 && it.Diff[0].Path != partOfPath.String()
}

// preview returns what the object becomes by all the writes that apply would send, and the conflicts that they force.
func (p *planner) preview(ctx context.Context, it *item, d desire, handover *ssa.Handover) (object.JSON, []kube.Conflict, error) {
	body := object.Encode(handover.Body)
	result, err := p.dryRun(ctx, it, body, false)
	conflicts := kube.Conflicts(err)
	taken := handover.Remaining(conflicts)
	mayTake := p.Options.ForceConflicts || it.Options.Replace == annotation.ReplaceOnChange && !it.kept()
	switch {
	case len(taken) > 0 && !mayTake:
		return nil, nil, ssa.ConflictError(taken)
	case handover.Needed() && (err == nil || ssa.Judged(err)):
		// That verdict was on an object with fields that will be gone.
		result, err = p.previewHandover(ctx, it, handover)
	case len(conflicts) > 0:
		result, err = p.dryRun(ctx, it, body, true)
	}
	if err == nil || blames(err, d.unknown) {
		return result, taken, err
	}
	switch foreign, found := handover.ClaimObstacles(ctx, p.Server, it.Target(), err); {
	case found && len(foreign) > 0 && !mayTake:
		err = &ssa.ObstacleError{Fields: foreign, Refusal: err}
	case found:
		result, err = p.previewHandover(ctx, it, handover)
		taken = append(taken, foreign...)
	}
	return result, taken, err
}

func (p *planner) previewHandover(ctx context.Context, it *item, handover *ssa.Handover) (object.JSON, error) {
	reply, err := handover.Preview(ctx, p.Server, it.Target())
	it.passOn(reply.Warnings)
	return reply.Object, err
}

// refusedUpdate handles a dry run that failed on an existing object.
func (p *planner) refusedUpdate(ctx context.Context, it *item, d desire, handover *ssa.Handover, refusal error) error {
	if len(kube.ImmutableFields(refusal)) > 0 && !blames(refusal, d.unknown) {
		return p.decideImmutable(ctx, it, d, refusal)
	}
	it.Action = plan.Update
	if err := p.refused(ctx, it, d, refusal); err != nil || it.failed() {
		return err
	}
	p.describeLocally(it, desire{body: handover.Body, unknown: d.unknown}, fieldpath.Clone(handover.Body))
	if it.Action == plan.Update && len(it.Diff) == 0 && !handover.ChangesObject() {
		it.Action = plan.Unchanged
		it.Settle(d.encoded, it.Live)
	}
	return nil
}
