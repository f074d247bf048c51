package pipeline

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// The rules of a step, or a setting of one, that has no effect.
const (
	RuleStepUnused   = "step-unused"
	RuleStepNoChange = "step-no-change"
)

// idleSelectors reports each selector of a step that matches no object. A check may be waiting for objects that the
// project does not have yet, so for one that is only a remark.
func (r *run) idleSelectors(b *batch) (findings manifest.Findings) {
	s := b.step
	if len(s.Select) < 2 && s.Exclude == nil {
		return nil
	}
	scopes := builtin.ScopesOf(b.view)
	report := func(key string, selectors project.Selectors) {
		for i, selector := range selectors {
			if slices.ContainsFunc(b.all, func(o *manifest.Object) bool { return project.Selectors{selector}.Match(r.settledID(o, scopes), o) }) {
				continue
			}
			f := s.idle("its %s matches no object", key)
			if len(selectors) > 1 {
				f = s.idle("entry %d of its %s matches no object", i+1, key)
			}
			f.Position = s.Locate(key, i)
			findings = append(findings, f)
		}
	}
	report("select", s.Select)
	report("exclude", s.Exclude)
	return findings
}

func (s *step) idle(format string, args ...any) manifest.Finding {
	f := s.warning(RuleStepUnused, format, args...)
	if s.check {
		f.Severity = manifest.Info
	}
	return f
}

// idleSettings reports the settings of a transform that match nothing, or else that the transform changed nothing.
func idleSettings(b *batch, edits []edit) (findings manifest.Findings) {
	s := b.step
	report := func(key string, index int, format string, args ...any) {
		f := s.idle(format, args...)
		f.Position = s.Locate("with", key, index)
		findings = append(findings, f)
	}
	switch name := s.With.Field("name").Text(); {
	case s.isDefault, s.Edit != nil:
		return nil
	case s.Use == "remove-field":
		for _, p := range unmatchedPaths(oneOrMany(s.With.Field("path")), edits) {
			report("path", p.index, "the path %s matches no field", p.pattern)
		}
	case s.Use == "set-image" && len(edits) == 0 && name != "" && !strings.ContainsAny(name, "*?["):
		// An image that is there and already has its new form is no mistake.
		if !slices.ContainsFunc(b.inputs, func(o *manifest.Object) bool { return bytes.Contains(o.Body(), []byte(path.Base(name))) }) {
			report("name", 0, "no image is named %s", name)
		}
	}
	if len(edits) == 0 && len(findings) == 0 && len(b.findings) == 0 {
		f := s.warning(RuleStepNoChange, "it changed nothing")
		f.Severity = manifest.Info
		return manifest.Findings{f}
	}
	return findings
}

type listedPath struct {
	index   int
	pattern fieldpath.Pattern
}

// unmatchedPaths decodes each object once at most, however many paths there are.
func unmatchedPaths(written []object.JSON, edits []edit) (paths []listedPath) {
	for i, text := range written {
		pattern, _ := fieldpath.ParsePattern(text.Text()) // the step has checked it
		paths = append(paths, listedPath{i, pattern})
	}
	for _, e := range edits {
		if len(paths) == 0 {
			break
		}
		fields := e.before.Map()
		paths = slices.DeleteFunc(paths, func(p listedPath) bool { return len(p.pattern.Find(fields)) > 0 })
	}
	return paths
}

func oneOrMany(value object.JSON) []object.JSON {
	if value.Type() == object.Array {
		return value.List()
	}
	return []object.JSON{value}
}

// idleValues reports the charts' values that have no effect, and the variables in files where kx does not fill them in.
func (r *run) idleValues(ctx context.Context, p *project.Project, objects []*manifest.Object) (findings manifest.Findings) {
	own := map[string]bool{}
	for _, s := range p.Sources {
		own[s.Name] = s.Path != "" || s.Kustomize != ""
		if chart := r.bundle.Origins.Charts[s.Name]; chart != nil {
			findings = slices.Concat(findings, chart.Unused(ctx, r.UnusedValues), chart.Unsubstituted(p.Variables))
		}
	}
	for _, o := range objects {
		if len(p.Variables) > 0 && own[o.Source()] {
			findings = append(findings, origin.Unsubstituted(o, p.Variables)...)
		}
	}
	return findings
}
