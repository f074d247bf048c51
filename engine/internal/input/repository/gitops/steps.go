package gitops

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// EachObject makes a step that gives every object a new body.
func EachObject(name string, edit func(o *manifest.Object) (object.JSON, manifest.Findings)) project.Step {
	return project.Step{Name: name, Edit: func(_ object.JSON, objects []*manifest.Object) (bodies []object.JSON, all manifest.Findings) {
		for _, o := range objects {
			body, findings := edit(o)
			bodies, all = append(bodies, body), append(all, findings...)
		}
		return bodies, all
	}}
}

// Kustomization is the settings of a kustomization, as a controller edits them before it builds.
type Kustomization map[string]any

// Set gives a key a value, unless that is unset or empty.
func (k Kustomization) Set(key string, value object.JSON) {
	if !value.Unset() && !value.Is("") {
		k[key] = value.Decode()
	}
}

// Append adds items to a list.
func (k Kustomization) Append(key string, items ...object.JSON) {
	for _, item := range items {
		list, _ := k[key].([]any)
		k[key] = append(list, item.Decode())
	}
}

// Upsert adds an item to a list, or gives its fields to the item that has the same name.
func (k Kustomization) Upsert(key string, item map[string]any) {
	list, _ := k[key].([]any)
	at := slices.IndexFunc(list, func(other any) bool {
		fields, _ := other.(map[string]any)
		name, named := fields["name"].(string)
		return named && item["name"] == name
	})
	if at < 0 {
		k[key] = append(list, item)
		return
	}
	earlier := list[at].(map[string]any)
	if item["newTag"] != nil || item["digest"] != nil { // an image has one or the other
		delete(earlier, "newTag")
		delete(earlier, "digest")
	}
	for field, value := range item {
		earlier[field] = value
	}
}

// Only returns some fields of each item of a list. What lint reports as an unknown field then fails no build as well.
func Only(list object.JSON, keys ...string) (items []object.JSON) {
	for _, item := range list.Elements() {
		items = append(items, object.NewObject(slices.DeleteFunc(item.Entries(), func(m object.Member) bool {
			return !slices.Contains(keys, m.Key.Text())
		})))
	}
	return items
}
