package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
)

var errInventoryChanged = fmt.Errorf("%w: another run changed the installation since it was made; plan again", plan.ErrStale)

// ledger holds the lease, and keeps the inventory and the history in step with a run.
type ledger struct {
	*run
	lease     *installation.Lease
	inventory *installation.Inventory
	history   installation.History
	// draft is the revision that the run writes, if any.
	draft *draft
	// uninstalling names the charts whose pre-delete hooks have run.
	uninstalling []string
}

// begin makes sure that the plan still holds, and records what the run may create before it creates any of it, so
// that a killed run leaves no orphan.
func (l *ledger) begin(ctx context.Context, fresh bool) error {
	home := l.Home()
	bootstraps := home != nil && home.Action == plan.Create
	locks, revises := l.Named() && l.Writes(), l.keepsHistory() && l.Revises()
	if !fresh && (bootstraps || !locks) {
		if err := l.verify(ctx); err != nil {
			return err
		}
		fresh = true
	}
	l.tasks = newTasks(l.Steps)
	if l.Inventory != nil && l.inventory == nil {
		l.adopt(new(*l.Inventory))
	}
	l.noteFound()
	if !locks {
		return nil
	}
	var prepared func() groundwork
	if revises {
		prepared = l.prepare(ctx)
	}
	if bootstraps {
		t := l.tasks[slices.Index(l.Steps, home)]
		if err := l.write(ctx, t); err != nil {
			return fmt.Errorf("creating %s for the inventory: %w", home.Ref, err)
		}
		home.Live = t.current()
	}
	verify := func() (err error) {
		if !fresh {
			err, fresh = cmp.Or(l.verify(ctx), l.verifyCharts(ctx)), true
			for _, t := range l.tasks {
				l.see(t, t.Live)
			}
			l.noteFound()
		}
		return err
	}
	switch err := l.remover.pastDeadWebhook(ctx, verify, func() error { return l.acquire(ctx) }); {
	case l.EndsInstallation() && refusal.Is(err, refusal.NamespaceTerminating):
		// An earlier delete got as far as the namespace, and nothing new can start there.
		return nil
	case err != nil:
		return err
	}
	// Writing a revision fails if the inventory has changed, which saves reading it again.
	fresh = fresh && !l.lease.Waited
	if !fresh || !revises {
		if err := l.readInventory(ctx); err != nil {
			return err
		}
	}
	if !fresh {
		if err := cmp.Or(l.verifyObjects(ctx, l.client), l.verifyCharts(ctx)); err != nil {
			return err
		}
		for _, t := range l.tasks {
			l.see(t, t.Live)
		}
		l.noteFound()
		if bootstraps {
			l.found.Home().Live = nil
		}
	} else if !bootstraps {
		// Charts are rendered before the inventory is read, so another run may have come in between.
		if err := l.verifyCharts(ctx); err != nil {
			return err
		}
	}
	var err error
	switch {
	case l.EndsInstallation():
		// A StatefulSet's claims must be on record before it goes, since nothing on them says whose they were.
		if len(l.Record().Kept) > 0 {
			err = l.record(ctx)
		}
	case revises:
		err = l.beginRevision(ctx, prepared)
	case !l.keepsHistory() && l.history.Current() != nil:
		err = l.dropHistory(ctx)
	default:
		err = l.record(ctx)
	}
	if errors.Is(err, installation.ErrChanged) {
		return errInventoryChanged
	}
	return err
}

// noteFound keeps the steps as they are before the run changes anything.
func (l *ledger) noteFound() {
	l.found = l.Copy()
	l.found.Secrets = l.Secrets
}

func (l *ledger) adopt(inventory *installation.Inventory) {
	l.inventory, l.history = inventory, inventory.History
	// A chart that is back in the input is no longer on its way out.
	l.uninstalling = slices.DeleteFunc(slices.Clone(inventory.Uninstalling), func(source string) bool {
		return l.Options.Selects(source) && !l.Options.NoPrune && !slices.Contains(l.Uninstalls, source)
	})
}

func (l *ledger) readInventory(ctx context.Context) error {
	inventory, err := installation.Read(ctx, l.client, l.Installation)
	if err != nil {
		return err
	}
	l.adopt(inventory)
	if inventory.Version != l.InventoryVersion && !l.Rebase(inventory) {
		return errInventoryChanged
	}
	return nil
}

func (l *ledger) acquire(ctx context.Context) (err error) {
	l.lease, err = installation.Acquire(ctx, l.client, l.Installation, func(holder string) {
		l.emit(Event{Type: Progress, Message: fmt.Sprintf("waiting for the lock on %q, which %s holds", l.Installation.Name, holder)})
	}, l.abort)
	return err
}

// record writes the entries and the history as they stand, if that changes anything.
func (l *ledger) record(ctx context.Context) error {
	record, stored := l.Record(), l.inventory
	record.History, record.Uninstalling = l.history, l.uninstalling
	if stored.Version != "" && installation.SameMembers(stored.Record, record) && reflect.DeepEqual(stored.History, record.History) {
		return nil
	}
	return l.remover.pastDeadWebhook(ctx, func() error { return nil }, func() error { return stored.Write(ctx, l.client, record) })
}

// noteUninstalling records that the pre-delete hooks of the run's charts have run.
func (l *ledger) noteUninstalling(ctx context.Context) error {
	l.uninstalling = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.uninstalling, l.Uninstalls))))
	if l.lease == nil {
		return nil
	}
	return l.record(ctx)
}

// end brings the inventory up to date with what the run did, however it ended. failure is why it did not succeed.
func (l *ledger) end(ctx context.Context, failure error) error {
	if !l.Named() || errors.Is(context.Cause(ctx), installation.ErrLeaseLost) {
		return nil
	}
	if failure == nil {
		l.uninstalling = slices.DeleteFunc(l.uninstalling, func(source string) bool { return slices.Contains(l.Uninstalls, source) })
	}
	if l.EndsInstallation() {
		return l.endDeletion(ctx)
	}
	status := installation.Succeeded
	if failure != nil && stopped(ctx) {
		status = installation.Interrupted
	} else if failure != nil {
		status = installation.Failed
	}
	outcomes := l.sourceOutcomes(ctx)
	ctx, cancel := afterwards(ctx)
	defer cancel()
	settles := l.draft == nil && status != installation.Interrupted && l.settles(outcomes, failure)
	if l.lease == nil {
		// A run that wrote nothing may still have seen a Job or a hook end.
		ended := func(t *task) bool { return t.Entry.Finished != t.planned.Finished || t.Entry.Hook != t.planned.Hook }
		if !settles && !slices.ContainsFunc(l.tasks, ended) {
			return nil
		}
		err := l.acquire(ctx)
		if err == nil {
			err = l.readInventory(ctx)
		}
		if err != nil {
			l.emit(Event{Type: Progress, Message: fmt.Sprintf("what this run saw become ready was not recorded: %v", err)})
			return nil
		}
	}
	if settles {
		if err := l.beginRevision(ctx, l.prepare(ctx)); err != nil {
			return err
		}
	}
	if l.draft != nil {
		return l.endRevision(ctx, status, outcomes)
	}
	return l.record(ctx)
}

// endDeletion removes the history once no member is left, and the inventory unless it lists kept data.
func (l *ledger) endDeletion(ctx context.Context) error {
	home, complete := l.remover.homeDeletion(), l.allWell(ctx)
	var err error
	if complete && l.inventory != nil && l.inventory.Version != "" {
		namespaces := slices.Clone(l.history.Stores)
		for _, entry := range slices.Concat(l.inventory.Entries, l.inventory.Kept) {
			namespaces = append(namespaces, cmp.Or(entry.Namespace, l.Installation.Namespace))
		}
		err = cmp.Or(l.Installation.DeleteUnusedParts(ctx, l.client, installation.History{Stores: l.history.Stores}),
			chartMemory{l.run}.forget(ctx, namespaces))
		if err == nil {
			l.history = installation.History{}
		}
		complete = err == nil
	}
	if home != nil {
		if complete {
			// The inventory goes with its namespace, so the two are removed in one request.
			if l.lease != nil {
				l.lease.Abandon()
			}
			l.remover.remove(ctx, home, !l.options.NoWait)
		} else {
			l.conclude(home, Skipped, "it holds the inventory, which is still needed")
		}
		if home.outcome.Type == Deleted || home.current().Terminating() {
			return nil
		}
		complete = false
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	switch {
	case l.lease == nil:
		return err
	case complete && len(l.Record().Kept) == 0:
		return l.inventory.Delete(ctx, l.client)
	}
	return errors.Join(err, l.record(ctx))
}

func (l *ledger) verify(ctx context.Context) error {
	if l.Named() {
		if err := l.readInventory(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(l.verifyObjects(ctx, l.client), l.verifyCharts(ctx))
}

func (l *ledger) unlock(ctx context.Context) {
	if l.lease == nil {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if err := l.lease.Release(ctx); err != nil {
		l.emit(Event{Type: Progress, Message: fmt.Sprintf("the lock could not be released, and will lapse: %v", err)})
	}
}
