// Package installation stores what a named installation consists of, as an ApplySet parent Secret with a record of its
// members. It also keeps the installation's history, and holds the lock that keeps two runs apart.
package installation

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// PartOfLabel marks an object as a member of an installation. Its value is the installation's ID.
const PartOfLabel = "applyset.kubernetes.io/part-of"

// Ref identifies an installation: by its name, and the namespace of its inventory.
type Ref struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Validate reports a name that cannot be part of an object's name.
func (i Ref) Validate() error {
	if len(validation.IsDNS1123Label(i.Name)) > 0 {
		return fmt.Errorf("%q cannot name an installation: use up to 63 lower-case letters, digits and inner dashes", i.Name)
	}
	return nil
}

func (i Ref) objectName() string { return "kx-" + i.Name }

// ID returns the ApplySet ID, as kubectl computes it.
func (i Ref) ID() string { return applySetID(i.objectName(), i.Namespace) }

func applySetID(name, namespace string) string {
	hash := sha256.Sum256([]byte(strings.Join([]string{name, namespace, "Secret", ""}, ".")))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"
}

// Owns reports whether a live object is part of the installation's inventory, history or lock.
func (i Ref) Owns(live object.JSON) bool {
	return slices.Contains([]string{live.Label(idLabel), live.Label(storageLabel), live.Label(HistoryLabel)}, i.ID())
}

// Reserves reports whether kx needs an identity for the installation's inventory or lock.
func (i Ref) Reserves(id object.ID) bool {
	id.Name = strings.TrimPrefix(id.Name, i.objectName())
	return id == object.ID{Kind: kube.Secrets.Kind, Namespace: i.Namespace} ||
		id == object.ID{Group: kube.Leases.Group, Kind: kube.Leases.Kind, Namespace: i.Namespace}
}

// IsStorage reports whether an object is part of any installation's inventory, history or lock.
func IsStorage(obj object.JSON) bool {
	return obj.Label(storageLabel)+obj.Label(HistoryLabel) != "" || strings.HasPrefix(obj.Annotation(toolingKey), "kx/")
}

// Record is the content of an inventory. Its JSON is a stored format: see docs/formats.md.
type Record struct {
	Entries []Entry `json:"entries"`
	// Kept has the data that has left the input and stays in the cluster, and what that data needs.
	Kept    []Entry  `json:"kept,omitempty"`
	Sources []Source `json:"sources,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
	// Health has the user's rules on readiness.
	Health rule.Set `json:"health,omitempty"`
	// Environment is the one of kx.yaml that the installation was made for.
	Environment string `json:"environment,omitempty"`
	// Uninstalling names the charts whose pre-delete hooks have run, and whose removal has not finished.
	Uninstalling []string `json:"uninstalling,omitempty"`
	History
}

// Source returns what the record says of a source. It is zero if that is nothing.
func (r Record) Source(name string) Source {
	for _, source := range r.Sources {
		if source.Name == name {
			return source
		}
	}
	return Source{}
}

// CheckEnvironment refuses to take the installation of one environment for that of another.
func (r Record) CheckEnvironment(ref Ref, wanted string) error {
	if r.Environment == "" || r.Environment == wanted {
		return nil
	}
	given := "no Input.Environment was given"
	if wanted != "" {
		given = fmt.Sprintf("this run is for %q", wanted)
	}
	return fmt.Errorf("installation %q on this cluster belongs to the environment %q, and %s; check Input.Environment and the "+
		"kubeconfig's context (to move the installation on purpose, use PlanOptions.Adopt)", ref.Name, r.Environment, given)
}

// Source is what the inventory says of a source that is a Helm chart.
type Source struct {
	Name string `json:"name"`
	// Chart is the name of the chart, and Release the release as NAMESPACE/NAME.
	Chart   string `json:"chart,omitempty"`
	Release string `json:"release,omitempty"`
	Version string `json:"version,omitempty"`
	// Digest covers the chart's values and the hooks that no install or upgrade runs, with secret values left out.
	Digest string `json:"digest,omitempty"`
	// Memory names the Secret with what kx remembers of the chart.
	Memory string `json:"memory,omitempty"`
}

// IsChart reports whether the source is a Helm chart.
func (s Source) IsChart() bool { return s.Memory != "" }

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
	// Finished marks a Job that kx saw complete and that may expire.
	Finished bool `json:"finished,omitempty"`
	// Hook is the state of a chart's hook. Read it with hook.StateOf.
	Hook string `json:"hook,omitempty"`
	// Installing marks a hook of an install that has not succeeded yet, so that the next run is no upgrade.
	Installing bool `json:"installing,omitempty"`
	// Lasting marks a hook that is meant to stay in the cluster, such as a Secret that no policy deletes.
	Lasting bool `json:"lasting,omitempty"`
	// Source names where the member came from, and File which file of that source's folder.
	Source string `json:"source,omitempty"`
	File   string `json:"file,omitempty"`
	// Hidden has a line for each path that holds a sensitive value. WasHidden has those where an earlier apply put one,
	// and no later one has replaced it yet.
	Hidden    string `json:"hidden,omitempty"`
	WasHidden string `json:"wasHidden,omitempty"`

	// Kept marks an entry of Record.Kept.
	Kept bool `json:"kept,omitempty"`
	// MadeBy marks kept data that was never a member, such as a StatefulSet's claim. It names the member that made it.
	MadeBy object.Ref `json:"madeBy,omitzero"`
	// Opens has, for a kept Secret, a line with the name of each claim whose workload read the Secret.
	Opens string `json:"opens,omitempty"`
	// HelmRelease marks an object that came with an adopted release and that kx never applied. It is NAMESPACE/NAME.
	HelmRelease string `json:"helmRelease,omitempty"`
}

// Exists is false for the zero Entry, which stands for an object that the inventory does not list.
func (e Entry) Exists() bool { return e.Kind != "" }

// IsDependent reports whether the entry is kept data that kx did not apply itself.
func (e Entry) IsDependent() bool { return e.MadeBy != object.Ref{} }

// HiddenPaths returns the fields of a version of the member that hold a sensitive value, or may still hold an earlier one.
func (e Entry) HiddenPaths(obj map[string]any) []fieldpath.Path {
	return secret.AtPlaces(obj, e.Hidden, e.WasHidden)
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
func (i Ref) Selector() string { return PartOfLabel + "=" + i.ID() }

// SameMembers reports whether writing one record's members over another's would change nothing that is worth a write.
// The digests of owned values only spare dry runs, and a source's name may be a temporary folder's. An origin counts
// only where an object has moved from one file to another.
func SameMembers(a, b Record) bool {
	index := func(record Record) (map[Entry]bool, map[object.Ref]string) {
		entries, files := make(map[Entry]bool, len(record.Entries)), map[object.Ref]string{}
		for _, entry := range slices.Concat(record.Entries, record.Kept) {
			files[entry.Ref()] = entry.File
			entry.Owned, entry.Source, entry.File, entry.Lasting = "", "", "", false
			entries[entry] = true
		}
		return entries, files
	}
	entriesA, filesA := index(a)
	entriesB, filesB := index(b)
	return a.Environment == b.Environment && slices.Equal(a.Outputs, b.Outputs) && slices.Equal(a.Sources, b.Sources) &&
		slices.Equal(a.Uninstalling, b.Uninstalling) && slices.Equal(a.Health, b.Health) && maps.Equal(entriesA, entriesB) &&
		maps.EqualFunc(filesA, filesB, func(a, b string) bool { return a == b || a == "" || b == "" })
}
