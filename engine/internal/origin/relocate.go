package origin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Relocate moves each finding about a chart's object from the template to the line that the user can edit: the value
// that sets the field, or else the source's line in kx.yaml if the chart is not the user's own. The message then names
// the template. objects are the run's, as they came out of its steps.
func (x *Index) Relocate(ctx context.Context, findings manifest.Findings, objects []*manifest.Object) manifest.Findings {
	if x == nil || len(x.Charts) == 0 || len(findings) == 0 {
		return findings
	}
	r := relocation{x, map[string][]*manifest.Object{}, map[*manifest.Object]*tracer{}}
	for _, o := range objects {
		if x.Charts[o.Source()] != nil && !o.Created() {
			r.byTemplate[o.Position().File] = append(r.byTemplate[o.Position().File], o)
		}
	}
	// These serve for an object that was left out, or in a run that failed.
	names := slices.Sorted(maps.Keys(x.Charts))
	for _, name := range names {
		for _, o := range x.Charts[name].Rendered.Objects {
			r.byTemplate[o.Position().File] = append(r.byTemplate[o.Position().File], o)
		}
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		var position manifest.Position
		if o := r.objectOf(f); o != nil {
			position = r.editable(ctx, f, o)
		} else if j := slices.IndexFunc(names, func(name string) bool { return x.Charts[name].hasDownloaded(f.Position) }); j >= 0 {
			position = x.Charts[names[j]].Source.Position
		}
		if position.File != "" {
			findings[i].Position = position
			findings[i].Message += fmt.Sprintf(" (rendered by %s)", filepath.ToSlash(f.Position.File))
		}
	}
	return findings
}

// hasDownloaded reports whether a position is in a file of the chart that the user has no copy of.
func (c *Chart) hasDownloaded(position manifest.Position) bool {
	inside, found := strings.CutPrefix(position.File, c.Helm.Name()+"/")
	folder, _, _ := strings.Cut(inside, "/")
	return found && c.Dir == "" && position.Line == 0 && slices.Contains([]string{"templates", "crds", "charts"}, folder)
}

type relocation struct {
	*Index
	byTemplate map[string][]*manifest.Object
	tracers    map[*manifest.Object]*tracer
}

// objectOf returns the chart's object that a finding is about, or nil.
func (r relocation) objectOf(f manifest.Finding) (found *manifest.Object) {
	if f.Object == nil || f.Position.Line != 0 {
		return nil
	}
	for _, o := range r.byTemplate[f.Position.File] {
		if ref := o.Ref(); ref.Kind == f.Object.Kind && ref.Name == f.Object.Name && (found == nil || found.Ref().Namespace != f.Object.Namespace && ref.Namespace == f.Object.Namespace) {
			found = o
		}
	}
	return found
}

// editable returns the line for a finding. It is zero if the template is the best place.
func (r relocation) editable(ctx context.Context, f manifest.Finding, o *manifest.Object) manifest.Position {
	chart := r.Charts[o.Source()]
	var position manifest.Position
	// Remarks come by the hundred, and are not worth a rendering each.
	if pattern, err := fieldpath.ParsePattern(f.Path); err == nil && f.Path != "" && f.Severity != manifest.Info {
		position = r.setter(ctx, chart, o, pattern.Nearest(o.Map()))
	}
	if position.File == "" && chart.Dir == "" {
		return chart.Source.Position
	}
	return position
}

// setter returns the user's line that sets a field, or zero.
func (r relocation) setter(ctx context.Context, chart *Chart, o *manifest.Object, field fieldpath.Path) manifest.Position {
	// What is missing is missing from its parent.
	for len(field) > 0 && o.Body().Get(field...) == nil {
		field = field[:len(field)-1]
	}
	if len(field) == 0 {
		return manifest.Position{}
	}
	for ; o.Previous() != nil; o = o.Previous() {
		earlier, present := counterpart(field, o.Body(), o.Previous().Body())
		value := o.Body().Get(field...)
		if !present || isScalar(value) && string(value) != string(o.Previous().Body().Get(earlier...)) {
			return r.stepCauses(o, field)[0].Position
		}
		field = earlier
	}
	if r.tracers[o] == nil {
		r.tracers[o] = chart.newTracer(ctx, o)
	}
	found, _ := r.tracers[o].setters(ctx, field)
	found, _ = split(found, func(i influence) bool { return !i.decides })
	value := o.Body().Get(field...)
	if !isScalar(value) {
		if path := chart.copiedWhole(found, value); path != nil {
			return chart.userValues().place(path).Editable()
		}
		return manifest.Position{}
	}
	if len(found) > 0 {
		longest := slices.MaxFunc(found, func(a, b influence) int { return cmp.Compare(len(a.text()), len(b.text())) })
		return chart.userValues().place(longest.path).Editable()
	}
	if chart.Dir != "" {
		if defaults := r.tracers[o].defaultSetters(ctx, field); len(defaults) == 1 {
			return chart.locateDefault(defaults[0].path)
		}
	}
	return manifest.Position{}
}

func isScalar(value object.JSON) bool { return value.Type() < object.Array }

// copiedWhole returns the path of the user's mapping or list that a field is a copy of, or nil. The field may have more,
// from the chart's defaults.
func (c *Chart) copiedWhole(setters []influence, field object.JSON) fieldpath.Path {
	for _, s := range setters {
		for depth := 1; depth < len(s.path); depth++ {
			given, _ := fieldpath.Get(c.Given, s.path[:depth])
			copied := true
			eachLeaf(nil, object.Encode(given), func(path fieldpath.Path, leaf object.JSON) {
				copied = copied && object.Equal(leaf, field.Get(path...))
			})
			if copied {
				return s.path[:depth]
			}
		}
	}
	return nil
}
