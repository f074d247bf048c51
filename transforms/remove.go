package transforms

import (
	"errors"
	"slices"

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
		body := o.Body
		for _, pattern := range patterns {
			tree, _ := body.Decode().(map[string]any)
			// From the back, so that the indexes still to come stay true.
			for _, path := range slices.Backward(pattern.Find(tree)) {
				body = body.Delete(path...)
			}
		}
		return body, nil
	}), nil
}
