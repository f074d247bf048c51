package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/phrase"
)

// verifyCluster refuses a cluster other than the one that the plan was made for.
func (r *run) verifyCluster(ctx context.Context, client *kube.Client) error {
	if r.Cluster == (kube.Identity{}) {
		return errors.New("a plan made offline cannot be applied; plan again once the cluster exists")
	}
	here, err := client.Identify(ctx)
	if err != nil {
		return err
	}
	if byUID := here.UID != "" && r.Cluster.UID != ""; byUID && here.UID != r.Cluster.UID || !byUID && here.Server != r.Cluster.Server {
		return fmt.Errorf("the plan was made for another cluster (at %s) than this one (at %s); check the kubeconfig's context, or plan again",
			r.Cluster.Server, here.Server)
	}
	return nil
}

// verifyObjects reads every object again, and fails with ErrStale if one has changed, status and released fields aside.
func (r *run) verifyObjects(ctx context.Context, client *kube.Client) error {
	var steps []*plan.Step
	var reads []*kube.Read
	for _, step := range r.Steps {
		if step.Resource != nil && !step.Unreadable {
			steps = append(steps, step)
			reads = append(reads, &kube.Read{Target: step.Target(), Labelled: r.Named() && step.Entry.UID != ""})
		}
	}
	kube.ReadAll(ctx, client, r.Installation.Selector(), reads)
	var changed []string
	for i, step := range steps {
		live, err := reads[i].Live, reads[i].Err
		if err != nil {
			return fmt.Errorf("reading %s: %w", step.Ref, err)
		}
		step.Seen = step.Found()
		switch {
		case step.Role == plan.RoleExternal && !r.reliesOn(step), step.Dormant, step.Fingerprint(live) == step.Seen:
		case live == nil && step.Entry.Finished && step.Action == plan.Unchanged:
			step.Dormant = true
		default:
			changed = append(changed, step.Ref.String())
		}
		step.Live = live
		r.LearnSecrets(step, live)
	}
	if len(changed) > 0 {
		return fmt.Errorf("%w: %s changed since it was made; plan again", plan.ErrStale, phrase.Some(changed))
	}
	return nil
}

// reliesOn reports whether the plan took a value from an object outside the input.
func (r *run) reliesOn(external *plan.Step) bool {
	for _, step := range r.Steps {
		for _, feed := range step.Feeds {
			if r.Steps[feed] == external && external.Seen != "" {
				return true
			}
		}
	}
	return false
}
