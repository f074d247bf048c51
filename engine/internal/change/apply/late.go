package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
)

// binder waits for what a plan could not know: kinds that are not served yet, and values that other objects will have.
type binder struct{ *run }

// bind makes the body of a late step, once its kind is served and the values that it reads are there.
func (b binder) bind(ctx context.Context, t *task) error {
	if err := b.awaitKind(ctx, t); err != nil {
		return err
	}
	body := object.JSON(t.Body).Map()
	for i, mutation := range t.Options.Mutations {
		source := b.tasks[t.Feeds[i]]
		obj, values, err := b.awaitValues(ctx, source, mutation.Read, func() {
			b.waiting(t, fmt.Sprintf("%s of %s has no value yet", mutation.SourcePath, source.Ref))
		})
		if err != nil {
			return err
		}
		if len(values) > 1 {
			return fmt.Errorf("sourcePath %s matches %d fields of %s; it must match one", mutation.SourcePath, len(values), source.Ref)
		}
		if source.ReadsSecret(obj, mutation.Read, b.flow) {
			b.Secrets.AddRead(values[0])
		}
		if _, err := ssa.Fill(body, mutation, values[0]); err != nil {
			return err
		}
	}
	b.bodies.Finish(ctx, t.Subject(), body)
	b.Secrets.AddObject(body)
	t.body, t.awaiting = object.Encode(body), ""
	return nil
}

// awaitValues follows an object until read finds something in it.
func (b binder) awaitValues(ctx context.Context, source *task, read func(map[string]any) []any, waiting func()) (map[string]any, []any, error) {
	live := source.current()
	obj := live.Map()
	values := read(obj)
	if len(values) > 0 {
		return obj, values, nil
	}
	if source.Dormant {
		return nil, nil, fmt.Errorf("%s does not exist: %s", source.Ref, source.Reason)
	}
	waiting()
	err := b.watcher.Follow(ctx, source.Target(), live, func(state kube.State) bool {
		b.LearnSecrets(source.Step, state.Object)
		obj = state.Object.Map()
		values = read(obj)
		return len(values) > 0
	})
	return obj, values, err
}

// awaitKind waits until a deferred kind is served, and settles the object's scope. All objects of a kind share one wait.
func (b binder) awaitKind(ctx context.Context, t *task) error {
	if t.Resource != nil {
		return nil
	}
	b.waiting(t, fmt.Sprintf("the kind %s.%s is not served yet", t.Ref.Kind, t.Group))
	apiVersion, group, kind := t.Ref.APIVersion, t.Group, t.Ref.Kind
	await, _ := b.kinds.LoadOrStore([3]string{apiVersion, group, kind}, sync.OnceValues(func() (*kube.Resource, error) {
		return b.discoverKind(ctx, apiVersion, group, kind)
	}))
	resource, err := await.(func() (*kube.Resource, error))()
	if err == nil {
		t.Bind(resource, b.Installation.Namespace)
	}
	return err
}

// discoverKind asks discovery whenever a CRD changes. It also asks at intervals, since discovery lags behind CRDs and
// aggregated APIs have none. An empty apiVersion takes any.
func (b binder) discoverKind(ctx context.Context, apiVersion, group, kind string) (*kube.Resource, error) {
	changed, unsubscribe, err := b.watcher.Changes(ctx, kube.Target{Resource: kube.Definitions})
	if err != nil {
		return nil, err
	}
	defer unsubscribe()
	for backoff := (kube.Backoff{Max: retryPause}); ; {
		// A failure to ask is no different from a kind that is not there yet.
		var resources []*kube.Resource
		if apiVersion != "" {
			resources, _ = b.client.DiscoverVersion(ctx, apiVersion)
		} else if api, err := b.client.Discover(ctx); err == nil {
			resources = api.Resources
		}
		if resource := kube.NewAPI(resources, nil).Preferred(group, kind); resource != nil {
			return resource, nil
		}
		select {
		case <-changed:
			backoff = kube.Backoff{Max: retryPause}
		case <-backoff.After():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// readOutputs reads each output from its object, and waits for those that have no value yet.
func (b binder) readOutputs(ctx context.Context) error {
	var errs []error
	waits := !b.options.NoWait && b.allWell(ctx)
	for _, output := range b.Outputs {
		output.Value, output.Sensitive = nil, false
		if err := b.readOutput(ctx, &output, waits); err != nil {
			errs = append(errs, fmt.Errorf("output %q has no value at %s of %s: %w", output.Name, output.JSONPath, output.From(), err))
		}
		b.outputs = append(b.outputs, output)
	}
	return errors.Join(errs...)
}

func (b binder) readOutput(ctx context.Context, output *plan.Output, waits bool) (err error) {
	source := b.tasks[output.Step]
	if source.exists.culprit != nil || source.Dormant && source.current() == nil {
		return nil
	}
	obj := source.current().Map()
	// Without the wait, a status may still describe the earlier spec.
	if obj != nil && source.Writes() && readiness.Judge(ctx, b.client, source.current(), source.Options, b.Health).State == readiness.Pending {
		delete(obj, "status")
	}
	values := output.Find(obj)
	if len(values) == 0 && waits {
		if err := b.awaitKind(ctx, source); err != nil {
			return err
		}
		obj, values, err = b.awaitValues(ctx, source, output.Find, func() {
			b.waiting(source, fmt.Sprintf("output %q: %s has no value yet", output.Name, output.JSONPath))
		})
		if err == nil {
			b.emit(Event{Type: Ready, Object: source.Ref, Message: fmt.Sprintf("output %q is known", output.Name)})
		}
	}
	if len(values) > 0 {
		output.Set(values, source.ReadsSecret(obj, output.Find, b.flow), b.Secrets)
	}
	return err
}
