package plan

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/normalize"
	"github.com/kx-engine/kx/internal/kinds"
)

// Bodies turns manifests into what is sent. Plan and apply share it, so that they cannot disagree.
type Bodies struct {
	Plan *Plan
	// Client reads the CRDs that are not in the input. It is nil offline.
	Client *cluster.Client

	incoming map[string]cluster.Object
	live     memo[string, cluster.Object]
	schemas  memo[[2]string, map[string]any]
}

func (b *Bodies) define(resources []*cluster.Resource, crd cluster.Object) {
	if b.incoming == nil {
		b.incoming = map[string]cluster.Object{}
	}
	for _, resource := range resources {
		b.incoming[resource.Definition().Name] = crd
	}
}

// definition returns a resource's CRD, or nil if it has none or the user may not read it.
func (b *Bodies) definition(ctx context.Context, resource *cluster.Resource) cluster.Object {
	target := resource.Definition()
	if crd := b.incoming[target.Name]; crd != nil || b.Client == nil {
		return crd
	}
	return b.live.get(target.Name, func() cluster.Object {
		crd, _ := b.Client.Get(ctx, target)
		return crd
	})
}

// nullSchema returns the schema that says which nulls to drop. Where none can be had, all stay for the server to judge.
func (b *Bodies) nullSchema(ctx context.Context, step *Step, body map[string]any) map[string]any {
	if kinds.BuiltinGroup(step.Group) {
		return nil
	}
	keepAll := map[string]any{"x-kubernetes-preserve-unknown-fields": true}
	if step.Resource == nil || !hasNull(body) {
		return keepAll
	}
	return b.schemas.get([2]string{step.Resource.APIVersion(), step.Resource.Kind}, func() map[string]any {
		path := fmt.Sprintf(`spec.versions.#(name==%q).schema.openAPIV3Schema`, step.Resource.Version)
		if schema := cluster.Object(b.definition(ctx, step.Resource).Field(path).Raw).Map(); schema != nil {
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

// Finish makes a manifest, with its mutations filled in, the step's body.
func (b *Bodies) Finish(ctx context.Context, step *Step, body map[string]any) {
	status := body["status"]
	normalize.Object(body, b.nullSchema(ctx, step, body))
	// Without the subresource, status is a field like any other.
	if status != nil && step.Resource != nil && !step.Resource.HasStatus && !kinds.BuiltinGroup(step.Group) {
		body["status"] = status
	}
	namespace := manifest.Path{"metadata", "namespace"}
	if fields.Remove(body, namespace); step.Ref.Namespace != "" {
		fields.Put(body, namespace, step.Ref.Namespace)
	}
	if b.Plan.Named() {
		fields.Put(body, partOfPath, b.Plan.Installation.ID())
	}
}

var partOfPath = manifest.Path{"metadata", "labels", inventory.PartOfLabel}

// Fill puts a source's value into a manifest, and returns where it will stand in the finished body.
func Fill(body map[string]any, mutation annotation.Mutation, value any) (manifest.Path, error) {
	path, err := mutation.Target(body)
	if err != nil {
		return nil, err
	}
	current, _ := fields.Get(body, path)
	fields.Put(body, path, mutation.Substitute(current, value))
	return stored(body, path), nil
}

// stored returns where the server keeps the field at a manifest's path.
func stored(body map[string]any, path manifest.Path) manifest.Path {
	if isSecret(body) && path[0] == "stringData" {
		return append(manifest.Path{"data"}, path[1:]...)
	}
	return path
}

func isSecret(body map[string]any) bool {
	return body["kind"] == "Secret" && body["apiVersion"] == "v1"
}

// RememberSecret has a value that was read from a Secret masked from now on, decoded too.
func (p *Plan) RememberSecret(value any) {
	switch value := value.(type) {
	case string:
		p.Secrets.AddValue(value)
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
			p.Secrets.AddValue(string(plain))
		}
	case map[string]any:
		for _, child := range value {
			p.RememberSecret(child)
		}
	}
}

// Released returns the fields that the step leaves to others once its object exists.
func (s *Step) Released() []manifest.Pattern {
	if !s.Autoscaled {
		return s.Options.IgnoreFields
	}
	replicas, _ := manifest.ParsePattern("spec.replicas") // a constant
	return append(slices.Clone(s.Options.IgnoreFields), replicas)
}

// union is a field whose choice rules out a sibling that the server or a controller filled in. Since kx does not own the
// sibling, an apply alone cannot remove it.
type union struct{ kind, parent, discriminator, choice, sibling string }

var unions = []union{
	{"Deployment.apps", "spec.strategy", "type", "Recreate", "rollingUpdate"},
	{"StatefulSet.apps", "spec.updateStrategy", "type", "OnDelete", "rollingUpdate"},
	{"CustomResourceDefinition.apiextensions.k8s.io", "spec.conversion", "strategy", "None", "webhook"},
}

// UnionPatch returns the merge patch that must go before a body is applied to a live object, and the field that it
// switches. The patch is nil where none is needed.
func (s *Step) UnionPatch(body, live cluster.Object) (cluster.Object, manifest.Path) {
	for _, u := range unions {
		if u.kind != s.Ref.Kind+"."+s.Group || !live.Field(u.parent+"."+u.sibling).Exists() {
			continue
		}
		// A CRD that says nothing of conversion has none.
		wanted := body.Field(u.parent)
		implied := s.IsDefinition() && !wanted.Exists() &&
			cluster.Encode(fields.OwnedValues(live, nil)).Field(u.parent).Exists()
		if !implied && (wanted.Get(u.discriminator).Str != u.choice || wanted.Get(u.sibling).Exists()) {
			continue
		}
		var path manifest.Path
		for key := range strings.SplitSeq(u.parent, ".") {
			path = append(path, key)
		}
		patch := map[string]any{}
		fields.Put(patch, path, map[string]any{u.discriminator: u.choice, u.sibling: nil})
		return cluster.Encode(patch), path
	}
	return nil, nil
}
