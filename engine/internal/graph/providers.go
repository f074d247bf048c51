package graph

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/object/kinds"
)

// Provider is an object whose controller may install a kind.
type Provider struct {
	Node *Node
	// Named is true where the object itself names the kind or group, and false where kx infers it from RBAC.
	Named bool
}

// addProviders notes who may install each custom kind that the input does not define.
func (g *Graph) addProviders(objects []*Node, bindings map[account][]*Node) {
	var claimants, operators []*Node
	for _, node := range objects {
		if len(node.Options.Provides) > 0 || kindOf(node.ID) == apiServiceKind {
			claimants = append(claimants, node)
		}
		if spec, isWorkload := podField(node, "spec"); isWorkload && len(g.byKind[clusterBindingKind]) > 0 &&
			slices.ContainsFunc(bindings[accountOf(node, spec())], g.grantsCRDCreation) {
			operators = append(operators, node)
		}
	}
	for kind, nodes := range g.byKind {
		if g.definitions[kind] != nil {
			continue
		}
		providers := providersOf(kind, claimants, operators)
		_, known := g.scope(kind)
		for _, node := range nodes {
			for _, provider := range providers {
				if provider.Node == node {
					continue
				}
				node.Providers = append(node.Providers, provider)
				if provider.Named {
					node.infer(provider.Node, "provides its kind")
				} else if !known {
					node.infer(provider.Node, "may install its kind")
				}
			}
		}
	}
}

func providersOf(kind groupKind, claimants, operators []*Node) []Provider {
	var providers []Provider
	for _, node := range claimants {
		serves := kindOf(node.ID) == apiServiceKind && gjson.GetBytes(node.Object.JSON(), "spec.group").Str == kind.group
		if serves || node.Options.ProvidesKind(kind.group, kind.kind) {
			providers = append(providers, Provider{node, true})
		}
	}
	if len(providers) > 0 || kinds.BuiltinGroup(kind.group) {
		return providers
	}
	for _, node := range operators {
		providers = append(providers, Provider{Node: node})
	}
	return providers
}

func (g *Graph) grantsCRDCreation(binding *Node) bool {
	if kindOf(binding.ID) != clusterBindingKind {
		return false
	}
	role := g.roleOf(binding)
	if role == nil {
		return gjson.GetBytes(binding.Object.JSON(), "roleRef.name").Str == "cluster-admin"
	}
	return slices.ContainsFunc(append(g.aggregatedInto(role), role), func(role *Node) bool {
		return slices.ContainsFunc(gjson.GetBytes(role.Object.JSON(), "rules").Array(), func(rule gjson.Result) bool {
			return allows(rule, "apiGroups", crdKind.group) && allows(rule, "resources", "customresourcedefinitions") &&
				allows(rule, "verbs", "create")
		})
	})
}

// aggregatedInto returns the ClusterRoles whose labels a role's aggregationRule matches.
func (g *Graph) aggregatedInto(role *Node) []*Node {
	var parts []*Node
	for _, selector := range gjson.GetBytes(role.Object.JSON(), "aggregationRule.clusterRoleSelectors.#.matchLabels").Array() {
		for _, candidate := range g.byKind[kindOf(role.ID)] {
			if selects(selector, gjson.GetBytes(candidate.Object.JSON(), "metadata.labels")) {
				parts = append(parts, candidate)
			}
		}
	}
	return parts
}

// selects reports whether labels has every pair of a selector that is not empty.
func selects(selector, labels gjson.Result) bool {
	want, have := selector.Map(), labels.Map()
	for key, value := range want {
		if label, set := have[key]; !set || label.Str != value.Str {
			return false
		}
	}
	return len(want) > 0
}
