package origin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// Explanation says what sets a field. If a step has removed the field, that step is the one cause.
type Explanation struct {
	Field
	Causes []Cause
}

// Why explains each field that a pattern matches, in the object that is named KIND/NAME or KIND/NAMESPACE/NAME.
func (x *Index) Why(ctx context.Context, objects []*manifest.Object, name, field string) ([]Explanation, error) {
	o, err := findObject(objects, name)
	if err != nil {
		return nil, err
	}
	pattern, err := fieldpath.ParsePattern(field)
	if err != nil {
		return nil, fmt.Errorf("the field %q: %w", field, err)
	}
	var all []Explanation
	for _, path := range pattern.Find(o.Map()) {
		all = append(all, Explanation{Field{Object: o, Path: path}, x.Causes(ctx, o, path)})
	}
	for version := o; all == nil && version.Previous() != nil; version = version.Previous() {
		for _, path := range pattern.Find(version.Previous().Map()) {
			all = append(all, Explanation{Field{Object: o, Path: path}, x.stepCauses(version, path)})
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s has no field %s%s", o.Ref(), field, suggestField(o, pattern.Nearest(o.Map())))
	}
	return all, ctx.Err()
}

func suggestField(o *manifest.Object, path fieldpath.Path) string {
	for len(path) > 1 && o.Body().Get(path[:len(path)-1]...) == nil {
		path = path[:len(path)-1]
	}
	if len(path) == 0 || o.Body().Get(path...) != nil {
		return ""
	}
	var keys []string
	for key := range o.Body().Get(path[:len(path)-1]...).Members() {
		keys = append(keys, key.Text())
	}
	if match, near := nearest.Match(lastKey(path), keys); near {
		return fmt.Sprintf("; did you mean %s?", below(path[:len(path)-1], match))
	}
	return ""
}

func findObject(objects []*manifest.Object, written string) (*manifest.Object, error) {
	parts := strings.Split(written, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return nil, fmt.Errorf("%q names no object; write KIND/NAME or KIND/NAMESPACE/NAME, as in Deployment/web", written)
	}
	kind, name := parts[0], parts[len(parts)-1]
	var found []*manifest.Object
	kinds, names := map[string]bool{}, map[string]bool{}
	for _, o := range objects {
		id := o.ID()
		kinds[id.Kind] = true
		if !strings.EqualFold(id.Kind, kind) && !strings.EqualFold(id.Kind+"."+id.Group, kind) {
			continue
		}
		names[id.Name] = true
		if id.Name == name && (len(parts) == 2 || id.Namespace == parts[1] || id.Namespace == "") {
			found = append(found, o)
		}
	}
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("the input has no %s%s", kind, project.Suggest(kind, slices.Sorted(maps.Keys(kinds))))
	case len(found) == 0 && names[name]:
		return nil, fmt.Errorf("the input has no %s %s in the namespace %s", kind, name, parts[1])
	case len(found) == 0:
		if match, near := nearest.Match(name, slices.Sorted(maps.Keys(names))); near {
			return nil, fmt.Errorf("the input has no %s %s; did you mean %q?", kind, name, match)
		}
		return nil, fmt.Errorf("the input has no %s %s; it has %s", kind, name, phrase.Some(slices.Sorted(maps.Keys(names))))
	}
	// A chart's hook may share its identity with an ordinary object, which comes first.
	if other := slices.IndexFunc(found, func(o *manifest.Object) bool { return o.ID() != found[0].ID() }); other >= 0 {
		return nil, fmt.Errorf("%s may be %s or %s; write KIND/NAMESPACE/NAME, or KIND.GROUP for the kind", written, found[0].Ref(), found[other].Ref())
	}
	return found[0], nil
}

// WhyValue says what a value of a chart source does, in the objects as they are after the run's steps.
func (x *Index) WhyValue(ctx context.Context, objects []*manifest.Object, source, path string) (Reach, error) {
	chart := x.Charts[source]
	if chart == nil {
		return Reach{}, fmt.Errorf("no source with a chart is named %q%s", source, project.Suggest(source, slices.Sorted(maps.Keys(x.Charts))))
	}
	reach, err := chart.reach(ctx, path)
	reach.Fields = follow(reach.Fields, objects)
	return reach, err
}
