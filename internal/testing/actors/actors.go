// Package actors plays the programs that tests and examples deploy. The test control plane runs no containers, so
// when a Deployment of one of two made-up images becomes available, this package acts as that image would, for as long
// as the Deployment exists.
package actors

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/reconcile"
)

type (
	fields = reconcile.Fields
	object = unstructured.Unstructured
)

var deployments = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}

// program is one image's behaviour. It returns when ctx ends.
type program func(ctx context.Context, cp *controlplane.ControlPlane, deployment *object, args map[string]string)

var images = map[string]program{
	"kx.test/operator": runOperator,
	"kx.test/webhook":  runWebhook,
}

// Start watches for Deployments until stop is called.
func Start(cp *controlplane.ControlPlane) (stop func()) { return start(cp, images) }

func start(cp *controlplane.ControlPlane, images map[string]program) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		running sync.WaitGroup
		started sync.Map
		loop    *reconcile.Loop
	)
	loop = reconcile.New(cp.Client(), deployments, func(_ context.Context, deployment *object) error {
		image, args := commandOf(deployment)
		run := images[image]
		if run == nil || reconcile.Int(deployment, "status", "availableReplicas") == 0 {
			return nil
		}
		if _, already := started.LoadOrStore(deployment.GetUID(), nil); already {
			return nil
		}
		alive, end := context.WithCancel(ctx)
		running.Go(func() { run(alive, cp, deployment, args) })
		running.Go(func() {
			until(alive, func() bool { return !loop.Has(deployment) })
			end()
		})
		return nil
	})
	running.Go(func() { loop.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func firstContainer(deployment *object) *object {
	return &object{Object: reconcile.List(deployment, "spec", "template", "spec", "containers")[0]}
}

// commandOf reads the first container's image, without its tag, and its --key=value arguments.
func commandOf(deployment *object) (string, map[string]string) {
	container := firstContainer(deployment)
	image, _, _ := strings.Cut(reconcile.String(container, "image"), ":")
	list, _, _ := unstructured.NestedStringSlice(container.Object, "args")
	args := map[string]string{}
	for _, arg := range list {
		key, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		args[key] = value
	}
	return image, args
}

// until reports whether done came true before ctx ended.
func until(ctx context.Context, done func() bool) bool {
	return wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(context.Context) (bool, error) {
		return done(), nil
	}) == nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
