package origin

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Stage is a source or a step, as a run went through it.
type Stage struct {
	// Inputs are the objects that a step was given, and Visible those of them that it could read.
	Inputs, Visible []*manifest.Object
	Outputs         []*manifest.Object
	// Notes is free text that the stage made for people, as a chart does.
	Notes string
	// Repeat runs the stage again, with stand-ins for its own sensitive values. It returns ErrUnaffected, and does no
	// work, if it has no such value and the inputs are no different.
	Repeat func(ctx context.Context, t Trial) (outputs []*manifest.Object, notes string, err error)
}

// Trial is what a stage is repeated with.
type Trial struct {
	// Number tells the trials of one run apart, so that stages can share work.
	Number   int
	Disguise Disguise
	// Inputs stand in for those of the stage. InputsDiffer says whether the stage can see a difference.
	Inputs       []*manifest.Object
	InputsDiffer bool
}

// ErrUnaffected says that a stage receives no sensitive value.
var ErrUnaffected = errors.New("the stage receives no sensitive value")

// ErrNotRepeatable says that a stage receives a sensitive value, and must not run twice.
var ErrNotRepeatable = errors.New("the stage cannot be repeated")

// Sensitive knows which fields of a run's objects depend on a sensitive value. A nil one knows of none.
type Sensitive struct {
	shadow *shadow
	// unsearchable has, for each object, the dependent fields that a search for the values would not mask.
	unsearchable map[*manifest.Object][]fieldpath.Path
	// names has the objects' names, which messages must be able to show.
	names map[string]bool
}

// FindSensitive repeats a run's stages with stand-ins for the sensitive values. Whatever comes out differently depends
// on one, and secrets learns to mask it. Where a stage cannot be repeated, all that it produced is taken as dependent.
// final has the run's objects after its last edit.
func FindSensitive(ctx context.Context, stages []Stage, final []*manifest.Object, secrets *secret.Set) *Sensitive {
	shadow, notes, complete := repeat(ctx, stages, Trial{Number: 1, Disguise: Unlike}, false)
	if !complete {
		shadow, notes, _ = repeat(ctx, stages, Trial{Number: 2, Disguise: Alike}, true)
	}
	values, standIns := &secret.Set{}, &secret.Set{}
	for _, value := range secrets.SensitiveValues() {
		values.AddSensitive(value)
		standIns.AddSensitive(shadow.disguise(value))
	}
	for _, pair := range notes {
		for _, line := range dependentLines(pair[0], pair[1], values, standIns) {
			secrets.AddDerived(line)
		}
	}
	values.AllFieldsKnown()
	standIns.AllFieldsKnown()

	found := &Sensitive{shadow, map[*manifest.Object][]fieldpath.Path{}, map[string]bool{}}
	for _, o := range final {
		found.names[o.Ref().Name] = true
	}
	for _, stage := range stages {
		for _, o := range stage.Outputs {
			found.sort(o, values, standIns, secrets)
		}
	}
	for _, o := range final {
		if paths := found.sort(o, values, standIns, secrets); len(paths) > 0 {
			secrets.AddFields(o.Map(), paths...)
		}
	}
	return found
}

// repeat gives up at the first stage that fails, unless it is the last resort. It returns each stage's notes beside
// those of its repetition.
func repeat(ctx context.Context, stages []Stage, t Trial, lastResort bool) (s *shadow, notes [][2]string, complete bool) {
	s = newShadow(t.Disguise)
	for _, stage := range stages {
		t.Inputs, t.InputsDiffer = s.twins(stage.Inputs), slices.ContainsFunc(stage.Visible, s.differs)
		twins, twinNotes, err := stage.Repeat(ctx, t)
		if err == nil {
			err = s.compare(stage.Outputs, twins)
		}
		switch {
		case errors.Is(err, ErrUnaffected):
			continue
		case err == nil:
		case lastResort || errors.Is(err, ErrNotRepeatable):
			s.assumeAll(stage)
			twinNotes = ""
		default:
			return nil, nil, false
		}
		notes = append(notes, [2]string{stage.Notes, twinNotes})
	}
	return s, notes, true
}

// dependentLines returns the lines of a text that its twin lacks, once the values and the stand-ins are masked.
func dependentLines(text, twin string, values, standIns *secret.Set) (lines []string) {
	same := map[string]bool{}
	for line := range strings.Lines(twin) {
		same[standIns.Text(strings.TrimSpace(line))] = true
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !same[values.Text(line)] {
			lines = append(lines, line)
		}
	}
	return lines
}

// sort goes through an object's dependent fields, and returns those that must be masked whole. A field needs no more
// than the search if it equals its twin once both are masked, as "Bearer ***" does: what is left then cannot depend on
// the value.
func (f *Sensitive) sort(o *manifest.Object, values, standIns, secrets *secret.Set) []fieldpath.Path {
	paths, sorted := f.unsearchable[o]
	if sorted {
		return paths
	}
	var index object.Index
	for _, r := range f.shadow.replacements(o) {
		value := index.Get(o.Body(), r.path...)
		if value == nil || o.IsSecret() && len(r.path) > 1 && (r.path[0] == "data" || r.path[0] == "stringData") {
			continue
		}
		if r.value != nil && reflect.DeepEqual(values.Value(value.Decode()), standIns.Value(r.value.Decode())) {
			continue
		}
		paths = append(paths, r.path)
		// Messages may quote the field. Most of what is only assumed to be dependent is ordinary text, such as an image.
		switch text := value.Text(); {
		case !secret.Distinctive(text) || f.names[text]:
		case f.shadow.assumed[o.Original()]:
			secrets.AddQuoted(text)
		default:
			secrets.AddDerived(text)
		}
	}
	f.unsearchable[o] = paths
	return paths
}

// Hides reports whether a field of some version of an object is, holds or lies in one that must be masked whole.
func (f *Sensitive) Hides(o *manifest.Object, path fieldpath.Path) bool {
	if f == nil {
		return false
	}
	paths, sorted := f.unsearchable[o]
	if !sorted {
		for _, r := range f.shadow.replacements(o) {
			paths = append(paths, r.path)
		}
	}
	return slices.ContainsFunc(paths, func(hidden fieldpath.Path) bool { return within(path, hidden) || within(hidden, path) })
}
