package plan

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Step is one object's part in the plan.
type Step struct {
	Role Role       `json:"role"`
	Ref  object.Ref `json:"object"`
	// Group is the object's, since an external object's version may not be known.
	Group   string       `json:"group,omitempty"`
	Source  string       `json:"source,omitempty"`
	Action  Action       `json:"action,omitempty"`
	Checked string       `json:"checked,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Diff    []diff.Field `json:"diff,omitempty"`

	// Resource is nil until the kind is served.
	Resource *kube.Resource `json:"resource,omitempty"`
	After    []Edge         `json:"after,omitempty"`
	// Behind has the steps, earlier or later, that stand in this one's way and go first.
	Behind []int `json:"behind,omitempty"`
	// Feeds has, for each of the object's mutations, the step that it reads.
	Feeds []int `json:"feeds,omitempty"`
	// Body is what is sent. For a late step it is the manifest, since the body depends on what happens before.
	Body json.RawMessage `json:"body,omitempty"`
	Late bool            `json:"late,omitempty"`
	// Autoscaled leaves spec.replicas to an autoscaler.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// AwaitsSchema marks an object that only the next version of its CRD accepts: "input" or "operator" says who
	// brings that.
	AwaitsSchema string `json:"awaitsSchema,omitempty"`
	IsHook       bool   `json:"hook,omitempty"`
	// Dormant marks an unchanged object that need not exist: an expired Job, or a hook that is not due.
	Dormant bool `json:"dormant,omitempty"`
	// Entry is what the inventory says of the object before the step runs.
	Entry installation.Entry `json:"entry,omitzero"`
	// Seen is the fingerprint of the live object when the plan was saved, and empty if there was none.
	Seen string `json:"seen,omitempty"`
	// Unreadable marks an object whose live state could not be read.
	Unreadable bool `json:"unreadable,omitempty"`
	// TakesAlong names the objects that go when this one is deleted, and Spares those that it owns and that stay.
	TakesAlong []string `json:"takesAlong,omitempty"`
	Spares     []string `json:"spares,omitempty"`
	// BeforeRemovals marks a pre-delete hook, and AfterRemovals a post-delete hook.
	BeforeRemovals bool `json:"beforeRemovals,omitempty"`
	AfterRemovals  bool `json:"afterRemovals,omitempty"`
	// Repeat marks a hook whose name an earlier step of the run has too. That step holds the entry.
	Repeat bool `json:"repeat,omitempty"`
	// Seal is a hash of the step as it was saved, by which an edit shows.
	Seal string `json:"seal,omitempty"`

	Live    object.JSON        `json:"-"`
	Options annotation.Options `json:"-"`
}

// The values of Step.AwaitsSchema.
const (
	SchemaFromInput    = "input"
	SchemaFromOperator = "operator"
)

// Edge makes a step wait until an earlier one's object exists, or is ready.
type Edge struct {
	Step  int  `json:"step"`
	Ready bool `json:"ready,omitempty"`
}

// ID returns the object's identity.
func (s *Step) ID() object.ID {
	return object.ID{Group: s.Group, Kind: s.Ref.Kind, Namespace: s.Ref.Namespace, Name: s.Ref.Name}
}

// Target addresses the step's object.
func (s *Step) Target() kube.Target {
	return kube.Target{Resource: s.Resource, Namespace: s.Ref.Namespace, Name: s.Ref.Name}
}

// Writes reports whether the step may change its object.
func (s *Step) Writes() bool { return s.Action != "" && s.Action != Unchanged && s.Action != Keep }

// IsDeleteHook reports whether the step runs beside the removals, and not with the other writes.
func (s *Step) IsDeleteHook() bool { return s.BeforeRemovals || s.AfterRemovals }

// IsNamespace reports whether the object is a Namespace.
func (s *Step) IsNamespace() bool { return s.Group == "" && s.Ref.Kind == "Namespace" }

// IsDefinition reports whether the object is a CRD.
func (s *Step) IsDefinition() bool {
	return s.Group == kube.Definitions.Group && s.Ref.Kind == kube.Definitions.Kind
}

// IsContainer reports whether deleting the object deletes others.
func (s *Step) IsContainer() bool { return s.IsNamespace() || s.IsDefinition() }

// IsClaim reports whether the object is a PersistentVolumeClaim.
func (s *Step) IsClaim() bool { return s.Group == "" && s.Ref.Kind == "PersistentVolumeClaim" }

// IsJob reports whether the object is a Job.
func (s *Step) IsJob() bool { return s.Group == "batch" && s.Ref.Kind == "Job" }

// IsSecret reports whether the object is a Secret.
func (s *Step) IsSecret() bool { return s.Group == "" && s.Ref.Kind == "Secret" }

// RemovalOf returns a step for an entry of the inventory, with no action yet. An entry that was written before its
// kind's scope was known gets its namespace settled here.
func RemovalOf(entry installation.Entry, api *kube.API, namespace string) *Step {
	step := &Step{Role: RoleRemoval, Ref: entry.Ref(), Group: kinds.Group(entry.APIVersion), Entry: entry, Checked: CheckedNone}
	if resource := cmp.Or(api.Find(entry.APIVersion, entry.Kind), api.Preferred(step.Group, entry.Kind)); resource != nil {
		step.Bind(resource, namespace)
	}
	return step
}

// EntriesOf lists a graph's objects as an inventory would.
func EntriesOf(g *graph.Graph) (entries []installation.Entry) {
	for i, wave := range g.Waves() {
		if node := g.Nodes[i]; node.Object != nil {
			entries = append(entries, installation.Entry{
				APIVersion: node.Object.Ref().APIVersion, Kind: node.ID.Kind, Namespace: node.ID.Namespace, Name: node.ID.Name,
				Wave: wave, Source: node.Object.Source(),
			})
		}
	}
	return entries
}

// Bind ties a step to the resource that serves its kind, and settles its namespace by that.
func (s *Step) Bind(resource *kube.Resource, namespace string) {
	s.Resource, s.Ref.APIVersion, s.Ref.Namespace = resource, resource.APIVersion(), cmp.Or(s.Ref.Namespace, namespace)
	if !resource.Namespaced {
		s.Ref.Namespace = ""
	}
	s.Entry.Namespace = s.Ref.Namespace
}

// Expires reports whether a Job is removed some time after it has finished.
func Expires(job object.JSON) bool { return job.Query("spec.ttlSecondsAfterFinished").Exists() }

// NoteCompletion records in the entry of a Job with a TTL that it has completed, so that its expiry is not drift.
func (s *Step) NoteCompletion(live object.JSON) {
	if s.IsJob() && !s.IsHook && Expires(live) && readiness.Completed(live) {
		s.Entry.Finished = true
	}
}

// Released returns the fields that the step leaves to others once its object exists.
func (s *Step) Released() []fieldpath.Pattern {
	if !s.Autoscaled {
		return s.Options.IgnoreFields
	}
	replicas, _ := fieldpath.ParsePattern("spec.replicas") // a constant
	return append(slices.Clone(s.Options.IgnoreFields), replicas)
}

// MarkedKeep reports whether the manifest or the live object forbids deleting the object.
func (s *Step) MarkedKeep(live object.JSON) bool {
	// Helm runs a Job again whatever its resource policy says.
	if s.IsHook && s.Options.Hook.Runs {
		return annotation.KeptByKx(annotation.Of(s.Body)) || annotation.KeptByKx(annotation.Of(live))
	}
	return s.Options.Keep || annotation.Kept(annotation.Of(live))
}

// AsApplied returns a manifest with the values that kx owns in a live object. It stands in where no revision has one.
func (s *Step) AsApplied(live object.JSON) installation.Manifest {
	body := ownership.OwnedValues(live, nil)
	body["apiVersion"], body["kind"] = s.Ref.APIVersion, s.Ref.Kind
	fieldpath.Put(body, fieldpath.Path{"metadata", "name"}, s.Ref.Name)
	if s.Ref.Namespace != "" {
		fieldpath.Put(body, fieldpath.Path{"metadata", "namespace"}, s.Ref.Namespace)
	}
	return installation.Manifest{Ref: s.Ref, Source: s.Entry.Source, File: s.Entry.File, Body: []byte(object.Encode(body))}
}
