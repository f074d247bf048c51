package planner

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// containers returns the steps of the object's Namespace and CRD, where those are in the input.
func (v validator) containers() []*item {
	var containers []*item
	namespace := v.graph.Find(object.ID{Kind: "Namespace", Name: v.Ref.Namespace}, "")
	for _, node := range []*graph.Node{namespace, v.node.Definition} {
		if node != nil && node.Object != nil {
			containers = append(containers, v.items[node.Index])
		}
	}
	return containers
}

// newContainer returns the object's Namespace or CRD if this run makes that anew, so that the server cannot judge the
// object yet.
func (v validator) newContainer() *item {
	for _, container := range v.containers() {
		waits := v.node.Awaits(container.node)
		if !waits && container.observed == nil {
			v.fail("dependency-cycle", nil, "it needs %s, which a declared dependency orders after it; move that to an earlier source", container.Ref)
		}
		if waits && (container.Live == nil || container.Live.Terminating() || container.Action == plan.Replace) {
			return container
		}
	}
	return nil
}

// versionPending reports whether only the CRD in the input, not the live one, serves the object's version.
func (v validator) versionPending() bool {
	if v.node.Definition == nil || v.API.Find(v.Ref.APIVersion, v.Ref.Kind) != nil {
		return false
	}
	return !slices.ContainsFunc(kube.Defined(v.items[v.node.Definition.Index].observed), func(r *kube.Resource) bool {
		return r.Version == v.Resource.Version
	})
}

func (v validator) namespaceInInput() bool {
	return slices.ContainsFunc(v.containers(), func(container *item) bool { return container.IsNamespace() })
}

// missingNamespace defers an object whose namespace a declared dependency may make, and refuses any other.
func (v validator) missingNamespace() {
	for _, edge := range v.node.After {
		if edge.Declared && mayInstall(edge.To) && v.items[edge.To.Index].changing {
			v.Action = plan.Deferred
			v.because("waits for namespace %s, after %s", v.Ref.Namespace, edge.To)
			v.late()
			return
		}
	}
	v.fail("missing-namespace", fieldpath.Path{"metadata", "namespace"},
		"namespace %q is neither in the cluster nor in the input; add a Namespace object for it", v.Ref.Namespace)
}
