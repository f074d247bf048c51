// Package release stores what a named installation consists of, as an ApplySet parent Secret with a record of its
// members, and holds the lock that keeps two runs apart.
package release

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/internal/object"
)

// PartOfLabel marks an object as a member of an installation. Its value is the installation's ID.
const PartOfLabel = "applyset.kubernetes.io/part-of"

// Installation names an inventory.
type Installation struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Validate reports a name that cannot be part of an object's name.
func (i Installation) Validate() error {
	if len(validation.IsDNS1123Label(i.Name)) > 0 {
		return fmt.Errorf("%q cannot name an installation: use up to 63 lower-case letters, digits and inner dashes", i.Name)
	}
	return nil
}

func (i Installation) objectName() string { return "kx-" + i.Name }

// ID returns the ApplySet ID, as kubectl computes it.
func (i Installation) ID() string { return applySetID(i.objectName(), i.Namespace) }

func applySetID(name, namespace string) string {
	hash := sha256.Sum256([]byte(strings.Join([]string{name, namespace, "Secret", ""}, ".")))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"
}

// Owns reports whether a live object is part of the inventory's own storage or lock.
func (i Installation) Owns(live object.JSON) bool {
	return live.Label(idLabel) == i.ID() || live.Label(storageLabel) == i.ID()
}

// Record is the content of an inventory. Its JSON is a stored format: see docs/formats.md.
type Record struct {
	Entries []Entry  `json:"entries"`
	Outputs []Output `json:"outputs,omitempty"`
}

// Entry is one member.
type Entry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// UID is empty while a run may be creating the object.
	UID string `json:"uid,omitempty"`
	// Digest is that of the body last applied, and empty while a run may be changing the object.
	Digest string `json:"digest,omitempty"`
	// Owned is the digest of the values that kx owned right after that apply.
	Owned string `json:"owned,omitempty"`
	// Wave orders deletion, highest first.
	Wave int `json:"wave"`
	// Preexisting marks a Namespace or CRD that kx found in place, and so never deletes.
	Preexisting bool `json:"preexisting,omitempty"`
	// Finished marks a Job that kx saw complete and that may expire, or a hook that need not exist.
	Finished bool `json:"finished,omitempty"`
	// Installing marks a hook of an install that has not succeeded yet, so that the next run is no upgrade.
	Installing bool `json:"installing,omitempty"`
}

// Ref returns the member's type and name.
func (e Entry) Ref() object.Ref {
	return object.Ref{APIVersion: e.APIVersion, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}
}

// Output says where to read one output value.
type Output struct {
	Name      string `json:"name"`
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Object    string `json:"object"`
	JSONPath  string `json:"jsonpath"`
}

// From returns the object that holds the value.
func (o Output) From() object.ID {
	return object.ID{Group: o.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Object}
}

// Digest returns the short hash under which the record remembers content.
func Digest(content []byte) string {
	hash := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(hash[:15])
}

// Selector returns the label selector that matches the installation's members.
func (i Installation) Selector() string { return PartOfLabel + "=" + i.ID() }
