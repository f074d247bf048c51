package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// breakCycles takes the edges of each knot out and puts them back one by one, declared ones first. An edge that would
// close a cycle stays out: silently if it is inferred, as an error if it is declared.
func (g *Graph) breakCycles() {
	type pending struct {
		from *Node
		edge Edge
		rank int
	}
	for _, knot := range g.knots() {
		inKnot := map[*Node]bool{}
		for _, node := range knot {
			inKnot[node] = true
		}
		var edges []pending
		for _, node := range knot {
			node.After = slices.DeleteFunc(node.After, func(edge Edge) bool {
				if inKnot[edge.To] {
					edges = append(edges, pending{node, edge, edgeRank(edge)})
				}
				return inKnot[edge.To]
			})
		}
		slices.SortStableFunc(edges, func(a, b pending) int { return cmp.Compare(a.rank, b.rank) })
		reported := false
		for _, p := range edges {
			back, closes := route(p.edge.To, p.from, inKnot, map[*Node]bool{})
			switch {
			case !closes:
				p.from.After = append(p.from.After, p.edge)
			case p.edge.Declared && !reported:
				slices.Reverse(back)
				g.reportCycle(p.from, append([]Edge{p.edge}, back...))
				reported = true
			}
		}
	}
}

// edgeRank is lower for an edge that is harder to do without.
func edgeRank(edge Edge) int {
	switch kind := kindOf(edge.To.ID); {
	case edge.Declared:
		return 0
	case kind == namespaceKind || kind == crdKind:
		return 1
	case kind == mutatingKind || kind == validatingKind:
		return 3
	}
	return 2
}

// route returns the edges that lead from one node to another, last first.
func route(from, to *Node, within, seen map[*Node]bool) ([]Edge, bool) {
	if from == to {
		return nil, true
	}
	seen[from] = true
	for _, edge := range from.After {
		if within[edge.To] && !seen[edge.To] {
			if rest, found := route(edge.To, to, within, seen); found {
				return append(rest, edge), true
			}
		}
	}
	return nil, false
}

func (g *Graph) reportCycle(start *Node, cycle []Edge) {
	text := start.String()
	for _, edge := range cycle {
		text += fmt.Sprintf(" -> %s (%s)", edge.To, edge.Why)
		if start.Object == nil {
			start = edge.To
		}
	}
	const format = "dependency cycle: %s; remove one of these dependencies"
	finding := manifest.Finding{Rule: "dependency-cycle", Severity: manifest.Error, Message: fmt.Sprintf(format, text)}
	if start.Object != nil {
		finding = start.Object.Errorf(finding.Rule, annotationPath(annotation.DependsOnKey), format, text)
	}
	g.findings = append(g.findings, finding)
}

// knots returns the strongly connected components that hold a cycle, by Tarjan's algorithm.
func (g *Graph) knots() [][]*Node {
	const finished = int(^uint(0) >> 1)
	low := make([]int, len(g.Nodes))
	var stack []*Node
	var knots [][]*Node
	clock := 0
	var visit func(*Node)
	visit = func(node *Node) {
		clock++
		entered, bottom, loops := clock, len(stack), false
		low[node.Index] = entered
		stack = append(stack, node)
		for _, edge := range node.After {
			if low[edge.To.Index] == 0 {
				visit(edge.To)
			}
			low[node.Index] = min(low[node.Index], low[edge.To.Index])
			loops = loops || edge.To == node
		}
		if low[node.Index] != entered {
			return
		}
		component := stack[bottom:]
		stack = stack[:bottom]
		for _, member := range component {
			low[member.Index] = finished
		}
		if len(component) > 1 || loops {
			knots = append(knots, slices.Clone(component))
		}
	}
	for _, node := range g.Nodes {
		if low[node.Index] == 0 {
			visit(node)
		}
	}
	return knots
}

// Class groups kinds by their place in an installation: each goes in before, and comes out after, the next.
type Class int

// The classes, in order.
const (
	ClassNamespace Class = iota
	ClassAccess
	ClassPlain
	ClassWorkload
	ClassWebhook
	ClassDefinition
	ClassCustom
)

// ClassOf returns the class of an object's kind.
func ClassOf(id object.ID) Class {
	switch kind := kindOf(id); {
	case kind == namespaceKind:
		return ClassNamespace
	case kind == crdKind:
		return ClassDefinition
	case kind == serviceAccountKind || id.Group == rbacGroup:
		return ClassAccess
	case kind == apiServiceKind || id.Group == admissionGroup:
		return ClassWebhook
	case kinds.PodSpecPath(id.Group, id.Kind) != nil:
		return ClassWorkload
	case kinds.BuiltinGroup(id.Group):
		return ClassPlain
	}
	return ClassCustom
}

// sort orders the nodes by class, CRDs early, and then as in the input, with each node's dependencies pulled ahead.
func (g *Graph) sort() {
	ranks := make([]Class, len(g.Nodes))
	for i, node := range g.Nodes {
		if ranks[i] = ClassOf(node.ID); ranks[i] == ClassDefinition {
			ranks[i] = ClassNamespace
		}
		if node.Object == nil {
			ranks[i] = ClassCustom + 1
		}
	}
	preferred := slices.Clone(g.Nodes)
	slices.SortStableFunc(preferred, func(a, b *Node) int { return cmp.Compare(ranks[a.Index], ranks[b.Index]) })

	placed := make([]bool, len(g.Nodes))
	sorted := make([]*Node, 0, len(g.Nodes))
	var place func(*Node)
	place = func(node *Node) {
		if placed[node.Index] {
			return
		}
		placed[node.Index] = true
		for _, edge := range node.After {
			place(edge.To)
		}
		sorted = append(sorted, node)
	}
	for _, node := range preferred {
		place(node)
	}
	for i, node := range sorted {
		node.Index = i
	}
	g.Nodes = sorted
}

// classSpan leaves room for the longest chain of dependencies within a class.
const classSpan = 1_000_000

// FinalizerWave is for objects that hold a controller's finalizer: after custom resources, before their controllers.
const FinalizerWave = int(ClassCustom)*classSpan - 1

// Waves returns a number for each node. Deletion takes the highest first and finishes each wave before the next, so
// dependents go before what they depend on, and custom resources while their operators still run.
func (g *Graph) Waves() []int {
	// A custom resource that a workload depends on has to outlast it. Any other goes before everything else.
	outlasts := make([]bool, len(g.Nodes))
	for _, node := range slices.Backward(g.Nodes) {
		if outlasts[node.Index] || node.Object != nil && ClassOf(node.ID) != ClassCustom {
			for _, edge := range node.After {
				outlasts[edge.To.Index] = true
			}
		}
	}
	waves := make([]int, len(g.Nodes))
	for i, node := range g.Nodes {
		if class := ClassOf(node.ID); node.Object != nil {
			if class == ClassCustom && !outlasts[i] {
				class++
			}
			waves[i] = int(class) * classSpan
		}
		for _, edge := range node.After {
			waves[i] = max(waves[i], waves[edge.To.Index]+1)
		}
	}
	return waves
}
