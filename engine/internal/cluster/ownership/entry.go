// Package ownership says who set which field of a live object. It is the only reader of managedFields, and has the only
// table of field managers.
package ownership

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Entry is one manager's share of an object: an item of its managedFields.
type Entry metav1.ManagedFieldsEntry

// Entries are an object's managedFields.
type Entries []Entry

// Read returns the managedFields of a live object. It does not decode the rest, and parses field sets only on demand.
func Read(live object.JSON) (entries Entries) {
	for _, item := range live.Field("metadata").Field("managedFields").Elements() {
		var e Entry
		for key, value := range item.Members() {
			switch key.Text() {
			case "manager":
				e.Manager = value.Text()
			case "operation":
				e.Operation = metav1.ManagedFieldsOperationType(value.Text())
			case "apiVersion":
				e.APIVersion = value.Text()
			case "subresource":
				e.Subresource = value.Text()
			case "fieldsType":
				e.FieldsType = value.Text()
			case "fieldsV1":
				e.FieldsV1 = metav1.NewFieldsV1(string(value))
			case "time":
				e.Time = &metav1.Time{}
				_ = e.Time.UnmarshalQueryParameter(value.Text()) // an unreadable time is as good as none
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// recentSets saves parsing, since objects of one kind tend to have the same fields. Sets are never modified.
var recentSets = lru.New(128)

// Fields returns the fields that the entry holds.
func (e Entry) Fields() *Set {
	if e.FieldsV1 == nil {
		return nil
	}
	key := e.FieldsV1.GetRawString()
	set, known := recentSets.Get(key)
	if !known {
		set = parseSet(key)
		recentSets.Add(key, set)
	}
	return set.(*Set)
}

// Class says what sort of client the entry's manager is.
func (e Entry) Class() Class { return lookUp(e.Manager).class }

// IsDirect is false for writes to a subresource, such as status or scale.
func (e Entry) IsDirect() bool { return e.Subresource == "" }

// IsOurs reports the entry of kx's applies. The server records kx's other writes apart from those.
func (e Entry) IsOurs() bool {
	return e.Manager == kube.Manager && e.Operation == metav1.ManagedFieldsOperationApply && e.IsDirect()
}

// IsOneOf reports a direct write by one of the managers, other than an apply of kx's.
func (e Entry) IsOneOf(managers ...string) bool {
	return !e.IsOurs() && e.IsDirect() && slices.Contains(managers, e.Manager)
}

// Where returns the entries that match.
func (es Entries) Where(match func(Entry) bool) Entries {
	return slices.DeleteFunc(slices.Clone(es), func(e Entry) bool { return !match(e) })
}

// Fields returns what the entries hold together, or nil if there are none.
func (es Entries) Fields() (union *Set) {
	for _, e := range es {
		union = union.union(e.Fields())
	}
	return union
}

// Ours returns the fields that kx has applied, or nil if it never applied the object.
func (es Entries) Ours() *Set { return es.Where(Entry.IsOurs).Fields() }

// AppliedByKx reports whether kx has applied a live object. A controller's child that copied kx's label fails this.
func AppliedByKx(live object.JSON) bool { return slices.ContainsFunc(Read(live), Entry.IsOurs) }

// OnlyKxWrote reports whether nobody else owns a field of an object's spec or metadata. An apply that sets no field, as
// of a bare Namespace, leaves no other trace.
func OnlyKxWrote(live object.JSON) bool {
	return !slices.ContainsFunc(Read(live), func(e Entry) bool { return e.IsDirect() && e.Class() != Kx })
}

// OwnedValues returns what kx owns in a live object, less the fields that it leaves to others.
func OwnedValues(live object.JSON, released []fieldpath.Pattern) map[string]any {
	live = bytes.TrimSpace(live)
	ours := Read(live).Ours()
	if ours.Empty() {
		return map[string]any{}
	}
	// Every run does this for every object, so the entries are cut out before the rest is decoded.
	entries := live.Field("metadata").Field("managedFields")
	start := live.Offset(entries)
	rest := slices.Concat(live[:start], object.JSON("null"), live[start+len(entries):])
	values, _ := ours.Extract(rest.Map()).(map[string]any)
	for _, pattern := range released {
		fieldpath.Remove(values, pattern.Find(values)...)
	}
	return values
}
