package ssa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func fromYAML(t testing.TB, text string) object.JSON {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	return data
}

// thing is a custom resource with a spec and its managers, each given as "NAME OPERATION FIELDS-OF-THE-SPEC".
func thing(t testing.TB, spec string, managers ...string) object.JSON {
	var records []string
	for _, manager := range managers {
		words := strings.SplitN(manager, " ", 3)
		records = append(records, fmt.Sprintf(`{manager: %s, operation: %s, apiVersion: x.io/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {%s}}}`,
			words[0], words[1], words[2]))
	}
	metadata := "name: a"
	if records != nil {
		metadata += ", managedFields: [" + strings.Join(records, ", ") + "]"
	}
	return fromYAML(t, "{apiVersion: x.io/v1, kind: Thing, metadata: {"+metadata+"}, spec: {"+spec+"}}")
}

func assertSpec(t *testing.T, want string, obj map[string]any, name string) {
	t.Helper()
	assert.JSONEq(t, string(fromYAML(t, "{"+want+"}")), string(object.Encode(obj["spec"])), name)
}

func patterns(t *testing.T, text string) []fieldpath.Pattern {
	if text == "" {
		return nil
	}
	pattern, err := fieldpath.ParsePattern(text)
	require.NoError(t, err)
	return []fieldpath.Pattern{pattern}
}

const (
	ownsA    = `"f:a": {}`
	ownsB    = `"f:b": {}`
	ownsBoth = ownsA + ", " + ownsB
)

// ownsItem is the ownership of a list item with the given name, and of its fields.
func ownsItem(name string, fields ...string) string {
	text := `'k:{"name":"` + name + `"}': {".": {}, "f:name": {}`
	for _, field := range fields {
		text += `, "f:` + field + `": {}`
	}
	return text + "}"
}

func ownsList(items ...string) string { return `"f:list": {` + strings.Join(items, ", ") + "}" }

func TestOwnedValues(t *testing.T) {
	for name, c := range map[string]struct{ spec, ours, released, want string }{
		"fields":         {"a: 1, b: 2", ownsA, "", "a: 1"},
		"released":       {"a: 1, b: 2", ownsBoth, "spec.b", "a: 1"},
		"owned whole":    {"a: {x: [1, 2]}", ownsA, "", "a: {x: [1, 2]}"},
		"items by key":   {"list: [{name: q}, {name: p, v: 1, w: 2}]", ownsList(ownsItem("p", "v")), "", "list: [{name: p, v: 1}]"},
		"items by value": {"list: [p, q]", ownsList(`'v:"q"': {}`), "", "list: [q]"},
		"two keys": {
			"list: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]",
			ownsList(`'k:{"port":53,"protocol":"UDP"}': {".": {}, "f:protocol": {}}`), "", "list: [{protocol: UDP}]",
		},
	} {
		live := thing(t, c.spec, "other Apply "+ownsBoth, "kx Update "+ownsB, "kx Apply "+c.ours)
		assertSpec(t, c.want, ownership.OwnedValues(live, patterns(t, c.released)), name)
	}
	assert.Empty(t, ownership.OwnedValues(thing(t, "a: 1", "kx Update "+ownsA), nil))
	assert.Empty(t, ownership.OwnedValues(thing(t, "a: 1"), nil))
}

func TestWhoseFieldsPassToKx(t *testing.T) {
	for _, c := range []struct {
		manager string
		adopt   bool
		applied bool
		passes  bool
	}{
		{manager: "kubectl-client-side-apply", passes: true},
		{manager: "kubectl-create", passes: true},
		{manager: "kubectl-replace", passes: true},
		{manager: "kubectl-create", applied: true},
		{manager: "kubectl-edit", adopt: true},
		{manager: "kube-controller-manager", adopt: true},
		{manager: "helm"},
		{manager: "helm", adopt: true, passes: true},
		{manager: "helm3", adopt: true, applied: true, passes: true},
		{manager: "Terraform"},
		{manager: "Terraform", adopt: true, passes: true},
		{manager: "Terraform", adopt: true, applied: true, passes: true},
		{manager: "pulumi-resource-kubernetes", adopt: true, passes: true},
		{manager: "kx", applied: true, passes: true},
	} {
		managers := []string{c.manager + " Update " + ownsB}
		if c.applied {
			managers = append(managers, "kx Apply "+ownsA)
		}
		h := NewHandover(thing(t, "a: 1"), thing(t, "a: 1, b: 2", managers...), nil, c.adopt)
		assert.Equal(t, c.passes, h.Needed(), "%+v", c)
		assert.Equal(t, c.passes, slices.Contains(h.Predecessors, c.manager), "%+v", c)
	}
}

func TestObjectAfterAHandover(t *testing.T) {
	const kubectl = "kubectl-create Update "
	for name, c := range map[string]struct {
		live     string
		managers []string
		body     string
		released string
		want     string
	}{
		"a predecessor's field goes": {"a: 1, b: 2", []string{kubectl + ownsBoth}, "a: 3", "", "a: 3"},
		"a shared field stays":       {"a: 1, b: 2", []string{kubectl + ownsBoth, "other Apply " + ownsB}, "a: 1", "", "a: 1, b: 2"},
		"an unowned field stays":     {"a: 1, b: 2", []string{kubectl + ownsA}, "a: 1", "", "a: 1, b: 2"},
		"a released field stays":     {"a: 1, b: 2", []string{kubectl + ownsBoth}, "a: 1, b: 9", "spec.b", "a: 1, b: 2"},
		"a sharer gives way":         {"a: 1, b: 2", []string{"kx Apply " + ownsA, "kubectl Apply " + ownsBoth}, "c: 3", "", "b: 2, c: 3"},
		"a map goes with its defaults": {
			"a: {x: 1, default: 2}", []string{kubectl + `"f:a": {"f:x": {}}`}, "b: 1", "", "b: 1",
		},
		"a map that is owned whole is replaced": {"a: {x: 1}", []string{kubectl + ownsA}, "a: {z: 2}", "", "a: {z: 2}"},
		"others' items keep their place": {
			"list: [{name: p, v: 1, w: 1}, {name: theirs}, {name: old}]",
			[]string{kubectl + ownsList(ownsItem("p", "v"), ownsItem("old")), "other Update " + ownsList(ownsItem("theirs"))},
			"list: [{name: p}, {name: new}]", "", "list: [{name: p, w: 1}, {name: theirs}, {name: new}]",
		},
		"an item goes despite others' fields in it": {
			"list: [{name: p}, {name: old, v: 1}]",
			[]string{kubectl + ownsList(ownsItem("p"), ownsItem("old")), "other Update " + ownsList(`'k:{"name":"old"}': {"f:v": {}}`)},
			"list: [{name: p}]", "", "list: [{name: p}]",
		},
	} {
		h := NewHandover(thing(t, c.body), thing(t, c.live, c.managers...), patterns(t, c.released), false)
		require.True(t, h.Needed(), name)
		merged, err := h.merged()
		require.NoError(t, err, name)
		assertSpec(t, c.want, merged, name)
	}
}

func TestOnlyConflictsThatOutliveTheHandoverRemain(t *testing.T) {
	live := thing(t, "a: 1, b: 2, c: 3", "kx Apply "+ownsA, "kubectl Apply "+ownsBoth, `other Update "f:c": {}`)
	conflicts := []refusal.Conflict{{Manager: "kubectl", Field: "spec.a"}, {Manager: "kubectl", Field: "spec.b"}, {Manager: "other", Field: "spec.c"}}
	assert.Equal(t, conflicts[1:], NewHandover(thing(t, "a: 9, b: 9, c: 9"), live, nil, false).Remaining(conflicts))
}

func TestLeftovers(t *testing.T) {
	for name, c := range map[string]struct {
		other, body, result, fresh string
		want                       []Leftover
	}{
		"removed":             {"", "a: 1", "a: 1", "a: 1", nil},
		"a default":           {"", "a: 1", "a: 1, b: 2", "a: 1, b: 2", nil},
		"put back":            {"", "a: 1", "a: 1, b: 2", "a: 1", []Leftover{{Path: fieldpath.Path{"spec", "b"}}}},
		"held by another":     {ownsB, "a: 1", "a: 1, b: 2", "a: 1", []Leftover{{Path: fieldpath.Path{"spec", "b"}, Managers: []string{"other"}}}},
		"change ignored":      {"", "a: 1, b: 3", "a: 1, b: 2", "a: 1, b: 3", []Leftover{{Path: fieldpath.Path{"spec", "b"}}}},
		"a webhook's rewrite": {"", "a: 1, b: 3", "a: 1, b: 2", "a: 1, b: 2", nil},
	} {
		live := thing(t, "a: 1, b: 2", "kx Apply "+ownsBoth, "other Apply "+cmp.Or(c.other, ownsA))
		h := NewHandover(thing(t, c.body), live, nil, false)
		assert.Equal(t, c.want, h.Leftovers(thing(t, c.result).Map(), thing(t, c.fresh).Map), name)
	}
}

func TestFewestKeepsOnlyWhatIsNeeded(t *testing.T) {
	var all []fieldpath.Path
	for i := range 9 {
		all = append(all, fieldpath.Path{i})
	}
	for _, needed := range [][]fieldpath.Path{{all[0]}, {all[8]}, {all[2], all[7]}, {all[1], all[2], all[5]}, all} {
		assert.Equal(t, needed, fewest(nil, all, func(given []fieldpath.Path) bool {
			return !slices.ContainsFunc(needed, func(path fieldpath.Path) bool {
				return !slices.ContainsFunc(given, func(other fieldpath.Path) bool { return slices.Equal(path, other) })
			})
		}))
	}
}
