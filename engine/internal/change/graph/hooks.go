package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/internal/object"
)

// MayBeHook is false for a Namespace or CRD: deleting one on each upgrade would take its contents along.
func MayBeHook(id object.ID) bool { return kindOf(id) != namespaceKind && kindOf(id) != crdKind }

// addHookEdges chains a chart as Helm runs it: the pre hooks one at a time, the rest, then the post hooks one at a time.
// A hook must finish, while the rest need only exist. CRDs and Namespaces stand outside, since hooks may need them.
func (g *Graph) addHookEdges(source string, members []*Node) {
	const why = "Helm hook order"
	operation := cmp.Or(g.in.Operations[source], annotation.Install)
	hooks := g.earlyMembers(source)
	var pre, rest, post []*Node
	for _, node := range members {
		if node.Options.Hook != nil {
			hooks[node] = node.Options.Hook
		}
		switch hook := hooks[node]; {
		case !MayBeHook(node.ID):
		case hook == nil:
			rest = append(rest, node)
		case hook.Pre(operation):
			pre = append(pre, node)
		default:
			post = append(post, node)
		}
	}
	var last *Node
	chain := func(nodes []*Node) {
		slices.SortStableFunc(nodes, func(a, b *Node) int {
			return cmp.Or(cmp.Compare(hooks[a].Weight, hooks[b].Weight), cmp.Compare(a.ID.Name, b.ID.Name), cmp.Compare(ClassOf(a.ID), ClassOf(b.ID)))
		})
		for _, node := range nodes {
			if last != nil {
				gate := g.add(&Node{Gate: fmt.Sprintf("what comes before %s in chart %q", node.ID, source)})
				gate.declare(last, last.Object == nil || last.Options.Hook != nil, why)
				node.declare(gate, true, why)
			}
			last = node
		}
	}
	chain(pre)
	if last != nil && len(rest) > 0 {
		gate := g.add(&Node{Gate: fmt.Sprintf("pre hooks of chart %q", source)})
		gate.declare(last, last.Options.Hook != nil, why)
		for _, node := range rest {
			node.declare(gate, true, why)
		}
	}
	if len(rest) > 0 && len(post) > 0 {
		last = g.add(&Node{Gate: fmt.Sprintf("chart %q", source)})
		for _, node := range rest {
			last.declare(node, false, why)
		}
	}
	chain(post)
}

// earlyMembers returns the ordinary objects that a chart also declares as pre hooks, so that other hooks can use them.
func (g *Graph) earlyMembers(source string) map[*Node]*annotation.Hook {
	early := map[*Node]*annotation.Hook{}
	for _, twin := range g.in.Reserve {
		node, hook := g.Find(twin.ID(), ""), annotation.HookOf(twin.JSON())
		if twin.Source() == source && node != nil && node.Object != nil && hook != nil && hook.Pre(annotation.Install) && hook.Pre(annotation.Upgrade) {
			early[node] = hook
		}
	}
	return early
}
