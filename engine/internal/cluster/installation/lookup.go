package installation

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// Lookup is one call of a chart's lookup function: of one object, or without a name of a list.
type Lookup struct {
	Resource  *kube.Resource `json:"resource"`
	Namespace string         `json:"namespace,omitempty"`
	Name      string         `json:"name,omitempty"`
	// Foreign marks a read of Secrets outside the project's namespaces.
	Foreign bool `json:"foreign,omitempty"`
	// Seen is the fingerprint of the answer.
	Seen string `json:"seen"`
}

// ID names what is looked up.
func (l Lookup) ID() object.ID {
	return object.ID{Group: l.Resource.Group, Kind: l.Resource.Kind, Namespace: l.Namespace, Name: l.Name}
}

func (l Lookup) String() string {
	if l.Name == "" {
		return "the list of " + l.Resource.Plural
	}
	return l.ID().String()
}

// Covers reports whether an object would be in the answer.
func (l Lookup) Covers(id object.ID) bool {
	return id.Group == l.Resource.Group && id.Kind == l.Resource.Kind &&
		(l.Namespace == "" || l.Namespace == id.Namespace) && (l.Name == "" || l.Name == id.Name)
}

// Read returns the objects that the lookup finds. A list leaves out kx's own records, which every run changes.
func (l Lookup) Read(ctx context.Context, client kube.Reader) ([]object.JSON, error) {
	target := kube.Target{Resource: l.Resource, Namespace: l.Namespace, Name: l.Name}
	if l.Name == "" {
		found, err := client.List(ctx, target, kube.ListOptions{})
		return slices.DeleteFunc(found, func(o object.JSON) bool {
			return o.Label(idLabel)+o.Label(storageLabel)+o.Label(HistoryLabel) != ""
		}), err
	}
	found, err := client.Get(ctx, target)
	if err != nil || found == nil {
		return nil, err
	}
	return []object.JSON{found}, nil
}

// Fingerprint changes when the answer does, apart from what changes by itself all the time.
func (l Lookup) Fingerprint(found []object.JSON) string {
	var content []byte
	for _, o := range found {
		// A hash of a Secret's values would let the reader of a plan test guesses at them.
		if l.Resource.Group == "" && l.Resource.Kind == "Secret" {
			o = object.Quote(o.UID() + "/" + o.Version())
		} else {
			o = o.Delete("metadata", "resourceVersion").Delete("metadata", "managedFields")
			for i := range o.Get("status", "conditions").List() {
				o = o.Delete("status", "conditions", i, "lastHeartbeatTime")
			}
		}
		content = append(content, o...)
	}
	return Digest(content)
}
