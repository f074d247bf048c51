package origin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Effect says what a value does to a chart's output.
type Effect string

// The effects.
const (
	// SetsFields is the usual one.
	SetsFields Effect = "sets-fields"
	// RepeatsDefault is that of a value which sets fields to what they would be without it.
	RepeatsDefault Effect = "repeats-default"
	// FeatureOff is that of a value which the chart knows, and has no use for with the other values as they are.
	FeatureOff Effect = "feature-off"
	// Unknown is that of a value which changes nothing, and which the chart does not know.
	Unknown Effect = "unknown"
	// Checked is that of a value which shows in no object, though the chart reads it: for its notes, or to refuse others.
	Checked Effect = "read-only"
)

// Reach is what one value does.
type Reach struct {
	// Causes has the line that gives the value, with its variables, and then the lines that it overrides.
	Causes []Cause
	Effect Effect
	Fields []Field
}

// Field is a field of an object. Path is empty if the value decides whether the object is there at all.
type Field struct {
	Object *manifest.Object
	Path   fieldpath.Path
	// Overridden says that a step has since put something else there.
	Overridden bool
}

// reach returns the fields of the chart's objects that depend on the value at a path, which may be a default.
func (c *Chart) reach(ctx context.Context, written string) (Reach, error) {
	declared := declarationsOf(c.Helm)
	path, err := c.findValue(written, declared)
	if err != nil {
		return Reach{}, err
	}
	var reach Reach
	for i, place := range c.userValues().places(path) {
		reach.Causes = append(reach.Causes, Cause{Kind: Value, Position: place.Position, Name: path.String(), Overridden: i > 0})
		reach.Causes = append(reach.Causes, variableCauses(place)...)
	}
	_, given := fieldpath.Get(c.Given, path)
	if _, hasDefault := fieldpath.Get(declared.defaults, path); hasDefault {
		reach.Causes = append(reach.Causes, Cause{Kind: Default, Position: c.locateDefault(path), Name: path.String(), Overridden: given})
	}

	settings := c.defaultSettings()
	if given {
		settings = settingsOf(c.Given)
	}
	inside, _ := split(settings, func(s setting) bool { return within(s.path, path) })
	variants, read := c.variants(ctx, mark(inside))
	if given {
		rendering, err := c.Render(ctx, without(c.Given, path), "")
		if err == nil {
			variants = append(variants, rendering)
		}
		read = read || err != nil
	}
	reach.Fields = c.Rendered.fieldsChangedIn(variants)
	changes := slices.ContainsFunc(variants, func(r Rendering) bool { return !r.equal(c.Rendered) })
	isWithin := func(unused fieldpath.Path) bool { return within(path, unused) }
	switch {
	case c.repeatsDefault(path, declared.defaults):
		reach.Effect = RepeatsDefault
	case len(reach.Fields) > 0:
		reach.Effect = SetsFields
	case changes && len(inside) == 1 && inside[0].value == false:
		reach.Effect = FeatureOff
	case changes || read:
		reach.Effect = Checked
	case given && slices.ContainsFunc(c.unusedPaths(ctx, declared, Thorough), isWithin):
		reach.Effect = Unknown
	default:
		reach.Effect = FeatureOff
	}
	return reach, ctx.Err()
}

func (c *Chart) findValue(written string, declared *declarations) (fieldpath.Path, error) {
	pattern, err := fieldpath.ParsePattern(written)
	if err != nil {
		return nil, fmt.Errorf("the path %q: %w", written, err)
	}
	found := pattern.Find(c.Given)
	if len(found) == 0 {
		found = pattern.Find(declared.defaults)
	}
	switch len(found) {
	case 0:
		nearest := pattern.Nearest(declared.defaults)
		if len(nearest) == 0 {
			nearest = fieldpath.Path{written}
		}
		return nil, fmt.Errorf("neither your values nor the chart's have %s%s", written, declared.suggestion(nearest))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%s matches %d values; name one of them, such as %s", written, len(found), found[0])
}

// variants returns renderings that between them have every setting of a group changed, as far as the chart allows.
func (c *Chart) variants(ctx context.Context, group []marked) (renderings []Rendering, refused bool) {
	if len(group) == 0 || ctx.Err() != nil {
		return nil, false
	}
	rendering, err := c.Render(ctx, withMarks(c.Given, group), "")
	if text, isText := group[0].value.(string); err != nil && len(group) == 1 && isText {
		rendering, err = c.Render(ctx, withMarks(c.Given, []marked{{group[0].setting, Alike(text)}}), "")
	}
	if err == nil {
		return []Rendering{rendering}, false
	}
	if len(group) == 1 {
		return nil, true
	}
	first, firstRefused := c.variants(ctx, group[:len(group)/2])
	second, secondRefused := c.variants(ctx, group[len(group)/2:])
	return append(first, second...), firstRefused || secondRefused
}

// fieldsChangedIn returns the fields that some variant lacks or has otherwise.
func (r Rendering) fieldsChangedIn(variants []Rendering) (fields []Field) {
	for _, o := range r.Objects {
		changed := map[string]fieldpath.Path{}
		for _, variant := range variants {
			other := variant.counterpart(o, r)
			if other == nil {
				changed[""] = nil
				continue
			}
			for _, path := range changedFields(nil, o.Body(), other.Body()) {
				changed[path.String()] = path
			}
		}
		// A field inside one that is missing altogether says more, so only the innermost are listed.
		names := slices.Sorted(maps.Keys(changed))
		for _, name := range names {
			if !slices.ContainsFunc(names, func(other string) bool { return other != name && fieldpath.Within(other, name) }) {
				fields = append(fields, Field{Object: o, Path: changed[name]})
			}
		}
	}
	return fields
}

// follow returns where the fields of a chart's objects are once the steps have run, less those that are gone.
func follow(fields []Field, final []*manifest.Object) (followed []Field) {
	latest := map[*manifest.Object]*manifest.Object{}
	for _, o := range final {
		latest[o.Original()] = o
	}
	for _, field := range fields {
		o := latest[field.Object.Original()]
		if o == nil {
			continue
		}
		if path, kept := counterpart(field.Path, field.Object.Body(), o.Body()); kept {
			before, after := field.Object.Body().Get(field.Path...), o.Body().Get(path...)
			followed = append(followed, Field{o, path, string(before) != string(after) && replaces(after, before)})
		}
	}
	return followed
}
