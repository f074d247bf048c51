package convergence

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine"
)

// look reads every object that the seed knows, and checks that none has gone unless a plan said so.
func (w *world) look() map[identity]*unstructured.Unstructured {
	found := map[identity]*unstructured.Unstructured{}
	for _, o := range w.known {
		live := w.get(o.identity)
		if live != nil && live.GetDeletionTimestamp() != nil {
			require.True(w, o.announced || o.uid == "", "%s is being deleted, and no plan said so", w.describe(o.identity))
			eventually(w.T, w.describe(o.identity)+" to go", func() bool { return w.get(o.identity) == nil })
			live = nil
		}
		if o.uid != "" && (live == nil || live.GetUID() != o.uid) {
			require.True(w, o.announced, "%s was deleted, and no plan said so", w.describe(o.identity))
			w.checkDependentsWereAnnounced(o)
			*o = tracked{identity: o.identity}
		}
		if live != nil {
			found[o.identity], o.uid = live, live.GetUID()
			// The garbage collector may come for a dependent much later.
			o.announced = o.announced && o.owner != ""
			o.mayStay = o.mayStay || live.GetAnnotations()["kx/keep"] == "true"
		}
	}
	return found
}

// checkDependentsWereAnnounced does not wait for the garbage collector to take them.
func (w *world) checkDependentsWereAnnounced(owner *tracked) {
	for _, o := range w.known {
		if o.owner == owner.uid && !o.announced {
			live := w.get(o.identity)
			require.True(w, live != nil && len(live.GetOwnerReferences()) == 0,
				"%s goes along with %s, and no plan said so", w.describe(o.identity), w.describe(owner.identity))
		}
	}
}

// checkObjects compares the cluster with a fresh install of the input.
func (w *world) checkObjects() {
	found := w.look()
	for _, o := range w.known {
		m, isMember := w.member(o.identity)
		live := found[o.identity]
		if !isMember {
			require.True(w, live == nil || o.mayStay, "%s is left behind", w.describe(o.identity))
			continue
		}
		require.NotNil(w, live, "%s is missing", w.describe(o.identity))
		o.mayStay = o.preexisting || live.GetAnnotations()["kx/keep"] == "true"
		if o.labelled {
			require.Contains(w, live.GetLabels(), controllerLabel, "%s lost a controller's label", w.describe(o.identity))
		}
		others := slices.DeleteFunc(slices.Clone(o.byHand), func(pointer string) bool { return m.values[pointer] != nil })
		require.Equal(w, withoutOthers(w.freshInstall(m), others), withoutOthers(anonymous(live, m.identity, w.namespace), others),
			"%s differs from a fresh install", w.describe(o.identity))
		w.count("objects compared")
	}
	w.known = slices.DeleteFunc(w.known, func(o *tracked) bool { return o.uid == "" })
}

const freshNamespace = "fresh-install"

// freshInstall asks the server, not kx, what the manifest comes to where nothing stands in its way.
func (w *world) freshInstall(m member) []byte {
	if known, ok := w.fresh.Load(m.template()); ok {
		return known.([]byte)
	}
	created, err := w.collection(m.kind, freshNamespace).Create(w.Context(), m.object(freshNamespace), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(w, err)
	document := anonymous(created, m.identity, freshNamespace)
	w.fresh.Store(m.template(), document)
	return document
}

// anonymous takes out what tells one copy of an object from another: its names, and what the server allocated.
func anonymous(live *unstructured.Unstructured, id identity, namespace string) []byte {
	object := live.DeepCopy()
	isMark := func(key, _ string) bool {
		return key == controllerLabel || key == "applyset.kubernetes.io/part-of" || key == "deprecated.daemonset.template.generation"
	}
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, object.GetLabels())
	maps.Copy(annotations, object.GetAnnotations())
	maps.DeleteFunc(labels, isMark)
	maps.DeleteFunc(annotations, isMark)
	delete(object.Object, "status")
	object.Object["metadata"] = fields{"labels": labels, "annotations": annotations}
	if spec, _ := object.Object["spec"].(fields); object.GetKind() == "Service" {
		hideAllocations(spec)
	}
	return []byte(strings.NewReplacer(string(live.GetUID()), "$UID", id.expand("$NAME", namespace), "$NAME", namespace, "$NS").
		Replace(string(must(object.MarshalJSON()))))
}

// hideAllocations keeps whether a Service has an address or a port of the nodes, but not which.
func hideAllocations(spec fields) {
	hide := func(holder fields, key string) {
		if holder[key] != nil {
			holder[key] = "allocated"
		}
	}
	if spec["clusterIP"] != "None" {
		hide(spec, "clusterIP")
		hide(spec, "clusterIPs")
	}
	// The server picks a Service's IP families when it creates it, along with the addresses.
	hide(spec, "ipFamilies")
	hide(spec, "ipFamilyPolicy")
	hide(spec, "healthCheckNodePort")
	for _, port := range spec["ports"].([]any) {
		hide(port.(fields), "nodePort")
	}
}

// withoutOthers returns YAML, for the sake of a readable difference, without the fields that others own.
func withoutOthers(document []byte, others []string) string {
	for _, pointer := range others {
		// Setting it gives both sides the same maps around the field.
		document = set(document, pointer, []byte(`"another's"`))
	}
	return string(must(yaml.JSONToYAML(document)))
}

func (w *world) checkPlanIsEmpty() {
	options := engine.PlanOptions{NoFastPath: w.chance(4)}
	plan, err := w.direct.Plan(w.Context(), w.input, options)
	require.NoError(w, err, "planning again")
	for _, change := range plan.Changes {
		require.Equal(w, engine.ActionUnchanged, change.Action, "the next plan is not empty (no fast path: %t):\n%s",
			options.NoFastPath, must(yaml.Marshal(change)))
	}
}

func (w *world) checkNothingIsStored() {
	for _, resource := range []schema.GroupVersionResource{
		{Version: "v1", Resource: "secrets"}, {Group: "coordination.k8s.io", Version: "v1", Resource: "leases"},
	} {
		list, err := w.cp.Client().Resource(resource).Namespace(w.namespace).List(w.Context(), metav1.ListOptions{})
		require.NoError(w, err)
		for _, stored := range list.Items {
			assert.True(w, strings.HasPrefix(stored.GetName(), "object-"), "%s %s is left behind", stored.GetKind(), stored.GetName())
		}
	}
}
