package graph

import (
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// The ranks of edges. An edge of a lower rank is harder to do without.
const (
	rankDeclared = iota
	rankContainer
	rankReference
	rankWebhook
	rankStart
)

func edgeRank(edge Edge) int {
	switch kind := kindOf(edge.To.ID); {
	case edge.Declared:
		return rankDeclared
	case kind == namespaceKind || kind == crdKind:
		return rankContainer
	case edge.Why == whyAdmits:
		return rankWebhook
	case edge.Why == whyStarts:
		return rankStart
	}
	return rankReference
}

// breakCycles leaves out the edges that close a cycle, those of the highest rank first: silently if they are inferred, and
// with an error if they are declared.
func (g *Graph) breakCycles() {
	if len(g.knots(rankStart)) == 0 {
		return
	}
	for rank := rankDeclared; rank <= rankStart; rank++ {
		for _, knot := range g.knots(rank) {
			g.untie(knot, rank)
		}
	}
}

type link struct {
	from *Node
	edge Edge
}

// untie takes a knot's edges of one rank out, and puts back one by one those that close no cycle.
func (g *Graph) untie(knot []*Node, rank int) {
	s := newSearch(knot)
	var pending []link
	for _, node := range knot {
		node.After = slices.DeleteFunc(node.After, func(edge Edge) bool {
			inside := s.vertices[edge.To] != nil
			if inside && edgeRank(edge) < rank {
				s.connect(node, edge.To)
			} else if inside && edgeRank(edge) == rank {
				pending = append(pending, link{node, edge})
				return true
			}
			return false
		})
	}
	if rank == rankDeclared {
		g.reportCycle(pending)
		return
	}
	for _, l := range pending {
		if !s.mayLead(l.edge.To, l.from) {
			s.connect(l.from, l.edge.To)
			l.from.After = append(l.from.After, l.edge)
		}
	}
}

// reportCycle names one cycle among the edges of a knot. Every node there has an edge, so any walk comes back on itself.
func (g *Graph) reportCycle(links []link) {
	next := map[*Node]Edge{}
	for _, l := range slices.Backward(links) {
		next[l.from] = l.edge
	}
	start := links[len(links)-1].from
	for seen := map[*Node]bool{}; !seen[start]; start = next[start].To {
		seen[start] = true
	}
	text, culprit := []byte(start.String()), start
	for edge := next[start]; ; edge = next[edge.To] {
		text = fmt.Appendf(text, " -> %s (%s)", edge.To, edge.Why)
		if culprit.Object == nil {
			culprit = edge.To
		}
		if edge.To == start {
			break
		}
	}
	const format = "dependency cycle: %s; remove one of these dependencies"
	finding := manifest.Finding{Rule: "dependency-cycle", Severity: manifest.Error, Message: fmt.Sprintf(format, text)}
	if culprit.Object != nil {
		finding = culprit.Object.Errorf(finding.Rule, annotationPath(annotation.DependsOnKey), format, text)
	}
	g.findings = append(g.findings, finding)
}

// search tells whether one node of a knot leads to another.
type search struct {
	vertices map[*Node]*vertex
	round    int
}

// vertex has its neighbours, and the round in which it was last reached, for each direction: along the edges and against.
type vertex struct {
	neighbours [2][]*vertex
	reached    [2]int
}

func newSearch(knot []*Node) *search {
	s := &search{vertices: make(map[*Node]*vertex, len(knot))}
	for _, node := range knot {
		s.vertices[node] = &vertex{}
	}
	return s
}

func (s *search) connect(from, to *Node) {
	a, b := s.vertices[from], s.vertices[to]
	a.neighbours[0], b.neighbours[1] = append(a.neighbours[0], b), append(b.neighbours[1], a)
}

// searchSteps bounds one search, so that the work grows no faster than the knot. Giving up costs at most an inferred edge.
const searchSteps = 2000

// mayLead is false only where there is no route. It searches from both ends in turn, an edge at a time, so a gate with
// thousands of edges costs nothing where the two meet at it.
func (s *search) mayLead(from, to *Node) bool {
	s.round++
	var queues [2][][]*vertex
	queues[0], queues[1] = [][]*vertex{{s.vertices[from]}}, [][]*vertex{{s.vertices[to]}}
	for step := range searchSteps {
		side := step % 2
		if len(queues[side]) == 0 {
			return false
		}
		v := queues[side][0][0]
		queues[side][0] = queues[side][0][1:]
		if len(queues[side][0]) == 0 {
			queues[side] = queues[side][1:]
		}
		if v.reached[1-side] == s.round {
			return true
		}
		if v.reached[side] != s.round && len(v.neighbours[side]) > 0 {
			queues[side] = append(queues[side], v.neighbours[side])
		}
		v.reached[side] = s.round
	}
	return true
}

// knots returns the strongly connected components that hold a cycle, by Tarjan's algorithm. It sees only the edges up to a rank.
func (g *Graph) knots(rank int) [][]*Node {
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
			if edgeRank(edge) > rank {
				continue
			}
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
