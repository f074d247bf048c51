// Package chartvalues makes up a user's values from a chart's defaults, for the tools that measure kx on real charts.
package chartvalues

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Setting is one value, at a path of keys.
type Setting struct {
	Path  fieldpath.Path
	Value any
}

// Defaults returns the content of the values.yaml in a chart's folder.
func Defaults(chart string) (defaults map[string]any, _ error) {
	text, err := os.ReadFile(filepath.Join(chart, "values.yaml"))
	if err != nil {
		return nil, err
	}
	return defaults, yaml.Unmarshal(text, &defaults)
}

// Changed returns every string, number and boolean of the defaults with another value, in a random order. It leaves out
// the items of lists.
func Changed(defaults map[string]any, random *rand.Rand) (settings []Setting) {
	fieldpath.EachLeaf(defaults, func(path fieldpath.Path, value any) {
		if slices.ContainsFunc(path, func(step any) bool { _, isIndex := step.(int); return isIndex }) {
			return
		}
		switch value := value.(type) {
		case bool:
			settings = append(settings, Setting{slices.Clone(path), !value})
		case float64:
			settings = append(settings, Setting{slices.Clone(path), value + float64(1+random.IntN(3))})
		case string:
			if !strings.Contains(value, "\n") {
				settings = append(settings, Setting{slices.Clone(path), fmt.Sprintf("%sv%d", value, 100+random.IntN(900))})
			}
		}
	})
	random.Shuffle(len(settings), func(i, j int) { settings[i], settings[j] = settings[j], settings[i] })
	return settings
}

// YAML returns a values file with the settings.
func YAML(settings ...Setting) []byte {
	values := map[string]any{}
	for _, s := range settings {
		fieldpath.Put(values, s.Path, s.Value)
	}
	text, _ := yaml.Marshal(values) // they came from YAML
	return text
}
