package main

import (
	"context"
	"maps"
	"slices"

	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/testing/chartvalues"
)

// tryMistakes gives the chart one value at a time, at a path that its values.yaml does not have. Many such values do
// have an effect, since charts copy whole mappings. Those that Helm refuses are not counted.
func (t *trial) tryMistakes(ctx context.Context, s *score) error {
	tried := 0
	for _, meant := range chartvalues.Changed(t.defaults, t.random) {
		if tried == t.mistakes || ctx.Err() != nil {
			break
		}
		given := chartvalues.Setting{Path: t.spoil(meant.Path), Value: meant.Value}
		if _, declared := fieldpath.Get(t.defaults, given.Path); declared {
			continue
		}
		tried++
		output, err := t.helm(ctx, given)
		if err != nil {
			continue
		}
		var report struct{ Findings []struct{ Rule, File string } }
		if err := t.askKx(ctx, &report, "lint"); err != nil {
			return err
		}
		reported := slices.ContainsFunc(report.Findings, func(f struct{ Rule, File string }) bool { return f.Rule == "unknown-value" && f.File == valuesFile })
		switch idle := maps.Equal(output, t.base); {
		case idle && reported:
			s.add(score{idle: 1, reported: 1})
		case idle:
			s.idle++
			t.remark("not reported: %s, in place of %s", given.Path, meant.Path)
		case reported:
			s.add(score{effective: 1, accused: 1})
			t.remark("reported, though it has an effect: %s", given.Path)
		default:
			s.effective++
		}
	}
	return ctx.Err()
}

// spoil misspells one of a path's keys, or puts its last key one level too far out or in.
func (t *trial) spoil(path fieldpath.Path) fieldpath.Path {
	path = slices.Clone(path)
	last := len(path) - 1
	switch t.random.IntN(4) {
	case 0:
		if last > 0 {
			return slices.Delete(path, last-1, last)
		}
	case 1:
		parent, _ := fieldpath.Get(t.defaults, path[:last])
		siblings, _ := parent.(map[string]any)
		mappings := slices.DeleteFunc(slices.Sorted(maps.Keys(siblings)), func(key string) bool {
			mapping, _ := siblings[key].(map[string]any)
			return len(mapping) == 0
		})
		if len(mappings) > 0 {
			return slices.Insert(path, last, any(mappings[t.random.IntN(len(mappings))]))
		}
	}
	at := t.random.IntN(len(path))
	key := []byte(path[at].(string))
	switch i := t.random.IntN(len(key)); {
	case i == 0:
		key = append(key, 's')
	case t.random.IntN(2) == 0:
		key = slices.Delete(key, i, i+1)
	default:
		key[i-1], key[i] = key[i], key[i-1]
	}
	path[at] = string(key)
	return path
}
