package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// reference says where in an object, or in a pod spec, the names of objects of one kind stand.
type reference struct {
	kind groupKind
	why  string
	path string // in gjson's syntax
}

var (
	claimKind        = groupKind{"", "PersistentVolumeClaim"}
	quotaKind        = groupKind{"", "ResourceQuota"}
	limitRangeKind   = groupKind{"", "LimitRange"}
	secretKind       = groupKind{"", "Secret"}
	storageClassKind = groupKind{"storage.k8s.io", "StorageClass"}
)

var podReferences = append(configReferences(), []reference{
	{claimKind, "its pods mount it", "volumes.#.persistentVolumeClaim.claimName"},
	{groupKind{"scheduling.k8s.io", "PriorityClass"}, "its pods name the class", "priorityClassName"},
	{groupKind{"node.k8s.io", "RuntimeClass"}, "its pods name the class", "runtimeClassName"},
	{storageClassKind, "its pods name the class", "volumes.#.ephemeral.volumeClaimTemplate.spec.storageClassName"},
}...)

func configReferences() (references []reference) {
	for _, ref := range kinds.NeededReferences {
		references = append(references, reference{groupKind{"", ref.Kind}, "its pods read it", strings.Join(ref.Path, ".")})
	}
	return references
}

var objectReferences = map[groupKind][]reference{
	claimKind: {{storageClassKind, "its class", "spec.storageClassName"}},
	{"apps", "StatefulSet"}: {
		{storageClassKind, "its claims' class", "spec.volumeClaimTemplates.#.spec.storageClassName"},
	},
	{"networking.k8s.io", "Ingress"}: {
		{groupKind{"networking.k8s.io", "IngressClass"}, "its class", "spec.ingressClassName"},
	},
	// The token controller deletes a token whose account is missing.
	secretKind: {
		{serviceAccountKind, "its account", `metadata.annotations.kubernetes\.io/service-account\.name`},
	},
	{admissionGroup, "ValidatingAdmissionPolicyBinding"}: {
		{groupKind{admissionGroup, "ValidatingAdmissionPolicy"}, "its policy", "spec.policyName"},
	},
}

// addInferredEdges adds each node's edges from the most needed to the least, the order in which cycles spare them.
func (g *Graph) addInferredEdges(objects []*Node) {
	for _, node := range objects {
		if node.ID.Namespace != "" {
			node.infer(g.obj(namespaceKind, "", node.ID.Namespace), "its namespace")
		}
		node.infer(node.Definition, "defines its kind")
	}
	bindings := g.addBindingEdges()
	for _, node := range objects {
		g.addReferences(node, objectReferences[kindOf(node.ID)], node.Object.JSON)
		g.addPodEdges(node, bindings)
	}
	g.addLimitEdges(objects)
	g.addWebhookEdges()
	g.addProviders(objects, bindings)
}

func (n *Node) infer(to *Node, why string) {
	if to != nil && to != n && !n.Awaits(to) {
		n.After = append(n.After, Edge{To: to, Why: why})
	}
}

// object returns an object of the input, or nil.
func (g *Graph) obj(kind groupKind, namespace, name string) *Node {
	node := g.byID[g.Settle(object.ID{Group: kind.group, Kind: kind.kind, Name: name}, namespace)]
	if node == nil || node.Object == nil {
		return nil
	}
	return node
}

func (g *Graph) addReferences(node *Node, references []reference, document func() []byte) {
	for _, ref := range references {
		if len(g.byKind[ref.kind]) == 0 {
			continue
		}
		for _, name := range texts(gjson.GetBytes(document(), ref.path)) {
			node.infer(g.obj(ref.kind, node.ID.Namespace, name), ref.why)
		}
	}
}

// texts flattens a string, or lists of them at any depth.
func texts(value gjson.Result) []string {
	if !value.IsArray() {
		if value.Str == "" {
			return nil
		}
		return []string{value.Str}
	}
	var all []string
	for _, item := range value.Array() {
		all = append(all, texts(item)...)
	}
	return all
}

// addLimitEdges puts objects after their namespace's quotas, which may have to grow first, and pods and claims after its
// LimitRanges, whose defaults they would otherwise miss.
func (g *Graph) addLimitEdges(objects []*Node) {
	limits := map[string][]*Node{}
	for _, limit := range slices.Concat(g.byKind[quotaKind], g.byKind[limitRangeKind]) {
		limits[limit.ID.Namespace] = append(limits[limit.ID.Namespace], limit)
	}
	for _, node := range objects {
		for _, limit := range limits[node.ID.Namespace] {
			switch {
			case kindOf(node.ID) == quotaKind || kindOf(node.ID) == limitRangeKind:
			case kindOf(limit.ID) == quotaKind:
				node.infer(limit, "counts against it")
			case ClassOf(node.ID) == ClassWorkload || kindOf(node.ID) == claimKind:
				node.infer(limit, "sets its limits")
			}
		}
	}
}

type account struct{ namespace, name string }

// addBindingEdges puts bindings after their roles, since only an admin may bind a role that does not exist.
// It returns the bindings of each ServiceAccount.
func (g *Graph) addBindingEdges() map[account][]*Node {
	bindings := map[account][]*Node{}
	for _, binding := range slices.Concat(g.byKind[roleBindingKind], g.byKind[clusterBindingKind]) {
		binding.infer(g.roleOf(binding), "its role")
		for _, subject := range gjson.GetBytes(binding.Object.JSON(), "subjects").Array() {
			if subject.Get("kind").Str == "ServiceAccount" {
				key := account{cmp.Or(subject.Get("namespace").Str, binding.ID.Namespace), subject.Get("name").Str}
				bindings[key] = append(bindings[key], binding)
			}
		}
	}
	return bindings
}

func (g *Graph) roleOf(binding *Node) *Node {
	ref := gjson.GetBytes(binding.Object.JSON(), "roleRef")
	return g.obj(groupKind{rbacGroup, ref.Get("kind").Str}, binding.ID.Namespace, ref.Get("name").Str)
}

// podField returns a field of a workload's pod, "spec" or "metadata", and whether the node is a workload.
func podField(node *Node, field string) (func() []byte, bool) {
	path := kinds.PodSpecPath(node.ID.Group, node.ID.Kind)
	if path == nil {
		return nil, false
	}
	var raw []byte
	return func() []byte {
		if raw == nil {
			sibling := append(slices.Clone(path[:len(path)-1]), field)
			raw = []byte(gjson.GetBytes(node.Object.JSON(), strings.Join(sibling, ".")).Raw)
		}
		return raw
	}, true
}

func accountOf(workload *Node, podSpec []byte) account {
	names := gjson.GetManyBytes(podSpec, "serviceAccountName", "serviceAccount")
	return account{workload.ID.Namespace, cmp.Or(names[0].Str, names[1].Str, "default")}
}

func (g *Graph) addPodEdges(node *Node, bindings map[account][]*Node) {
	spec, isWorkload := podField(node, "spec")
	if !isWorkload {
		return
	}
	g.addReferences(node, podReferences, spec)
	if len(bindings) == 0 && len(g.byKind[serviceAccountKind]) == 0 {
		return
	}
	account := accountOf(node, spec())
	node.infer(g.obj(serviceAccountKind, account.namespace, account.name), "its pods run as it")
	for _, binding := range bindings[account] {
		node.infer(binding, "gives its pods their rights")
	}
}

// addWebhookEdges puts a webhook after its backend, which it might otherwise block, and before the custom resources
// that it guards, which would otherwise slip past it.
func (g *Graph) addWebhookEdges() {
	for _, service := range g.byKind[apiServiceKind] {
		g.followBackend(service, gjson.GetBytes(service.Object.JSON(), "spec.service"))
	}
	for _, config := range slices.Concat(g.byKind[mutatingKind], g.byKind[validatingKind]) {
		for _, webhook := range gjson.GetBytes(config.Object.JSON(), "webhooks").Array() {
			g.followBackend(config, webhook.Get("clientConfig.service"))
			for kind, nodes := range g.byKind {
				if !kinds.BuiltinGroup(kind.group) && g.guards(webhook, kind) {
					for _, node := range nodes {
						node.infer(config, "admits it")
					}
				}
			}
		}
	}
}

func (g *Graph) followBackend(node *Node, ref gjson.Result) {
	service := g.obj(serviceKind, ref.Get("namespace").Str, ref.Get("name").Str)
	if service == nil {
		return
	}
	node.infer(service, "its backend")
	selector := gjson.GetBytes(service.Object.JSON(), "spec.selector")
	for _, workload := range g.Nodes {
		if workload.Object == nil || workload.ID.Namespace != service.ID.Namespace {
			continue
		}
		if metadata, isWorkload := podField(workload, "metadata"); isWorkload &&
			selects(selector, gjson.GetBytes(metadata(), "labels")) {
			node.infer(workload, "its backend")
		}
	}
}

func (g *Graph) guards(webhook gjson.Result, kind groupKind) bool {
	return slices.ContainsFunc(webhook.Get("rules").Array(), func(rule gjson.Result) bool {
		if !allows(rule, "apiGroups", kind.group) {
			return false
		}
		// Without the CRD the plural is not known, and the group has to do.
		definition := g.definitions[kind]
		if definition == nil {
			return true
		}
		plural, _, _ := strings.Cut(definition.ID.Name, ".")
		return allows(rule, "resources", plural, plural+"/*", "*/*")
	})
}

// allows reports whether a list in an RBAC or admission rule has a wildcard or one of the values.
func allows(rule gjson.Result, field string, values ...string) bool {
	return slices.ContainsFunc(rule.Get(field).Array(), func(entry gjson.Result) bool {
		return entry.Str == "*" || slices.Contains(values, entry.Str)
	})
}
