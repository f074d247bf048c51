package plan

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/diff"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/normalize"
)

// Lookup returns the object that a mutation reads, or nil if it cannot be had. namespace is for an ID without one.
type Lookup func(id manifest.ID, namespace string) map[string]any

// LiveLookup reads sources from the cluster.
func LiveLookup(ctx context.Context, client *cluster.Client) Lookup {
	discover := sync.OnceValues(func() (*cluster.API, error) { return client.Discover(ctx) })
	return func(id manifest.ID, namespace string) map[string]any {
		api, err := discover()
		if err != nil || api.Preferred(id.Group, id.Kind) == nil {
			return nil
		}
		target := cluster.Target{Resource: api.Preferred(id.Group, id.Kind), Namespace: cmp.Or(id.Namespace, namespace), Name: id.Name}
		live, _ := client.Get(ctx, target) // what cannot be read counts as secret
		return live.Map()
	}
}

// SecretFeeds returns the object's mutations that may carry a Secret's value, directly or through other objects.
// Masking by place, not only by value, also hides a value that is short or no longer in its Secret.
func SecretFeeds(object map[string]any, lookup Lookup) []annotation.Mutation {
	return secretFeeds(object, lookup, map[manifest.ID]bool{})
}

func mutationsOf(object map[string]any) []annotation.Mutation {
	text, _ := fields.Get(object, manifest.Path{"metadata", "annotations", annotation.MutationKey})
	value, _ := text.(string)
	if value == "" {
		return nil
	}
	options, _ := annotation.Parse(map[string]string{annotation.MutationKey: value})
	return options.Mutations
}

func secretFeeds(object map[string]any, lookup Lookup, tainted map[manifest.ID]bool) []annotation.Mutation {
	text, _ := fields.Get(object, manifest.Path{"metadata", "namespace"})
	namespace, _ := text.(string)
	return slices.DeleteFunc(mutationsOf(object), func(mutation annotation.Mutation) bool {
		id := mutation.Source
		if id.Namespace == "" {
			id.Namespace = namespace
		}
		if _, visited := tainted[id]; !visited {
			if tainted[id] = true; id.Group != "" || id.Kind != "Secret" {
				source := lookup(mutation.Source, namespace)
				tainted[id] = source == nil || len(secretFeeds(source, lookup, tainted)) > 0
			}
		}
		return !tainted[id]
	})
}

// copyAnnotations hold other tools' copies of a whole object.
var copyAnnotations = []string{normalize.LastApplied, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"}

// Conceal marks the secret fields of an object in place.
func Conceal(object map[string]any, secret bool, feeds []annotation.Mutation) {
	for _, path := range secretPaths(object, secret, feeds) {
		value, present := fields.Get(object, path)
		if _, marked := value.(diff.Secret); present && !marked {
			fields.Put(object, path, diff.Secret{Value: value})
		}
	}
}

// secretPaths lists the fields that hold a Secret's values or those of the feeds.
func secretPaths(object map[string]any, secret bool, feeds []annotation.Mutation) (paths []manifest.Path) {
	for _, feed := range feeds {
		paths = append(paths, feed.Targets(object)...)
	}
	if secret {
		for _, field := range []string{"data", "stringData"} {
			values, isMap := object[field].(map[string]any)
			for key := range values {
				paths = append(paths, manifest.Path{field, key})
			}
			if !isMap {
				paths = append(paths, manifest.Path{field})
			}
		}
	}
	if secret || len(feeds) > 0 {
		for _, key := range copyAnnotations {
			paths = append(paths, manifest.Path{"metadata", "annotations", key})
		}
	}
	return slices.DeleteFunc(paths, func(path manifest.Path) bool {
		_, present := fields.Get(object, path)
		return !present || len(path) == 0
	})
}

// Sensitive reports whether what read finds in an object is, or holds, a secret field.
func Sensitive(object map[string]any, read func(map[string]any) []any, lookup Lookup) bool {
	concealed := clone(object)
	Conceal(concealed, isSecret(object), SecretFeeds(object, lookup))
	return !reflect.DeepEqual(read(object), read(concealed))
}
