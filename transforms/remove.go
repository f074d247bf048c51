package transforms

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func newStripCRDStatus(builtin.Config) (builtin.Transform, error) {
	return builtin.Each(func(o builtin.Object, report builtin.Reporter) (object.JSON, error) {
		if !isCRD(o) {
			return o.Body, nil
		}
		stripped := o.Body.Delete("status")
		if len(stripped) < len(o.Body) {
			report.Info("crd-status-stripped", fieldpath.Path{"status"}, "strip-crd-status removed this block, which only the server may write")
		}
		return stripped, nil
	}), nil
}

func newRemoveField(config builtin.Config) (builtin.Transform, error) {
	paths, err := texts(config, "path")
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errors.New("it needs a path, such as spec.replicas")
	}
	patterns := make([]fieldpath.Pattern, len(paths))
	for i, path := range paths {
		if patterns[i], err = fieldpath.ParsePattern(path); err != nil {
			return nil, builtin.KeyErrorf("path", "%v", err)
		}
	}
	return builtin.Each(func(o builtin.Object, _ builtin.Reporter) (object.JSON, error) {
		tree := o.Body.Map()
		var found []fieldpath.Path
		var removals []object.JSON
		for _, pattern := range patterns {
			fieldpath.Remove(tree, found...) // a pattern sees what those before it left
			found = pattern.Find(tree)
			// From the back, so that the indexes still to come stay true.
			for _, path := range slices.Backward(found) {
				removals = append(removals, removal(path))
			}
		}
		return o.Body.Patch(object.NewArray(removals))
	}), nil
}

var escapeToken = strings.NewReplacer("~", "~0", "/", "~1")

// removal returns the operation of a JSON patch that removes a field.
func removal(path fieldpath.Path) object.JSON {
	var pointer strings.Builder
	for _, step := range path {
		pointer.WriteString("/" + escapeToken.Replace(fmt.Sprint(step)))
	}
	return object.Encode(map[string]any{"op": "remove", "path": pointer.String()})
}
