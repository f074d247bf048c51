// Package transforms holds kx's built-in transforms. Programs use them by name, in an engine.Step.
package transforms

import (
	"errors"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
)

// Builtins returns the built-ins by name.
func Builtins() map[string]builtin.Definition {
	return map[string]builtin.Definition{
		"strip-crd-status": {New: newStripCRDStatus},
		"trim-annotations": {New: newTrimAnnotations, Keys: []string{"patterns"}},
		"set-labels":       {New: newSetLabels, AnyKey: true},
		"set-annotations":  {New: newSetAnnotations, AnyKey: true},
		"set-namespace":    {New: newSetNamespace, Keys: []string{"namespace"}, Follows: true},
		"set-image":        {New: newSetImage, Keys: []string{"name", "newName", "newTag", "digest", "registry"}},
		"remove-field":     {New: newRemoveField, Keys: []string{"path"}},
		"patch":            {New: newPatch, Keys: []string{"patch", "file", "type"}},
		"config-hash":      {New: newConfigHash},
		"drop":             {New: newDrop},
	}
}

func newDrop(config builtin.Config) (builtin.Transform, error) {
	if !config.HasSelect {
		return nil, errors.New("it needs a select, or it would drop everything")
	}
	return builtin.Each(func(builtin.Object, builtin.Reporter) (object.JSON, error) { return nil, nil }), nil
}

// text returns a setting that is a single string, or "" if it is not set.
func text(config builtin.Config, key string) (string, error) {
	value := config.With.Field(key)
	if !value.Unset() && value.Type() != object.String {
		return "", builtin.KeyErrorf(key, "expected a string, not %s", value.Type())
	}
	return value.Text(), nil
}

// texts returns a setting that is one string or a list of them.
func texts(config builtin.Config, key string) ([]string, error) {
	value := config.With.Field(key)
	values := value.List()
	if !value.Unset() && value.Type() != object.Array {
		values = []object.JSON{value}
	}
	var list []string
	for _, value := range values {
		if value.Type() != object.String {
			return nil, builtin.KeyErrorf(key, "expected a string or a list of strings, but found %s", value.Type())
		}
		list = append(list, value.Text())
	}
	return list, nil
}

func isCRD(o builtin.Object) bool {
	return o.Kind == "CustomResourceDefinition" && o.Group == "apiextensions.k8s.io"
}
