package chart

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Namespace returns the Namespace that createNamespace asks for. It is nil if one of the run's objects is that
// Namespace, or if it exists and someone else made it. As with Helm, it outlives the release.
func (r *Release) Namespace(ctx context.Context, all []*manifest.Object) *manifest.Object {
	id := object.ID{Kind: "Namespace", Name: r.namespace}
	if !r.source.Helm.CreateNamespace || r.err != nil || slices.ContainsFunc(all, func(o *manifest.Object) bool { return r.idOf(o) == id }) {
		return nil
	}
	if r.cluster != nil {
		// A user who may not read the namespace may not create it either.
		live, err := r.readNamespace(ctx)
		ours := r.isMember(live) || r.Installation.Name == "" && live.Label(installation.PartOfLabel) == "" && ssa.AppliedByKx(live)
		if apierrors.IsForbidden(err) || live != nil && !ours {
			return nil
		}
	}
	// The body is a valid object.
	namespace, _ := manifest.Create("createNamespace", object.Encode(map[string]any{
		"apiVersion": "v1", "kind": "Namespace",
		"metadata": map[string]any{"name": r.namespace, "labels": map[string]string{"name": r.namespace}, "annotations": map[string]string{"kx/keep": "true"}},
	}), r.source.Position, r.source.Name+installation.NamespaceSuffix)
	return namespace
}

func (r *Release) readNamespace(ctx context.Context) (object.JSON, error) {
	answer := r.reads.read(ctx, installation.Lookup{Resource: kube.Namespaces, Name: r.namespace})
	if len(answer.found) == 0 {
		return nil, answer.err
	}
	return answer.found[0], nil
}
