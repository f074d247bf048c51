package planner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// removals has put every deletion before the guard: the members that leave, and the objects that are replaced.
type removals struct {
	*decisions
	// departures has a step for each entry that leaves, and for the data that those have made.
	departures []*item
	// unchanged has the entries that stay in the inventory as they are.
	unchanged []installation.Entry
	guard     *guard.Guard
}

// rounds are the turns in which the guard is asked. What a round decides bears on the later ones: a Secret stays if a
// claim does, a Namespace if a Secret does, and the inventory's Namespace if anything does.
var rounds = []func(*removals, *item) bool{
	func(_ *removals, it *item) bool { return !it.IsSecret() && !it.IsContainer() },
	func(_ *removals, it *item) bool { return it.IsSecret() },
	func(r *removals, it *item) bool { return it.IsContainer() && !r.IsHome(it.Step) },
	func(r *removals, it *item) bool { return r.IsHome(it.Step) },
}

func guardDeletions(ctx context.Context, decided *decisions) (*removals, error) {
	r := &removals{decisions: decided, unchanged: slices.Clone(decided.retained)}
	r.findDepartures()
	r.guard = guard.New(r.draft(), r.Server, r.API)
	for _, it := range r.departures {
		if !it.IsContainer() {
			r.follow(it, r.guard.Screen(requestFor(it)))
		}
	}
	for _, it := range slices.Clone(r.departures) {
		if it.Action == plan.Delete {
			r.addDependents(ctx, r.guard.ClaimsMadeBy(ctx, it.Step))
		}
	}
	for _, inRound := range rounds {
		if err := r.judge(ctx, inRound); err != nil {
			return nil, fmt.Errorf("looking at what the deletions would take along: %w", err)
		}
	}
	slices.Reverse(r.departures)
	slices.SortStableFunc(r.departures, func(a, b *item) int { return cmp.Compare(b.wave, a.wave) })
	return r, nil
}

// all returns the items of the plan's steps.
func (r *removals) all() []*item {
	return slices.Concat(r.items, slices.DeleteFunc(slices.Clone(r.departures), func(it *item) bool { return it.Action == "" }))
}

// draft returns the plan as it stands.
func (r *removals) draft() *plan.Plan {
	draft := *r.Plan
	draft.Retained, draft.Outputs, draft.Uninstalls = r.unchanged, r.outputs, r.uninstalled
	for _, it := range r.all() {
		draft.Steps = append(draft.Steps, it.Step)
	}
	return &draft
}

// findDepartures marks for deletion each leaving entry whose object is still there.
func (r *removals) findDepartures() {
	// An object that moved to another group has a new identity and the same UID. A delete hook takes care of its own name.
	written := map[string]bool{}
	for _, it := range r.items {
		if it.Role == plan.RoleObject && it.Live != nil && (it.Writes() || !it.IsDeleteHook()) {
			written[it.Live.UID()] = true
		}
	}
	for _, it := range slices.Concat(r.leaving, r.abandoned) {
		switch {
		case it.failed():
		case it.unreadable != nil:
			r.retainUnreadable(it)
		case it.Live == nil || written[it.Live.UID()] && !slices.Contains(r.abandoned, it):
		case r.Options.NoPrune:
			r.unchanged = append(r.unchanged, it.Entry)
		default:
			it.Action, it.Entry.Preexisting = plan.Delete, it.Entry.Preexisting || r.takenOver[it.ID()]
			it.Reason = cmp.Or(it.Reason, r.whyItLeaves(it))
		}
		it.wave = deletionWave(it)
		r.departures = append(r.departures, it)
	}
}

// retainUnreadable keeps a member in the inventory for as long as kx cannot tell whether it exists.
func (r *removals) retainUnreadable(it *item) {
	switch {
	case r.Options.ForcePrune && it.Resource == nil:
		it.warn("unreadable", "kx forgets it, though it may still exist: %v", it.unreadable)
	case r.Mode == plan.ModeDelete:
		// Going on would remove the backend that is needed to delete it.
		it.fail("unreadable", nil, "it cannot be deleted while %v; repair that first, or try again", it.unreadable)
	default:
		it.warn("unreadable", "it is no longer in the input, but is not pruned now: %v", it.unreadable)
		r.unchanged = append(r.unchanged, it.Entry)
	}
}

func (r *removals) whyItLeaves(it *item) string {
	switch {
	case it.Entry.IsDependent():
		return it.Entry.MadeBy.String() + " made it"
	case it.Entry.Kept:
		return "an earlier run kept it"
	case r.Draft.RollbackTo > 0:
		return fmt.Sprintf("revision %d does not have it", r.Draft.RollbackTo)
	case r.Automatic:
		return "the run that failed added it"
	case r.Mode == plan.ModeDelete:
		return ""
	}
	return "it is no longer in the input"
}

// deletionWave moves an object that holds an add-on's finalizer ahead of the add-on's workloads.
func deletionWave(it *item) int {
	class := graph.ClassOf(it.ID())
	if (class == graph.ClassPlain || class == graph.ClassWebhook) && slices.ContainsFunc(it.Live.Finalizers(), isAddOnFinalizer) {
		return max(it.Entry.Wave, graph.FinalizerWave)
	}
	return it.Entry.Wave
}

func isAddOnFinalizer(finalizer string) bool {
	domain, _, qualified := strings.Cut(finalizer, "/")
	return qualified && !strings.HasSuffix("."+domain, ".kubernetes.io") || !qualified && strings.Contains(domain, ".")
}

// addDependents makes steps of the data that a departing member has made, so that the plan shows what becomes of it.
func (r *removals) addDependents(ctx context.Context, entries []installation.Entry) {
	var added []*item
	var reads []*kube.Read
	for _, entry := range entries {
		id := entry.Ref().ID()
		known := func(it *item) bool { return it.ID() == id }
		if r.previous[id].Exists() || slices.ContainsFunc(r.items, known) || slices.ContainsFunc(r.departures, known) {
			continue
		}
		it := &item{Step: plan.RemovalOf(entry, r.API, r.Installation.Namespace), wave: entry.Wave}
		added, reads = append(added, it), append(reads, &kube.Read{Target: it.Target()})
	}
	kube.ReadAll(ctx, r.Server, "", reads)
	for i, it := range added {
		it.Live, it.Action, it.Reason = reads[i].Live, plan.Delete, r.whyItLeaves(it)
		r.LearnSecrets(it.Step, it.Live)
		switch {
		case reads[i].Err != nil:
			it.Unreadable = true
			r.follow(it, guard.Verdict{Outcome: guard.Keep, Reason: "it may hold data"})
		case it.Live == nil:
			continue
		default:
			r.follow(it, r.guard.Screen(requestFor(it)))
		}
		r.departures = append(r.departures, it)
	}
}

func requestFor(it *item) guard.Request {
	if it.Action == plan.Replace {
		return guard.Request{Step: it.Step, Cause: guard.Replacement, Live: it.Live, Successor: object.JSON(it.Body)}
	}
	return guard.Request{Step: it.Step, Cause: guard.Removal, Live: it.Live}
}

// judge asks the guard about the deletions of one round, side by side, and follows its verdicts.
func (r *removals) judge(ctx context.Context, inRound func(*removals, *item) bool) error {
	asked := slices.DeleteFunc(r.all(), func(it *item) bool {
		return it.Action != plan.Delete && it.Action != plan.Replace || it.Live == nil || it.Repeat || !inRound(r, it)
	})
	if len(asked) == 0 {
		return nil
	}
	r.guard = r.guard.For(r.draft())
	verdicts := make([]guard.Verdict, len(asked))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.workers())
	for i, it := range asked {
		group.Go(func() (err error) {
			if it.Live.Terminating() {
				verdicts[i] = r.guard.Screen(requestFor(it))
				return nil
			}
			verdicts[i], err = r.guard.Judge(groupCtx, requestFor(it))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, it := range asked {
		switch verdict := verdicts[i]; {
		case verdict.Outcome == guard.Delete:
			describeFallout(it, verdict.Fallout)
			if it.Action == plan.Delete {
				r.addDependents(ctx, verdict.KeptData)
			}
		case it.Action == plan.Replace:
			it.fail("cascade", nil, "%s", refusalMessage(it, verdict, "undo that change"))
		default:
			if verdict.Outcome == guard.Keep && it.IsSecret() {
				it.Entry.Opens = strings.Join(r.guard.ClaimsOpenedBy(ctx, it.Step), "\n")
			}
			r.follow(it, verdict)
		}
	}
	return nil
}

// follow turns a verdict on a departing object into its step.
func (r *removals) follow(it *item, verdict guard.Verdict) {
	if it.Action != plan.Delete {
		return
	}
	outcome := verdict.Outcome
	switch {
	case outcome == guard.Refuse && r.Automatic:
		// The way back must not fail over an object that can simply stay.
		outcome = guard.Release
	case outcome == guard.Release && it.Entry.IsDependent():
		outcome = guard.Forget
	}
	switch outcome {
	case guard.Delete:
		it.Entry.UID, it.Entry.Wave = it.Live.UID(), it.wave
	case guard.Refuse:
		it.fail("cascade", nil, "%s", refusalMessage(it, verdict, r.wayToKeep()))
	case guard.Forget:
		it.Action = ""
		if !it.Entry.IsDependent() && it.Entry.UID+it.Live.Label(installation.PartOfLabel) != "" || !r.Named() && !it.Entry.IsDependent() {
			it.warn("not-removed", "it is left alone: %s%s", verdict.Reason, overridden(verdict, " (%s deletes it all the same)"))
		}
	case guard.Postpone:
		it.warn("not-removed", "it is not removed while %s", verdict.Reason)
		r.unchanged = append(r.unchanged, it.Entry)
		it.Action, it.Reason, it.Entry = plan.Unchanged, "not removed: "+verdict.Reason, installation.Entry{Wave: it.wave}
	case guard.Keep:
		r.keep(it, verdict)
	case guard.Release:
		it.Action, it.Reason, it.Entry.Wave = plan.Unchanged, "kept: "+verdict.Reason, it.wave
		if r.Named() || r.Options.Orphan {
			it.Action, it.Reason = plan.Update, "released, not deleted: "+verdict.Reason
		}
		if r.Named() {
			it.Diff = []diff.Field{{Path: partOfPath.String(), Before: json.RawMessage(strconv.Quote(r.Installation.ID()))}}
		}
	}
}

// keep leaves data in the cluster. It is a change only in the run that takes it out of the members.
func (r *removals) keep(it *item, verdict guard.Verdict) {
	it.Action, it.Entry.Kept, it.Entry.Wave = plan.Keep, true, it.wave
	if r.previous[it.ID()].Kept {
		it.Action, it.Reason = plan.Unchanged, "kept"
	}
	if it.Live != nil {
		it.Entry.UID = it.Live.UID()
	}
	it.because("%s, so it stays%s", verdict.Reason, overridden(verdict, " (%s deletes it)"))
}

func (r *removals) wayToKeep() string {
	if r.Mode == plan.ModeApply {
		return "put it back in the input, or annotate it with kx/keep"
	}
	return "annotate it with kx/keep"
}

// refusalMessage says why the deletion was planned, what stops it, and then the safe way on before the one that destroys.
func refusalMessage(it *item, verdict guard.Verdict, safeWay string) string {
	planned := fmt.Sprintf("kx planned to %s it", it.Action)
	if it.Reason != "" {
		planned += " because " + it.Reason
	}
	return fmt.Sprintf("%s, but %s. To leave it in place, %s%s", planned, verdict.Reason, safeWay, overridden(verdict, "; to go ahead all the same, use %s"))
}

func overridden(verdict guard.Verdict, format string) string {
	if verdict.Override == "" {
		return ""
	}
	return fmt.Sprintf(format, verdict.Override)
}

func describeFallout(it *item, fallout guard.Fallout) {
	it.TakesAlong, it.Spares = fallout.TakesAlong(), fallout.Spared
	if it.Action == plan.Delete {
		it.Entry.UID, it.Entry.Wave = it.Live.UID(), it.wave
	}
	switch {
	case len(it.TakesAlong) > 0:
		it.because("takes along %s", phrase.Some(it.TakesAlong))
	case it.IsNamespace():
		it.because("everything in the namespace goes with it")
	case it.IsDefinition():
		it.because("every object of its kind goes with it")
	}
	if it.IsClaim() {
		it.because("its data may be lost")
	}
	if len(it.Spares) > 0 {
		it.because("leaves %s in place", phrase.Some(it.Spares))
	}
	// Most users may not list every kind, so only those that hold data are worth a word.
	if !it.IsContainer() && fallout.MayHideClaims() {
		it.because("kx cannot list claims, so it cannot tell whether it owns any")
	}
}
