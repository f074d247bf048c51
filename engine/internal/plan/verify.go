package plan

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster"
)

// ErrStale means that the cluster is no longer as the plan found it.
var ErrStale = errors.New("the plan is stale")

func identify(ctx context.Context, client *cluster.Client) (Identity, error) {
	system, err := client.Get(ctx, cluster.Target{Resource: cluster.Namespaces, Name: "kube-system"})
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		err = nil
	}
	return Identity{Server: client.Server(), UID: system.UID()}, err
}

// VerifyCluster refuses a cluster other than the one that the plan was made for.
func (p *Plan) VerifyCluster(ctx context.Context, client *cluster.Client) error {
	if p.Cluster == (Identity{}) {
		return errors.New("a plan made offline cannot be applied; plan again once the cluster exists")
	}
	here, err := identify(ctx, client)
	if err != nil {
		return err
	}
	if byUID := here.UID != "" && p.Cluster.UID != ""; byUID && here.UID != p.Cluster.UID || !byUID && here.Server != p.Cluster.Server {
		return fmt.Errorf("the plan was made for another cluster (at %s) than this one (at %s); check --context, or plan again",
			p.Cluster.Server, here.Server)
	}
	return nil
}

// Verify reads every object again, and fails with ErrStale if one has changed, status and released fields aside.
func (p *Plan) Verify(ctx context.Context, client *cluster.Client) error {
	var steps []*Step
	var lookups []*lookup
	for _, step := range p.Steps {
		if step.Resource != nil && !step.Unreadable {
			steps = append(steps, step)
			lookups = append(lookups, &lookup{target: step.Target(), member: p.Named() && step.Entry.UID != ""})
		}
	}
	readAll(ctx, client, p.Installation, lookups)
	var changed []string
	for i, step := range steps {
		live, err := lookups[i].live, lookups[i].err
		if err != nil {
			return fmt.Errorf("reading %s: %w", step.Ref, err)
		}
		if step.Live != nil {
			step.Seen = step.fingerprint(step.Live)
		}
		switch {
		case step.Role == RoleExternal && !p.reliesOn(step), step.Dormant, step.fingerprint(live) == step.Seen:
		case live == nil && step.Entry.Finished && step.Action == Unchanged:
			step.Dormant = true
		default:
			changed = append(changed, step.Ref.String())
		}
		step.Live = live
		p.LearnSecrets(step, live)
	}
	if len(changed) > 0 {
		return fmt.Errorf("%w: %s changed since it was made; plan again", ErrStale, some(changed))
	}
	return nil
}

// reliesOn reports whether the plan took a value from an object outside the input.
func (p *Plan) reliesOn(external *Step) bool {
	for _, step := range p.Steps {
		for _, feed := range step.Feeds {
			if p.Steps[feed] == external && external.Seen != "" {
				return true
			}
		}
	}
	return false
}
