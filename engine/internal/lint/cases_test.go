package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// mutant is a valid object after one change.
type mutant struct {
	name string
	base *manifest.Object
	body map[string]any
}

func (m mutant) json(t testing.TB) []byte {
	data, err := json.Marshal(m.body)
	require.NoError(t, err)
	return data
}

func read(t testing.TB, file string) []*manifest.Object {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return parse(t, string(data))
}

func parse(t testing.TB, text string) []*manifest.Object {
	objects, findings := manifest.Parse("in.yaml", []byte(text))
	require.NoError(t, findings.Err())
	return objects
}

func mistakes(t testing.TB, valid []*manifest.Object) []mutant {
	data, err := os.ReadFile("testdata/mistakes.txt")
	require.NoError(t, err)
	var mutants []mutant
	var base *manifest.Object
	for line := range strings.Lines(string(data)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			base = valid[slices.IndexFunc(valid, func(o *manifest.Object) bool { return "["+o.ID().Name+"]" == line })]
		default:
			what, edits, _ := strings.Cut(line, " | ")
			m := mutant{base.ID().Kind + ": " + what, base, base.Map()}
			for text := range strings.SplitSeq(edits, " ; ") {
				edit(t, m.body, expand(base.ID(), text))
			}
			require.NotEqual(t, base.Map(), m.body, "%s changes nothing", m.name)
			mutants = append(mutants, m)
		}
	}
	return mutants
}

var letters = regexp.MustCompile(`<\d+>`)

func expand(id object.ID, text string) string {
	pod := strings.Join(kinds.PodSpecPath(id.Group, id.Kind), ".")
	text = strings.NewReplacer("$pod", pod, "$c", pod+".containers.0").Replace(text)
	return letters.ReplaceAllStringFunc(text, func(count string) string {
		n, _ := strconv.Atoi(strings.Trim(count, "<>"))
		return strings.Repeat("a", n)
	})
}

// removed stands for the absence of a value.
type removed struct{}

func edit(t testing.TB, body map[string]any, text string) {
	if path, value, ok := strings.Cut(text, " = "); ok {
		var parsed any
		data, err := yaml.YAMLToJSON([]byte(value))
		require.NoError(t, err, text)
		require.NoError(t, utiljson.Unmarshal(data, &parsed))
		replace(body, strings.Split(path, "."), parsed)
	} else if path, key, ok := strings.Cut(text, " -> "); ok {
		steps := strings.Split(path, ".")
		value := lookUp(body, steps)
		require.NotNil(t, value, text)
		replace(body, steps, removed{})
		replace(body, append(steps[:len(steps)-1], key), value)
	} else {
		replace(body, strings.Split(text[1:], "."), removed{})
	}
}

func lookUp(value any, path []string) any {
	for _, step := range path {
		value = children(value)[step]
	}
	return value
}

// children returns a map's values by key, or a list's by index.
func children(value any) map[string]any {
	fields, _ := value.(map[string]any)
	if items, ok := value.([]any); ok {
		fields = map[string]any{}
		for i, item := range items {
			fields[strconv.Itoa(i)] = item
		}
	}
	return fields
}

func replace(in any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if items, ok := in.([]any); ok {
		i, _ := strconv.Atoi(path[0])
		if i < 0 {
			return append(items, value)
		}
		items[i] = replace(items[i], path[1:], value)
		if items[i] == (removed{}) {
			return slices.Delete(items, i, i+1)
		}
		return items
	}
	fields := in.(map[string]any)
	fields[path[0]] = replace(fields[path[0]], path[1:], value)
	if fields[path[0]] == (removed{}) {
		delete(fields, path[0])
	}
	return fields
}

// sweep changes every field of every object in each of a few ways, with no thought for what it means.
func sweep(valid []*manifest.Object, variations func(value any) []any) []mutant {
	var mutants []mutant
	for _, base := range valid {
		var visit func(path []string, value any)
		visit = func(path []string, value any) {
			for _, other := range variations(value) {
				m := mutant{fmt.Sprintf("%s: %s = %T(%.20s)", base.ID(), strings.Join(path, "."), other, fmt.Sprint(other)), base, base.Map()}
				replace(m.body, path, other)
				mutants = append(mutants, m)
			}
			below := children(value)
			for _, step := range slices.Sorted(maps.Keys(below)) {
				visit(append(slices.Clone(path), step), below[step])
			}
		}
		body := base.Map()
		for _, key := range slices.Sorted(maps.Keys(body)) {
			if key != "apiVersion" && key != "kind" {
				visit([]string{key}, body[key])
			}
		}
	}
	return mutants
}

func variations(value any) []any {
	switch value := value.(type) {
	case string:
		return []any{removed{}, "", "Not Valid!", int64(7)}
	case int64:
		return []any{removed{}, int64(-1), int64(0), int64(1000000)}
	case bool:
		return []any{removed{}, !value}
	case []any:
		return []any{removed{}, []any{}, runtime.DeepCopyJSONValue(slices.Concat(value, value[:min(1, len(value))]))}
	}
	return []any{removed{}, map[string]any{}}
}
