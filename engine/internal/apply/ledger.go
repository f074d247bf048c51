package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/release"
)

var errInventoryChanged = fmt.Errorf("%w: another run changed the installation since it was made; plan again", plan.ErrStale)

// begin makes sure that the plan still holds, and records what the run may create before it creates any of it, so
// that a killed run leaves no orphan.
func (r *run) begin(ctx context.Context, fresh bool) error {
	home := r.Home()
	bootstraps := home != nil && home.Action == plan.Create
	locks := r.Named() && r.Writes()
	if !fresh && (bootstraps || !locks) {
		if err := r.verify(ctx); err != nil {
			return err
		}
		fresh = true
	}
	r.tasks = newTasks(r.Steps)
	if !locks {
		return nil
	}
	if bootstraps {
		t := r.tasks[slices.Index(r.Steps, home)]
		if err := r.write(ctx, t); err != nil {
			return fmt.Errorf("creating %s for the inventory: %w", home.Ref, err)
		}
		home.Live = t.current()
	}
	switch err := r.acquire(ctx); {
	case r.Destroy && kube.IsNamespaceTerminating(err):
		// An earlier delete got as far as the namespace, and nothing new can start there.
		return nil
	case err != nil:
		return err
	}
	if !fresh || r.lock.Waited {
		if err := r.verifyObjects(ctx, r.client); err != nil {
			return err
		}
		for _, t := range r.tasks {
			r.see(t, t.Live)
		}
	}
	if r.Destroy {
		return nil
	}
	return r.record(ctx)
}

func (r *run) verify(ctx context.Context) error {
	if r.Named() {
		if err := r.readInventory(ctx); err != nil {
			return err
		}
	}
	return r.verifyObjects(ctx, r.client)
}

func (r *run) readInventory(ctx context.Context) (err error) {
	r.inventory, err = release.Read(ctx, r.client, r.Installation)
	if err == nil && r.inventory.Version != r.InventoryVersion {
		return errInventoryChanged
	}
	return err
}

func (r *run) acquire(ctx context.Context) (err error) {
	r.lock, err = release.Acquire(ctx, r.client, r.Installation, func(holder string) {
		r.emit(Event{Type: Progress, Message: fmt.Sprintf("waiting for the lock on %q, which %s holds", r.Installation.Name, holder)})
	}, r.abort)
	if err != nil {
		return err
	}
	return r.readInventory(ctx)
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

// record writes the entries as they stand, if that changes anything.
func (r *run) record(ctx context.Context) error {
	record := r.Record()
	if r.inventory.Version != "" && plan.SameRecord(r.inventory.Record, record) {
		return nil
	}
	return r.inventory.Write(ctx, r.client, record)
}

// end brings the inventory up to date with what the run did, however it ended.
func (r *run) end(ctx context.Context) error {
	if !r.Named() || errors.Is(context.Cause(ctx), release.ErrLockLost) {
		return nil
	}
	if home := r.doomedHome(); home != nil {
		if r.allWell(ctx) {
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
	}
	complete := r.Destroy && r.allWell(ctx)
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if r.lock == nil {
		// A run that wrote nothing may still have seen a Job complete.
		if r.Destroy || !slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Entry.Finished && !t.wasFinished }) {
			return nil
		}
		if err := r.acquire(ctx); err != nil {
			r.emit(Event{Type: Progress, Message: fmt.Sprintf("a Job's completion was not recorded: %v", err)})
			return nil
		}
	}
	if complete {
		return r.inventory.Delete(ctx, r.client)
	}
	return r.record(ctx)
}

// doomedHome returns the task that deletes the inventory's namespace, or nil.
func (r *run) doomedHome() *task {
	if home := r.Home(); home != nil && home.Action == plan.Delete {
		return r.tasks[slices.Index(r.Steps, home)]
	}
	return nil
}
