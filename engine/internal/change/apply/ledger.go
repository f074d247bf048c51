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
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

var errInventoryChanged = fmt.Errorf("%w: another run changed the installation since it was made; plan again", plan.ErrStale)

// begin makes sure that the plan still holds, and records what the run may create before it creates any of it, so
// that a killed run leaves no orphan.
func (r *run) begin(ctx context.Context, fresh bool) error {
	home := r.Home()
	bootstraps := home != nil && home.Action == plan.Create
	locks, revises := r.Named() && r.Writes(), r.keepsHistory() && r.Changes()
	if !fresh && (bootstraps || !locks) {
		if err := r.verify(ctx); err != nil {
			return err
		}
		fresh = true
	}
	if r.tasks = newTasks(r.Steps); r.Inventory != nil && r.inventory == nil {
		r.adopt(new(*r.Inventory))
	}
	if r.noteFound(); !locks {
		return nil
	}
	var user func() string
	if revises {
		user = r.whoAmI(ctx)
	}
	if bootstraps {
		t := r.tasks[slices.Index(r.Steps, home)]
		if err := r.write(ctx, t); err != nil {
			return fmt.Errorf("creating %s for the inventory: %w", home.Ref, err)
		}
		home.Live = t.current()
	}
	verify := func() (err error) {
		if !fresh {
			err, fresh = cmp.Or(r.verify(ctx), r.verifyCharts(ctx)), true
			for _, t := range r.tasks {
				r.see(t, t.Live)
			}
			r.noteFound()
		}
		return err
	}
	switch err := r.pastDeadWebhook(ctx, verify, func() error { return r.acquire(ctx) }); {
	case r.Destroy && kube.IsNamespaceTerminating(err):
		// An earlier delete got as far as the namespace, and nothing new can start there.
		return nil
	case err != nil:
		return err
	}
	// Writing a revision fails if the inventory has changed, which saves reading it again.
	if fresh = fresh && !r.lock.Waited; !fresh || !revises {
		if err := r.readInventory(ctx); err != nil {
			return err
		}
	}
	if !fresh {
		if err := cmp.Or(r.verifyObjects(ctx, r.client), r.verifyCharts(ctx)); err != nil {
			return err
		}
		for _, t := range r.tasks {
			r.see(t, t.Live)
		}
		if r.noteFound(); bootstraps {
			r.found.Home().Live = nil
		}
	} else if !bootstraps {
		// Charts are rendered before the inventory is read, so another run may have come in between.
		if err := r.verifyCharts(ctx); err != nil {
			return err
		}
	}
	var err error
	switch {
	case r.Destroy:
	case revises:
		err = r.beginRevision(ctx, user)
	case !r.keepsHistory() && r.history.Current() != nil:
		err = r.dropHistory(ctx)
	default:
		err = r.record(ctx)
	}
	if errors.Is(err, installation.ErrChanged) {
		return errInventoryChanged
	}
	return err
}

// noteFound keeps the steps as they are before the run changes anything.
func (r *run) noteFound() {
	r.found = r.Copy()
	r.found.Secrets = r.Secrets
}

func (r *run) adopt(inventory *installation.Inventory) {
	r.inventory, r.history, r.deleteHooksRan = inventory, inventory.History, r.Destroy && inventory.DeleteHooksRan
}

func (r *run) readInventory(ctx context.Context) error {
	inventory, err := installation.Read(ctx, r.client, r.Installation)
	if err != nil {
		return err
	}
	if r.adopt(inventory); inventory.Version != r.InventoryVersion {
		return errInventoryChanged
	}
	return nil
}

func (r *run) acquire(ctx context.Context) (err error) {
	r.lock, err = installation.Acquire(ctx, r.client, r.Installation, func(holder string) {
		r.emit(Event{Type: Progress, Message: fmt.Sprintf("waiting for the lock on %q, which %s holds", r.Installation.Name, holder)})
	}, r.abort)
	return err
}

// record writes the entries and the history as they stand, if that changes anything.
func (r *run) record(ctx context.Context) error {
	record, stored := r.Record(), r.inventory
	record.History, record.DeleteHooksRan = r.history, r.deleteHooksRan
	if stored.Version != "" && installation.SameMembers(stored.Record, record) && reflect.DeepEqual(stored.History, record.History) &&
		stored.DeleteHooksRan == record.DeleteHooksRan {
		return nil
	}
	return r.pastDeadWebhook(ctx, func() error { return nil }, func() error { return stored.Write(ctx, r.client, record) })
}

// end brings the inventory up to date with what the run did, however it ended. failure is why it did not succeed.
func (r *run) end(ctx context.Context, failure error) error {
	if !r.Named() || errors.Is(context.Cause(ctx), installation.ErrLockLost) {
		return nil
	}
	if r.Destroy {
		return r.endDeletion(ctx)
	}
	status := installation.Succeeded
	if failure != nil && ctx.Err() != nil && !timedOut(ctx) {
		status = installation.Interrupted
	} else if failure != nil {
		status = installation.Failed
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	// Where the last run did not succeed and this one finds all well, this is the state that a rollback should return to.
	// Only a run that waits can tell that a failure has passed.
	settles := r.draft == nil && failure == nil && r.keepsHistory() && r.history.Unsettled() &&
		(!r.options.NoWait || r.history.Current().Status != installation.Failed)
	if r.lock == nil {
		// A run that wrote nothing may still have seen a Job complete.
		if !settles && !slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Entry.Finished && !t.wasFinished }) {
			return nil
		}
		err := r.acquire(ctx)
		if err == nil {
			err = r.readInventory(ctx)
		}
		if err != nil {
			r.emit(Event{Type: Progress, Message: fmt.Sprintf("what this run saw become ready was not recorded: %v", err)})
			return nil
		}
	}
	if settles {
		if err := r.beginRevision(ctx, r.whoAmI(ctx)); err != nil {
			return err
		}
	}
	if r.draft != nil {
		return r.endRevision(ctx, status)
	}
	return r.record(ctx)
}

// endDeletion removes the history and the inventory once nothing else is left, and else records what is.
func (r *run) endDeletion(ctx context.Context) error {
	home, complete := r.doomedHome(), r.allWell(ctx)
	var err error
	if complete && r.inventory != nil && r.inventory.Version != "" {
		namespaces := slices.Clone(r.history.Stores)
		for _, entry := range r.inventory.Entries {
			namespaces = append(namespaces, cmp.Or(entry.Namespace, r.Installation.Namespace))
		}
		if err = r.Installation.DeleteHistory(ctx, r.client, namespaces); err == nil {
			r.history = installation.History{}
		}
		complete = err == nil
	}
	if home != nil {
		if complete {
			// The inventory goes with its namespace, so the two are removed in one request.
			if r.lock != nil {
				r.lock.Abandon()
			}
			r.remove(ctx, home, !r.options.NoWait)
		} else {
			r.conclude(home, Skipped, "it holds the inventory, which is still needed")
		}
		if home.outcome.Type == Deleted || home.current().Terminating() {
			return nil
		}
		complete = false
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	switch {
	case r.lock == nil:
		return err
	case complete:
		return r.inventory.Delete(ctx, r.client)
	}
	return errors.Join(err, r.record(ctx))
}

func (r *run) verify(ctx context.Context) error {
	if r.Named() {
		if err := r.readInventory(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(r.verifyObjects(ctx, r.client), r.verifyCharts(ctx))
}

func (r *run) unlock(ctx context.Context) {
	if r.lock == nil {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if err := r.lock.Release(ctx); err != nil {
		r.emit(Event{Type: Progress, Message: fmt.Sprintf("the lock could not be released, and will lapse: %v", err)})
	}
}

// doomedHome returns the task that deletes the inventory's namespace, or nil.
func (r *run) doomedHome() *task {
	if home := r.Home(); home != nil && home.Action == plan.Delete {
		return r.tasks[slices.Index(r.Steps, home)]
	}
	return nil
}
