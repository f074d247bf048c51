package origin

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Chart is a chart source that can be rendered again with other values.
type Chart struct {
	Source project.Source
	// Helm is the chart with all its subcharts, enabled or not. Dir is its folder, and empty if it was downloaded.
	Helm *helm.Chart
	Dir  string
	// Files are the user's values files, in order. Given is what they and the source's own values come to.
	Files []ValuesFile
	Given map[string]any
	// Rendered is what the chart made of Given.
	Rendered Rendering
	// Render renders other values, with all else held fixed. If template is the file of one of the objects, it may
	// leave out the other templates.
	Render func(ctx context.Context, values map[string]any, template string) (Rendering, error)
}

// ValuesFile is a values file in the clear.
type ValuesFile struct {
	Name string
	Text []byte
}

// Rendering is a chart's output.
type Rendering struct {
	Objects []*manifest.Object
	Notes   string
}

func (r Rendering) equal(other Rendering) bool {
	return r.Notes == other.Notes && slices.EqualFunc(r.Objects, other.Objects, func(a, b *manifest.Object) bool { return object.Equal(a.Body(), b.Body()) })
}

// counterpart returns the object that stands where another rendering has o, or nil. Its name may differ.
func (r Rendering) counterpart(o *manifest.Object, in Rendering) *manifest.Object {
	siblings := func(all []*manifest.Object) []*manifest.Object {
		return slices.DeleteFunc(slices.Clone(all), func(other *manifest.Object) bool {
			return other.Position().File != o.Position().File || other.Ref().Kind != o.Ref().Kind
		})
	}
	candidates, peers := siblings(r.Objects), siblings(in.Objects)
	if i := slices.IndexFunc(candidates, func(other *manifest.Object) bool { return other.Ref() == o.Ref() }); i >= 0 {
		return candidates[i]
	}
	if i := slices.Index(peers, o); i >= 0 && len(candidates) == len(peers) {
		return candidates[i]
	}
	return nil
}

// setting is one scalar, or one empty collection, among a chart's values.
type setting struct {
	path  fieldpath.Path
	value any
	// list is the outermost list on the path, for a default. Helm does not merge lists, so to change one item is to
	// give them all.
	list any
}

func settingsOf(values map[string]any) (settings []setting) {
	fieldpath.EachLeaf(values, func(path fieldpath.Path, value any) {
		if len(path) > 0 {
			settings = append(settings, setting{path: slices.Clone(path), value: value})
		}
	})
	return settings
}

// keysOf returns a path up to its first list index.
func keysOf(path fieldpath.Path) fieldpath.Path {
	if i := slices.IndexFunc(path, isIndex); i >= 0 {
		return path[:i]
	}
	return path
}

func isIndex(step any) bool {
	_, is := step.(int)
	return is
}

func lastKey(path fieldpath.Path) string {
	for _, step := range slices.Backward(path) {
		if key, isKey := step.(string); isKey {
			return key
		}
	}
	return ""
}

// defaultSettings returns the chart's defaults that the user does not override.
func (c *Chart) defaultSettings() (settings []setting) {
	defaults := defaultsOf(c.Helm)
	for _, s := range settingsOf(defaults) {
		keys := keysOf(s.path)
		if overrides(c.Given, keys) {
			continue
		}
		if len(keys) < len(s.path) {
			s.list, _ = fieldpath.Get(defaults, keys)
		}
		settings = append(settings, s)
	}
	return settings
}

// overrides reports whether values set a key, or put something other than a mapping on the way to it.
func overrides(values map[string]any, keys fieldpath.Path) bool {
	for _, key := range keys {
		value, present := values[key.(string)]
		if !present {
			return false
		}
		mapping, isMapping := value.(map[string]any)
		if !isMapping {
			return true
		}
		values = mapping
	}
	return true
}

// subcharts returns a chart's subcharts by the keys that their values go under.
func subcharts(chart *helm.Chart) map[string]*helm.Chart {
	byKey := map[string]*helm.Chart{}
	for _, subchart := range chart.Dependencies() {
		keys := 0
		for _, dependency := range chart.Metadata.Dependencies {
			switch {
			case dependency.Name != subchart.Name():
				continue
			case dependency.Alias != "":
				byKey[dependency.Alias] = subchart
			default:
				byKey[dependency.Name] = subchart
			}
			keys++
		}
		if keys == 0 {
			byKey[subchart.Name()] = subchart
		}
	}
	return byKey
}

// defaultsOf returns a chart's default values with those of its subcharts. The caller must not change them.
func defaultsOf(chart *helm.Chart) map[string]any {
	defaults := map[string]any{}
	maps.Copy(defaults, chart.Values)
	for key, subchart := range subcharts(chart) {
		own, _ := defaults[key].(map[string]any)
		defaults[key] = loader.MergeMaps(defaultsOf(subchart), own)
	}
	return defaults
}

// locateDefault returns the line of the values.yaml, the chart's or a subchart's, that gives a default.
func (c *Chart) locateDefault(at fieldpath.Path) manifest.Position {
	chart, folder := c.Helm, c.Helm.Name()
	if c.Dir != "" {
		folder = filepath.ToSlash(c.Dir)
	}
	for len(at) > 1 {
		key, _ := at[0].(string)
		subchart := subcharts(chart)[key]
		if _, own := fieldpath.Get(chart.Values, at); own || subchart == nil {
			break
		}
		chart, folder, at = subchart, path.Join(folder, "charts", subchart.Name()), at[1:]
	}
	file := ValuesFile{Name: filepath.FromSlash(path.Join(folder, "values.yaml"))}
	for _, raw := range chart.Raw {
		if raw.Name == "values.yaml" {
			file.Text = raw.Data
		}
	}
	if position, found := file.parse().locate(at); found {
		return position
	}
	return manifest.Position{File: file.Name}
}

// parsedValues is a values file with its lines.
type parsedValues struct {
	ValuesFile
	documents []*manifest.Document
	lines     []string
	index     *object.Index
}

func (f ValuesFile) parse() parsedValues {
	documents, _ := manifest.File{Name: f.Name}.Documents(f.Text) // Helm has read it
	return parsedValues{f, documents, strings.SplitAfter(string(f.Text), "\n"), &object.Index{}}
}

func (f parsedValues) locate(path fieldpath.Path) (manifest.Position, bool) {
	for _, document := range slices.Backward(f.documents) {
		if f.index.Get(document.Value, path...) != nil {
			return document.Locate(path), true
		}
	}
	return manifest.Position{}, false
}

func (f parsedValues) line(number int) string {
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return f.lines[number-1]
}

// userValues finds the lines of the user's values.
type userValues struct {
	source project.Source
	files  []parsedValues
}

func (c *Chart) userValues() userValues {
	values := userValues{source: c.Source}
	for _, file := range c.Files {
		values.files = append(values.files, file.parse())
	}
	return values
}

// places returns every place that gives a value, the one that counts first.
func (u userValues) places(path fieldpath.Path) (places []project.Place) {
	if u.source.Helm.Values.Get(path...) != nil {
		place := u.source.Helm.PlaceOfValue(path)
		if place.Position.File == "" {
			place.Position = u.source.Position
		}
		places = append(places, place)
	}
	for _, file := range slices.Backward(u.files) {
		if position, found := file.locate(path); found {
			places = append(places, project.Place{Position: position})
		}
	}
	return places
}

func (u userValues) place(path fieldpath.Path) project.Place {
	if places := u.places(path); len(places) > 0 {
		return places[0]
	}
	return project.Place{Position: u.source.Position}
}
