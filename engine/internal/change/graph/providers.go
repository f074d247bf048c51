package graph

import (
	"slices"
	"sync"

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
	var claimants []*Node
	for _, node := range objects {
		if len(node.Options.Provides) > 0 || kindOf(node.ID) == apiServiceKind {
			claimants = append(claimants, node)
		}
	}
	operators := sync.OnceValue(func() []*Node { return g.operators(objects, bindings) })
	for _, kind := range g.kinds() {
		if g.definitions[kind] != nil {
			continue
		}
		nodes, why := claiming(kind, claimants), "provides its kind"
		named := len(nodes) > 0
		if !named && !kinds.BuiltinGroup(kind.group) {
			nodes, why = operators(), "may install its kind"
		}
		providers := make([]Provider, len(nodes))
		for i, node := range nodes {
			providers[i] = Provider{node, named}
		}
		for _, node := range g.byKind[kind] {
			node.Providers = providers
			if len(node.Options.Provides) > 0 || kindOf(node.ID) == apiServiceKind {
				node.Providers = slices.DeleteFunc(slices.Clone(providers), func(p Provider) bool { return p.Node == node })
			}
		}
		if _, known := g.scope(kind); named || !known {
			g.inferAll(g.byKind[kind], nodes, why, "what may install "+kind.kind+"."+kind.group)
		}
	}
}

// claiming returns the nodes that say that they provide a kind.
func claiming(kind groupKind, claimants []*Node) (nodes []*Node) {
	for _, node := range claimants {
		serves := kindOf(node.ID) == apiServiceKind && gjson.GetBytes(node.Object.JSON(), "spec.group").Str == kind.group
		if serves || node.Options.ProvidesKind(kind.group, kind.kind) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// operators returns the workloads whose ServiceAccounts may create CRDs.
func (g *Graph) operators(objects []*Node, bindings map[account][]*Node) (operators []*Node) {
	if len(g.byKind[clusterBindingKind]) == 0 {
		return nil
	}
	creates := map[*Node]bool{}
	roles := g.byKind[groupKind{rbacGroup, "ClusterRole"}]
	direct := slices.DeleteFunc(slices.Clone(roles), func(role *Node) bool { return !createsCRDs(role) })
	for _, role := range direct {
		creates[role] = true
	}
	parts := indexLabels(direct, func(role *Node) gjson.Result { return gjson.GetBytes(role.Object.JSON(), "metadata.labels") })
	for _, role := range roles {
		for _, selector := range gjson.GetBytes(role.Object.JSON(), "aggregationRule.clusterRoleSelectors.#.matchLabels").Array() {
			creates[role] = creates[role] || len(parts.selected("", selector)) > 0
		}
	}
	for _, binding := range g.byKind[clusterBindingKind] {
		role := g.roleOf(binding)
		creates[binding] = creates[role] || role == nil && gjson.GetBytes(binding.Object.JSON(), "roleRef.name").Str == "cluster-admin"
	}
	privileged := map[account]bool{}
	for account, granted := range bindings {
		privileged[account] = slices.ContainsFunc(granted, func(binding *Node) bool { return creates[binding] })
	}
	for _, node := range objects {
		if spec, isWorkload := podField(node, "spec"); isWorkload && privileged[accountOf(node, spec())] {
			operators = append(operators, node)
		}
	}
	return operators
}

func createsCRDs(role *Node) bool {
	return slices.ContainsFunc(gjson.GetBytes(role.Object.JSON(), "rules").Array(), func(rule gjson.Result) bool {
		return allows(rule, "apiGroups", crdKind.group) && allows(rule, "resources", "customresourcedefinitions") &&
			allows(rule, "verbs", "create")
	})
}
