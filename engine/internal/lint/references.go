package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// neighbours is what the rest of the input offers to an object. What is missing from it may well be in the cluster,
// so its findings are warnings.
type neighbours struct {
	namespace   string
	offered     map[object.ID]bool
	hasServices bool
}

func newNeighbours(objects []*manifest.Object, namespace string) *neighbours {
	nb := &neighbours{namespace: cmp.Or(namespace, "default"), offered: map[object.ID]bool{}}
	for _, o := range objects {
		id := o.ID()
		id.Namespace = nb.namespaceOf(o)
		switch {
		case id.Group == "":
			nb.offered[id] = true
			nb.hasServices = nb.hasServices || id.Kind == "Service"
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

func (nb *neighbours) namespaceOf(o *manifest.Object) string {
	return cmp.Or(o.ID().Namespace, nb.namespace)
}

// checkReferences warns once about each ConfigMap, Secret and ServiceAccount that an object needs and the input lacks.
func (nb *neighbours) checkReferences(root *node) {
	var warned []object.ID
	needs := func(kind string, name *node) {
		id := object.ID{Kind: kind, Name: name.str(), Namespace: nb.namespaceOf(root.obj)}
		if name.parent.parent.key == "subjects" {
			id.Namespace = cmp.Or(name.parent.at("namespace").str(), id.Namespace)
		}
		if id.Name == "" || nb.offered[id] || name.parent.at("optional").isTrue() || inEveryCluster(id) || slices.Contains(warned, id) {
			return
		}
		warned = append(warned, id)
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

type labelSet = map[string]any

// podLabels returns the labels of the pods that an object makes. For a custom resource, whose controller may make
// pods, that is any map of labels in it.
func podLabels(root *node) []labelSet {
	if path := kinds.PodSpecPath(root.id.Group, root.id.Kind); path != nil {
		return []labelSet{root.at(path...).parent.at("metadata", "labels").fields()}
	}
	if kinds.BuiltinGroup(root.id.Group) {
		return nil
	}
	return labelsWithin(root.at("spec"))
}

func labelsWithin(n *node) (sets []labelSet) {
	if n.key == "labels" || n.key == "podLabels" {
		return []labelSet{n.fields()}
	}
	for _, child := range slices.Concat(n.entries(), n.items()) {
		sets = append(sets, labelsWithin(child)...)
	}
	return sets
}

type label struct{ namespace, key, value string }

// podIndex finds label sets by any one of their labels, so that many Services and many workloads stay linear.
type podIndex map[label][]labelSet

func (index podIndex) add(namespace string, sets []labelSet) {
	for _, set := range sets {
		for key, value := range set {
			text, _ := value.(string)
			index[label{namespace, key, text}] = append(index[label{namespace, key, text}], set)
		}
	}
}

// selects reports whether a selector matches any pod, leaving aside the labels that controllers add.
func (index podIndex) selects(namespace string, selector labelSet) bool {
	added := []string{"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash",
		"pod-template-hash", "job-name", "batch.kubernetes.io/job-name"}
	var wanted []label
	for key, value := range selector {
		if text, ok := value.(string); ok && !slices.Contains(added, key) {
			wanted = append(wanted, label{namespace, key, text})
		}
	}
	if len(wanted) == 0 {
		return true
	}
	rarest := slices.MinFunc(wanted, func(a, b label) int { return len(index[a]) - len(index[b]) })
	return slices.ContainsFunc(index[rarest], func(set labelSet) bool {
		return !slices.ContainsFunc(wanted, func(want label) bool { return set[want.key] != want.value })
	})
}

// serviceSelector returns the selector of a Service that should have pods behind it, or nil.
func serviceSelector(root *node) labelSet {
	if root.id.Group != "" || root.id.Kind != "Service" || root.at("spec", "type").str() == "ExternalName" {
		return nil
	}
	return root.at("spec", "selector").fields()
}
