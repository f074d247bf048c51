package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Neighbours is what the rest of the input offers to an object. What is missing from it may well be in the cluster,
// so its findings are warnings.
type Neighbours struct {
	namespace string
	offered   map[object.ID]bool
}

// NewNeighbours indexes the input. namespace is that of the objects which name none.
func NewNeighbours(objects []*manifest.Object, namespace string) *Neighbours {
	nb := &Neighbours{namespace: cmp.Or(namespace, "default"), offered: map[object.ID]bool{}}
	for _, o := range objects {
		id := o.ID()
		id.Namespace = nb.namespaceOf(o)
		switch {
		case id.Group == "":
			nb.offered[id] = true
		case !kinds.BuiltinGroup(id.Group):
			// Certificates, SealedSecrets, ExternalSecrets and their like stand for a Secret.
			name := cmp.Or(o.Body().Get("spec", "secretName").Text(), o.Body().Get("spec", "target", "name").Text())
			if name == "" && strings.HasSuffix(id.Kind, "Secret") {
				name = id.Name
			}
			nb.offered[object.ID{Kind: "Secret", Namespace: id.Namespace, Name: name}] = true
		}
	}
	return nb
}

func (nb *Neighbours) namespaceOf(o *manifest.Object) string {
	return cmp.Or(o.ID().Namespace, nb.namespace)
}

// CheckReferences warns once about each ConfigMap, Secret and ServiceAccount that an object needs and the input lacks.
func (r *Report) CheckReferences(nb *Neighbours) {
	root, warned := r.root, map[object.ID]bool{}
	needs := func(kind string, name *node) {
		id := object.ID{Kind: kind, Name: name.str(), Namespace: nb.namespaceOf(root.obj)}
		if name.parent.parent.key == "subjects" {
			id.Namespace = cmp.Or(name.parent.at("namespace").str(), id.Namespace)
		}
		if id.Name == "" || nb.offered[id] || name.parent.at("optional").isTrue() || inEveryCluster(id) || warned[id] {
			return
		}
		warned[id] = true
		name.warnf(ruleNotInInput, "%s is not in the input; add it, or make sure that the cluster has it", id)
	}
	if path := kinds.PodSpecPath(root.id.Group, root.id.Kind); path != nil {
		podReferences(root.at(path...), needs)
	}
	switch root.id.Group + "/" + root.id.Kind {
	case "networking.k8s.io/Ingress":
		issued := func(annotation *node) bool { return strings.HasPrefix(annotation.key, "cert-manager.io/") }
		if !slices.ContainsFunc(root.at("metadata", "annotations").entries(), issued) {
			for _, name := range root.at("spec", "tls").pluck("secretName") {
				needs("Secret", name)
			}
		}
	case rbacGroup + "/RoleBinding", rbacGroup + "/ClusterRoleBinding":
		for _, subject := range root.at("subjects").items() {
			// Kubernetes keeps its controllers' accounts in kube-system.
			if subject.at("kind").str() == "ServiceAccount" && subject.at("namespace").str() != "kube-system" {
				needs("ServiceAccount", subject.at("name"))
			}
		}
	}
}

func inEveryCluster(id object.ID) bool {
	return id.Kind == "ServiceAccount" && id.Name == "default" || id.Kind == "ConfigMap" && id.Name == "kube-root-ca.crt"
}

func podReferences(pod *node, needs func(kind string, name *node)) {
	needs("ServiceAccount", pod.at("serviceAccountName"))
	for _, ref := range kinds.NeededReferences {
		eachAt(pod, ref.Path, func(name *node) { needs(ref.Kind, name) })
	}
}

func eachAt(n *node, path []string, visit func(*node)) {
	switch {
	case len(path) == 0:
		visit(n)
	case path[0] == kinds.EveryItem:
		for _, item := range n.items() {
			eachAt(item, path[1:], visit)
		}
	case n.fields()[path[0]] != nil:
		eachAt(n.at(path[0]), path[1:], visit)
	}
}

// LabelSet holds the labels of a pod, or those that a selector asks for.
type LabelSet = map[string]any

// PodLabels returns the labels of the pods that an object makes. For a custom resource, whose controller may make
// pods, that is any map of labels in it.
func (r *Report) PodLabels() []LabelSet {
	root := r.root
	if path := kinds.PodSpecPath(root.id.Group, root.id.Kind); path != nil {
		return []LabelSet{root.at(path...).parent.at("metadata", "labels").fields()}
	}
	if kinds.BuiltinGroup(root.id.Group) {
		return nil
	}
	return labelsWithin(root.at("spec"))
}

func labelsWithin(n *node) (sets []LabelSet) {
	if n.key == "labels" || n.key == "podLabels" {
		return []LabelSet{n.fields()}
	}
	for _, child := range slices.Concat(n.entries(), n.items()) {
		sets = append(sets, labelsWithin(child)...)
	}
	return sets
}

// ServiceSelector returns the selector of a Service that should have pods behind it, or nil.
func (r *Report) ServiceSelector() LabelSet {
	root := r.root
	if root.id.Group != "" || root.id.Kind != "Service" || root.at("spec", "type").str() == "ExternalName" {
		return nil
	}
	return root.at("spec", "selector").fields()
}
