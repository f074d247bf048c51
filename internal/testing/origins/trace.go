package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/testing/chartvalues"
)

// fieldsPerValue keeps a value that is in every object, such as a label, from outweighing the others.
const fieldsPerValue = 2

// traceValues gives the chart several values at once. A value sets a field if the field shows it, and is otherwise
// without that one value.
func (t *trial) traceValues(ctx context.Context, s *score) error {
	settings := t.pickValues(ctx)
	output, noisy, err := t.helmTwice(ctx, settings...)
	if err != nil {
		return err
	}
	t.noisy = noisy
	// without has, for each value's line, Helm's output without that value. It is nil if Helm needs the value.
	without, lines := map[int]fields{}, make([]int, len(settings))
	for i, setting := range settings {
		lines[i] = lineOf(setting, settings)
		without[lines[i]], _ = t.helm(ctx, slices.Delete(slices.Clone(settings), i, i+1)...)
	}
	if err := t.write(settings); err != nil {
		return err
	}
	for i, setting := range settings {
		for _, f := range t.fieldsSetBy(setting, output, without[lines[i]]) {
			var origins []struct {
				Causes []struct {
					Kind, File string
					Line       int
				}
			}
			err := t.askKx(ctx, &origins, "why", f.object, f.path)
			named, wrong := false, false
			for _, origin := range origins {
				for _, cause := range origin.Causes {
					if cause.Kind == "value" {
						other, known := without[cause.Line]
						named = named || cause.File == valuesFile && cause.Line == lines[i]
						wrong = wrong || !known || other[f] == output[f]
					}
				}
			}
			s.fields++
			if named && !wrong {
				s.traced++
			} else {
				t.remark("not traced to %s on line %d: %s %s: %v %v", setting.Path, lines[i], f.object, f.path, origins, err)
			}
		}
	}
	return ctx.Err()
}

// pickValues returns changed values that Helm takes together, and of which each changes the output.
func (t *trial) pickValues(ctx context.Context) (picked []chartvalues.Setting) {
	candidates, last := chartvalues.Changed(t.defaults, t.random), t.base
	for _, candidate := range candidates[:min(len(candidates), 3*t.values)] {
		output, err := t.helm(ctx, append(slices.Clone(picked), candidate)...)
		// A value that turns off most of the chart would leave little to trace.
		if err == nil && !maps.Equal(output, last) && len(output) > len(last)/2 {
			picked, last = append(picked, candidate), output
		}
		if len(picked) == t.values {
			break
		}
	}
	return picked
}

// fieldsSetBy picks some of the fields that a value sets. A number or a boolean may show in any field by chance, so it
// counts only in a field that is there without it too, at the same place.
func (t *trial) fieldsSetBy(setting chartvalues.Setting, output, without fields) (set []field) {
	text := fmt.Sprint(setting.Value)
	_, isText := setting.Value.(string)
	for f, value := range output {
		earlier, present := without[f]
		if without != nil && !f.isLeftOut && strings.Contains(value, text) && earlier != value && (isText || present && !t.moved(f, output, without)) {
			set = append(set, f)
		}
	}
	slices.SortFunc(set, func(a, b field) int { return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.path, b.path)) })
	t.random.Shuffle(len(set), func(i, j int) { set[i], set[j] = set[j], set[i] })
	return set[:min(len(set), fieldsPerValue)]
}

// moved reports whether a field is in a list that has another shape in the other output.
func (t *trial) moved(f field, output, other fields) bool {
	end := strings.LastIndexByte(f.path, '[')
	size := func(all fields) (n int) {
		for g := range all {
			if g.object == f.object && strings.HasPrefix(g.path, f.path[:end]) {
				n++
			}
		}
		return n
	}
	return end >= 0 && size(output) != size(other)
}

// lineOf returns the line of a setting in the values file that holds them all.
func lineOf(setting chartvalues.Setting, all []chartvalues.Setting) (line int) {
	var document yaml.Node
	_ = yaml.Unmarshal(chartvalues.YAML(all...), &document) // it was just written
	node := document.Content[0]
	for _, key := range setting.Path {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == key {
				line, node = pair[0].Line, pair[1]
			}
		}
	}
	return line
}
