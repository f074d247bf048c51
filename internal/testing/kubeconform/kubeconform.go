// Package kubeconform sets up the linter that kx is measured against, with schemas on disk and no network.
package kubeconform

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Args makes kubeconform use the schemas in dir and no others, and refuse unknown fields and repeated keys.
func Args(dir string) []string {
	return []string{"-strict", "-schema-location", filepath.Join(dir, "{{.Group}}_{{.ResourceKind}}_{{.ResourceAPIVersion}}.json")}
}

type object = map[string]any

// WriteSchemas writes a JSON Schema for each kind that the server publishes, custom ones too. They are like the
// strict schemas in kubeconform's own catalogue, but keep the enums, which that lacks.
func WriteSchemas(ctx context.Context, config *rest.Config, dir string) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	paths, err := client.OpenAPIV3().Paths()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for path := range paths {
		data, err := client.RESTClient().Get().AbsPath("/openapi/v3", path).DoRaw(ctx)
		if err == nil {
			err = writeDocument(data, dir)
		}
		if err != nil {
			return fmt.Errorf("OpenAPI of %s: %w", path, err)
		}
	}
	return nil
}

func writeDocument(data []byte, dir string) error {
	var document struct {
		Components struct{ Schemas map[string]object }
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return err
	}
	for _, schema := range document.Components.Schemas {
		kinds, _ := schema["x-kubernetes-group-version-kind"].([]any)
		if len(kinds) != 1 {
			continue
		}
		c := converter{document.Components.Schemas, object{}}
		root := c.convert(schema)
		root["definitions"] = c.definitions
		data, err := json.Marshal(root)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, fileName(kinds[0].(object))), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func fileName(kind object) string {
	group := kind["group"]
	if group == "" {
		group = kind["version"] // what kubeconform takes for the group of v1
	}
	return strings.ToLower(fmt.Sprintf("%s_%s_%s.json", group, kind["kind"], kind["version"]))
}

type converter struct {
	components  map[string]object
	definitions object // the components that one kind reaches
}

func (c converter) convert(schema object) object {
	// OpenAPI wraps a reference in allOf to give it a description.
	if wrapped, ok := schema["allOf"].([]any); ok && len(wrapped) == 1 {
		return c.convert(wrapped[0].(object))
	}
	if ref, ok := schema["$ref"].(string); ok {
		name := strings.TrimPrefix(ref, "#/components/schemas/")
		if c.definitions[name] == nil {
			c.definitions[name] = object{} // it may refer to itself
			c.definitions[name] = c.convert(c.components[name])
		}
		return object{"$ref": "#/definitions/" + name}
	}
	out := object{}
	for key, value := range schema {
		switch child, isSchema := value.(object); {
		case key == "properties":
			out[key] = c.properties(child)
		case isSchema && (key == "items" || key == "additionalProperties"):
			out[key] = c.convert(child)
		case key == "type":
			out[key] = []any{value, "null"}
		case key == "enum":
			out[key] = slices.Concat(value.([]any), []any{nil})
		case key != "description" && key != "default" && !strings.HasPrefix(key, "x-"):
			out[key] = value
		}
	}
	if out["properties"] != nil && schema["x-kubernetes-preserve-unknown-fields"] != true {
		out["additionalProperties"] = false
	}
	return out
}

func (c converter) properties(properties object) object {
	out := object{}
	for name, property := range properties {
		out[name] = c.convert(property.(object))
	}
	return out
}
