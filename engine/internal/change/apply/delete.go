package apply

import (
	"context"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/guard"
)

// guardLife is how long what a guard has listed counts as current. The deletions of one wave share their lists.
const guardLife = 2 * time.Second

// objection is the guard's refusal of a deletion that the plan had.
type objection guard.Verdict

func (o objection) Error() string { return "it was not deleted: " + o.Reason }

// delete is the one way in which kx deletes an object of the user's.
func (r *remover) delete(ctx context.Context, t *task, cause guard.Cause, uid string, waits bool) error {
	deletions, err := r.checkAgain(ctx, t, cause, uid)
	if err != nil {
		return err
	}
	gone := false
	for i, deletion := range deletions {
		send := r.client.Delete
		if deletion.Orphan {
			send = r.client.DeleteOrphaning
		}
		done, err := send(ctx, deletion.Target, deletion.UID)
		if err != nil {
			return err
		}
		gone = gone || i == 0 && done
	}
	if gone || !waits {
		return nil
	}
	return r.awaitDeletion(ctx, t, uid)
}

// checkAgain asks the deletion rules once more, since minutes may have passed since the plan. It returns the requests
// that carry the deletion out.
func (r *remover) checkAgain(ctx context.Context, t *task, cause guard.Cause, uid string) ([]guard.Deletion, error) {
	live, err := r.client.Get(ctx, t.Target())
	switch {
	case err != nil:
		return nil, err
	case live.UID() != uid:
		// Only the answer to the request itself proves that the object is gone. It cannot hit another UID.
		return []guard.Deletion{{Target: t.Target(), UID: uid}}, nil
	case live.Terminating():
		// A second request could lift the orphan finalizer of the first.
		return nil, nil
	}
	judge, err := r.recentGuard(ctx)
	if err != nil {
		return nil, err
	}
	if t.IsContainer() {
		// Its contents change with every deletion before it.
		judge = judge.Afresh()
	}
	request := guard.Request{Step: t.Step, Cause: cause, Live: live, Planned: true}
	if cause == guard.Replacement {
		request.Successor = t.body
	}
	verdict, err := judge.Judge(ctx, request)
	if err == nil && verdict.Outcome != guard.Delete {
		err = objection(verdict)
	}
	return verdict.Deletions, err
}

func (r *remover) recentGuard(ctx context.Context) (*guard.Guard, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.guardMade) > guardLife {
		api, err := r.client.Discover(ctx)
		if err != nil {
			return nil, err
		}
		r.guard, r.guardMade = guard.New(r.found, r.diagnoser.Client, api), time.Now()
	}
	return r.guard, nil
}
