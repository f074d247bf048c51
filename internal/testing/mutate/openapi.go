package mutate

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// schema is the part of an OpenAPI schema that says which values there are.
type schema struct {
	Ref                  string             `json:"$ref"`
	AllOf                []*schema          `json:"allOf"`
	Type                 string             `json:"type"`
	Format               string             `json:"format"`
	Enum                 []any              `json:"enum"`
	Required             []string           `json:"required"`
	Properties           map[string]*schema `json:"properties"`
	AdditionalProperties *schema            `json:"additionalProperties"`
	Items                *schema            `json:"items"`

	Kinds []struct{ Group, Version, Kind string } `json:"x-kubernetes-group-version-kind"`

	// name is that of a named schema, such as io.k8s.api.core.v1.Probe.
	name string
}

// API holds the schemas that a server publishes.
type API struct {
	named map[string]*schema
	kinds map[string]*schema // by "apiVersion kind"
}

// ReadAPI fetches a server's OpenAPI documents.
func ReadAPI(config *rest.Config) (*API, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	paths, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	api := &API{named: map[string]*schema{}, kinds: map[string]*schema{}}
	for path, source := range paths {
		if path != "api/v1" && (!strings.HasPrefix(path, "apis/") || strings.Count(path, "/") != 2) {
			continue
		}
		var document struct {
			Components struct{ Schemas map[string]*schema }
		}
		data, err := source.Schema("application/json")
		if err == nil {
			err = json.Unmarshal(data, &document)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the OpenAPI of %s: %w", path, err)
		}
		maps.Copy(api.named, document.Components.Schemas)
	}
	for name, s := range api.named {
		s.name = name
		for _, k := range s.Kinds {
			api.kinds[strings.TrimPrefix(k.Group+"/"+k.Version, "/")+" "+k.Kind] = s
		}
	}
	return api, nil
}

// Describes reports whether the server has a schema for the object.
func (api *API) Describes(body map[string]any) bool { return api.kinds[kindOf(body)] != nil }

func kindOf(body map[string]any) string { return fmt.Sprint(body["apiVersion"], " ", body["kind"]) }

// resolve follows references. What has no schema gets an empty one.
func (api *API) resolve(s *schema) *schema {
	switch {
	case s == nil:
		return &schema{}
	case s.Ref != "":
		return api.resolve(api.named[strings.TrimPrefix(s.Ref, "#/components/schemas/")])
	case len(s.AllOf) == 1:
		return api.resolve(s.AllOf[0])
	}
	return s
}
