package graph

import (
	"cmp"
	"slices"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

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
		ranks[i] = ClassOf(node.ID)
		if ranks[i] == ClassDefinition {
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

// WaveOf returns the wave of an object of a class that depends on nothing.
func WaveOf(class Class) int { return int(class) * classSpan }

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
			waves[i] = WaveOf(class)
		}
		for _, edge := range node.After {
			if edge.Why != whyStarts {
				waves[i] = max(waves[i], waves[edge.To.Index]+1)
			}
		}
	}
	return waves
}
