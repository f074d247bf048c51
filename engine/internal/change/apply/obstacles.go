package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/obstacle"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// awaitObstacles waits for the members that stand in a task's way, and deletes those that depart. It returns the task to
// blame if one of them fails.
func (r *remover) awaitObstacles(ctx context.Context, t *task) *task {
	for _, i := range t.Behind {
		other := r.tasks[i]
		if other.Role == plan.RoleRemoval {
			r.removeEarly(ctx, other)
		}
		select {
		case <-other.exists.settled:
		case <-ctx.Done():
			return other
		}
		if other.exists.culprit != nil {
			return other.exists.culprit
		}
	}
	return nil
}

// removeEarly runs a removal ahead of its turn, once.
func (r *remover) removeEarly(ctx context.Context, t *task) {
	t.early.Do(func() {
		if t.outcome.Type == "" {
			r.remove(ctx, t, true)
		}
		if t.outcome.Type == Deleted {
			t.exists.settle(nil)
		}
		t.exists.settle(t)
	})
}

// webhookGrace is how long a departing webhook may fail to answer before its configuration is deleted ahead of its turn.
const webhookGrace = 2 * time.Second

// dropDeadWebhook deletes the departing configuration of a webhook that cannot be called. The plan may not have met it, for
// lack of a dry run.
func (r *remover) dropDeadWebhook(ctx context.Context, t *task, failure error) {
	for _, config := range r.tasks {
		// The removals of one wave run side by side, so this one is under way.
		underWay := t.Role == plan.RoleRemoval && t.wave == config.wave
		if config.Action == plan.Delete && !underWay && obstacle.SetsRule(config.current(), nil, failure) {
			r.removeEarly(ctx, config)
		}
	}
}

// pastDeadWebhook makes a write to the lock or the inventory. Those come before every object, so where a member's webhook
// blocks one, and the plan deletes or changes that member, this does so first. verify makes sure that the plan holds.
func (r *remover) pastDeadWebhook(ctx context.Context, verify, write func() error) error {
	backoff, start := kube.Backoff{Max: retryPause}, time.Now()
	for mended := false; ; {
		err := write()
		if !refusal.Is(err, refusal.WebhookDown) || time.Since(start) > cacheLag {
			return err
		}
		if err := verify(); err != nil {
			return err
		}
		i := slices.IndexFunc(r.tasks, func(t *task) bool {
			repairs := t.Action == plan.Update && !t.Late && slices.ContainsFunc(t.Diff, func(change diff.Field) bool {
				return fieldpath.Within(change.Path, "webhooks")
			})
			return t.outcome.Type == "" && (repairs || t.Action == plan.Delete) && obstacle.SetsRule(t.current(), nil, err)
		})
		if i < 0 && !mended {
			return err
		}
		if i >= 0 && time.Since(start) > webhookGrace {
			if config := r.tasks[i]; config.Action == plan.Delete {
				r.removeEarly(ctx, config)
			} else if err := r.write(ctx, config); err != nil {
				return fmt.Errorf("changing %s, whose webhook blocks the run: %w", config.Ref, err)
			}
			mended, start = true, time.Now()
		}
		if backoff.Wait(ctx, 0) != nil {
			return err
		}
	}
}

// quotaHolders names the departing workloads of a task's namespace. Their pods count against its quotas until the run's end.
func (r *remover) quotaHolders(t *task) (names []string) {
	for _, other := range r.tasks {
		if other.Action == plan.Delete && other.Ref.Namespace == t.Ref.Namespace && kinds.PodSpecPath(other.Group, other.Ref.Kind) != nil {
			names = append(names, other.Ref.String())
		}
	}
	return names
}

// blameDeparting adds to a refusal the departing members that cause it, where the plan did not foresee that.
func (r *remover) blameDeparting(t *task, rejection error) error {
	var names []string
	for i, other := range r.tasks {
		if other.Action != plan.Delete || slices.Contains(t.Behind, i) {
			continue
		}
		live := other.current()
		usesQuota := other.Ref.Namespace == t.Ref.Namespace && obstacle.ShortageOf(rejection).Relieve(other.Resource, live)
		if usesQuota || !refusal.Is(rejection, refusal.WebhookDown) && obstacle.SetsRule(live, t.body, rejection) || obstacle.IsRival(live, t.body, rejection) {
			names = append(names, other.Ref.String())
		}
	}
	if len(names) == 0 {
		return rejection
	}
	return fmt.Errorf("%w; this run was to delete what stands in the way (%s), so apply again to have that ordered first", rejection, phrase.Some(names))
}
