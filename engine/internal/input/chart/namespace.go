package chart

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Namespace returns the Namespace that createNamespace asks for. It is nil if one of the run's objects is that
// Namespace, or if it exists and someone else made it. As with Helm, it outlives the release.
func (r *Release) Namespace(ctx context.Context, all []*manifest.Object) *manifest.Object {
	t := r.target
	if !r.source.Helm.CreateNamespace || r.err != nil || t.find(all, object.ID{Kind: "Namespace", Name: t.namespace}) != nil {
		return nil
	}
	if t.cluster != nil {
		// A user who may not read the namespace may not create it either.
		answer := t.read(ctx, installation.Lookup{Resource: kube.Namespaces, Name: t.namespace})
		var live object.JSON
		if len(answer.found) > 0 {
			live = answer.found[0]
		}
		ours := t.isMember(live) || t.installation.Name == "" && isUnclaimed(live)
		if apierrors.IsForbidden(answer.err) || live != nil && !ours {
			return nil
		}
	}
	// The body is a valid object.
	namespace, _ := manifest.Create("createNamespace", object.Encode(map[string]any{
		"apiVersion": "v1", "kind": "Namespace",
		"metadata": map[string]any{"name": t.namespace, "labels": map[string]string{"name": t.namespace}, "annotations": map[string]string{"kx/keep": "true"}},
	}), r.source.Position, r.source.Name+installation.NamespaceSuffix)
	return namespace
}
