package crds

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// Catalogue reads JSON schemas from folders and addresses that have them as GROUP/KIND_VERSION.json, in lower case. It is safe
// for concurrent use.
type Catalogue struct {
	locations []string
	fetcher   *fetch.Fetcher
	schemas   parallel.Memo[string, lookup]
}

type lookup struct {
	schema map[string]any
	err    error
}

// kubeconformLayout is how kubeconform's users spell the same layout.
const kubeconformLayout = "{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"

// NewCatalogue takes the locations in the order in which they are asked.
func NewCatalogue(locations []string, fetcher *fetch.Fetcher) (*Catalogue, error) {
	c := &Catalogue{fetcher: fetcher}
	for _, location := range locations {
		if short, cut := strings.CutSuffix(strings.NewReplacer("{{ ", "{{", " }}", "}}").Replace(location), kubeconformLayout); cut {
			location = short
		}
		if info, err := os.Stat(location); !project.IsURL(location) && (err != nil || !info.IsDir()) || strings.Contains(location, "{{") {
			return nil, fmt.Errorf("LintOptions.Schemas takes a folder or an address with files such as cert-manager.io/certificate_v1.json, and %q is neither",
				project.WithoutCredentials(location))
		}
		c.locations = append(c.locations, location)
	}
	return c, nil
}

// plainName keeps an object's apiVersion and kind from naming any other path.
var plainName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]*/[a-z0-9]+_[-a-z0-9]+\.json$`)

// CRD returns a CRD with those of the versions that the catalogue has, or nil if it has none.
func (c *Catalogue) CRD(ctx context.Context, group, kind string, versions []string) (*manifest.Object, error) {
	var served []any
	for _, version := range versions {
		name := strings.ToLower(group + "/" + kind + "_" + version + ".json")
		found := c.schemas.Get(name, func() lookup { return c.read(ctx, name) })
		if found.err != nil {
			return nil, found.err
		}
		if found.schema != nil {
			// A catalogue does not say which kinds have a status of their own. Nearly all do, and it is then not judged.
			served = append(served, map[string]any{
				"name": version, "served": true, "subresources": map[string]any{"status": map[string]any{}},
				"schema": map[string]any{"openAPIV3Schema": found.schema},
			})
		}
	}
	if served == nil {
		return nil, nil
	}
	body, err := object.Marshal(map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": map[string]any{"group": group, "names": map[string]any{"kind": kind, "plural": strings.ToLower(kind) + "s"}, "versions": served},
	})
	if err != nil {
		return nil, err
	}
	return manifest.Create("", body, manifest.Position{}, "")
}

func (c *Catalogue) read(ctx context.Context, name string) lookup {
	if !plainName.MatchString(name) {
		return lookup{}
	}
	for _, location := range c.locations {
		var data []byte
		var err error
		if project.IsURL(location) {
			data, err = c.fetcher.URL(ctx, strings.TrimSuffix(location, "/")+"/"+name, "")
		} else {
			data, err = os.ReadFile(filepath.Join(location, filepath.FromSlash(name)))
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fetch.StatusError(http.StatusNotFound)) || errors.Is(err, fetch.ErrNotMirrored) {
			continue
		}
		if err != nil {
			return lookup{err: fmt.Errorf("cannot read the schema %s: %w", name, err)}
		}
		parsed, err := object.Parse(data)
		if err != nil || parsed.Type() != object.Mapping {
			return lookup{err: fmt.Errorf("the schema %s of %s is not a JSON object", name, project.WithoutCredentials(location))}
		}
		schema := parsed.Map()
		restore(schema)
		schema["type"] = "object"
		if properties, ok := schema["properties"].(map[string]any); ok && properties["metadata"] != nil {
			properties["metadata"] = map[string]any{"type": "object"} // the server allows no more, and checks it by itself
		}
		return lookup{schema: schema}
	}
	return lookup{}
}

// restore undoes what a catalogue's converter did to a CRD's schema, so that it is a structural one again.
func restore(schema map[string]any) {
	for _, key := range []string{"description", "$schema", "id", "$id", "title"} {
		delete(schema, key)
	}
	if schema["additionalProperties"] == false {
		delete(schema, "additionalProperties")
	}
	if types, several := schema["type"].([]any); several {
		types = slices.DeleteFunc(types, func(t any) bool { return t == "null" })
		delete(schema, "type")
		if schema["nullable"] = true; len(types) == 1 {
			schema["type"] = types[0]
		}
	}
	if string(object.Encode(schema["oneOf"])) == `[{"type":"string"},{"type":"integer"}]` {
		delete(schema, "oneOf")
		schema["x-kubernetes-int-or-string"] = true
	}
	if schema["type"] == nil && schema["x-kubernetes-int-or-string"] == nil {
		schema["x-kubernetes-preserve-unknown-fields"] = true
	}
	children := []any{schema["items"], schema["additionalProperties"]}
	if properties, ok := schema["properties"].(map[string]any); ok {
		// The converter takes a field that is named "properties" for the keyword, and adds this beside it.
		if properties["additionalProperties"] == false {
			delete(properties, "additionalProperties")
		}
		for _, property := range properties {
			children = append(children, property)
		}
	}
	for _, child := range children {
		if child, ok := child.(map[string]any); ok {
			restore(child)
		}
	}
	for _, key := range []string{"oneOf", "anyOf", "allOf", "not"} {
		allowAdditional(schema[key])
	}
}

// allowAdditional mends the alternatives of a schema, each of which names only the fields that it has a rule for.
func allowAdditional(value any) {
	switch value := value.(type) {
	case map[string]any:
		if value["additionalProperties"] == false {
			delete(value, "additionalProperties")
		}
		for _, member := range value {
			allowAdditional(member)
		}
	case []any:
		for _, item := range value {
			allowAdditional(item)
		}
	}
}
