package planner

import (
	"fmt"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// addOutputs ties each output to the step of the object that it reads.
func (p *planner) addOutputs(definitions []project.Output) {
	for _, definition := range definitions {
		fail := func(format string, args ...any) {
			p.Findings = append(p.Findings, manifest.Finding{
				Rule: "bad-output", Severity: manifest.Error, Position: definition.Position,
				Message: fmt.Sprintf("output %q: %s", definition.Name, fmt.Sprintf(format, args...)),
			})
		}
		if _, err := annotation.JSONPath(definition.JSONPath); err != nil {
			fail("%v", err)
			continue
		}
		it := p.outputSource(definition)
		if it == nil {
			fail("%s is not in the input, and the cluster serves no such kind; correct it, or give its group", definition.From)
			continue
		}
		it.read = true
		p.Outputs = append(p.Outputs, plan.Output{Step: it.node.Index, Output: installation.Output{
			Name: definition.Name, Group: it.Group, Kind: it.Ref.Kind, Namespace: it.Ref.Namespace, Object: it.Ref.Name,
			JSONPath: definition.JSONPath,
		}})
	}
}

func (p *planner) outputSource(definition project.Output) *item {
	id := object.ID{Group: definition.Group, Kind: definition.From.Kind, Namespace: definition.From.Namespace, Name: definition.From.Name}
	if node := p.graph.Find(id, ""); node != nil {
		return p.items[node.Index]
	}
	// The group and the namespace may be left out where the input leaves no doubt.
	anyGroup := id.Group == "" && definition.From.APIVersion == ""
	var matches []*item
	for _, it := range p.items {
		if it.Ref.Kind == id.Kind && it.Ref.Name == id.Name && (anyGroup || it.Group == id.Group) &&
			(id.Namespace == "" || id.Namespace == it.Ref.Namespace) {
			matches = append(matches, it)
		}
	}
	if len(matches) == 1 {
		return matches[0]
	}
	if anyGroup {
		id.Group = groupOfKind(p.API, id.Kind)
	}
	if anyGroup && p.API.Preferred(id.Group, id.Kind) == nil {
		return nil
	}
	it := p.addItem(&graph.Node{Index: len(p.items), ID: p.graph.Settle(id, "")})
	it.resolveExternal(p.API)
	return it
}

// groupOfKind returns the first group that serves a kind, which is the core group if that does.
func groupOfKind(api *kube.API, kind string) string {
	for _, resource := range api.Resources {
		if resource.Kind == kind {
			return resource.Group
		}
	}
	return ""
}

func (p *planner) foreseeOutputs() {
	for i := range p.Outputs {
		output := &p.Outputs[i]
		it := p.items[output.Step]
		if values, known := it.outlook.values(output.Find); known {
			output.Set(values, secret.Sensitive(it.outlook.obj, output.Find, p.lookup), p.Secrets)
		}
		if it.Role == plan.RoleExternal && it.Live == nil && !p.offline() {
			it.warn("dangling-output", "output %q reads it, but it is neither in the input nor in the cluster; apply will wait for it", output.Name)
		}
	}
}

// outputDefinitions returns those of kx.yaml, or without one those that the last apply stored.
func (p *planner) outputDefinitions() []project.Output {
	if len(p.bundle.Outputs) > 0 {
		return p.bundle.Outputs
	}
	return definitionsOf(p.stored.Outputs)
}

func definitionsOf(outputs []installation.Output) (definitions []project.Output) {
	for _, stored := range outputs {
		definitions = append(definitions, project.Output{
			Name: stored.Name, Group: stored.Group, JSONPath: stored.JSONPath,
			From: object.Ref{Kind: stored.Kind, Namespace: stored.Namespace, Name: stored.Object},
		})
	}
	return definitions
}
