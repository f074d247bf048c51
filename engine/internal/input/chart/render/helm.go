package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// helmFunctions are those that Helm adds to sprig's, or replaces, less the commonest.
var helmFunctions = []string{
	"mustToYaml", "toYamlPretty", "fromYamlArray", "mustToJson", "fromJson", "fromJsonArray",
	"toToml", "mustToToml", "fromToml", "mustToDuration", "durationSeconds", "durationMilliseconds", "durationMicroseconds",
	"durationNanoseconds", "durationMinutes", "durationHours", "durationDays", "durationWeeks", "durationRoundTo", "durationTruncateTo",
}

// sharedFunctions returns the functions that are the same in every rendering.
func sharedFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	for _, name := range helmFunctions {
		functions[name] = func(args ...any) (any, error) { return callHelm(name, args) }
	}
	maps.Copy(functions, template.FuncMap{
		// Going through callHelm for these three would double the time of a rendering. As in Helm, they do not fail.
		"toYaml": func(value any) string {
			text, _ := yaml.Marshal(value)
			return strings.TrimSuffix(string(text), "\n")
		},
		"toJson": func(value any) string {
			text, _ := json.Marshal(value)
			return string(text)
		},
		"fromYaml": func(text string) map[string]any {
			values := map[string]any{}
			if err := yaml.Unmarshal([]byte(text), &values); err != nil {
				values["Error"] = err.Error()
			}
			return values
		},
		"getHostByName": func(string) string { return "" },
		"lookup":        func(_, _, _, _ string) map[string]any { return map[string]any{} },
		"fail":          func(message string) (string, error) { return "", failure(message) },
		"required": func(message string, value any) (any, error) {
			if value == nil || value == "" {
				return nil, failure(message)
			}
			return value, nil
		},
		// Sprig gives a map's keys and values in an order that differs from run to run.
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
		// These are Go's own. They are listed so that the limits cover them.
		"print": fmt.Sprint, "println": fmt.Sprintln, "html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	return functions
}

// callHelm calls one of Helm's functions. Helm exports none of them, so its engine runs a template with that one call.
func callHelm(name string, args []any) (result any, err error) {
	var text strings.Builder
	for i := range args {
		fmt.Fprintf(&text, " (argument %d)", i)
	}
	chart := &helm.Chart{
		Metadata:  &helm.Metadata{Name: "helm"},
		Templates: []*common.File{{Name: name, Data: []byte("{{result (" + name + text.String() + ")}}")}},
	}
	_, err = engine.Engine{CustomTemplateFuncs: template.FuncMap{
		"argument": func(i int) any { return args[i] },
		"result":   func(value any) string { result = value; return "" },
	}}.RenderWithContext(context.Background(), chart, nil)
	if err != nil {
		// Helm's last line is the cause, and those before it are about the template above.
		return nil, failure(name + ": " + strings.TrimSpace(err.Error()[strings.LastIndex(err.Error(), "\n")+1:]))
	}
	return result, nil
}

// scopes returns the data that Helm gives to the templates of each chart and subchart, by their templates folder.
func (c *Configured) scopes(ctx context.Context, in Input) (map[string]common.Values, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = in.KubeVersion, in.APIs
	scopes := map[string]common.Values{}
	_, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{
		"scope": func(basePath string, scope common.Values) string { scopes[basePath] = scope; return "" },
	}}.RenderWithContext(ctx, withTemplate(c.Helm, "{{scope .Template.BasePath .}}"), common.Values{
		"Capabilities": capabilities,
		// Templates may change the values.
		"Values": common.Values(fieldpath.Clone(c.Values)),
		"Release": map[string]any{
			"Name": in.Release.Name, "Namespace": in.Release.Namespace, "Service": "Helm",
			"Revision": in.Release.Revision, "IsUpgrade": in.Release.Upgrade, "IsInstall": !in.Release.Upgrade,
		},
	})
	return scopes, err
}

// withTemplate returns a copy of a chart in which it and each subchart have only the given template.
func withTemplate(chart *helm.Chart, text string) *helm.Chart {
	copied := *chart
	copied.Templates = []*common.File{{Name: "templates/scope", Data: []byte(text)}}
	var subcharts []*helm.Chart
	for _, subchart := range chart.Dependencies() {
		subcharts = append(subcharts, withTemplate(subchart, text))
	}
	copied.SetDependencies(subcharts...)
	return &copied
}
