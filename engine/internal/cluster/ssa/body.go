package ssa

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// Bodies turns manifests into what is sent. Plan and apply share it, so that they cannot disagree.
type Bodies struct {
	// Labels go on every body.
	Labels map[string]string
	// Reader reads the CRDs that are not in the input. It is nil offline.
	Reader kube.Reader

	incoming map[string]object.JSON
	live     parallel.Memo[string, object.JSON]
	schemas  parallel.Memo[[2]string, map[string]any]
}

// Subject says where a body goes. Resource is nil while its kind is not served.
type Subject struct {
	Group, Namespace string
	Resource         *kube.Resource
}

// Define notes a CRD of the input, which counts in place of the cluster's.
func (b *Bodies) Define(resources []*kube.Resource, crd object.JSON) {
	if b.incoming == nil {
		b.incoming = map[string]object.JSON{}
	}
	for _, resource := range resources {
		b.incoming[resource.Definition().Name] = crd
	}
}

// Definition returns a resource's CRD, or nil if it has none or the user may not read it.
func (b *Bodies) Definition(ctx context.Context, resource *kube.Resource) object.JSON {
	target := resource.Definition()
	if crd := b.incoming[target.Name]; crd != nil || b.Reader == nil {
		return crd
	}
	return b.live.Get(target.Name, func() object.JSON {
		crd, _ := b.Reader.Get(ctx, target)
		return crd
	})
}

// nullSchema returns the schema that says which nulls to drop. Where none can be had, all stay for the server to judge.
func (b *Bodies) nullSchema(ctx context.Context, subject Subject, body map[string]any) map[string]any {
	if kinds.BuiltinGroup(subject.Group) {
		return nil
	}
	keepAll := map[string]any{"x-kubernetes-preserve-unknown-fields": true}
	if subject.Resource == nil || !hasNull(body) {
		return keepAll
	}
	return b.schemas.Get([2]string{subject.Resource.APIVersion(), subject.Resource.Kind}, func() map[string]any {
		path := fmt.Sprintf(`spec.versions.#(name==%q).schema.openAPIV3Schema`, subject.Resource.Version)
		if schema := object.JSON(b.Definition(ctx, subject.Resource).Query(path).Raw).Map(); schema != nil {
			return schema
		}
		return keepAll
	})
}

func hasNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasNull)
	case []any:
		return slices.ContainsFunc(value, hasNull)
	}
	return value == nil
}

// Finish makes a manifest, with its mutations filled in, the body to send.
func (b *Bodies) Finish(ctx context.Context, subject Subject, body map[string]any) {
	status := body["status"]
	Normalize(body, b.nullSchema(ctx, subject, body))
	// Without the subresource, status is a field like any other.
	if status != nil && subject.Resource != nil && !subject.Resource.HasStatus && !kinds.BuiltinGroup(subject.Group) {
		body["status"] = status
	}
	namespace := fieldpath.Path{"metadata", "namespace"}
	fieldpath.Remove(body, namespace)
	if subject.Namespace != "" {
		fieldpath.Put(body, namespace, subject.Namespace)
	}
	for key, value := range b.Labels {
		fieldpath.Put(body, fieldpath.Path{"metadata", "labels", key}, value)
	}
}

// Fill puts a source's value into a manifest, and returns where it will stand in the finished body.
func Fill(body map[string]any, mutation annotation.Mutation, value any) (fieldpath.Path, error) {
	path, err := mutation.Target(body)
	if err != nil {
		return nil, err
	}
	current, _ := fieldpath.Get(body, path)
	fieldpath.Put(body, path, mutation.Substitute(current, value))
	return StoredAt(body, path), nil
}

// StoredAt returns where the server keeps the field at a manifest's path.
func StoredAt(body map[string]any, path fieldpath.Path) fieldpath.Path {
	if secret.IsSecret(body) && path[0] == "stringData" {
		return append(fieldpath.Path{"data"}, path[1:]...)
	}
	return path
}
