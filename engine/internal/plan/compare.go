package plan

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
)

// Handover is how a body goes onto a live object.
type Handover struct {
	// Body leaves the released fields as they are.
	Body map[string]any
	// Predecessors are the managers whose fields pass to kx first.
	Predecessors []string
}

// HandoverOf adjusts a body to the live object that it is about to be applied to.
func (p *Plan) HandoverOf(step *Step, body, live cluster.Object) Handover {
	liveMap := live.Map()
	h := Handover{Body: body.Map(), Predecessors: fields.Predecessors(liveMap, p.Options.Adopt && p.Owner(live) != "")}
	fields.Release(h.Body, liveMap, step.Released(), h.Predecessors)
	return h
}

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
			live, err := p.Client.Get(ctx, it.Target())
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
			it.because("takes %s", describeConflicts(taken))
		}
		return p.conclude(ctx, it, d, handover, result)
	}
}

func (p *planner) conclude(ctx context.Context, it *item, d desire, handover Handover, result cluster.Object) error {
	live, after := it.Live.Map(), result.Map()
	sameOwnership := len(handover.Predecessors) == 0 && reflect.DeepEqual(fields.Ours(live), fields.Ours(after))
	p.describeUpdate(it, d, live, after)
	switch {
	case len(it.Diff) == 0 && sameOwnership:
		it.Action, it.Checked, it.Reason = Unchanged, CheckedServer, ""
		it.Settle(d.encoded, it.Live)
		return nil
	case it.Options.Replace == annotation.ReplaceOnChange && !it.kept() && p.changesContent(it):
		return p.decideReplace(ctx, it, d, "kx/replace is on-change")
	case len(handover.Predecessors) > 0:
		it.because("the fields of %s pass to kx", some(handover.Predecessors))
	case len(it.Diff) == 0:
		it.because("only the ownership of fields changes")
	}
	it.Action = Update
	p.accepted(ctx, it, d)
	return nil
}

// changesContent is false where an object only joins the installation.
func (p *planner) changesContent(it *item) bool {
	return len(it.Diff) > 1 || len(it.Diff) == 1 && it.Diff[0].Path != partOfPath.String()
}

// preview returns what the object becomes by all the writes that apply would send, and the conflicts that they force.
// A dry run sees none of an earlier one's effects, so those are added to its result.
func (p *planner) preview(ctx context.Context, it *item, handover Handover) (cluster.Object, []cluster.Conflict, error) {
	body := cluster.Encode(handover.Body)
	patch, switched := it.UnionPatch(body, it.Live)
	if patch != nil {
		if _, err := p.Client.Merge(ctx, it.Target(), patch, cluster.WriteOptions{DryRun: true}); err != nil {
			return nil, nil, err
		}
		unswitched := body.Map()
		current, _ := fields.Get(it.Live.Map(), switched)
		fields.Put(unswitched, switched, current)
		body = cluster.Encode(unswitched)
	}

	result, err := p.dryRun(ctx, it, body, false)
	conflicts := cluster.Conflicts(err)
	taken := slices.DeleteFunc(slices.Clone(conflicts), func(c cluster.Conflict) bool {
		return slices.Contains(handover.Predecessors, c.Manager)
	})
	replaces := it.Options.Replace == annotation.ReplaceOnChange && !it.kept()
	if len(taken) > 0 && !p.Options.ForceConflicts && !replaces {
		return nil, nil, ConflictError(taken)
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
func (p *planner) inherit(ctx context.Context, it *item, result cluster.Object, predecessors []string) (cluster.Object, error) {
	rest := cluster.Encode(fields.Inherit(result.Map(), predecessors))
	reply, err := p.Client.Update(ctx, it.Target(), rest, cluster.WriteOptions{DryRun: true})
	switch {
	case err == nil:
		return reply.Object, nil
	case apierrors.IsInvalid(err) || cluster.IsDenied(err):
		return nil, err
	}
	// Without the right to update, the diff also lists the defaults that will come back.
	return rest, nil
}

// ConflictError lists the fields that other managers own.
type ConflictError []cluster.Conflict

func (e ConflictError) Error() string {
	return fmt.Sprintf("conflict: kx would have to take %s; pass --force-conflicts to do so, or leave the fields to their "+
		"managers with the annotation kx/ignore-fields", describeConflicts(e))
}

func describeConflicts(conflicts []cluster.Conflict) string {
	byManager := map[string][]string{}
	for _, conflict := range conflicts {
		byManager[conflict.Manager] = append(byManager[conflict.Manager], conflict.Field)
	}
	var parts []string
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		parts = append(parts, fmt.Sprintf("%s from manager %q", some(byManager[manager]), manager))
	}
	return strings.Join(parts, ", and ")
}

// refusedUpdate handles a dry run that failed on an existing object.
func (p *planner) refusedUpdate(ctx context.Context, it *item, d desire, handover Handover, refusal error) error {
	if len(cluster.ImmutableFields(refusal)) > 0 && !blames(refusal, d.unknown) {
		return p.decideImmutable(ctx, it, d, refusal)
	}
	it.Action = Update
	if err := p.refused(ctx, it, d, refusal); err != nil || it.failed() {
		return err
	}
	p.describeLocally(it, desire{body: handover.Body, unknown: d.unknown}, clone(handover.Body))
	if it.Action == Update && len(it.Diff) == 0 && len(handover.Predecessors) == 0 {
		it.Action = Unchanged
		it.Settle(d.encoded, it.Live)
	}
	return nil
}
