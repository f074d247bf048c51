package typings

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
)

// customResources returns the versions that a CRD serves.
func customResources(crd object.JSON, metadata *schema.Type) (resources []resource) {
	spec := crd.Field("spec")
	for _, v := range spec.Field("versions").Elements() {
		if string(v.Field("served")) != "true" {
			continue
		}
		t := fromOpenAPI(v.Get("schema", "openAPIV3Schema"))
		if t.Shape != schema.Struct {
			t = &schema.Type{Shape: schema.Struct, Members: []*schema.Member{{Name: "spec", Type: anything}, {Name: "status", Type: anything}}}
		}
		t.Members = slices.DeleteFunc(t.Members, func(m *schema.Member) bool { return m.Name == "metadata" })
		t.Members = slices.Insert(t.Members, 0, &schema.Member{Name: "metadata", Type: metadata})
		resources = append(resources, resource{spec.Field("group").Text() + "/" + v.Field("name").Text(), spec.Get("names", "kind").Text(), t})
	}
	return resources
}

var anything = &schema.Type{Shape: schema.Any}

func fromOpenAPI(s object.JSON) *schema.Type {
	is := func(key string) bool { return string(s.Field(key)) == "true" }
	switch kind := s.Field("type").Text(); {
	case is("x-kubernetes-int-or-string"):
		return &schema.Type{Shape: schema.IntOrString}
	case kind == "array":
		return &schema.Type{Shape: schema.List, Elem: fromOpenAPI(s.Field("items"))}
	case kind == "object" && (is("x-kubernetes-preserve-unknown-fields") || is("x-kubernetes-embedded-resource")):
		return &schema.Type{Shape: schema.Map, Elem: anything}
	case kind == "object" && !s.Field("properties").Filled():
		return &schema.Type{Shape: schema.Map, Elem: fromOpenAPI(s.Field("additionalProperties"))}
	case kind == "object":
		t := &schema.Type{Shape: schema.Struct}
		for key, property := range s.Field("properties").Members() {
			required := slices.ContainsFunc(s.Field("required").List(), func(name object.JSON) bool { return name.Is(key.Text()) })
			t.Members = append(t.Members, &schema.Member{Name: key.Text(), Type: fromOpenAPI(property), Required: required && property.Field("default") == nil})
		}
		return t
	case kind == "string" && s.Field("enum").Filled():
		t := &schema.Type{Shape: schema.Enum}
		for _, value := range s.Field("enum").Elements() {
			t.Members = append(t.Members, &schema.Member{Name: value.Text()})
		}
		return t
	default:
		shape, known := map[string]schema.Shape{"string": schema.String, "boolean": schema.Bool, "integer": schema.Int64, "number": schema.Float}[kind]
		if !known {
			return anything
		}
		return &schema.Type{Shape: shape}
	}
}
