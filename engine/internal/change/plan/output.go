package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Output is one output's definition and what is known of its value.
type Output struct {
	installation.Output
	Step      int             `json:"step"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// Find returns the values at the output's path that are set.
func (o *Output) Find(obj map[string]any) []any {
	find, err := annotation.JSONPath(o.JSONPath)
	if err != nil {
		return nil
	}
	return find(obj)
}

// Set records what Find found: one value, or a list of several.
func (o *Output) Set(values []any, sensitive bool, secrets *secret.Set) {
	var value any = values
	if len(values) == 1 {
		value = values[0]
	}
	// A script must not take a value with a masked part for the real one.
	shown, masked := diff.Show(value, secrets)
	o.Value, o.Sensitive = shown, sensitive || masked
	if o.Sensitive {
		o.Value, _ = diff.Show(secret.Hidden{}, nil)
	}
}

// ResolveOutput finds the object that an output of kx.yaml reads. The result's Step is -1 if that is none of the steps'.
func ResolveOutput(definition project.Output, steps []*Step, api *kube.API, namespace string) (Output, *manifest.Finding) {
	fail := func(format string, args ...any) (Output, *manifest.Finding) {
		return Output{}, &manifest.Finding{
			Rule: "bad-output", Severity: manifest.Error, Position: definition.Position,
			Message: fmt.Sprintf("output %q: %s", definition.Name, fmt.Sprintf(format, args...)),
		}
	}
	if _, err := annotation.JSONPath(definition.JSONPath); err != nil {
		return fail("%v", err)
	}
	id := object.ID{Group: definition.Group, Kind: definition.From.Kind, Namespace: definition.From.Namespace, Name: definition.From.Name}
	anyGroup := id.Group == "" && definition.From.APIVersion == ""
	step := findSource(steps, id, anyGroup, namespace)
	if step >= 0 {
		id = steps[step].ID()
	} else {
		if i := slices.IndexFunc(api.Resources, func(r *kube.Resource) bool { return r.Kind == id.Kind }); anyGroup && i >= 0 {
			id.Group = api.Resources[i].Group // the core group comes first
		} else if anyGroup {
			return fail("%s is not in the input, and the cluster serves no such kind; correct it, or give its group", definition.From)
		}
		if namespaced, known := api.Scope(id.Group, id.Kind); namespaced {
			id.Namespace = cmp.Or(id.Namespace, namespace)
		} else if known {
			id.Namespace = ""
		}
	}
	return Output{Step: step, Output: installation.Output{
		Name: definition.Name, Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Object: id.Name, JSONPath: definition.JSONPath,
	}}, nil
}

// findSource returns the index of an object's step, or -1. The group and the namespace may be left out where the steps
// leave no doubt.
func findSource(steps []*Step, id object.ID, anyGroup bool, namespace string) int {
	var matches []int
	for i, step := range steps {
		if step.Ref.Kind != id.Kind || step.Ref.Name != id.Name || step.Repeat {
			continue
		}
		if step.Group == id.Group && (step.Ref.Namespace == "" || step.Ref.Namespace == cmp.Or(id.Namespace, namespace)) {
			return i
		}
		if (anyGroup || step.Group == id.Group) && (id.Namespace == "" || id.Namespace == step.Ref.Namespace) {
			matches = append(matches, i)
		}
	}
	if len(matches) == 1 {
		return matches[0]
	}
	return -1
}
