package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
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
		for _, id := range g.in.Outside[source] {
			id = g.Settle(id, "")
			if g.byID[id] == nil {
				g.byID[id] = g.add(&Node{ID: id})
			}
			gate.declare(g.byID[id], true, "part of the source")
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
