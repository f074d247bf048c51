package planner

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/ssa"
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
		result, taken, err := p.preview(ctx, it, handover)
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

func (p *planner) conclude(ctx context.Context, it *item, d desire, handover ssa.Handover, result object.JSON) error {
	live, after := it.Live.Map(), result.Map()
	sameOwnership := len(handover.Predecessors) == 0 && reflect.DeepEqual(ssa.Ours(live), ssa.Ours(after))
	p.describeUpdate(it, d, live, after)
	switch {
	case len(it.Diff) == 0 && sameOwnership:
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
// A dry run sees none of an earlier one's effects, so those are added to its result.
func (p *planner) preview(ctx context.Context, it *item, handover ssa.Handover) (object.JSON, []kube.Conflict, error) {
	body := object.Encode(handover.Body)
	patch, switched := ssa.UnionPatch(body, it.Live)
	if patch != nil {
		if _, err := p.Server.Merge(ctx, it.Target(), patch, kube.WriteOptions{DryRun: true}); err != nil {
			return nil, nil, err
		}
		unswitched := body.Map()
		current, _ := fieldpath.Get(it.Live.Map(), switched)
		fieldpath.Put(unswitched, switched, current)
		body = object.Encode(unswitched)
	}

	result, err := p.dryRun(ctx, it, body, false)
	conflicts := kube.Conflicts(err)
	taken := slices.DeleteFunc(slices.Clone(conflicts), func(c kube.Conflict) bool {
		return slices.Contains(handover.Predecessors, c.Manager)
	})
	replaces := it.Options.Replace == annotation.ReplaceOnChange && !it.kept()
	if len(taken) > 0 && !p.Options.ForceConflicts && !replaces {
		return nil, nil, ssa.ConflictError(taken)
	}
	if len(conflicts) > 0 {
		result, err = p.dryRun(ctx, it, body, true)
	}
	if err == nil && len(handover.Predecessors) > 0 {
		result, err = p.inherit(ctx, it, result, handover.Predecessors)
	}
	if err == nil && patch != nil {
		result, err = jsonpatch.MergePatch(result, patch)
	}
	return result, taken, err
}

// inherit removes the fields that only the predecessors own, and has the server fill its defaults back in.
func (p *planner) inherit(ctx context.Context, it *item, result object.JSON, predecessors []string) (object.JSON, error) {
	rest := object.Encode(ssa.Inherit(result.Map(), predecessors))
	reply, err := p.Server.Update(ctx, it.Target(), rest, kube.WriteOptions{DryRun: true})
	switch {
	case err == nil:
		return reply.Object, nil
	case apierrors.IsInvalid(err) || kube.IsDenied(err):
		return nil, err
	}
	// Without the right to update, the diff also lists the defaults that will come back.
	return rest, nil
}

// refusedUpdate handles a dry run that failed on an existing object.
func (p *planner) refusedUpdate(ctx context.Context, it *item, d desire, handover ssa.Handover, refusal error) error {
	if len(kube.ImmutableFields(refusal)) > 0 && !blames(refusal, d.unknown) {
		return p.decideImmutable(ctx, it, d, refusal)
	}
	it.Action = plan.Update
	if err := p.refused(ctx, it, d, refusal); err != nil || it.failed() {
		return err
	}
	p.describeLocally(it, desire{body: handover.Body, unknown: d.unknown}, fieldpath.Clone(handover.Body))
	if it.Action == plan.Update && len(it.Diff) == 0 && len(handover.Predecessors) == 0 {
		it.Action = plan.Unchanged
		it.Settle(d.encoded, it.Live)
	}
	return nil
}
