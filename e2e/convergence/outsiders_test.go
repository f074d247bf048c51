package convergence

import (
	"encoding/json"
	"slices"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
)

const controllerLabel = "example.com/seen"

// interfere changes a member in the cluster, as a person or a controller would.
func (w *world) interfere() {
	m := pick(w.random, w.members)
	pointer, move := pick(w.random, m.kind.ByHand), w.random.IntN(8)
	value := pick(w.random, m.kind.Fields[pointer])
	o := w.track(m.identity)
	if o.uid == "" {
		return
	}
	switch move {
	case 0:
		w.note("delete by hand", w.describe(m.identity))
		require.NoError(w, w.collection(m.kind, w.namespace).Delete(w.Context(), m.name(w.namespace),
			metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		w.awaitGone(o)
	case 1:
		w.note("label by a controller", w.describe(m.identity))
		o.labelled = true
		w.update(m.identity, "some-controller", func(live []byte) []byte { return set(live, "/metadata/labels/example.com~1seen", []byte(`"yes"`)) })
	case 2:
		w.addDependent(o)
	case 3, 4:
		w.note("remove a field by hand", w.describe(m.identity), pointer)
		w.disturbed = true
		w.update(m.identity, "kubectl-edit", func(live []byte) []byte { return unset(live, pointer) })
	default:
		w.note("set a field by hand", w.describe(m.identity), pointer, string(value))
		w.disturbed, o.byHand = true, append(o.byHand, pointer)
		w.update(m.identity, "kubectl-edit", func(live []byte) []byte { return set(live, pointer, value) })
	}
}

func (w *world) update(id identity, manager string, change func(live []byte) []byte) {
	require.NoError(w, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		changed := decode(change(must(w.get(id).MarshalJSON())))
		_, err := w.collection(id.kind, w.namespace).Update(w.Context(), changed, metav1.UpdateOptions{FieldManager: manager})
		return err
	}))
}

// awaitGone waits for an object that may go, and for what the garbage collector takes after it.
func (w *world) awaitGone(o *tracked) {
	eventually(w.T, w.describe(o.identity)+" to go", func() bool { return w.get(o.identity) == nil })
	for _, other := range w.known {
		if other.owner == o.uid {
			other.announced = true
		}
	}
	*o = tracked{identity: o.identity}
}

var dependentKind = &kind{Resource: "secrets", Base: []byte(`{"apiVersion": "v1", "kind": "Secret"}`)}

// addDependent creates a Secret that the garbage collector deletes along with its owner.
func (w *world) addDependent(owner *tracked) {
	id := w.newIdentity(dependentKind)
	w.note("add a dependent", w.describe(id), "of", w.describe(owner.identity))
	object := member{identity: id}.object(w.namespace)
	object.SetOwnerReferences([]metav1.OwnerReference{{
		APIVersion: owner.kind.resource().GroupVersion().String(), Kind: owner.kind.String(), Name: owner.name(w.namespace), UID: owner.uid,
	}})
	created, err := w.collection(dependentKind, w.namespace).Create(w.Context(), object, metav1.CreateOptions{FieldManager: "some-controller"})
	require.NoError(w, err)
	*w.track(id) = tracked{identity: id, uid: created.GetUID(), owner: owner.uid, mayStay: true}
}

// formerTool is how another tool leaves an object.
type formerTool struct {
	manager    string
	serverSide bool
	needsAdopt bool
	mark       func(object *unstructured.Unstructured, namespace string)
}

var formerTools = []formerTool{
	{manager: "kubectl-client-side-apply", mark: func(object *unstructured.Unstructured, _ string) {
		annotate(object, "kubectl.kubernetes.io/last-applied-configuration", string(must(json.Marshal(object))))
	}},
	{manager: "kubectl", serverSide: true},
	{manager: "kubectl-create"},
	{manager: "kubectl-replace"},
	{manager: "helm", needsAdopt: true, mark: markAsHelm},
	{manager: "helm", needsAdopt: true, mark: markAsHelm, serverSide: true},
	{manager: "pulumi-kubernetes-5f2a9c1d", needsAdopt: true, serverSide: true},
	{manager: "Terraform", needsAdopt: true, serverSide: true},
}

func markAsHelm(object *unstructured.Unstructured, namespace string) {
	annotate(object, "meta.helm.sh/release-name", "before")
	annotate(object, "meta.helm.sh/release-namespace", namespace)
	_ = unstructured.SetNestedField(object.Object, "Helm", "metadata", "labels", "app.kubernetes.io/managed-by") // metadata is a map
}

func annotate(object *unstructured.Unstructured, key, value string) {
	_ = unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key) // metadata is a map
}

// takeOver adds a member that another tool has installed already, with other values.
func (w *world) takeOver() {
	id, tool := w.add().identity, pick(w.random, formerTools)
	before := drawMember(w.random, id)
	w.note("take over from "+tool.manager, before.manifest(w.namespace), "server-side:", tool.serverSide)
	object, collection := before.object(w.namespace), w.collection(id.kind, w.namespace)
	if tool.mark != nil {
		tool.mark(object, w.namespace)
	}
	var err error
	if tool.serverSide {
		object, err = collection.Apply(w.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: tool.manager})
	} else {
		object, err = collection.Create(w.Context(), object, metav1.CreateOptions{FieldManager: tool.manager})
	}
	require.NoError(w, err)
	*w.track(id) = tracked{identity: id, uid: object.GetUID(), mayStay: true, preexisting: object.GetKind() == "CustomResourceDefinition"}
	w.adopt = w.adopt || tool.needsAdopt
}

func (w *world) member(id identity) (member, bool) {
	if i := slices.IndexFunc(w.members, func(m member) bool { return m.identity == id }); i >= 0 {
		return w.members[i], true
	}
	return member{}, false
}
