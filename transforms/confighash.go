package transforms

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

const configHashKey = "kx/config-hash"

func newConfigHash(builtin.Config) (builtin.Transform, error) {
	return func(scope builtin.Scope) (builtin.Edit, error) {
		digests := map[target]string{}
		for _, o := range scope.Objects {
			if o.Group == "" && (o.Kind == "ConfigMap" || o.Kind == "Secret") {
				digests[target{o.Kind, cmp.Or(o.Namespace, scope.Namespace), o.Name}] = contentDigest(o)
			}
		}
		return func(o builtin.Object, _ builtin.Reporter) (object.JSON, error) {
			return stampTemplate(o, cmp.Or(o.Namespace, scope.Namespace), digests)
		}, nil
	}, nil
}

// contentDigest covers what a pod sees, so that neither metadata, key order nor a move to stringData rolls it.
func contentDigest(o builtin.Object) string {
	content := map[string]string{}
	for _, field := range []string{"data", "binaryData", "stringData"} {
		for key, value := range o.Body.Field(field).Members() {
			text := cmp.Or(value.Text(), string(value))
			if field == "binaryData" || field == "data" && o.Kind == "Secret" {
				if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
					text = string(plain)
				}
			}
			content[key.Text()] = text
		}
	}
	return digestOf(content)
}

func digestOf(pairs map[string]string) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		fmt.Fprintf(hash, "%d:%s%d:%s", len(key), key, len(pairs[key]), pairs[key])
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func stampTemplate(o builtin.Object, namespace string, digests map[target]string) (object.JSON, error) {
	template := templatePath(o)
	if template == nil {
		return o.Body, nil
	}
	used := map[string]string{}
	spec := o.Body.Get(template...).Field("spec")
	for _, ref := range kinds.ConfigReferences {
		eachAt(spec, ref.Path, func(name object.JSON) {
			if digest, ok := digests[target{ref.Kind, namespace, name.Text()}]; ok {
				used[ref.Kind+"/"+name.Text()] = digest
			}
		})
	}
	if len(used) == 0 {
		return o.Body, nil
	}
	return o.Body.Set(object.Quote(digestOf(used)), slices.Concat(template, annotationPath(configHashKey))...)
}

// templatePath is nil for a bare Pod. A custom resource is taken to keep its template where a Deployment does.
func templatePath(o builtin.Object) (path fieldpath.Path) {
	podSpec := kinds.PodSpecPath(o.Group, o.Kind)
	if podSpec == nil && !kinds.BuiltinGroup(o.Group) {
		return fieldpath.Path{"spec", "template"}
	}
	for _, key := range podSpec[:max(len(podSpec)-1, 0)] {
		path = append(path, key)
	}
	return path
}

func eachAt(value object.JSON, path []string, visit func(object.JSON)) {
	switch {
	case len(path) == 0:
		visit(value)
	case path[0] == kinds.EveryItem:
		for _, item := range value.Elements() {
			eachAt(item, path[1:], visit)
		}
	default:
		eachAt(value.Field(path[0]), path[1:], visit)
	}
}
