package origin

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// tracer finds the values that the fields of one of a chart's objects depend on.
type tracer struct {
	chart *Chart
	// template is the one template that is rendered, or empty for all. base is what that gives with the real values.
	template string
	base     Rendering
	object   *manifest.Object
	// tried has the object by the experiments so far, since its fields mostly need the same ones.
	tried map[string]outcome
}

// outcome is what became of the object in an experiment. body is nil if the object was not rendered.
type outcome struct {
	body    object.JSON
	refused bool
}

// newTracer renders only the object's own template from then on, if that gives the same object.
func (c *Chart) newTracer(ctx context.Context, o *manifest.Object) *tracer {
	t := &tracer{chart: c, base: c.Rendered, object: o, tried: map[string]outcome{}}
	if alone, err := c.Render(ctx, cloneValues(c.Given), o.Position().File); err == nil {
		if same := alone.counterpart(o, c.Rendered); same != nil && object.Equal(same.Body(), o.Body()) {
			t.template, t.base, t.object = o.Position().File, alone, same
		}
	}
	return t
}

func (t *tracer) try(ctx context.Context, values map[string]any) outcome {
	key := string(object.Encode(values))
	result, known := t.tried[key]
	if known {
		return result
	}
	rendering, err := t.chart.Render(ctx, values, t.template)
	if err != nil {
		result.refused = true
	} else if o := rendering.counterpart(t.object, t.base); o != nil {
		result.body = o.Body()
	}
	t.tried[key] = result
	return result
}

// fieldIn returns what an outcome has at the place of one of the object's fields, or nil.
func (t *tracer) fieldIn(result outcome, field fieldpath.Path) object.JSON {
	if path, present := counterpart(field, t.object.Body(), result.body); present && result.body != nil {
		return result.body.Get(path...)
	}
	return nil
}

// influence is a setting that a field depends on.
type influence struct {
	setting
	// decides is true for a setting that only chooses what the template writes, as a switch does.
	decides bool
}

// search returns those of a group's settings that a field depends on. It changes them all at once: if nothing happens,
// none matters, and if marks show, those do. Otherwise it halves the group.
func (t *tracer) search(ctx context.Context, field fieldpath.Path, group []marked) []influence {
	if len(group) == 0 || ctx.Err() != nil {
		return nil
	}
	before := t.object.Body().Get(field...)
	result := t.try(ctx, withMarks(t.chart.Given, group))
	after := t.fieldIn(result, field)
	if after != nil && object.Equal(before, after) {
		return nil
	}
	beforeText, afterText := readable(before), readable(after)
	if shown, rest := split(group, func(m marked) bool { return m.shownIn(afterText, beforeText) }); len(shown) > 0 {
		var found []influence
		for _, m := range shown {
			found = append(found, influence{m.setting, m.text() == ""})
		}
		return append(found, t.search(ctx, field, rest)...)
	}
	if len(group) > 1 {
		half := len(group) / 2
		return append(t.search(ctx, field, group[:half]), t.search(ctx, field, group[half:])...)
	}
	return t.judge(ctx, field, group[0], result)
}

// judge decides on one setting whose mark did not show in a field.
func (t *tracer) judge(ctx context.Context, field fieldpath.Path, m marked, result outcome) []influence {
	if text, isText := m.value.(string); result.refused && isText {
		m.mark = Alike(text)
		result = t.try(ctx, withMarks(t.chart.Given, []marked{m}))
	}
	if result.refused && m.list == nil {
		result = t.try(ctx, without(t.chart.Given, m.path))
	}
	before, after := t.object.Body().Get(field...), t.fieldIn(result, field)
	shows := m.showsIn(readable(before))
	switch {
	case result.refused && !shows, after != nil && object.Equal(before, after):
		return nil
	case result.refused:
		return []influence{{setting: m.setting}}
	case after == nil:
		// A value can show in a field and also switch it on, as true does in {{ with }}.
		own := shows && (!m.isBool() || strings.EqualFold(lastKey(m.path), lastKey(field)))
		return []influence{{m.setting, !own}}
	}
	if shows || m.isBool() {
		return []influence{{m.setting, !shows}}
	}
	// A value that is hashed into the field gives another result for each mark. One that is only compared does not.
	marks := mark([]setting{m.setting, m.setting})
	other := marks[0]
	if reflect.DeepEqual(other.mark, m.mark) {
		other = marks[1]
	}
	again := t.fieldIn(t.try(ctx, withMarks(t.chart.Given, []marked{other})), field)
	return []influence{{m.setting, object.Equal(again, after)}}
}

// showsIn reports whether a text holds the setting's value.
func (s setting) showsIn(text string) bool {
	return count(strings.ToLower(text), strings.ToLower(strings.TrimSpace(s.text()))) > 0
}

// setters returns the user's values that a field shows. That takes one or two renderings as a rule.
func (t *tracer) setters(ctx context.Context, field fieldpath.Path) (found []influence, untested []marked) {
	text := readable(t.object.Body().Get(field...))
	likely, untested := split(mark(settingsOf(t.chart.Given)), func(m marked) bool { return m.showsIn(text) })
	switches, others := split(likely, marked.isBool)
	namesakes, switches := split(switches, func(m marked) bool { return strings.EqualFold(lastKey(m.path), lastKey(field)) })
	found = append(t.search(ctx, field, others), t.search(ctx, field, namesakes)...)
	return found, append(untested, switches...)
}

// userInfluences returns the user's values that a field depends on. Switches are costly to search, since they carry no
// mark, so those that the field does not show are searched only where no value sets it.
func (t *tracer) userInfluences(ctx context.Context, field fieldpath.Path) []influence {
	found, untested := t.setters(ctx, field)
	switches, others := split(untested, marked.isBool)
	text := readable(t.object.Body().Get(field...))
	shown, switches := split(switches, func(m marked) bool { return m.showsIn(text) })
	found = slices.Concat(found, t.search(ctx, field, others), t.search(ctx, field, shown))
	if !slices.ContainsFunc(found, func(i influence) bool { return !i.decides }) {
		found = append(found, t.search(ctx, field, switches)...)
	}
	return found
}

// defaultSetters returns the chart's defaults that a field shows.
func (t *tracer) defaultSetters(ctx context.Context, field fieldpath.Path) []influence {
	text := readable(t.object.Body().Get(field...))
	likely, _ := split(t.chart.defaultSettings(), func(s setting) bool {
		return s.showsIn(text) && (!s.isBool() || strings.EqualFold(lastKey(s.path), lastKey(field)) && lastKey(field) != "enabled")
	})
	found, _ := split(t.search(ctx, field, mark(likely)), func(i influence) bool { return !i.decides })
	return found
}
