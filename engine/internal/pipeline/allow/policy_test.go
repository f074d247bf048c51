package allow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func parse(t testing.TB, text string) *manifest.Object {
	if text == "" {
		return nil
	}
	objects, findings := manifest.Parse("f", []byte(text))
	require.NoError(t, findings.Err(), text)
	return objects[0]
}

func pod(metadata, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: a, " + metadata + "}, spec: {" + spec + "}}"
}

func rbac(kind, metadata, rest string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {" + metadata + "}, " + rest + "}"
}

func TestCheck(t *testing.T) {
	const (
		two      = "containers: [{name: a, image: a}, {name: b, image: b}]"
		admin    = "roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: eve}]"
		webhooks = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: a}]}"
		secret   = "{apiVersion: v1, kind: Secret, metadata: {name: a}}"
	)
	write := func(paths ...string) *project.Allow { return &project.Allow{Write: paths} }
	binding := rbac("ClusterRoleBinding", "name: a", admin)
	for name, c := range map[string]struct {
		allow         *project.Allow // nil for the default of a fetched step
		before, after string
		needs         string
	}{
		"a label brings its mapping":   {write(`metadata.labels["x.io/*"]`), pod("", ""), pod("labels: {x.io/a: b}", ""), ""},
		"another label":                {write("metadata.labels.a"), pod("", ""), pod("labels: {a: b, c: d}", ""), "write: [metadata.labels.c]"},
		"empty annotations":            {write(), pod("", ""), pod("annotations: {}", ""), ""},
		"an empty mapping elsewhere":   {write("**.image"), pod("", ""), pod("", "affinity: {}"), "write: [spec.affinity]"},
		"any depth":                    {write("**.image"), pod("", two), pod("", strings.Replace(two, "image: b", "image: c", 1)), ""},
		"a filter":                     {write("spec.containers[name=a]"), pod("", two), pod("", strings.Replace(two, "image: b", "image: c", 1)), "write: ['spec.containers[*].image']"},
		"renaming into a filter":       {write("spec.containers[name=c]"), pod("", two), pod("", strings.Replace(two, "name: b", "name: c", 1)), "write: ['spec.containers[*].name']"},
		"a new container":              {write("**.image"), pod("", "containers: [{name: a, image: a}]"), pod("", two), "write: ['spec.containers[*].name']"},
		"another order":                {write(), pod("", "args: [a, b]"), pod("", "args: [b, a]"), "write: ['spec.args[*]']"},
		"a scalar in place of a map":   {write("spec.a.b"), pod("", "a: {b: 1}"), pod("", "a: 1"), "write: [spec.a]"},
		"a change of kind":             {write("**"), pod("", ""), secret, "create: [Secret], drop: [Pod]"},
		"a kind with its group":        {&project.Allow{Create: []string{"*.authorization.k8s.io"}}, "", rbac("Role", "name: a", ""), ""},
		"writing is no privilege":      {write("spec"), pod("", ""), pod("", "hostPID: true"), "risks: [privilege]"},
		"nor is creating":              {&project.Allow{Create: []string{"Pod"}}, "", pod("", "hostPID: true"), "risks: [privilege]"},
		"a granted privilege":          {&project.Allow{Write: []string{"spec"}, Risks: []string{"privilege"}}, pod("", ""), pod("", "hostPID: true"), ""},
		"a binding that is named":      {&project.Allow{Create: []string{"ClusterRoleBinding"}}, "", binding, ""},
		"fetched: an image":            {nil, pod("", "hostPID: true, "+two), pod("", "hostPID: true, containers: []"), ""},
		"fetched: a flipped switch":    {nil, pod("", "hostPID: false"), pod("", "hostPID: true"), "risks: [privilege]"},
		"fetched: an added switch":     {nil, pod("", two), pod("", two+", hostPID: true"), "risks: [privilege]"},
		"a longer number":              {write(), pod("", "priority: 1"), pod("", "priority: 10"), "write: [spec.priority]"},
		"fetched: a binding":           {nil, "", binding, "risks: [permission]"},
		"fetched: a binding's label":   {nil, binding, rbac("ClusterRoleBinding", "name: a, labels: {a: b}", admin), ""},
		"fetched: a moved binding":     {nil, rbac("RoleBinding", "name: a", admin), rbac("RoleBinding", "name: a, namespace: kube-system", admin), "risks: [permission]"},
		"fetched: a rule":              {nil, rbac("Role", "name: a", ""), rbac("Role", "name: a", "rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]"), "risks: [permission]"},
		"fetched: a binding in a list": {nil, "", "{apiVersion: x/v1, kind: T, metadata: {name: a}, items: [" + binding + "]}", "risks: [permission]"},
		"fetched: a webhook":           {nil, "", webhooks, "risks: [webhook]"},
		"fetched: a mutation":          {nil, pod("", ""), pod("annotations: {config.kubernetes.io/apply-time-mutation: '[]'}", ""), "secrets: true"},
		"fetched: dropping a Secret":   {nil, secret, "", "drop: [Secret]"},
		"fetched: moving a Secret":     {nil, secret, strings.Replace(secret, "name: a", "name: a, namespace: b", 1), "write: [metadata.namespace]"},
	} {
		policy := ForFetched
		if c.allow != nil {
			policy, _ = New(*c.allow)
		}
		edit := Edit{Before: parse(t, c.before)}
		if strings.Contains(c.after, "items:") { // reading would unpack it
			documents, _ := manifest.File{}.Documents([]byte(c.after))
			edit.After, _ = manifest.Create("", documents[0].Value, manifest.Position{}, "")
		} else {
			edit.After = parse(t, c.after)
		}
		assert.Equal(t, "allow: {"+c.needs+"}", Line(Granting(project.Allow{}, policy.Check([]Edit{edit}))), name)
	}
}

func TestBeyond(t *testing.T) {
	granted := project.Allow{Write: []string{"metadata.labels", "**.image"}, Create: []string{"Pod?"}}
	more, found := Beyond(project.Allow{Write: []string{"metadata.labels.a", "**.image"}, Create: []string{"Pods"}}, granted)
	assert.False(t, found, more)
	wanted := project.Allow{Write: []string{"metadata", "metadata.labelsX"}, Create: []string{"Pod*"}, Drop: []string{"Pod"}, Risks: []string{"webhook"}, Secrets: true}
	more, _ = Beyond(wanted, granted)
	assert.Equal(t, wanted, more)
}

var keys = []string{"a", "b", "c", "d.e", "f*"}

func drawValue(r *rand.Rand, depth int) any {
	switch n := r.IntN(7); {
	case depth > 0 && n < 3:
		members := map[string]any{}
		for range r.IntN(4) {
			members[keys[r.IntN(len(keys))]] = drawValue(r, depth-1)
		}
		return members
	case depth > 0 && n < 5:
		elements := []any{}
		for range r.IntN(3) {
			elements = append(elements, drawValue(r, depth-1))
		}
		return elements
	}
	return int64(r.IntN(1000))
}

// drawEdit changes, adds or removes something at a random depth.
func drawEdit(r *rand.Rand, value any) any {
	if r.IntN(8) == 0 {
		return drawValue(r, 2)
	}
	switch value := value.(type) {
	case map[string]any:
		key := keys[r.IntN(len(keys))]
		value[key] = drawEdit(r, value[key])
		if r.IntN(6) == 0 {
			delete(value, key)
		}
		return value
	case []any:
		at := r.IntN(len(value) + 1)
		switch {
		case at == len(value) || r.IntN(5) == 0:
			return slices.Insert(value, at, drawValue(r, 1))
		case r.IntN(5) == 0:
			return slices.Delete(value, at, at+1)
		}
		value[at] = drawEdit(r, value[at])
		return value
	}
	return drawValue(r, 1)
}

// names is the oracle's matcher. A step is a key, "*" or "**", and a path has "" for an index.
func names(pattern, path []string) bool {
	switch {
	case len(pattern) == 0:
		return true
	case pattern[0] == "**":
		return names(pattern[1:], path) || len(path) > 0 && names(pattern, path[1:])
	}
	return len(path) > 0 && (pattern[0] == "*" || pattern[0] == path[0]) && names(pattern[1:], path[1:])
}

// protected lists, in order, the scalars that no pattern names.
func protected(value any, path []string, patterns [][]string) (leaves []string) {
	if slices.ContainsFunc(patterns, func(pattern []string) bool { return names(pattern, path) }) {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range keys {
			if member, present := value[key]; present {
				leaves = append(leaves, protected(member, append(path, key), patterns)...)
			}
		}
	case []any:
		for _, element := range value {
			leaves = append(leaves, protected(element, append(path, ""), patterns)...)
		}
	default:
		leaves = []string{fmt.Sprintf("%q=%v", path, value)}
	}
	return leaves
}

// The oracle shares no code with Check: it compares what is left of both versions once the allowed fields are cut out.
func TestNoEditOutsideTheListGetsThrough(t *testing.T) {
	kinds := []string{"A", "B", "C"}
	var passed, refused int
	for seed := range uint64(20_000) {
		r := rand.New(rand.NewPCG(seed, 0))
		var a project.Allow
		var patterns [][]string
		for range r.IntN(4) {
			pattern, text := []string{"spec"}, "spec"
			for range 1 + r.IntN(3) {
				step := append([]string{"*", "**"}, keys...)[r.IntN(2+len(keys))]
				pattern = append(pattern, step)
				if step == "*" || step == "**" {
					text += "." + step
				} else {
					text += fmt.Sprintf("[%q]", strings.ReplaceAll(step, "*", `\*`))
				}
			}
			patterns, a.Write = append(patterns, pattern), append(a.Write, text)
		}
		a.Create, a.Drop = kinds[:r.IntN(3)], kinds[r.IntN(4):]

		before := map[string]any{"apiVersion": "x/v1", "kind": kinds[r.IntN(3)], "spec": map[string]any{"a": drawValue(r, 3), "b": drawValue(r, 3)}}
		after := fieldpath.Clone(before)
		for range 1 + r.IntN(2) {
			after["spec"] = drawEdit(r, after["spec"])
		}
		if r.IntN(10) == 0 {
			after["kind"] = kinds[r.IntN(3)]
		}
		var edit Edit
		edit.Before, _ = manifest.Create("", object.Encode(before), manifest.Position{}, "")
		edit.After, _ = manifest.Create("", object.Encode(after), manifest.Position{}, "")
		mayCreate, mayDrop := slices.Contains(a.Create, edit.After.Ref().Kind), slices.Contains(a.Drop, edit.Before.Ref().Kind)
		within := slices.Equal(protected(before["spec"], []string{"spec"}, patterns), protected(after["spec"], []string{"spec"}, patterns))
		switch n := r.IntN(20); {
		case n == 0:
			edit.Before, within = nil, mayCreate
		case n == 1:
			edit.After, within = nil, mayDrop
		case before["kind"] != after["kind"]:
			within = mayCreate && mayDrop
		}

		policy, err := New(a)
		require.NoError(t, err)
		breaches := policy.Check([]Edit{edit})
		if len(breaches) == 0 {
			require.True(t, within, "seed %d: %s let %v become %v", seed, Line(a), before, after)
			passed++
			continue
		}
		refused++
		for _, remedy := range []project.Allow{Granting(a, breaches), Least([]Edit{edit})} {
			policy, err = New(remedy)
			require.NoError(t, err)
			require.Empty(t, policy.Check([]Edit{edit}), "seed %d: %s is no remedy", seed, Line(remedy))
		}
	}
	assert.Greater(t, passed, 2000)
	assert.Greater(t, refused, 2000)
}
