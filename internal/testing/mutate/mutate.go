// Package mutate changes one field of real objects at random. It knows only a server's OpenAPI and the objects that it
// is given, and nothing of what makes a change fatal, so it has none of the blind spots of lint's rules.
package mutate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Case is an object after one change.
type Case struct {
	// Original is the index of the object that was changed.
	Original int
	// Change says what was done, and where.
	Change string
	Body   map[string]any
}

// Generator makes cases. Its choices follow from its seed and from the order of its objects.
type Generator struct {
	api     *API
	random  *rand.Rand
	objects []map[string]any
	byKind  [][]int
	// seen holds the values that the objects have in each field of each named schema, to borrow from.
	seen map[fieldKey][]any
}

type fieldKey struct{ schema, field string }

// New returns a Generator for objects that the server describes and accepts.
func New(api *API, objects []map[string]any, seed uint64) *Generator {
	g := &Generator{api: api, random: rand.New(rand.NewPCG(seed, 0)), objects: objects, seen: map[fieldKey][]any{}}
	byKind := map[string][]int{}
	for i, body := range objects {
		byKind[kindOf(body)] = append(byKind[kindOf(body)], i)
		for _, p := range g.places(body) {
			if fields, ok := p.value.(map[string]any); ok && p.schema.Properties != nil {
				for field, value := range fields {
					key := fieldKey{p.schema.name, field}
					g.seen[key] = append(g.seen[key], value)
				}
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		g.byKind = append(g.byKind, byKind[kind])
	}
	return g
}

// Next picks a kind, then an object, then a place in it, and then a change. So a rare kind gets as many cases as a
// common one.
func (g *Generator) Next() Case {
	for {
		original := pick(g, pick(g, g.byKind))
		body := runtime.DeepCopyJSON(g.objects[original])
		p := pick(g, g.places(body))
		if what := pick(g, changes)(g, p); what != "" && !reflect.DeepEqual(body, g.objects[original]) {
			return Case{original, fmt.Sprintf("%s: %s: %s", kindOf(body), strings.TrimPrefix(p.path, "."), what), body}
		}
	}
}

func pick[T any](g *Generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

// place is a value in an object, with the means to change it there. Both are nil for the object itself.
type place struct {
	path    string
	schema  *schema
	value   any
	replace func(any)
	remove  func()
}

func (g *Generator) places(body map[string]any) (places []place) {
	var visit func(p place)
	visit = func(p place) {
		places = append(places, p)
		switch value := p.value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if p.path == "" && isIdentityOrStatus(key) {
					continue
				}
				visit(place{
					path: p.path + "." + key, schema: g.api.resolve(cmp.Or(p.schema.Properties[key], p.schema.AdditionalProperties)),
					value: value[key], replace: func(other any) { value[key] = other }, remove: func() { delete(value, key) },
				})
			}
		case []any:
			for i, item := range value {
				visit(place{
					path: fmt.Sprintf("%s[%d]", p.path, i), schema: g.api.resolve(p.schema.Items), value: item,
					replace: func(other any) { value[i] = other }, remove: func() { p.replace(slices.Delete(value, i, i+1)) },
				})
			}
		}
	}
	visit(place{schema: g.api.kinds[kindOf(body)], value: body})
	return places
}

func isIdentityOrStatus(key string) bool {
	return key == "apiVersion" || key == "kind" || key == "status"
}

func show(value any) string {
	data, _ := json.Marshal(value) // it is made of JSON's own types
	return fmt.Sprintf("%.160s", data)
}
