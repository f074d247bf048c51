package load

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/internal/nearest"
)

// vocabulary is the text in which a chart can show that it knows a key which its values.yaml leaves out.
type vocabulary struct{ text string }

func vocabularyOf(chart *helm.Chart) vocabulary {
	var text strings.Builder
	render.Walk(chart, func(c *helm.Chart) {
		for _, template := range c.Templates {
			text.Write(template.Data)
		}
		// Files and values often hold templates too, for tpl.
		for _, file := range c.Raw {
			if !strings.HasPrefix(file.Name, "templates/") && !strings.HasPrefix(file.Name, "charts/") && !strings.HasSuffix(file.Name, ".md") {
				for line := range strings.Lines(string(file.Data)) {
					if strings.Contains(line, "{{") {
						text.WriteString(line)
					}
				}
			}
		}
		text.Write(c.Schema)
		for _, dependency := range c.Metadata.Dependencies {
			text.WriteString(" .Values." + strings.ReplaceAll(dependency.Condition, ",", " .Values.") + " ")
		}
	})
	return vocabulary{text.String()}
}

func (v vocabulary) has(pattern string) bool { return regexp.MustCompile(pattern).MatchString(v.text) }

// names reports whether a template or a schema names a key.
func (v vocabulary) names(key string, topLevel bool) bool {
	before := `\.`
	if topLevel {
		before = `(Values\)?|\$\w+)\.`
	}
	return strings.Contains(v.text, `"`+key+`"`) || strings.Contains(v.text, "."+key) && v.has(before+regexp.QuoteMeta(key)+`\b`)
}

// usesWhole reports whether a template takes a mapping as a whole, as with toYaml, so that any key may be in it.
func (v vocabulary) usesWhole(key string) bool {
	return strings.Contains(v.text, `"`+key+`"`) || v.has(`\.`+regexp.QuoteMeta(key)+`[^.\w]`)
}

// defaultsOf returns a chart's default values with those of its subcharts under their names, enabled or not.
func defaultsOf(chart *helm.Chart) map[string]any {
	defaults := maps.Clone(chart.Values)
	if defaults == nil {
		defaults = map[string]any{}
	}
	for _, subchart := range chart.Dependencies() {
		names := []string{subchart.Name()}
		for _, dependency := range chart.Metadata.Dependencies {
			if dependency.Name == subchart.Name() && dependency.Alias != "" {
				names = append(names, dependency.Alias)
			}
		}
		for _, name := range names {
			own, _ := defaults[name].(map[string]any)
			defaults[name] = subchartValues(loader.MergeMaps(defaultsOf(subchart), own))
		}
	}
	return defaults
}

// subchartValues marks the defaults of a subchart, whose keys are top-level ones to its templates.
type subchartValues map[string]any

// unknownValues describes each given value that the chart seems to have no use for. It never quotes a value.
func unknownValues(chart *helm.Chart, given map[string]any) (messages []string) {
	if len(given) == 0 {
		return nil
	}
	words := vocabularyOf(chart)
	var check func(given, defaults map[string]any, path []string, topLevel, open bool)
	check = func(given, defaults map[string]any, path []string, topLevel, open bool) {
		for _, key := range slices.Sorted(maps.Keys(given)) {
			here := append(slices.Clip(path), key)
			fallback, known := defaults[key]
			subchart, isSubchart := fallback.(subchartValues)
			mapping, wantsMapping := fallback.(map[string]any)
			below, isMapping := given[key].(map[string]any)
			switch {
			case topLevel && (key == "global" || key == "tags"), given[key] == nil && known:
			case isSubchart && isMapping:
				check(below, subchart, here, true, false)
			case len(mapping) > 0 && isMapping:
				check(below, mapping, here, false, open || words.usesWhole(key))
			case wantsMapping && len(mapping) > 0 && !words.usesWhole(key):
				messages = append(messages, fmt.Sprintf("the chart expects a mapping for the value %s, with keys such as %s",
					strings.Join(here, "."), slices.Sorted(maps.Keys(mapping))[0]))
			case known || words.names(key, topLevel):
			default:
				message := "the chart does not know the value " + strings.Join(here, ".")
				if match, ok := nearest.Match(key, slices.Collect(maps.Keys(defaults))); ok {
					messages = append(messages, fmt.Sprintf("%s; did you mean %q?", message, match))
				} else if !open {
					messages = append(messages, message)
				}
			}
		}
	}
	check(given, defaultsOf(chart), nil, true, words.has(`(toYaml|toJson|range[^}]*)\s+\$?\.Values[^.\w]`))
	return messages
}
