package origin

import (
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// bench runs experiments on a chart's whole output, starting from some values.
type bench struct {
	chart  *Chart
	values map[string]any
	base   Rendering
}

func (c *Chart) bench() bench { return bench{c, c.Given, c.Rendered} }

// idle returns those of a group's settings whose marks change nothing. A chart that refuses a mark has read it.
func (b bench) idle(ctx context.Context, group []marked) []marked {
	if len(group) == 0 || ctx.Err() != nil {
		return nil
	}
	rendering, err := b.chart.Render(ctx, withMarks(b.values, group), "")
	if err == nil && rendering.equal(b.base) {
		return group
	}
	if err == nil {
		after, before := rendering.textBeyond(b.base), b.base.textBeyond(rendering)
		if shown, rest := split(group, func(m marked) bool { return m.shownIn(after, before) }); len(shown) > 0 {
			return b.idle(ctx, rest)
		}
	}
	if len(group) == 1 {
		return nil
	}
	// A flipped switch hides the marks behind it, so the first cut sets the switches apart.
	first, second := split(group, marked.isBool)
	if len(first) == 0 || len(second) == 0 {
		first, second = group[:len(group)/2], group[len(group)/2:]
	}
	return slices.Concat(b.idle(ctx, first), b.idle(ctx, second))
}

// textBeyond returns the text of the objects that another rendering does not have as they are, and the notes.
func (r Rendering) textBeyond(other Rendering) string {
	same := map[string]bool{}
	for _, o := range other.Objects {
		same[string(o.Body())] = true
	}
	texts := []string{r.Notes}
	for _, o := range r.Objects {
		if !same[string(o.Body())] {
			texts = append(texts, readable(o.Body()))
		}
	}
	return strings.Join(texts, "\n")
}

// removable returns those of the paths whose removal changes nothing. A mark does not show that a template asks only
// whether a value is there.
func (b bench) removable(ctx context.Context, paths []fieldpath.Path) []fieldpath.Path {
	if len(paths) == 0 || ctx.Err() != nil {
		return nil
	}
	if rendering, err := b.chart.Render(ctx, without(b.values, paths...), ""); err == nil && rendering.equal(b.base) {
		return paths
	}
	if len(paths) == 1 {
		return nil
	}
	return slices.Concat(b.removable(ctx, paths[:len(paths)/2]), b.removable(ctx, paths[len(paths)/2:]))
}

// switchNames are the keys with which charts turn their features on.
var switchNames = []string{"enabled", "enable", "create"}

// switchesAround returns the switches that are off in the mappings that lead to a path.
func (b bench) switchesAround(path fieldpath.Path, defaults map[string]any) (off []marked) {
	for depth := 1; depth < len(path); depth++ {
		for _, name := range switchNames {
			at := below(path[:depth], name)
			value, given := fieldpath.Get(b.values, at)
			if !given && !slices.ContainsFunc(at, isIndex) {
				value, _ = fieldpath.Get(defaults, at)
			}
			if value == false && !within(at, path) {
				off = append(off, marked{setting{path: at, value: false}, true})
			}
		}
	}
	return off
}

// switchedOff reports whether an idle value has an effect once the switches around it are on.
func (b bench) switchedOff(ctx context.Context, path fieldpath.Path, defaults map[string]any) bool {
	switches := b.switchesAround(path, defaults)
	if len(switches) == 0 {
		return false
	}
	on := bench{chart: b.chart, values: withMarks(b.values, switches)}
	var err error
	if on.base, err = b.chart.Render(ctx, on.values, ""); err != nil {
		return false // the feature needs more values, so only the chart's declarations can tell
	}
	inside, _ := split(settingsOf(b.values), func(s setting) bool { return within(s.path, path) })
	rendering, err := b.chart.Render(ctx, withMarks(on.values, mark(inside)), "")
	return err != nil || !rendering.equal(on.base)
}

// repeatsDefault reports whether the user's value at a path is the chart's own.
func (c *Chart) repeatsDefault(path fieldpath.Path, defaults map[string]any) bool {
	given, isGiven := fieldpath.Get(c.Given, path)
	fallback, hasDefault := fieldpath.Get(defaults, path)
	return isGiven && hasDefault && object.Equal(object.Encode(given), object.Encode(fallback))
}
