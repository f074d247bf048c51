package plan

import (
	"context"
	"sync"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// MarkAutoscaled marks the steps whose workload an autoscaler targets: one among the manifests, or one in the cluster that
// the run does not prune. reader is nil where there is no cluster.
func MarkAutoscaled(ctx context.Context, reader kube.Reader, manifests map[*Step]object.JSON, pruned func(object.ID) bool) {
	scalable := map[string]map[object.ID]*Step{}
	autoscalers := map[object.ID]object.JSON{}
	for step, manifest := range manifests {
		switch namespace := step.Ref.Namespace; {
		case step.Group == kube.Autoscalers.Group && step.Ref.Kind == kube.Autoscalers.Kind:
			autoscalers[step.ID()] = manifest
		case namespace != "" && (step.Group == "apps" || manifest.Query("spec.replicas").Exists()):
			if scalable[namespace] == nil {
				scalable[namespace] = map[object.ID]*Step{}
			}
			scalable[namespace][step.ID()] = step
		}
	}
	mark := func(namespace string, autoscaler object.JSON) {
		target := autoscaler.Query("spec.scaleTargetRef")
		id := object.ID{Group: kinds.Group(target.Get("apiVersion").Str), Kind: target.Get("kind").Str, Namespace: namespace, Name: target.Get("name").Str}
		if step := scalable[namespace][id]; step != nil {
			step.Autoscaled = true
		}
	}
	for id, autoscaler := range autoscalers {
		mark(id.Namespace, autoscaler)
	}
	if reader == nil {
		return
	}
	var pending sync.WaitGroup
	for namespace := range scalable {
		pending.Go(func() {
			// A user who may not list autoscalers meets them as an ownership conflict instead.
			live, _ := reader.List(ctx, kube.Target{Resource: kube.Autoscalers, Namespace: namespace}, kube.ListOptions{})
			for _, autoscaler := range live {
				id := object.ID{Group: kube.Autoscalers.Group, Kind: kube.Autoscalers.Kind, Namespace: namespace, Name: autoscaler.Name()}
				if autoscalers[id] == nil && !pruned(id) {
					mark(namespace, autoscaler)
				}
			}
		})
	}
	pending.Wait()
}
