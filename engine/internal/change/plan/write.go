package plan

import (
	"cmp"
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// HandoverOf adjusts a body to the live object that it is about to be applied to.
func (p *Plan) HandoverOf(step *Step, body, live object.JSON) *ssa.Handover {
	return ssa.NewHandover(body, live, step.Released(), p.Options.Adopt)
}

// MayReplace reports whether a change to an immutable field may replace the step's object.
func (p *Plan) MayReplace(step *Step) bool {
	return step.Options.Replace != "" || p.Options.ReplaceImmutable
}

// LearnSecrets has a live Secret's values masked, as the input's are.
func (p *Plan) LearnSecrets(step *Step, live object.JSON) {
	if step.IsSecret() && live != nil {
		p.Secrets.AddObject(live.Map())
	}
}

// Bodies returns what turns the plan's manifests into bodies. reader is nil offline.
func (p *Plan) Bodies(reader kube.Reader) *ssa.Bodies {
	bodies := &ssa.Bodies{Reader: reader}
	if p.Named() {
		bodies.Labels = map[string]string{installation.PartOfLabel: p.Installation.ID()}
	}
	return bodies
}

// Subject says where the step's object goes.
func (s *Step) Subject() ssa.Subject {
	return ssa.Subject{Group: s.Group, Namespace: s.Ref.Namespace, Resource: s.Resource}
}

// LiveLookup reads sources from the cluster.
func LiveLookup(ctx context.Context, client kube.Reader) secret.Lookup {
	discover := sync.OnceValues(func() (*kube.API, error) { return client.Discover(ctx) })
	return func(id object.ID, namespace string) map[string]any {
		api, err := discover()
		if err != nil || api.Preferred(id.Group, id.Kind) == nil {
			return nil
		}
		target := kube.Target{Resource: api.Preferred(id.Group, id.Kind), Namespace: cmp.Or(id.Namespace, namespace), Name: id.Name}
		live, _ := client.Get(ctx, target) // what cannot be read counts as secret
		return live.Map()
	}
}

// BackendDown reports a read that failed because a conversion webhook or an aggregated server is down. The run may be
// what repairs that, so it goes on, with the object's state unknown.
func BackendDown(resource *kube.Resource, err error) bool {
	return !kinds.BuiltinGroup(resource.Group) &&
		(refusal.Is(err, refusal.WebhookDown) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err))
}
