package gitops

import (
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Values merges a chart's values as Helm does, and remembers where each was written. The zero value is empty.
type Values struct {
	merged map[string]any
	layers []layer
}

type layer struct {
	has   func(path fieldpath.Path) bool
	place func(path fieldpath.Path) manifest.Position
}

// Merge adds values in YAML or JSON over the earlier ones, and returns them as it read them.
func (v *Values) Merge(text []byte, place func(path fieldpath.Path) manifest.Position) (map[string]any, error) {
	values, err := load.ParseValues(text)
	if err != nil {
		return nil, err
	}
	v.merged = loader.MergeMaps(v.merged, fieldpath.Clone(values))
	v.layers = append(v.layers, layer{place: place, has: func(path fieldpath.Path) bool {
		_, found := fieldpath.Get(values, path)
		return found
	}})
	return values, nil
}

// MergeField adds the values that an object has in a field.
func (v *Values) MergeField(o Object, field fieldpath.Path) {
	if values := o.Body().Get(field...); values.Type() == object.Mapping {
		_, _ = v.Merge(values, func(path fieldpath.Path) manifest.Position { return o.Place(Below(field, path...)) }) // it is valid JSON
	}
}

// Set sets one value as Helm's --set does. parse is a function of Helm's strvals package.
func (v *Values) Set(name, value string, parse func(string, map[string]any) error, place func() manifest.Position) error {
	if v.merged == nil {
		v.merged = map[string]any{}
	}
	own := map[string]any{}
	if err := parse(name+"="+value, own); err != nil {
		return err
	}
	v.layers = append(v.layers, layer{
		has: func(path fieldpath.Path) bool {
			value, found := fieldpath.Get(own, path)
			return found && value != nil
		},
		place: func(fieldpath.Path) manifest.Position { return place() },
	})
	return parse(name+"="+value, v.merged)
}

// Replace makes the values take the place of a chart's defaults, and not only override them.
func (v *Values) Replace(defaults map[string]any) {
	if v.merged == nil {
		v.merged = map[string]any{}
	}
	unsetMissing(v.merged, defaults)
}

// unsetMissing relies on Helm to drop a default whose value is given as null.
func unsetMissing(values, defaults map[string]any) {
	for key, byDefault := range defaults {
		given, isMap := values[key].(map[string]any)
		if inner, ok := byDefault.(map[string]any); ok && isMap {
			unsetMissing(given, inner)
		} else if _, present := values[key]; !present {
			values[key] = nil
		}
	}
}

// Give hands the values to a chart.
func (v *Values) Give(chart *project.Chart) (err error) {
	chart.LocateValue = v.locate
	if len(v.merged) > 0 {
		chart.Values, err = object.Marshal(v.merged)
	}
	return err
}

// locate returns the place of the last layer that has a value, or else the nearest value above it.
func (v *Values) locate(path fieldpath.Path) manifest.Position {
	for end := len(path); end >= 0; end-- {
		for _, l := range slices.Backward(v.layers) {
			if l.has(path[:end]) {
				return l.place(path[:end])
			}
		}
	}
	return manifest.Position{}
}

// RemoteChart returns a chart of a chart repository or a registry. It takes no address that would make Helm run a plugin
// or read the user's own repositories by name.
func RemoteChart(repository, name, version string) (*project.Chart, error) {
	switch address := repository + name; {
	case HasPlaceholder(address + version):
		return nil, Unknown("only the cluster knows which chart it uses")
	case !project.IsURL(address) && !strings.HasPrefix(address, "oci://"):
		return nil, Unknownf("kx fetches no chart from %s", project.WithoutCredentials(repository))
	}
	return &project.Chart{Repo: repository, Chart: name, Version: version}, nil
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// ReleaseName returns a name that Helm takes even if a part of it is unknown.
func ReleaseName(name string) string { return variable.ReplaceAllString(name, "unknown") }
