package graph

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// whyStarts marks the edges that order only the way in. On the way out, an operator has to outlast its CRDs.
const whyStarts = "its account's pods may look for them when they start"

// addOperatorEdges holds an operator back until its CRDs are served, since many look for them only once, at start-up. Those
// are the CRDs of its own source, and of each source that defines a group which its roles name. The edges leave from its
// bindings, which its workloads wait for.
func (g *Graph) addOperatorEdges(bindings []*Node) {
	definitions, definers := map[string][]*Node{}, map[string][]string{}
	for _, crd := range g.byKind[crdKind] {
		source, group := crd.Object.Source(), gjson.GetBytes(crd.Object.JSON(), "spec.group").Str
		definitions[source] = append(definitions[source], crd)
		if !slices.Contains(definers[group], source) {
			definers[group] = append(definers[group], source)
		}
	}
	if len(definitions) == 0 {
		return
	}
	gates := map[string]*Node{}
	await := func(binding *Node, source string) {
		if gates[source] == nil && definitions[source] != nil {
			gates[source] = g.add(&Node{Gate: fmt.Sprintf("CRDs of source %q", source)})
			for _, crd := range definitions[source] {
				gates[source].After = append(gates[source].After, Edge{To: crd, Ready: true, Why: "it is one of them"})
			}
		}
		binding.infer(gates[source], whyStarts)
	}
	named := map[*Node][]string{}
	for _, binding := range bindings {
		role := g.roleOf(binding)
		if _, known := named[role]; role != nil && !known {
			var sources []string
			for _, group := range texts(gjson.GetBytes(role.Object.JSON(), "rules.#.apiGroups")) {
				sources = append(sources, definers[group]...)
			}
			slices.Sort(sources)
			named[role] = slices.Compact(sources)
		}
		await(binding, binding.Object.Source())
		for _, source := range named[role] {
			await(binding, source)
		}
	}
}
