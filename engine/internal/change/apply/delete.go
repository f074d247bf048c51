package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/phrase"
)

// guardLife is how long what a guard has listed counts as current. The deletions of one wave share their lists.
const guardLife = 2 * time.Second

// guards hands out a guard whose knowledge is recent.
type guards struct {
	mu      sync.Mutex
	current *guard.Guard
	made    time.Time
}

func (r *run) recentGuard(ctx context.Context) (*guard.Guard, error) {
	r.guards.mu.Lock()
	defer r.guards.mu.Unlock()
	if time.Since(r.guards.made) > guardLife {
		api, err := r.client.Discover(ctx)
		if err != nil {
			return nil, err
		}
		r.guards.current, r.guards.made = guard.New(r.found, r.diagnoser.Client, api), time.Now()
	}
	return r.guards.current, nil
}

// delete is the one way in which kx deletes an object of the user's.
func (r *run) delete(ctx context.Context, t *task, uid string, waits bool) error {
	deletions, err := r.checkAgain(ctx, t, uid)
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

// checkAgain looks at what a deletion would destroy, since minutes may have passed since the plan. It returns the
// requests that carry it out.
func (r *run) checkAgain(ctx context.Context, t *task, uid string) ([]guard.Deletion, error) {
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
	case t.Kept(live):
		return nil, errors.New("it was not deleted: it is marked kx/keep")
	case t.Role == plan.RoleRemoval && r.Named() && !r.IsMember(live):
		return nil, errors.New("it was not deleted: it has left the installation since the plan")
	}
	inspector, err := r.recentGuard(ctx)
	if err != nil {
		return nil, err
	}
	if t.IsContainer() {
		// Its contents change with every deletion before it.
		inspector = inspector.Afresh()
	}
	fallout, err := inspector.Inspect(ctx, t.Step, live, t.body)
	if err != nil {
		return nil, err
	}
	if objection := fallout.Objection(r.Options.AllowCascade); objection != "" {
		return nil, fmt.Errorf("it was not deleted: %s", objection)
	}
	unnamed := slices.DeleteFunc(fallout.Data, func(name string) bool { return slices.Contains(t.TakesAlong, name) })
	// A plan of an earlier release names nothing.
	if len(unnamed) > 0 && r.Draft != nil {
		return nil, fmt.Errorf("it was not deleted: it would take along %s, which the plan did not name; plan again", phrase.Some(unnamed))
	}
	return fallout.Deletions, nil
}
