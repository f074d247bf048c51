package convergence

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

type fields = map[string]any

// kind is an entry of testdata/kinds.yaml.
type kind struct {
	Resource      string
	ClusterScoped bool
	Name          string
	Weight        int
	Base          json.RawMessage
	Fields        map[string][]json.RawMessage
	ByHand        []string
}

// Every kind has these fields too.
const (
	teamLabel      = "/metadata/labels/team"
	noteAnnotation = "/metadata/annotations/example.com~1note"
)

// readKinds returns each kind as many times as its weight.
func readKinds(t *testing.T) (weighted []*kind) {
	var kinds []*kind
	readYAML(t, "testdata/kinds.yaml", &kinds)
	names := map[string]bool{}
	for _, k := range kinds {
		for _, pointer := range []string{teamLabel, noteAnnotation} {
			k.Fields[pointer] = []json.RawMessage{[]byte(`"one"`), []byte(`"two"`)}
			k.ByHand = append(k.ByHand, pointer)
		}
		names[k.String()] = true
		weighted = append(weighted, slices.Repeat([]*kind{k}, cmp.Or(k.Weight, 10))...)
	}
	require.GreaterOrEqual(t, len(names), 20)
	return weighted
}

func (k *kind) String() string { return gjson.GetBytes(k.Base, "kind").Str }

func (k *kind) resource() schema.GroupVersionResource {
	return must(schema.ParseGroupVersion(gjson.GetBytes(k.Base, "apiVersion").Str)).WithResource(k.Resource)
}

func (k *kind) pointers() []string { return slices.Sorted(maps.Keys(k.Fields)) }

// identity names an object of a seed.
type identity struct {
	kind *kind
	// word is what $NAME stands for, before a cluster-scoped object gets the namespace in front.
	word string
}

func (id identity) expand(text, namespace string) string {
	word := id.word
	if id.kind.ClusterScoped {
		word = namespace + "-" + word
	}
	return strings.NewReplacer("$NS", namespace, "$NAME", word).Replace(text)
}

func (id identity) name(namespace string) string {
	return id.expand(cmp.Or(id.kind.Name, "$NAME"), namespace)
}

// member is one object of the input. It is never changed, so an earlier input can share it.
type member struct {
	identity
	// values has the fields that the manifest sets.
	values map[string]json.RawMessage
}

func drawMember(random *rand.Rand, id identity) member {
	m := member{id, map[string]json.RawMessage{}}
	for _, pointer := range id.kind.pointers() {
		if random.IntN(2) == 0 {
			m.values[pointer] = pick(random, id.kind.Fields[pointer])
		}
	}
	return m
}

// with returns a copy in which a field has that value, or with nil is left out.
func (m member) with(pointer string, value json.RawMessage) member {
	m.values = maps.Clone(m.values)
	m.values[pointer] = value
	if value == nil {
		delete(m.values, pointer)
	}
	return m
}

// template is the manifest, with $NS and $NAME still in it.
func (m member) template() string {
	// Without a label of its own, a Job would copy those of its pods.
	document := set(m.kind.Base, "/metadata", must(json.Marshal(fields{"name": cmp.Or(m.kind.Name, "$NAME"), "labels": fields{"app": "seed"}})))
	for _, pointer := range slices.Sorted(maps.Keys(m.values)) {
		document = set(document, pointer, m.values[pointer])
	}
	return string(document)
}

func (m member) manifest(namespace string) string { return m.expand(m.template(), namespace) }

func (m member) object(namespace string) *unstructured.Unstructured {
	return decode([]byte(m.manifest(namespace)))
}

func decode(document []byte) *unstructured.Unstructured {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(document); err != nil {
		panic(err)
	}
	return &object
}

func set(document []byte, pointer string, value json.RawMessage) []byte {
	return patched(document, fields{"op": "add", "path": pointer, "value": value})
}

func unset(document []byte, pointer string) []byte {
	return patched(document, fields{"op": "remove", "path": pointer})
}

func patched(document []byte, operation fields) []byte {
	patch := must(jsonpatch.DecodePatch(must(json.Marshal([]fields{operation}))))
	return must(patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{EnsurePathExistsOnAdd: true, AllowMissingPathOnRemove: true}))
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
