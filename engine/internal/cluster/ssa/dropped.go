package ssa

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// Dropped are the fields of a body that the server accepted and did not store.
type Dropped []fieldpath.Path

func (d Dropped) String() string {
	names := make([]string, len(d))
	for i, path := range d {
		names[i] = path.String()
	}
	return "the server does not store " + phrase.Some(names) + ": a feature gate is off, another field rules it out, or a webhook removes it"
}

// FindDropped compares a body with the server's reply to it. An apply does not report every unknown field of a custom
// resource, so where one is missing, a strict dry run asks again. The error is the server's refusal of that.
func FindDropped(ctx context.Context, client kube.Objects, target kube.Target, body, reply map[string]any) (Dropped, error) {
	custom := !kinds.BuiltinGroup(target.Resource.Group)
	var dropped Dropped
	suspect := false
	diff.Unmet(body, reply, func(field, other diff.Side) {
		if other.Present || field.Value == nil {
			return
		}
		suspect = suspect || custom && field.Path[0] != "metadata"
		if !diff.IsBlank(field.Value) {
			dropped = append(dropped, field.Path)
		}
	})
	if suspect {
		fresh := fieldpath.Clone(body)
		fieldpath.Remove(fresh, fieldpath.Path{"metadata", "uid"}, fieldpath.Path{"metadata", "resourceVersion"})
		if _, err := client.Create(ctx, target, object.Encode(fresh), kube.WriteOptions{DryRun: true}); refusal.Is(err, refusal.UnknownField) {
			return nil, err
		}
	}
	return dropped, nil
}
