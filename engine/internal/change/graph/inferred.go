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
	}
	g.addOperatorEdges(g.addPodEdges(objects, bindings))
	g.addLimitEdges(objects)
	g.addWebhookEdges(objects)
	g.addProviders(objects, bindings)
	g.dropRepeatedEdges()
}

func (n *Node) infer(to *Node, why string) {
	if to != nil && to != n {
		n.After = append(n.After, Edge{To: to, Why: why})
	}
}

// manyEdges is the number of edges between two sets of nodes from which they go through a gate.
const manyEdges = 100

// inferAll makes each of some nodes wait for each of some others. Where both are many, a gate of the given name stands
// between them, so that the edges grow with their sum and not with their product.
func (g *Graph) inferAll(from, to []*Node, why, gateName string) {
	if min(len(from), len(to)) > 3 && len(from)*len(to) > manyEdges {
		gate := g.add(&Node{Gate: gateName})
		for _, node := range to {
			gate.infer(node, why)
		}
		to = []*Node{gate}
	}
	for _, node := range from {
		for _, other := range to {
			node.infer(other, why)
		}
	}
}

// dropRepeatedEdges removes each inferred edge that says what an earlier one does.
func (g *Graph) dropRepeatedEdges() {
	awaitedBy := make([]*Node, len(g.Nodes))
	for _, node := range g.Nodes {
		node.After = slices.DeleteFunc(node.After, func(edge Edge) bool {
			repeated := awaitedBy[edge.To.Index] == node
			awaitedBy[edge.To.Index] = node
			return repeated && !edge.Declared
		})
	}
}

// obj returns an object of the input, or nil.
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

// addPodEdges puts workloads after what their pods name, and after the bindings of their ServiceAccounts. It
// returns those bindings.
func (g *Graph) addPodEdges(objects []*Node, bindings map[account][]*Node) (used []*Node) {
	var accounts []account
	users := map[account][]*Node{}
	for _, node := range objects {
		spec, isWorkload := podField(node, "spec")
		if !isWorkload {
			continue
		}
		g.addReferences(node, podReferences, spec)
		if len(bindings) == 0 && len(g.byKind[serviceAccountKind]) == 0 {
			continue
		}
		account := accountOf(node, spec())
		node.infer(g.obj(serviceAccountKind, account.namespace, account.name), "its pods run as it")
		if users[account] == nil {
			accounts = append(accounts, account)
		}
		users[account] = append(users[account], node)
	}
	for _, a := range accounts {
		g.inferAll(users[a], bindings[a], "gives its pods their rights", "bindings of ServiceAccount "+a.namespace+"/"+a.name)
		used = append(used, bindings[a]...)
	}
	slices.SortFunc(used, func(a, b *Node) int { return cmp.Compare(a.Index, b.Index) })
	return slices.Compact(used)
}
