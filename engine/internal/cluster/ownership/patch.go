package ownership

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/internal/object"
)

// Patch returns the merge patch that gives a live object these entries. The server answers it with a conflict if the
// object has changed since it was read.
func (es Entries) Patch(live object.JSON) object.JSON {
	return object.Encode(map[string]any{"metadata": es.metadata(live)})
}

func (es Entries) metadata(live object.JSON) map[string]any {
	encoded, _ := object.Marshal(es) // they came from JSON
	return map[string]any{"resourceVersion": live.Version(), "managedFields": encoded.Decode()}
}

// VersionRewrite returns the merge patch that moves the entries of a dropped API version to the object's own.
func VersionRewrite(live object.JSON, dropped string) object.JSON {
	entries := Read(live)
	for i := range entries {
		if entries[i].APIVersion == dropped {
			entries[i].APIVersion = live.Field("apiVersion").Text()
		}
	}
	return entries.Patch(live)
}

// placeholderManager holds the name, and nothing else, of an object that kx has let go. If that had no managedFields, the next
// apply would make the server give every field to a manager called before-first-apply, with which the next
// tool would then conflict.
const placeholderManager = "unmanaged"

// LetGoPatch returns the merge patch by which kx lets go of an object. It removes the given labels and kx's ownership of
// fields, and leaves every other value, so that the next tool can change or remove any field. live must be the whole
// object. The server answers with a conflict if the object has changed since it was read; read it again then.
func LetGoPatch(live object.JSON, labels ...string) object.JSON {
	others := Read(live).Where(func(e Entry) bool { return e.Class() != Kx })
	// Another manager's entry will not do, since it goes if it holds nothing but the labels.
	others = append(others, Entry{
		Manager: placeholderManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: live.Field("apiVersion").Text(),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:name":{}}}`),
	})
	metadata := others.metadata(live)
	metadata["uid"] = live.UID()
	removed := map[string]any{}
	for _, label := range labels {
		removed[label] = nil
	}
	if len(removed) > 0 {
		metadata["labels"] = removed
	}
	return object.Encode(map[string]any{"metadata": metadata})
}
