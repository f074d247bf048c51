package mutate

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// A change says what it did to a place, or nothing if it does not apply there.
var changes = []func(*Generator, place) string{
	remove, empty, outOfRange, badCharacters, otherEnumValue, duplicateItem, addSibling,
}

func (p place) set(value any) string {
	if p.replace == nil {
		return ""
	}
	p.replace(value)
	return "set to " + show(value)
}

func remove(_ *Generator, p place) string {
	if p.remove == nil {
		return ""
	}
	p.remove()
	return "removed"
}

func empty(_ *Generator, p place) string {
	switch p.value.(type) {
	case string:
		return p.set("")
	case int64:
		return p.set(int64(0))
	case []any:
		return p.set([]any{})
	case map[string]any:
		return p.set(map[string]any{})
	}
	return ""
}

func outOfRange(g *Generator, p place) string {
	switch value := p.value.(type) {
	case int64:
		return p.set(pick(g, []int64{-1, 101, 65536, 1<<31 - 1, 1 << 31, value * 100}))
	case string:
		if isQuantity(p.schema) {
			return p.set(pick(g, []string{"-1", "0", "1m", "1500m", "100Ti"}))
		}
		return p.set(value + strings.Repeat("a", pick(g, []int{64, 256})))
	}
	return ""
}

func badCharacters(g *Generator, p place) string {
	spoil := func(text string) string {
		return pick(g, []string{"Not Valid!", strings.ToUpper(text), text + "_x", text + "/x/y", text + " ", "-" + text, "../" + text, "*", "é" + text})
	}
	switch value := p.value.(type) {
	case string:
		return p.set(spoil(value))
	case map[string]any:
		if p.schema.AdditionalProperties != nil && len(value) > 0 {
			key := pick(g, slices.Sorted(maps.Keys(value)))
			entry, other := value[key], spoil(key)
			delete(value, key)
			value[other] = entry
			return "renamed " + show(key) + " to " + show(other)
		}
	}
	return ""
}

func otherEnumValue(g *Generator, p place) string {
	if value, ok := p.value.(bool); ok {
		return p.set(!value)
	}
	if len(p.schema.Enum) == 0 {
		return ""
	}
	return p.set(pick(g, p.schema.Enum))
}

func duplicateItem(g *Generator, p place) string {
	items, _ := p.value.([]any)
	if len(items) == 0 {
		return ""
	}
	item := pick(g, items)
	p.replace(append(items, runtime.DeepCopyJSONValue(item)))
	return "repeated " + show(item)
}

func addSibling(g *Generator, p place) string {
	fields, ok := p.value.(map[string]any)
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(p.schema.Properties)), func(field string) bool {
		return fields[field] != nil || p.path == "" && isIdentityOrStatus(field)
	})
	if !ok || len(missing) == 0 {
		return ""
	}
	field := pick(g, missing)
	fields[field] = g.valueFor(p.schema, field, 0)
	return "added " + field + ": " + show(fields[field])
}

// valueFor borrows what another object has in the same field, or else makes a value up.
func (g *Generator) valueFor(parent *schema, field string, depth int) any {
	if seen := g.seen[fieldKey{parent.name, field}]; len(seen) > 0 && g.random.IntN(4) > 0 {
		return runtime.DeepCopyJSONValue(pick(g, seen))
	}
	return g.invent(g.api.resolve(parent.Properties[field]), depth)
}

func isQuantity(s *schema) bool { return strings.HasSuffix(s.name, ".Quantity") }

// invent makes a value of the right type. A struct gets its required fields and one more.
func (g *Generator) invent(s *schema, depth int) any {
	const maxDepth = 4
	switch {
	case len(s.Enum) > 0:
		return pick(g, s.Enum)
	case isQuantity(s):
		return "1"
	case s.Format == "date-time":
		return "2030-01-31T12:00:00.000000Z"
	case s.Format == "byte":
		return "dGV4dA=="
	case s.Type == "string":
		return pick(g, []string{"example", "Not Valid!"})
	case s.Type == "integer" || s.Type == "number" || s.Format == "int-or-string":
		return pick(g, []int64{-1, 0, 1, 1000})
	case s.Type == "boolean":
		return g.random.IntN(4) > 0
	case s.Type == "array":
		return []any{g.invent(g.api.resolve(s.Items), depth+1)}
	case s.AdditionalProperties != nil && depth < maxDepth:
		return map[string]any{"example": g.invent(g.api.resolve(s.AdditionalProperties), depth+1)}
	}
	fields := map[string]any{}
	if len(s.Properties) > 0 && depth < maxDepth {
		for _, field := range append(slices.Clone(s.Required), pick(g, slices.Sorted(maps.Keys(s.Properties)))) {
			fields[field] = g.valueFor(s, field, depth+1)
		}
	}
	return fields
}
