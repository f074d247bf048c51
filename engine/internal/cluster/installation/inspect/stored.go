package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/suspect"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// load returns the content of a revision, or with 0 of the current one, and learns what is secret in it.
func (i *Installation) load(ctx context.Context, number int) (installation.Content, *pipeline.Restored, error) {
	revision, err := i.latest(ctx), error(nil)
	if number != 0 {
		revision, err = i.Find(number)
	} else if revision == nil {
		err = fmt.Errorf("installation %q has no revision; it gets one at its next change, unless its history is turned off", i.Name)
	}
	if err != nil {
		return installation.Content{}, nil, err
	}
	content, err := i.Load(ctx, i.Client, revision)
	if err != nil {
		return content, nil, err
	}
	restored, err := pipeline.Restore(content, fmt.Sprintf("revision %d", revision.Number), i.input)
	if err != nil {
		return content, nil, err
	}
	// What is kept apart may be just what makes another object's field secret, so nothing is shown without it.
	for _, namespace := range slices.Sorted(maps.Keys(content.Lost)) {
		if slices.ContainsFunc(content.Manifests, func(m installation.Manifest) bool { return m.Store == namespace && i.Selects(m.Source) }) {
			return content, nil, fmt.Errorf("revision %d keeps secret values in namespace %s, and kx cannot read %w", revision.Number, namespace, content.Lost[namespace])
		}
	}
	return content, restored, nil
}

// Manifests returns the objects and hooks of a revision, or with 0 of the current one, with all that is secret masked.
func (i *Installation) Manifests(ctx context.Context, number int) (manifests []object.JSON, _ error) {
	_, restored, err := i.load(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, o := range slices.Concat(restored.Objects, restored.Reserve) {
		if i.Selects(o.Source()) {
			body := o.Map()
			i.Secrets().Conceal(body)
			secret.Conceal(body, o.IsSecret(), nil)
			manifests = append(manifests, object.Encode(i.Secrets().Value(body)))
		}
	}
	return manifests, nil
}

// Values returns the user's values of each chart in a revision, by source. A value is masked if it is known to be secret,
// or if its key or its form suggests that.
func (i *Installation) Values(ctx context.Context, number int) (map[string]object.JSON, error) {
	content, restored, err := i.load(ctx, number)
	if err != nil {
		return nil, err
	}
	charts, err := content.Charts()
	if err != nil {
		return nil, err
	}
	values := map[string]object.JSON{}
	for _, chart := range charts {
		if !i.Selects(chart.Source) {
			continue
		}
		tree := object.JSON(chart.Values).Map()
		if tree == nil {
			tree = map[string]any{}
		}
		secret.ConcealPaths(tree, suspect.Paths(tree, slices.Concat(restored.Objects, restored.Reserve)))
		values[chart.Source] = object.Encode(i.Secrets().Value(tree))
	}
	for _, m := range content.Manifests {
		if source := m.Source; content.Layout.Charts[source] && values[source] == nil && i.Selects(source) {
			return nil, fmt.Errorf("that revision is from before kx stored values, so it has none of %q; the next apply stores them", source)
		}
	}
	return values, nil
}
