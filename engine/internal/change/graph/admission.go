package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/object/kinds"
)

// addLimitEdges puts objects after their namespace's quotas, which may have to grow first, and pods and claims after its
// LimitRanges, whose defaults they would otherwise miss.
func (g *Graph) addLimitEdges(objects []*Node) {
	quotas, ranges := byNamespace(g.byKind[quotaKind]), byNamespace(g.byKind[limitRangeKind])
	if len(quotas)+len(ranges) == 0 {
		return
	}
	members := byNamespace(objects)
	for _, namespace := range slices.Sorted(maps.Keys(members)) {
		counted := slices.DeleteFunc(members[namespace], func(n *Node) bool { return kindOf(n.ID) == quotaKind || kindOf(n.ID) == limitRangeKind })
		g.inferAll(counted, quotas[namespace], "counts against it", fmt.Sprintf("quotas of namespace %q", namespace))
		limited := slices.DeleteFunc(counted, func(n *Node) bool { return ClassOf(n.ID) != ClassWorkload && kindOf(n.ID) != claimKind })
		g.inferAll(limited, ranges[namespace], "sets its limits", fmt.Sprintf("limit ranges of namespace %q", namespace))
	}
}

func byNamespace(nodes []*Node) map[string][]*Node {
	groups := map[string][]*Node{}
	for _, node := range nodes {
		groups[node.ID.Namespace] = append(groups[node.ID.Namespace], node)
	}
	return groups
}

const whyAdmits = "admits it"

// addWebhookEdges puts a webhook after its backend, which it might otherwise block, and before the custom resources
// that it guards, which would otherwise slip past it.
func (g *Graph) addWebhookEdges(objects []*Node) {
	configs := slices.Concat(g.byKind[mutatingKind], g.byKind[validatingKind])
	if len(configs)+len(g.byKind[apiServiceKind]) == 0 {
		return
	}
	var services []*Node
	callers := map[*Node][]*Node{}
	follow := func(node *Node, ref gjson.Result) {
		service := g.obj(serviceKind, ref.Get("namespace").Str, ref.Get("name").Str)
		if service == nil {
			return
		}
		if callers[service] == nil {
			services = append(services, service)
		}
		node.infer(service, "its backend")
		callers[service] = appendOnce(callers[service], node)
	}
	for _, service := range g.byKind[apiServiceKind] {
		follow(service, gjson.GetBytes(service.Object.JSON(), "spec.service"))
	}
	custom := map[string][]groupKind{}
	for _, kind := range g.kinds() {
		if !kinds.BuiltinGroup(kind.group) {
			custom[kind.group], custom["*"] = append(custom[kind.group], kind), append(custom["*"], kind)
		}
	}
	guards := map[groupKind][]*Node{}
	for _, config := range configs {
		for _, webhook := range gjson.GetBytes(config.Object.JSON(), "webhooks").Array() {
			follow(config, webhook.Get("clientConfig.service"))
			for _, rule := range webhook.Get("rules").Array() {
				for _, group := range rule.Get("apiGroups").Array() {
					for _, kind := range custom[group.Str] {
						if g.covers(rule, kind) {
							guards[kind] = appendOnce(guards[kind], config)
						}
					}
				}
			}
		}
	}
	pods := indexLabels(objects, func(node *Node) gjson.Result {
		if metadata, isWorkload := podField(node, "metadata"); isWorkload {
			return gjson.GetBytes(metadata(), "labels")
		}
		return gjson.Result{}
	})
	for _, service := range services {
		workloads := pods.selected(service.ID.Namespace, gjson.GetBytes(service.Object.JSON(), "spec.selector"))
		g.inferAll(callers[service], workloads, "its backend", "workloads behind "+service.String())
	}
	for _, kind := range custom["*"] {
		g.inferAll(g.byKind[kind], guards[kind], whyAdmits, "webhooks that admit "+kind.kind+"."+kind.group)
	}
}

// appendOnce suits a loop that adds one node any number of times before it goes on to the next.
func appendOnce(nodes []*Node, node *Node) []*Node {
	if len(nodes) > 0 && nodes[len(nodes)-1] == node {
		return nodes
	}
	return append(nodes, node)
}

// kinds returns the kinds of the input in a fixed order.
func (g *Graph) kinds() []groupKind {
	return slices.SortedFunc(maps.Keys(g.byKind), func(a, b groupKind) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.kind, b.kind))
	})
}

// covers reports whether a webhook's rule for a kind's group names the kind.
func (g *Graph) covers(rule gjson.Result, kind groupKind) bool {
	// Without the CRD the plural is not known, and the group has to do.
	definition := g.definitions[kind]
	if definition == nil {
		return true
	}
	plural, _, _ := strings.Cut(definition.ID.Name, ".")
	return allows(rule, "resources", plural, plural+"/*", "*/*")
}

// allows reports whether a list in an RBAC or admission rule has a wildcard or one of the values.
func allows(rule gjson.Result, field string, values ...string) bool {
	return slices.ContainsFunc(rule.Get(field).Array(), func(entry gjson.Result) bool {
		return entry.Str == "*" || slices.Contains(values, entry.Str)
	})
}

type label struct{ namespace, key, value string }

// labelIndex finds nodes by their labels.
type labelIndex struct {
	nodes  map[label][]*Node
	labels map[*Node]map[string]gjson.Result
}

func indexLabels(nodes []*Node, labelsOf func(*Node) gjson.Result) labelIndex {
	index := labelIndex{map[label][]*Node{}, map[*Node]map[string]gjson.Result{}}
	for _, node := range nodes {
		if labels := labelsOf(node); labels.IsObject() {
			index.labels[node] = labels.Map()
			for key, value := range index.labels[node] {
				l := label{node.ID.Namespace, key, value.Str}
				index.nodes[l] = append(index.nodes[l], node)
			}
		}
	}
	return index
}

// selected returns the nodes of a namespace that have every pair of a selector. An empty selector selects none.
func (index labelIndex) selected(namespace string, selector gjson.Result) []*Node {
	wanted := selector.Map()
	var fewest []*Node
	for key, value := range wanted {
		nodes := index.nodes[label{namespace, key, value.Str}]
		if len(nodes) == 0 {
			return nil
		}
		if fewest == nil || len(nodes) < len(fewest) {
			fewest = nodes
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(node *Node) bool {
		for key, value := range wanted {
			if have, set := index.labels[node][key]; !set || have.Str != value.Str {
				return true
			}
		}
		return false
	})
}
