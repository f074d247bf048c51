package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Transfer says which fields of a live object pass to kx.
type Transfer struct {
	// Predecessors are the managers whose fields all pass.
	Predecessors []string
	// Sharers give up the fields that kx owns too.
	Sharers []string
	// Claims are further fields that pass, whoever owns them.
	Claims []fieldpath.Path
}

// Succession finds the managers that give way to kx. The first time that kx applies an object, it succeeds kubectl. It
// succeeds another deploy tool only if it is to adopt the object from that tool.
func (es Entries) Succession(adopting bool) (t Transfer) {
	first := !slices.ContainsFunc(es, Entry.IsOurs)
	for _, e := range es {
		name, class := e.Manager, e.Class()
		if e.IsOurs() || !e.IsDirect() || slices.Contains(t.Predecessors, name) || slices.Contains(t.Sharers, name) {
			continue
		}
		// kubectl and the deploy tools can be made to use any name, but their annotations and marks give them away.
		isKubectl := class == Kubectl || class != Person && e.holdsLastApplied()
		isTool := class == DeployTool || class != Person && slices.ContainsFunc(marks, func(m mark) bool { return m.isHeldBy(e) })
		switch {
		case name == kube.Manager, adopting && isTool, first && isKubectl && class != DeployTool:
			t.Predecessors = append(t.Predecessors, name)
		case class == Kubectl:
			t.Sharers = append(t.Sharers, name)
		}
	}
	return t
}

func (e Entry) holdsLastApplied() bool {
	return e.Fields().Has(nil, fieldpath.Path{"metadata", "annotations", lastAppliedKey})
}

// IsFromManifest reports the entry of an apply, server-side or client-side. The next such apply removes the fields that its
// manifest no longer has.
func (e Entry) IsFromManifest() bool {
	return e.Operation == metav1.ManagedFieldsOperationApply || e.holdsLastApplied()
}

// After returns the entries of a live object as they are after a transfer.
func (es Entries) After(t Transfer, live map[string]any) (Entries, error) {
	ours, everyones, claimed := es.Ours().fields(), es.Fields(), smd.NewSet()
	for _, path := range t.Claims {
		if spelt, ok := everyones.spell(live, path); ok {
			claimed.Insert(spelt)
		}
	}
	var carrier metav1.PartialObjectMetadata
	for _, e := range es {
		fields := e.Fields().fields().RecursiveDifference(claimed)
		if e.IsOneOf(t.Sharers...) {
			fields = fields.Difference(ours)
		}
		// csaupgrade takes only updates, but a predecessor may have used server-side apply too.
		if e.IsOneOf(t.Predecessors...) {
			e.Operation = metav1.ManagedFieldsOperationUpdate
		}
		e.FieldsV1 = (*Set)(fields).fieldsV1()
		if !fields.Empty() || e.IsOurs() || e.IsOneOf(t.Predecessors...) {
			carrier.ManagedFields = append(carrier.ManagedFields, metav1.ManagedFieldsEntry(e))
		}
	}
	if err := csaupgrade.UpgradeManagedFields(&carrier, sets.New(t.Predecessors...), kube.Manager); err != nil {
		return nil, err
	}
	var after Entries
	for _, e := range carrier.ManagedFields {
		after = append(after, Entry(e))
	}
	if claimed.Empty() {
		return after, nil
	}
	if !slices.ContainsFunc(after, Entry.IsOurs) {
		apiVersion, _ := live["apiVersion"].(string)
		after = append(after, Entry{Manager: kube.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion, FieldsType: "FieldsV1"})
	}
	i := slices.IndexFunc(after, Entry.IsOurs)
	after[i].FieldsV1 = after[i].Fields().union((*Set)(claimed)).fieldsV1()
	return after, nil
}
