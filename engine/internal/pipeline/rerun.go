package pipeline

import (
	"cmp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// again returns a batch with the same inputs, and no result yet.
func (b *batch) again() *batch {
	return &batch{step: b.step, namespace: b.namespace, all: b.all, view: b.view, indexes: b.indexes, inputs: b.inputs}
}

// firstDifference compares two results of a step. It returns an object and its field, or nil if they are the same.
func firstDifference(outputs, others [][]*manifest.Object) (*manifest.Object, fieldpath.Path) {
	these, those := slices.Concat(outputs...), slices.Concat(others...)
	for i := range min(len(these), len(those)) {
		if changes := object.Diff(these[i].Body(), those[i].Body()); len(changes) > 0 {
			return these[i], changes[0].Path
		}
	}
	if extra := slices.Concat(these[min(len(these), len(those)):], those[min(len(these), len(those)):]); len(extra) > 0 {
		return extra[0], nil
	}
	return nil, nil
}

func fieldName(field fieldpath.Path) string { return cmp.Or(field.String(), "whether it is there") }
