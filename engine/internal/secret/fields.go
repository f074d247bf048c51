package secret

import (
	"reflect"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Lookup returns the object that a mutation reads, or nil if it cannot be had. namespace is for an ID without one.
type Lookup func(id object.ID, namespace string) map[string]any

// Flow follows the values of Secrets through mutations. It looks each source up once, so that a chain of mutations is not followed
// again from every link. It is safe for concurrent use.
type Flow struct {
	lookup  Lookup
	mu      sync.Mutex
	tainted map[object.ID]bool
}

// NewFlow returns a Flow that finds sources through lookup.
func NewFlow(lookup Lookup) *Flow { return &Flow{lookup: lookup, tainted: map[object.ID]bool{}} }

// Feeds returns the object's mutations that may carry a Secret's value, directly or through other objects.
// Masking by place, not only by value, also hides a value that is short or no longer in its Secret.
func (f *Flow) Feeds(obj map[string]any) []annotation.Mutation {
	f.mu.Lock()
	defer f.mu.Unlock()
	return secretFeeds(obj, f.lookup, f.tainted)
}

func secretFeeds(obj map[string]any, lookup Lookup, tainted map[object.ID]bool) []annotation.Mutation {
	text, _ := fieldpath.Get(obj, fieldpath.Path{"metadata", "namespace"})
	namespace, _ := text.(string)
	return slices.DeleteFunc(annotation.MutationsOf(obj), func(mutation annotation.Mutation) bool {
		id := mutation.Source
		if id.Namespace == "" {
			id.Namespace = namespace
		}
		if _, visited := tainted[id]; !visited {
			tainted[id] = true
			if id.Group != "" || id.Kind != "Secret" {
				source := lookup(mutation.Source, namespace)
				tainted[id] = source == nil || len(secretFeeds(source, lookup, tainted)) > 0
			}
		}
		return !tainted[id]
	})
}

// copyAnnotations hold other tools' copies of a whole object.
var copyAnnotations = []string{annotation.LastAppliedKey, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"}

// Conceal marks the secret fields of an object in place.
func Conceal(obj map[string]any, isSecret bool, feeds []annotation.Mutation) {
	ConcealPaths(obj, Paths(obj, isSecret, feeds))
}

// ConcealPaths marks some fields of an object in place.
func ConcealPaths(obj map[string]any, paths []fieldpath.Path) {
	for _, path := range paths {
		value, present := fieldpath.Get(obj, path)
		if _, marked := value.(Hidden); present && !marked {
			fieldpath.Put(obj, path, Hidden{Value: value})
		}
	}
}

// Paths lists the fields that hold a Secret's values or those of the feeds.
func Paths(obj map[string]any, isSecret bool, feeds []annotation.Mutation) (paths []fieldpath.Path) {
	for _, feed := range feeds {
		paths = append(paths, feed.Targets(obj)...)
	}
	if isSecret {
		for _, field := range []string{"data", "stringData"} {
			values, isMap := obj[field].(map[string]any)
			for key := range values {
				paths = append(paths, fieldpath.Path{field, key})
			}
			if !isMap {
				paths = append(paths, fieldpath.Path{field})
			}
		}
	}
	if isSecret || len(feeds) > 0 {
		for _, key := range copyAnnotations {
			paths = append(paths, fieldpath.Path{"metadata", "annotations", key})
		}
	}
	return slices.DeleteFunc(paths, func(path fieldpath.Path) bool {
		_, present := fieldpath.Get(obj, path)
		return !present || len(path) == 0
	})
}

// Sensitive reports whether what read finds in an object is, or holds, a secret field.
func (f *Flow) Sensitive(obj map[string]any, read func(map[string]any) []any) bool {
	concealed := fieldpath.Clone(obj)
	Conceal(concealed, IsSecret(obj), f.Feeds(obj))
	return !reflect.DeepEqual(read(obj), read(concealed))
}

// Hidden wraps a value that is compared but never shown.
type Hidden struct {
	Value any
	// Former marks what a field held earlier. Unlike other hidden values, it does not hide what the field holds next.
	Former bool
}

// IsSecret reports whether a decoded object is a Secret.
func IsSecret(obj map[string]any) bool { return obj["kind"] == "Secret" && obj["apiVersion"] == "v1" }
