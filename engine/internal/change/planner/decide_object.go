package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// decision settles what to do about one object. Problems with the object become findings; an error ends the planning.
type decision struct{ validator }

func (d *decision) decideObject(ctx context.Context) error {
	previous := d.previous[d.ID()]
	if previous.Kept && d.Live != nil {
		d.because("it was kept, and is back in the input")
	}
	d.Entry.Preexisting = d.preexisting(previous)
	container := d.newContainer()
	switch {
	case d.failed():
	case d.Resource == nil:
		d.deferStep(plan.CheckedNone)
	case d.unreadable != nil:
		d.because("its live state cannot be read yet: %v", d.unreadable)
		d.deferStep(d.checkLocally(ctx))
	case container == nil && d.versionPending():
		d.because("waits for its CRD to serve %s", d.Resource.Version)
		d.deferStep(d.checkLocally(ctx))
	case (d.Mode == plan.ModeRollback || d.wasLeftByRollback(previous)) && d.isIrreversible():
		d.Action, d.Checked = plan.Unchanged, plan.CheckedNone
		d.Entry.UID, d.Entry.Digest, d.Entry.Owned = previous.UID, d.Digest(d.wanted.encoded), ""
	case d.Live == nil && d.expired(previous):
		d.Action, d.Checked, d.Dormant, d.Entry.Finished = plan.Unchanged, plan.CheckedNone, true, true
		d.Entry.UID, d.Entry.Digest, d.Entry.Owned = previous.UID, previous.Digest, previous.Owned
		d.because("it completed and then expired")
	case d.Live == nil || d.Live.Terminating() || container != nil:
		return d.decideCreate(ctx, container)
	default:
		return d.decideExisting(ctx, previous)
	}
	return nil
}

func (d *decision) deferStep(checked string) {
	d.Action, d.Checked = plan.Deferred, checked
	d.late()
	if d.Live == nil && !d.Unreadable {
		d.describeCreation(nil)
	}
}

// preexisting reports a Namespace or CRD that this installation did not make.
func (d *decision) preexisting(previous installation.Entry) bool {
	if !d.IsContainer() || d.Live == nil || d.Live.Terminating() {
		return false
	}
	if !previous.Exists() {
		// The inventory's own namespace is the one object that is written before it is recorded.
		return !d.IsHome(d.Step) || !d.IsMember(d.Live) || d.InventoryVersion != ""
	}
	return previous.Preexisting || previous.UID != d.Live.UID() && !d.IsMember(d.Live)
}

func (d *decision) expired(previous installation.Entry) bool {
	if !d.IsJob() || d.IsHook || !plan.Expires(d.wanted.encoded) || previous.Digest != d.Digest(d.wanted.encoded) || len(d.wanted.unknown) > 0 {
		return false
	}
	if !previous.Finished {
		d.because("it is gone and kx did not see it complete, so it runs again")
	}
	return previous.Finished && d.Options.Replace != annotation.ReplaceAlways
}

func (d *decision) decideCreate(ctx context.Context, container *item) error {
	d.Action = plan.Create
	var result object.JSON
	switch {
	case d.Live.Terminating():
		d.because("it is being deleted, and is created again once it is gone")
		fallthrough
	case container != nil || d.offline():
		if container != nil && d.Live != nil {
			d.because("it goes with %s", container.Ref)
		}
		d.Checked = d.checkLocally(ctx)
		if d.Ref.Namespace != "" && !d.namespaceInInput() &&
			!d.namespaceExists(ctx, d.Ref.Namespace) {
			d.missingNamespace()
		}
	default:
		var refusal error
		if result, refusal = d.dryRun(ctx, d.wanted.encoded, false); refusal == nil {
			refusal = d.checkStored(ctx, d.wanted.body, result.Map())
		}
		if refusal != nil {
			if err := d.refused(ctx, refusal); err != nil {
				return err
			}
		} else {
			d.accepted(ctx)
		}
	}
	d.describeCreation(result)
	return nil
}

func (d *decision) decideExisting(ctx context.Context, previous installation.Entry) error {
	d.Entry.UID = d.Live.UID()
	if d.Options.Replace == annotation.ReplaceAlways && !d.MarkedKeep(d.Live) {
		if d.takeOver() {
			return d.decideReplace(ctx, cmp.Or(d.Reason, "kx/replace is always"))
		}
		return nil
	}
	// The body is the one last applied, and every value that it set still stands: a dry run could say nothing else.
	if !d.Plan.Options.NoFastPath && len(d.wanted.unknown) == 0 && previous.UID == d.Live.UID() &&
		previous.Digest == d.Digest(d.wanted.encoded) && previous.Owned == d.OwnedDigest(d.Live) && d.HasUnhashedValues(d.wanted.body) {
		d.Action, d.Checked = plan.Unchanged, plan.CheckedServer
		d.Entry.Digest, d.Entry.Owned = previous.Digest, previous.Owned
	} else if d.takeOver() {
		if err := d.compare(ctx); err != nil {
			return err
		}
	}
	if d.Action == plan.Unchanged {
		d.NoteCompletion(d.Live)
		d.foreseeUnchanged(ctx)
	}
	if d.Action != plan.Replace {
		d.warnOfManualEdits()
	}
	return nil
}

func (d *decision) warnOfManualEdits() {
	entries := ownership.Read(d.Live)
	if !slices.ContainsFunc(entries, ownership.Entry.IsByHand) {
		return
	}
	var paths []string
	for _, addition := range entries.Additions(d.Live.Map(), d.wanted.body, ownership.Entry.IsByHand) {
		paths = append(paths, addition.Path.String())
	}
	if len(paths) > 0 {
		d.warn("manual-edit", "fields set by hand stay as they are, since the manifest lacks them: %s", phrase.Some(paths))
	}
}

var partOfPath = fieldpath.Path{"metadata", "labels", installation.PartOfLabel}

// ownerName is Owner, with another installation's name in place of its ID where the user may see that.
func (o *observation) ownerName(live object.JSON) string {
	owner := o.Owner(live)
	if other := o.others[live.Label(installation.PartOfLabel)]; owner != "" && other.Name != "" {
		return fmt.Sprintf("the kx installation %q in namespace %q", other.Name, other.Namespace)
	}
	return owner
}

// takeOver notes that the live object is not kx's yet, and reports whether kx may take it.
func (d *decision) takeOver() bool {
	switch owner := d.ownerName(d.Live); {
	case owner != "" && !d.Plan.Options.Adopt:
		d.fail("foreign-object", nil, "it belongs to %s; use PlanOptions.Adopt to take it over", owner)
		return false
	case owner != "":
		d.because("adopts it from %s", owner)
	case !ownership.AppliedByKx(d.Live) && !ownership.OnlyKxWrote(d.Live) || d.Named() && !d.previous[d.ID()].Exists() && !d.IsMember(d.Live):
		d.because("takes over the existing object")
	}
	return true
}
