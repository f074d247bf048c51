package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

const ruleStepFailed = "step-failed"

// step is a transform or check that is ready to run.
type step struct {
	project.Step
	check     bool
	source    string // that the step belongs to, if any
	isDefault bool   // one that kx adds by itself
	gotRandom bool   // it asked for a named random value
	follows   bool   // see builtin.Definition
	action    func(context.Context, *batch) error
	// declaration waits for what a guest declares. It is nil for other steps.
	declaration func() (declaration.Declaration, error)
	// translate, if set, turns places in a script's message into places in its own files.
	translate func(message string) string
}

// batch is one run of a step: what it is given, and what it makes of that.
type batch struct {
	step        *step
	namespace   string
	all         []*manifest.Object
	view        []builtin.Object // of all
	indexes     []int            // in all, of the inputs
	inputs      []*manifest.Object
	inTime      context.Context // ends at a guest's time limit
	outputLimit int64           // a guest's; 0 for the default

	outputs  [][]*manifest.Object // what stands in the place of each input
	findings manifest.Findings
	stderr   []byte
	// perObject says that the step was given one object at a time, and drewRandom that a guest asked for random bytes.
	perObject, drewRandom bool
}

// prepare makes steps ready to run. source is the one that they belong to, if any.
func (r *run) prepare(ctx context.Context, specs []project.Step, source string, check bool) (steps []*step) {
	for _, spec := range specs {
		s := &step{Step: spec, check: check, source: source}
		if len(s.Within) > 0 && !check {
			s.source = s.Within[0]
		}
		s.Name = cmp.Or(s.Name, defaultName(spec))
		if err := r.bind(ctx, s); err != nil {
			r.record(s.mistake(err))
		} else {
			steps = append(steps, s)
		}
	}
	return steps
}

func defaultName(spec project.Step) string {
	if spec.Func != nil {
		return "func"
	}
	name, _, _ := strings.Cut(path.Base(filepath.ToSlash(project.WithoutCredentials(spec.Use))), "@")
	name, _, _ = strings.Cut(name, ":")
	return name
}

func (r *run) bind(ctx context.Context, s *step) (err error) {
	for _, selector := range slices.Concat(s.Select, s.Exclude) {
		if err := selector.Check(); err != nil {
			return err
		}
	}
	switch {
	case s.Func != nil && s.Use != "":
		return errors.New("a step has either Use or Func")
	case s.Func != nil:
		s.action = runFunc
	case s.Edit != nil:
		s.action = runEdit
	case project.IsBuiltin(s.Use):
		s.action, err = bindBuiltin(s, r.filesOf(ctx, s))
	default:
		s.action, err = r.bindGuest(s, r.filesOf(ctx, s))
	}
	return err
}

func (s *step) title() string {
	if s.check {
		return "check " + s.Name
	}
	return "step " + s.Name
}

// mistake places an error in a step's settings.
func (s *step) mistake(err error) manifest.Findings {
	position := s.Locate("use")
	if keyErr, ok := errors.AsType[*builtin.KeyError](err); ok {
		position = s.Locate("with", keyErr.Key)
	}
	return manifest.Findings{position.Errorf(project.Rule, "%s: %v", s.title(), err)}
}

// apply runs one step. Where it fails, or is a check, the objects stay as they were.
func (r *run) apply(ctx context.Context, s *step, objects []*manifest.Object) []*manifest.Object {
	b := r.choose(s, objects)
	if s.Select != nil && !slices.ContainsFunc(b.view, func(o builtin.Object) bool { return o.Selected }) {
		r.record(manifest.Findings{s.unused(objects)})
		return objects
	}
	r.record(r.idleSelectors(b))
	edits, refusals, err := r.perform(ctx, b)
	for i, f := range b.findings {
		b.findings[i].Enforced = !r.maySilence(s, f.Rule)
	}
	for _, e := range edits {
		if e.after != nil {
			r.learnSecrets([]*manifest.Object{e.after})
		}
	}
	stderr := strings.TrimRight(string(b.stderr), "\n")
	if err != nil {
		r.record(append(b.findings, b.failure(err, stderr)))
		return objects
	}
	if stderr != "" {
		r.log(s.Name + ": " + stderr)
	}
	if len(refusals) > 0 {
		r.record(refusals)
		return objects
	}
	if s.check {
		r.bundle.Findings = append(r.bundle.Findings, b.findings...)
		if len(edits) > 0 {
			r.record(manifest.Findings{s.warning("check-read-only", "it tried to change %s; a check's changes are ignored", edits[0].obj().Ref())})
		}
		return objects
	}
	r.record(append(b.findings, idleSettings(b, edits)...))
	r.bundle.edits = append(r.bundle.edits, edits...)
	if len(edits) > 0 && !s.isDefault {
		r.bundle.ran = append(r.bundle.ran, stepEdits{s.Name, edits})
	}
	merged := b.merge()
	r.noteStep(s, objects, merged, edits)
	return merged
}

// maySilence reports whether an annotation or lint.disable may turn off a step's findings of one rule. A check exists to
// judge what others sent, so they cannot.
func (r *run) maySilence(s *step, rule string) bool {
	return !s.Enforce && (!s.check || s.Ignorable || slices.Contains(r.ownLintOff, rule) || slices.Contains(s.LintOff, rule))
}

// settings returns a guest's "with" as a mapping.
func (s *step) settings() object.JSON {
	if s.With.Unset() {
		return object.JSON("{}")
	}
	return s.With
}

func (r *run) choose(s *step, objects []*manifest.Object) *batch {
	b := &batch{step: s, namespace: r.Namespace, all: objects, view: viewOf(objects)}
	var scopes builtin.Scopes
	if s.Select != nil || s.Exclude != nil {
		scopes = builtin.ScopesOf(b.view)
	}
	for i, o := range objects {
		excluded, selected := false, true
		if scopes != nil {
			id := r.settledID(o, scopes)
			excluded, selected = s.Exclude.Match(id, o), s.Select == nil || s.Select.Match(id, o)
		}
		b.view[i].Selected = selected && !excluded
		if !excluded && (selected || s.follows) {
			b.indexes, b.inputs = append(b.indexes, i), append(b.inputs, o)
		}
	}
	return b
}

func viewOf(objects []*manifest.Object) []builtin.Object {
	view := make([]builtin.Object, len(objects))
	for i, o := range objects {
		id := o.ID()
		view[i] = builtin.Object{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Body: o.Body(), Metadata: o.Metadata()}
	}
	return view
}

// settledID is an object's identity with the namespace that it will be in.
func (r *run) settledID(o *manifest.Object, scopes builtin.Scopes) object.ID {
	id := o.ID()
	if id.Namespace = cmp.Or(id.Namespace, r.Namespace); !scopes.Namespaced(id.Group, id.Kind) {
		id.Namespace = ""
	}
	return id
}

func (s *step) warning(rule, format string, args ...any) manifest.Finding {
	return manifest.Finding{Rule: rule, Severity: manifest.Warning, Position: s.Locate(), Message: s.title() + ": " + fmt.Sprintf(format, args...)}
}

func (s *step) unused(objects []*manifest.Object) manifest.Finding {
	var present []string
	for _, o := range objects {
		if !slices.Contains(present, o.Ref().Kind) {
			present = append(present, o.Ref().Kind)
		}
	}
	for _, kind := range s.Select[0].Kind {
		if match, ok := nearest.Match(kind, present); ok && match != kind {
			return s.idle("its select matches no object; did you mean the kind %s?", match)
		}
	}
	return s.idle("its select matches no object")
}

// objectError is a step's failure on one object.
type objectError struct {
	obj *manifest.Object
	error
}

func (e objectError) Unwrap() error { return e.error }

func (b *batch) failure(err error, stderr string) manifest.Finding {
	message := fmt.Sprintf("%s failed: %v", b.step.title(), err)
	if stderr != "" {
		message += "\n" + stderr
	}
	if onObject, ok := errors.AsType[objectError](err); ok {
		finding := onObject.obj.Errorf(ruleStepFailed, nil, "%s", message)
		finding.Step = ""
		return finding
	}
	return b.step.Locate().Errorf(ruleStepFailed, "%s", message)
}

// merge puts the outputs in the places of their inputs. With no inputs, the step's one list of outputs goes last.
func (b *batch) merge() []*manifest.Object {
	merged := make([]*manifest.Object, 0, len(b.all))
	next := 0
	for i, index := range b.indexes {
		merged = append(append(merged, b.all[next:index]...), b.outputs[i]...)
		next = index + 1
	}
	merged = append(merged, b.all[next:]...)
	if len(b.inputs) == 0 {
		merged = append(merged, slices.Concat(b.outputs...)...)
	}
	return merged
}

// edits compares outputs with inputs.
func (b *batch) edits() (edits []edit) {
	if b.outputs == nil || slices.EqualFunc(b.inputs, b.outputs, func(in *manifest.Object, out []*manifest.Object) bool {
		return len(out) == 1 && out[0] == in
	}) {
		return nil
	}
	remaining := make(map[*manifest.Object]bool, len(b.inputs))
	for _, o := range b.inputs {
		remaining[o] = true
	}
	for _, outputs := range b.outputs {
		for _, o := range outputs {
			if !remaining[o] {
				edits = append(edits, edit{b.step.Name, o.Previous(), o})
				o = o.Previous()
			}
			delete(remaining, o)
		}
	}
	for _, o := range b.inputs {
		if remaining[o] {
			edits = append(edits, edit{step: b.step.Name, before: o})
		}
	}
	return edits
}
