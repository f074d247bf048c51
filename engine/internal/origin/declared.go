package origin

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// declarations is what a chart's values.yaml files and schemas say of which values exist.
type declarations struct {
	chart    *helm.Chart
	defaults map[string]any
	schemas  map[*helm.Chart]object.JSON
}

func declarationsOf(chart *helm.Chart) *declarations {
	return &declarations{chart, defaultsOf(chart), map[*helm.Chart]object.JSON{}}
}

// standing is how far a chart declares a path.
type standing struct {
	// depth counts the path's declared steps.
	depth int
	// keys are the declared ones at that depth. There are none where the chart takes whatever it is given, as under
	// "podAnnotations: {}".
	keys []string
}

func (d *declarations) standingOf(path fieldpath.Path) standing {
	if _, declared := fieldpath.Get(d.defaults, path); declared {
		return standing{depth: len(path)}
	}
	found := d.walk(d.chart, d.defaults, path)
	// A global value reaches every subchart.
	if path[0] == "global" {
		for key := range subcharts(d.chart) {
			inside := d.standingOf(slices.Concat(fieldpath.Path{key}, path))
			found = found.merge(standing{inside.depth - 1, inside.keys})
		}
	}
	// Helm itself gives these a meaning, and one file of global values often serves several charts.
	if found.depth == 0 && (path[0] == "global" || path[0] == "tags") {
		return standing{depth: 1}
	}
	return found
}

// merge returns the deeper of two standings.
func (s standing) merge(other standing) standing {
	switch {
	case other.depth > s.depth:
		return other
	case other.depth == s.depth:
		s.keys = slices.Concat(s.keys, other.keys)
	}
	return s
}

func (d *declarations) walk(chart *helm.Chart, defaults map[string]any, path fieldpath.Path) (found standing) {
	// The items of a default list are examples, and declare nothing.
	for mapping := defaults; found.depth < len(keysOf(path)); found.depth++ {
		value, present := mapping[path[found.depth].(string)]
		if !present {
			found.keys = slices.Collect(maps.Keys(mapping))
			break
		}
		mapping, _ = value.(map[string]any)
	}
	if _, parsed := d.schemas[chart]; !parsed {
		d.schemas[chart], _ = object.Parse(chart.Schema) // no schema, or a broken one, declares nothing
	}
	found = found.merge(inSchema(d.schemas[chart], d.schemas[chart], path, maxReferences))
	key, _ := path[0].(string)
	if subchart := subcharts(chart)[key]; subchart != nil && len(path) > 1 {
		own, _ := defaults[key].(map[string]any)
		inside := d.walk(subchart, own, path[1:])
		found = found.merge(standing{inside.depth + 1, inside.keys})
	}
	return found
}

// maxReferences ends a schema's cycle of references.
const maxReferences = 8

// inSchema follows a path through a JSON Schema.
func inSchema(root, schema object.JSON, path fieldpath.Path, references int) (found standing) {
	if len(path) == 0 || schema.Type() != object.Mapping {
		return found
	}
	for key := range schema.Field("properties").Members() {
		found.keys = append(found.keys, key.Text())
	}
	children := []object.JSON{schema.Field("items")}
	if key, isKey := path[0].(string); isKey {
		children = []object.JSON{schema.Field("properties").Field(key)}
		if children[0] == nil && found.keys == nil {
			children = []object.JSON{schema.Field("additionalProperties")}
			for _, pattern := range schema.Field("patternProperties").Members() {
				children = append(children, pattern)
			}
		}
	}
	for _, child := range children {
		if child.Type() == object.Mapping {
			inside := inSchema(root, child, path[1:], maxReferences)
			found = found.merge(standing{inside.depth + 1, inside.keys})
		}
	}
	if references == 0 {
		return found
	}
	alternatives := slices.Concat(schema.Field("allOf").List(), schema.Field("anyOf").List(), schema.Field("oneOf").List())
	for _, alternative := range append(alternatives, referenced(root, schema.Field("$ref").Text())) {
		found = found.merge(inSchema(root, alternative, path, references-1))
	}
	return found
}

// referenced returns the part of a schema that a reference inside it names, or nil.
func referenced(root object.JSON, reference string) object.JSON {
	pointer, local := strings.CutPrefix(reference, "#/")
	if !local {
		return nil
	}
	for step := range strings.SplitSeq(pointer, "/") {
		if index, err := strconv.Atoi(step); err == nil && root.Type() == object.Array {
			root = root.Get(index)
		} else {
			root = root.Field(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
	}
	return root
}
