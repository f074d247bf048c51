package graph

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

const whyHookOrder = "Helm hook order"

// MayBeHook is false for a Namespace or CRD: deleting one on each upgrade would take its contents along.
func MayBeHook(id object.ID) bool { return kindOf(id) != namespaceKind && kindOf(id) != crdKind }

// hookRun is one place in the order of a chart's hooks.
type hookRun struct {
	node *Node
	// object is the hook's manifest. It is another than the node's where several of the chart's objects share a name.
	object *manifest.Object
	hook   *annotation.Hook
}

// addHookEdges chains a chart as Helm runs it: the pre hooks one at a time, the rest, then the post hooks one at a time.
// A hook must finish, while the rest need only exist.
func (g *Graph) addHookEdges(source string, members []*Node) {
	pre, post := g.hookRuns(source, members)
	placed := map[*Node]bool{}
	before, after := g.place(source, pre, placed), g.place(source, post, placed)
	rest := slices.DeleteFunc(slices.Clone(members), func(node *Node) bool { return placed[node] || precedesHooks(node, before) })

	last := g.chain(source, nil, before)
	if last != nil && len(rest) > 0 {
		gate := g.add(&Node{Gate: fmt.Sprintf("pre hooks of chart %q", source)})
		gate.declare(last, last.Options.Hook != nil, whyHookOrder)
		for _, node := range rest {
			node.declare(gate, true, whyHookOrder)
		}
	}
	if len(rest) > 0 && len(after) > 0 {
		last = g.add(&Node{Gate: fmt.Sprintf("chart %q", source)})
		for _, node := range rest {
			last.declare(node, false, whyHookOrder)
		}
	}
	g.chain(source, last, after)
	for _, node := range after {
		node.Post = true
	}
}

// hookRuns returns the two phases of a chart's operation, each in Helm's order. A hook that the operation does not run
// stands where an install or upgrade has it.
func (g *Graph) hookRuns(source string, members []*Node) (pre, post []hookRun) {
	operation := cmp.Or(g.in.Operations[source], annotation.Install)
	add := func(run hookRun, isPre, isPost bool) {
		if isPre {
			pre = append(pre, run)
		}
		if isPost {
			post = append(post, run)
		}
	}
	for _, node := range members {
		switch hook := node.Options.Hook; {
		case hook == nil:
		case hook.RunsOn(operation):
			add(hookRun{node, node.Object, hook}, hook.Pre(operation), hook.Post(operation))
		default:
			isPre := hook.Pre(annotation.Install) || hook.Pre(annotation.Upgrade)
			add(hookRun{node, node.Object, hook}, isPre, !isPre)
		}
	}
	for _, namesake := range g.in.Reserve {
		node, hook := g.Find(namesake.ID(), ""), annotation.HookOf(namesake.JSON())
		switch {
		case namesake.Source() != source || node == nil || node.Object == nil || node.Object.Source() != source || hook == nil:
		case node.Options.Hook != nil:
			add(hookRun{node, namesake, hook}, hook.Pre(operation), hook.Post(operation))
		case hook.Pre(annotation.Install) && hook.Pre(annotation.Upgrade):
			// A chart declares an ordinary object as a pre hook too, so that other hooks can use it.
			add(hookRun{node, node.Object, hook}, true, false)
		}
	}
	for _, phase := range [][]hookRun{pre, post} {
		slices.SortStableFunc(phase, func(a, b hookRun) int {
			return cmp.Or(cmp.Compare(a.hook.Weight, b.hook.Weight), cmp.Compare(a.node.ID.Name, b.node.ID.Name),
				cmp.Compare(ClassOf(a.node.ID), ClassOf(b.node.ID)))
		})
	}
	return pre, post
}

// place gives each run a node. The first run of a name takes the object's own, and each further run gets a new one.
func (g *Graph) place(source string, runs []hookRun, placed map[*Node]bool) (nodes []*Node) {
	for _, run := range runs {
		node := run.node
		switch {
		case !placed[node]:
			placed[node] = true
		case g.in.Operations[source] == "" || node.Options.Hook == nil:
			continue
		default:
			node = g.add(&Node{ID: node.ID, Definition: node.Definition, Repeat: true})
		}
		if node.Object != run.object {
			node.Object = run.object
			g.readOptions(node)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// chain makes nodes run one after the other, behind last, which may be nil. It returns the end of the chain.
func (g *Graph) chain(source string, last *Node, nodes []*Node) *Node {
	for _, node := range nodes {
		if last != nil {
			gate := g.add(&Node{Gate: fmt.Sprintf("what comes before %s in chart %q", node.ID, source)})
			gate.declare(last, last.Object == nil || last.Options.Hook != nil, whyHookOrder)
			node.declare(gate, true, whyHookOrder)
		}
		last = node
	}
	return last
}

// precedesHooks reports the members that do not wait for a chart's pre hooks: Namespaces, the CRDs of its crds folder,
// CRDs that are marked as hooks, and those that a pre hook needs.
func precedesHooks(node *Node, pre []*Node) bool {
	if kindOf(node.ID) != crdKind {
		return kindOf(node.ID) == namespaceKind
	}
	_, markedAsHook := node.Object.Annotation(annotation.HookKey)
	isTemplate := slices.Contains(strings.Split(filepath.ToSlash(node.Object.Position().File), "/"), "templates")
	return markedAsHook || !isTemplate || slices.ContainsFunc(pre, func(hook *Node) bool { return hook.Definition == node })
}
