package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/internal/object"
)

func (g *Graph) addDeclaredEdges(objects []*Node) {
	bySource := map[string][]*Node{}
	for _, node := range objects {
		bySource[node.Object.Source()] = append(bySource[node.Object.Source()], node)
		for _, id := range node.Options.DependsOn {
			node.declare(g.target(node, id, annotation.DependsOnKey), true, "depends-on")
		}
		g.addMutationEdges(node)
	}
	g.addSourceEdges(bySource)
	for _, source := range slices.Sorted(maps.Keys(g.in.Charts)) {
		g.addHookEdges(source, bySource[source])
	}
}

func (n *Node) declare(to *Node, ready bool, why string) {
	n.After = append(n.After, Edge{To: to, Ready: ready, Declared: true, Why: why})
}

// target finds the object that an annotation names, or adds it as one that must be in the cluster.
func (g *Graph) target(from *Node, id object.ID, key string) *Node {
	node := g.Find(id, from.ID.Namespace)
	if node == nil {
		node = g.add(&Node{ID: g.Settle(id, from.ID.Namespace)})
		g.byID[node.ID] = node
	}
	if node.External() {
		g.findings = append(g.findings, from.Object.Warnf(RuleDangling, annotationPath(key),
			"it waits for %s, which is not in the input; add it, or make sure that the cluster has it", node.ID))
	}
	return node
}

// RuleDangling marks a dependency outside the input. Only a cluster can say whether it is met.
const RuleDangling = "dangling-depends-on"

func (g *Graph) addMutationEdges(node *Node) {
	if len(node.Options.Mutations) == 0 {
		return
	}
	body := node.Object.Map()
	for _, mutation := range node.Options.Mutations {
		if _, err := mutation.Target(body); err != nil {
			g.badAnnotation(node, annotation.MutationKey, err)
		}
		source := g.target(node, mutation.Source, annotation.MutationKey)
		if source == node {
			g.badAnnotation(node, annotation.MutationKey, errors.New("an object cannot be its own source"))
			continue
		}
		// A status describes the new spec only once the source is ready.
		node.declare(source, mutation.ReadsStatus(), "reads "+mutation.SourcePath)
	}
}

// addSourceEdges routes dependsOn through one gate a source, so that edges grow with the sum of two sources' sizes and
// not with their product.
func (g *Graph) addSourceEdges(bySource map[string][]*Node) {
	gates := map[string]*Node{}
	var gateOf func(source string) *Node
	gateOf = func(source string) *Node {
		if gates[source] != nil {
			return gates[source]
		}
		gate := g.add(&Node{Gate: fmt.Sprintf("source %q", source)})
		gates[source] = gate
		for _, member := range bySource[source] {
			gate.declare(member, true, "part of the source")
		}
		// A source without objects still passes on what it depends on.
		for _, earlier := range g.in.DependsOn[source] {
			gate.declare(gateOf(earlier), true, "dependsOn")
		}
		return gate
	}
	for _, source := range slices.Sorted(maps.Keys(g.in.DependsOn)) {
		for _, earlier := range g.in.DependsOn[source] {
			gate := gateOf(earlier)
			for _, member := range bySource[source] {
				member.declare(gate, true, "dependsOn")
			}
		}
	}
}

// addHookEdges chains a chart's phases: pre hooks by weight, the rest, post hooks by weight. As in Helm, a hook must
// finish, while the rest need only exist. CRDs and Namespaces stand outside, since hooks may need them.
func (g *Graph) addHookEdges(source string, members []*Node) {
	type phase struct{ stage, weight int }
	const pre, main, post = 0, 1, 2
	operation := annotation.Install
	if g.in.Upgrades[source] {
		operation = annotation.Upgrade
	}
	phases := map[phase][]*Node{}
	for _, node := range members {
		key := phase{stage: main}
		switch hook := node.Options.Hook; {
		case hook != nil && hook.Pre(operation):
			key = phase{pre, hook.Weight}
		case hook != nil:
			key = phase{post, hook.Weight}
		case kindOf(node.ID) == crdKind || kindOf(node.ID) == namespaceKind:
			continue
		}
		phases[key] = append(phases[key], node)
	}
	order := slices.SortedFunc(maps.Keys(phases), func(a, b phase) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.weight, b.weight))
	})
	for i := 1; i < len(order); i++ {
		earlier := order[i-1]
		name := fmt.Sprintf("chart %q", source)
		if earlier.stage != main {
			name = fmt.Sprintf("%s hooks of weight %d in %s", []string{pre: "pre", post: "post"}[earlier.stage], earlier.weight, name)
		}
		gate := g.add(&Node{Gate: name})
		for _, node := range phases[earlier] {
			gate.declare(node, earlier.stage != main, "Helm hook order")
		}
		for _, node := range phases[order[i]] {
			node.declare(gate, true, "Helm hook order")
		}
	}
}
