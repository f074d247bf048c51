// Package graph orders objects. A declared edge waits until its target is ready; an inferred one needs only that the
// target exists, and gives way where it would close a cycle.
package graph

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Input is what the order derives from.
type Input struct {
	Objects   []*manifest.Object
	DependsOn map[string][]string
	Charts    map[string]bool
	// Operations says what the run does to a chart. Such a chart gets a node for each run of a hook. Any other is ordered
	// as for an install, with one node for each object.
	Operations map[string]string
	// Reserve has the hooks that are not among the objects. An object with the same name stands where that hook would.
	Reserve []*manifest.Object
	// Outside has, for a source that is left out of the run, the objects that must be in the cluster in its place.
	Outside map[string][]object.ID
	// Namespace is for namespaced objects without one. Empty means "default".
	Namespace string
	// Scope says what a cluster serves. It is nil where there is no cluster.
	Scope func(group, kind string) (namespaced, known bool)
}

// Node is an object of the input, an object outside it that one depends on, or a gate that stands for many objects.
type Node struct {
	// Index is the node's place in Graph.Nodes.
	Index int
	// ID has its namespace settled, as far as the kind's scope is known. It is zero for a gate.
	ID      object.ID
	Object  *manifest.Object
	Gate    string
	Options annotation.Options
	After   []Edge
	// Dependents are the nodes that wait for an external one. Other nodes have none noted.
	Dependents []*Node
	// Repeat marks a further run of a hook whose name an earlier node has. Find returns the earlier one.
	Repeat bool
	// Post marks a hook that runs after the rest of its chart.
	Post bool
	// Definition is the CRD of the node's kind, where that is in the input.
	Definition *Node
	// Providers may install the node's kind, where the input does not define it.
	Providers []Provider
}

// Edge makes a node wait for another.
type Edge struct {
	To       *Node
	Ready    bool
	Declared bool
	Why      string
}

// External reports whether the node is an object outside the input.
func (n *Node) External() bool { return n.Object == nil && n.Gate == "" }

// Awaits reports whether the node has an edge to another.
func (n *Node) Awaits(other *Node) bool {
	return slices.ContainsFunc(n.After, func(edge Edge) bool { return edge.To == other })
}

// Needs returns the nodes that a node has edges to. In place of a gate that bundles inferred edges, it has what that waits for.
func (n *Node) Needs() (nodes []*Node) {
	for _, edge := range n.After {
		if edge.To.Gate != "" && !edge.Declared {
			nodes = append(nodes, edge.To.Needs()...)
		} else {
			nodes = append(nodes, edge.To)
		}
	}
	return nodes
}

func (n *Node) String() string { return cmp.Or(n.Gate, n.ID.String()) }

// Graph holds every node after all that it waits for.
type Graph struct {
	Nodes []*Node
	// Actors are the workloads and custom resources: the objects that may cause others to be made.
	Actors []*Node

	in              Input
	byID            map[object.ID]*Node
	byKind          map[groupKind][]*Node
	definitions     map[groupKind]*Node
	namespacedKinds map[groupKind]bool
	findings        manifest.Findings
}

type groupKind struct{ group, kind string }

func kindOf(id object.ID) groupKind { return groupKind{id.Group, id.Kind} }

// The kinds that order turns on.
var (
	namespaceKind      = groupKind{"", "Namespace"}
	serviceKind        = groupKind{"", "Service"}
	serviceAccountKind = groupKind{"", "ServiceAccount"}
	crdKind            = groupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}
	apiServiceKind     = groupKind{"apiregistration.k8s.io", "APIService"}
	roleBindingKind    = groupKind{rbacGroup, "RoleBinding"}
	clusterBindingKind = groupKind{rbacGroup, "ClusterRoleBinding"}
	mutatingKind       = groupKind{admissionGroup, "MutatingWebhookConfiguration"}
	validatingKind     = groupKind{admissionGroup, "ValidatingWebhookConfiguration"}
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// Build makes the graph. Even with errors among the findings, it holds every distinct object.
func Build(in Input) (*Graph, manifest.Findings) {
	in.Namespace = cmp.Or(in.Namespace, "default")
	g := &Graph{
		in:              in,
		byID:            make(map[object.ID]*Node, len(in.Objects)),
		byKind:          map[groupKind][]*Node{},
		definitions:     map[groupKind]*Node{},
		namespacedKinds: map[groupKind]bool{},
	}
	g.addObjects()
	objects := slices.Clone(g.Nodes)
	g.addDeclaredEdges(objects)
	g.addInferredEdges(objects)
	g.breakCycles()
	g.sort()
	g.index()
	return g, g.findings
}

func (g *Graph) index() {
	for _, node := range g.Nodes {
		if class := ClassOf(node.ID); node.Object != nil && (class == ClassWorkload || class == ClassCustom) {
			g.Actors = append(g.Actors, node)
		}
		for _, edge := range node.After {
			if edge.To.External() {
				edge.To.Dependents = appendOnce(edge.To.Dependents, node)
			}
		}
	}
}

// Order returns the objects in an order in which they could be applied one by one.
func (g *Graph) Order() []*manifest.Object {
	objects := make([]*manifest.Object, 0, len(g.in.Objects))
	for _, node := range g.Nodes {
		if node.Object != nil && !node.Repeat {
			objects = append(objects, node.Object)
		}
	}
	return objects
}

// Find returns the node of an object, or nil. A missing namespace is the given one.
func (g *Graph) Find(id object.ID, namespace string) *Node {
	if node := g.byID[g.Settle(id, namespace)]; node != nil {
		return node
	}
	if _, known := g.scope(kindOf(id)); known {
		return nil
	}
	// Until the scope is known, only one of the two may have spelt the namespace out.
	switch id.Namespace {
	case "":
		id.Namespace = cmp.Or(namespace, g.in.Namespace)
	case g.in.Namespace:
		id.Namespace = ""
	}
	return g.byID[id]
}

// Settle gives a namespaced object the namespace that it lacks, and takes a cluster-scoped one's away.
func (g *Graph) Settle(id object.ID, namespace string) object.ID {
	switch namespaced, known := g.scope(kindOf(id)); {
	case namespaced:
		id.Namespace = cmp.Or(id.Namespace, namespace, g.in.Namespace)
	case known:
		id.Namespace = ""
	}
	return id
}

func (g *Graph) scope(kind groupKind) (namespaced, known bool) {
	if namespaced, defined := g.namespacedKinds[kind]; defined {
		return namespaced, true
	}
	if g.in.Scope != nil {
		if namespaced, known := g.in.Scope(kind.group, kind.kind); known {
			return namespaced, true
		}
	}
	return kinds.Namespaced(kind.group, kind.kind)
}

func (g *Graph) addObjects() {
	// CRDs come first, since they settle the scope of their resources.
	nodes := make([]Node, len(g.in.Objects))
	for i, obj := range g.in.Objects {
		nodes[i].Object = obj
		if kindOf(obj.ID()) == crdKind {
			spec := gjson.GetManyBytes(obj.JSON(), "spec.group", "spec.names.kind", "spec.scope")
			kind := groupKind{spec[0].Str, spec[1].Str}
			g.definitions[kind], g.namespacedKinds[kind] = &nodes[i], spec[2].Str != "Cluster"
		}
	}
	for i := range nodes {
		node := &nodes[i]
		node.ID = g.Settle(node.Object.ID(), "")
		if first := g.byID[node.ID]; first != nil {
			g.findings = append(g.findings, repeated(node, first))
			continue
		}
		node.Definition = g.definitions[kindOf(node.ID)]
		g.readOptions(node)
		g.byKind[kindOf(node.ID)] = append(g.byKind[kindOf(node.ID)], node)
		g.byID[node.ID] = g.add(node)
	}
}

func (g *Graph) add(node *Node) *Node {
	node.Index = len(g.Nodes)
	g.Nodes = append(g.Nodes, node)
	return node
}

func (g *Graph) readOptions(node *Node) {
	var problems []annotation.Problem
	node.Options, problems = annotation.Parse(annotation.Of(node.Object.JSON()))
	for _, problem := range problems {
		g.badAnnotation(node, problem.Key, problem.Err)
	}
	isHook := g.in.Charts[node.Object.Source()] && MayBeHook(node.ID)
	node.Options = node.Options.ForKind(node.ID, isHook)
}

func (g *Graph) badAnnotation(node *Node, key string, err error) {
	g.findings = append(g.findings, node.Object.Errorf("bad-annotation", annotationPath(key), "%s: %v", key, err))
}

func annotationPath(key string) fieldpath.Path { return fieldpath.Path{"metadata", "annotations", key} }

// repeated reports two objects that differed only in how they spelt the namespace, or in more.
func repeated(node, first *Node) manifest.Finding {
	bodies := []map[string]any{node.Object.Map(), first.Object.Map()}
	for _, body := range bodies {
		metadata, _ := body["metadata"].(map[string]any)
		delete(metadata, "namespace")
	}
	if reflect.DeepEqual(bodies[0], bodies[1]) {
		return node.Object.Warnf("repeated-object", nil, "it repeats the object at %s; kx uses it once",
			first.Object.Position())
	}
	return node.Object.Errorf("duplicate-object", nil,
		"with its namespace settled it is %s, which %s defines differently; remove or rename one",
		node.ID, first.Object.Position())
}
