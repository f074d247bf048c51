package object

import (
	"github.com/kx-engine/kx/internal/object/kinds"
)

// ID is an object's identity, which does not depend on its API version.
type ID struct{ Group, Kind, Namespace, Name string }

// String gives "Deployment shop/web" or "Namespace shop".
func (id ID) String() string {
	switch {
	case id.Name == "":
		return id.Kind
	case id.Namespace == "":
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Ref names an object in one API version.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// ID drops the version.
func (r Ref) ID() ID {
	return ID{Group: kinds.Group(r.APIVersion), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func (r Ref) String() string { return r.ID().String() }
