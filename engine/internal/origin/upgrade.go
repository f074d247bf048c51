package origin

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// LostValues warns of each of the user's values that has an effect on one version of a chart, and none on the next.
func LostValues(ctx context.Context, before, after *Chart) (lost manifest.Findings) {
	declared := declarationsOf(after.Helm)
	// Each switch that works costs renderings of its own, and one that the chart still declares nearly always does.
	candidates, _ := split(settingsOf(after.Given), func(s setting) bool { return !s.isBool() || declared.standingOf(s.path).depth < len(s.path) })
	var idle []setting
	for _, m := range after.bench().idle(ctx, mark(candidates)) {
		idle = append(idle, m.setting)
	}
	alwaysIdle := map[string]bool{}
	for _, m := range before.bench().idle(ctx, mark(idle)) {
		alwaysIdle[m.path.String()] = true
	}
	var paths []fieldpath.Path
	for _, s := range idle {
		if !alwaysIdle[s.path.String()] {
			paths = append(paths, s.path)
		}
	}
	values := after.userValues()
	for _, path := range after.bench().removable(ctx, paths) {
		message := "the value " + path.String() + " no longer has an effect"
		if found := declared.standingOf(path); found.depth < len(path) {
			message += declared.suggestion(path[:found.depth+1])
		}
		lost = append(lost, manifest.Finding{Rule: RuleUnknownValue, Severity: manifest.Warning, Position: values.place(path).Editable(), Message: message})
	}
	return lost
}

// ChangedDefault is a default that differs between two versions of a chart.
type ChangedDefault struct {
	Path          fieldpath.Path
	Before, After object.JSON
}

// ChangedDefaults returns the defaults that the next version of a chart changes, that the user does not override, and
// that reach an object. A list counts as one default.
func ChangedDefaults(ctx context.Context, before, after *Chart) (changed []ChangedDefault) {
	old, now := defaultsOf(before.Helm), defaultsOf(after.Helm)
	// The experiment gives each its old value back.
	var group []marked
	for _, s := range after.defaultSettings() {
		path := keysOf(s.path)
		was, existed := fieldpath.Get(old, path)
		is, _ := fieldpath.Get(now, path)
		repeated := len(group) > 0 && slices.Equal(group[len(group)-1].path, path)
		if existed && !repeated && !object.Equal(object.Encode(was), object.Encode(is)) {
			group = append(group, marked{setting{path: path, value: is}, was})
		}
	}
	for _, m := range after.bench().reachingObjects(ctx, group) {
		changed = append(changed, ChangedDefault{m.path, object.Encode(m.mark), object.Encode(m.value)})
	}
	return changed
}

// reachingObjects returns those of a group's changes that alter an object, or that the chart refuses.
func (b bench) reachingObjects(ctx context.Context, group []marked) []marked {
	if len(group) == 0 || ctx.Err() != nil {
		return nil
	}
	rendering, err := b.chart.Render(ctx, withMarks(b.values, group), "")
	rendering.Notes = b.base.Notes
	switch {
	case err == nil && rendering.equal(b.base):
		return nil
	case len(group) == 1:
		return group
	}
	return slices.Concat(b.reachingObjects(ctx, group[:len(group)/2]), b.reachingObjects(ctx, group[len(group)/2:]))
}
