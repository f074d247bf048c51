// Package ownershiptest writes live objects with managedFields for tests.
package ownershiptest

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Live returns an object, given as YAML, with an entry for each "MANAGER OPERATION[/SUBRESOURCE] PATH...". The items of
// a list are told apart by their name. It panics on a mistake in its arguments.
func Live(text string, managers ...string) object.JSON {
	var obj map[string]any
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		panic(err)
	}
	var entries []any
	for _, manager := range managers {
		words := strings.Fields(manager)
		operation, subresource, _ := strings.Cut(words[1], "/")
		fields := map[string]any{}
		for _, path := range words[2:] {
			fieldpath.Put(fields, fieldsV1Path(obj, path), map[string]any{})
		}
		entries = append(entries, map[string]any{
			"manager": words[0], "operation": operation, "subresource": subresource, "apiVersion": obj["apiVersion"],
			"time": "2026-01-02T03:04:05Z", "fieldsType": "FieldsV1", "fieldsV1": fields,
		})
	}
	if entries != nil {
		fieldpath.Put(obj, fieldpath.Path{"metadata", "managedFields"}, entries)
	}
	return object.Encode(obj)
}

func fieldsV1Path(obj map[string]any, text string) (spelt fieldpath.Path) {
	pattern, err := fieldpath.ParsePattern(text)
	if err != nil {
		panic(err)
	}
	path := pattern.Find(obj)[0]
	for i, step := range path {
		if name, isField := step.(string); isField {
			spelt = append(spelt, "f:"+name)
			continue
		}
		item, _ := fieldpath.Get(obj, path[:i+1])
		spelt = append(spelt, fmt.Sprintf(`k:{"name":%q}`, item.(map[string]any)["name"]))
	}
	return spelt
}
