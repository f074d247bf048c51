package origin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Index is what a run keeps so that it can say later where a field comes from. Making it costs no rendering.
type Index struct {
	// Charts has the chart sources by name.
	Charts map[string]*Chart
	// Steps has the step that made each version of an object, unless kx made that version by itself.
	Steps map[*manifest.Object]*project.Step
}

// Kind is a sort of cause. The order is that in which causes are listed.
type Kind int

// The sorts of causes.
const (
	Value Kind = iota
	Variable
	Manifest
	Patch
	Default
	Template
	Step
)

func (k Kind) String() string {
	return [...]string{"value", "variable", "manifest", "patch", "default", "template", "step"}[k]
}

// Cause is one thing that sets a field.
type Cause struct {
	Kind     Kind
	Position manifest.Position
	// Name is the path of a value or a default, or the name of a variable or a step.
	Name string
	// SetBy names what gave a variable its value, if that is in no file.
	SetBy string
	// Decides marks a value that does not show in the field, but chooses what the template writes there.
	Decides bool
	// Overridden marks a cause whose contribution a later step replaced.
	Overridden bool
}

// Causes returns what sets a field of one of the run's objects, the user's own files first.
func (x *Index) Causes(ctx context.Context, o *manifest.Object, field fieldpath.Path) (causes []Cause) {
	overridden := false
	add := func(more []Cause) {
		for i := range more {
			more[i].Overridden = overridden
		}
		causes = append(more, causes...)
	}
	for present := true; present; o = o.Previous() {
		if o.Previous() == nil {
			add(x.firstCauses(ctx, o, field))
			break
		}
		value := o.Body().Get(field...)
		var earlier fieldpath.Path
		earlier, present = counterpart(field, o.Body(), o.Previous().Body())
		before := o.Previous().Body().Get(earlier...)
		if !present || !object.Equal(value, before) {
			add(x.stepCauses(o, field))
			overridden = overridden || present && replaces(value, before)
		}
		field = earlier
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(a.Kind, b.Kind) })
	return causes
}

// replaces reports whether a step's value keeps no part of the one before it, such as the name of an image.
func replaces(value, before object.JSON) bool {
	if value.Type() >= object.Array {
		return false
	}
	isSeparator := func(r rune) bool { return r == ':' || r == '/' || r == '@' || r == ' ' || r == '\n' }
	return !slices.ContainsFunc(strings.FieldsFunc(scalarText(before), isSeparator), func(word string) bool { return count(scalarText(value), word) > 0 })
}

// firstCauses explains a field of an object as it was read or made.
func (x *Index) firstCauses(ctx context.Context, o *manifest.Object, field fieldpath.Path) []Cause {
	chart := x.Charts[o.Source()]
	switch {
	case o.Created():
		return x.stepCauses(o, field)
	case chart == nil:
		position, _ := o.Locate(field)
		return []Cause{{Kind: Manifest, Position: position}}
	}
	var causes []Cause
	t, values := chart.newTracer(ctx, o), chart.userValues()
	setters, deciders := split(t.userInfluences(ctx, field), func(i influence) bool { return !i.decides })
	for _, found := range slices.Concat(setters, deciders) {
		place := values.place(found.path)
		causes = append(causes, Cause{Kind: Value, Position: place.Position, Name: found.path.String(), Decides: found.decides})
		causes = append(causes, variableCauses(place)...)
	}
	// A field that is one of the user's values and nothing else has no room for a default.
	if len(setters) != 1 || setters[0].text() != scalarText(o.Body().Get(field...)) {
		for _, found := range t.defaultSetters(ctx, field) {
			causes = append(causes, Cause{Kind: Default, Position: chart.locateDefault(found.path), Name: found.path.String()})
		}
	}
	return append(causes, Cause{Kind: Template, Position: o.Position()})
}

func variableCauses(place project.Place) (causes []Cause) {
	for _, v := range place.Variables {
		causes = append(causes, Cause{Kind: Variable, Position: v.Position, Name: v.Name, SetBy: v.SetBy})
	}
	return causes
}

// stepCauses names the step that made a version of an object. If a field shows one of the step's settings, the line is
// that setting's.
func (x *Index) stepCauses(o *manifest.Object, field fieldpath.Path) []Cause {
	step, known := x.Steps[o]
	if !known {
		_, name := o.Locate(field)
		return []Cause{{Kind: Step, Name: name}}
	}
	cause := Cause{Kind: Step, Position: step.Locate(), Name: step.Name}
	if step.Use == "patch" {
		cause.Kind = Patch
	}
	text := readable(o.Body().Get(field...))
	var shown []fieldpath.Path
	eachLeaf(nil, step.With, func(path fieldpath.Path, leaf object.JSON) {
		if len(path) > 0 && (setting{value: leaf.Decode()}).showsIn(text) {
			shown = append(shown, path)
		}
	})
	// A patch may hold one text in several places. The right one ends in the same keys as the field.
	slices.SortStableFunc(shown, func(a, b fieldpath.Path) int { return commonEnding(b, field) - commonEnding(a, field) })
	if len(shown) > 0 && commonEnding(shown[0], field) > 0 {
		shown = shown[:1]
	}
	var variables []Cause
	for _, path := range slices.Backward(shown) {
		place := step.PlaceOfSetting(path)
		cause.Position, variables = place.Position, append(variableCauses(place), variables...)
	}
	return append(variables, cause)
}

// commonEnding counts the last steps that two paths share. Any two list indexes count as the same.
func commonEnding(a, b fieldpath.Path) (n int) {
	for n < min(len(a), len(b)) {
		x, y := a[len(a)-1-n], b[len(b)-1-n]
		if x != y && (!isIndex(x) || !isIndex(y)) {
			break
		}
		n++
	}
	return n
}
