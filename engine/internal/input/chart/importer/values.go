package importer

import (
	"encoding/json"
	"maps"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/internal/object"
)

// withNumbers turns the record's numbers into integers and floats, which YAML would otherwise write as text.
func withNumbers(values map[string]any) map[string]any {
	var convert func(value any) any
	convert = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			converted := make(map[string]any, len(value))
			for key, member := range value {
				converted[key] = convert(member)
			}
			return converted
		case []any:
			converted := make([]any, len(value))
			for i, element := range value {
				converted[i] = convert(element)
			}
			return converted
		case json.Number:
			if integer, err := value.Int64(); err == nil {
				return integer
			}
			float, _ := value.Float64() // the record is valid JSON
			return float
		}
		return value
	}
	return convert(values).(map[string]any)
}

// reusedDefaults returns the values that would turn effective, which the chart has today, into those that the release has.
// After "helm upgrade --reuse-values", a release keeps the defaults of its former chart, and its record holds them.
func reusedDefaults(record *chart.HelmRecord, effective map[string]any) map[string]any {
	installed, err := util.CoalesceValues(&helm.Chart{Metadata: &record.Chart.Metadata, Values: record.Chart.Values}, record.Values)
	if err != nil || effective == nil {
		return nil
	}
	return overrides(effective, installed)
}

// overrides returns the values that turn from into to. A null removes a default.
func overrides(from, to map[string]any) map[string]any {
	changes := map[string]any{}
	for key, value := range from {
		if _, kept := to[key]; !kept && value != nil {
			changes[key] = nil
		}
	}
	for key, wanted := range to {
		had, hadMap := from[key].(map[string]any)
		if wantedMap, isMap := wanted.(map[string]any); isMap && hadMap {
			if below := overrides(had, wantedMap); len(below) > 0 {
				changes[key] = below
			}
		} else if !object.Equal(object.Encode(from[key]), object.Encode(wanted)) {
			changes[key] = wanted
		}
	}
	return changes
}

func leafPaths(values map[string]any, prefix string) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if below, _ := values[key].(map[string]any); len(below) > 0 {
			paths = append(paths, leafPaths(below, prefix+key+".")...)
		} else {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
