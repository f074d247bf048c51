package pipeline

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/origin"
)

// Relocate moves the findings about the bundle's charts to the lines that the user can edit. It leaves others alone.
func (b *Bundle) Relocate(ctx context.Context, findings manifest.Findings) manifest.Findings {
	return b.Origins.Relocate(ctx, findings, slices.Concat(b.Objects, b.Reserve, b.Tests))
}

// noteStep keeps what it takes to explain or repeat a step that has changed something.
func (r *run) noteStep(s *step, inputs, outputs []*manifest.Object, edits []edit) {
	if len(edits) == 0 {
		return
	}
	r.passages = append(r.passages, passage{step: s, inputs: slices.Clone(inputs), outputs: slices.Clone(outputs)})
	for _, e := range edits {
		if e.after != nil {
			r.bundle.Origins.Steps[e.after] = &s.Step
		}
	}
}

// noteSource keeps what it takes to explain or repeat a source. If a chart failed, it puts that on the value's line.
func (r *run) noteSource(ctx context.Context, index int, charts *charts, objects []*manifest.Object) {
	r.passages = append(r.passages, passage{source: index, outputs: slices.Clone(objects)})
	release, spec := charts.releases[index], charts.sources[index]
	if release == nil {
		return
	}
	out, loaded, err := release.Outcome()
	if loaded == nil {
		return
	}
	traced := traceable(spec, release, loaded)
	if err == nil {
		traced.Rendered = renderingOf(out)
		r.bundle.Origins.Charts[spec.Name] = traced
		return
	}
	for i, f := range r.failures {
		if f.Rule == source.Rule && f.Position == spec.Position {
			r.failures[i].Position = traced.Blame(ctx, err)
		}
	}
}

func traceable(spec project.Source, release *chart.Release, loaded *load.Loaded) *origin.Chart {
	traced := &origin.Chart{Source: spec, Helm: loaded.Chart.Helm, Dir: loaded.Chart.Dir, Given: loaded.Given}
	for _, file := range loaded.Files {
		if source.IsStdin(file.Name) {
			file.Name = source.Stdin
		}
		traced.Files = append(traced.Files, origin.ValuesFile{Name: file.Name, Text: file.Text})
	}
	traced.Render = func(ctx context.Context, values map[string]any, file string) (origin.Rendering, error) {
		variation := chart.Variation{Values: values}
		if inside, err := filepath.Rel(traced.Dir, file); err == nil && traced.Dir != "" && file != "" {
			file = path.Join(traced.Helm.Name(), filepath.ToSlash(inside))
		}
		if file != "" {
			variation.Only = func(template string) bool { return template == file }
		}
		out, err := release.Again(ctx, variation)
		if err != nil {
			return origin.Rendering{}, err
		}
		return renderingOf(out), out.Findings.Err()
	}
	return traced
}

// renderingOf returns the objects as the templates wrote them.
func renderingOf(out *render.Output) origin.Rendering {
	rendering := origin.Rendering{Notes: out.Notes}
	for _, o := range out.Objects {
		rendering.Objects = append(rendering.Objects, o.Original())
	}
	return rendering
}
