// Package plan decides what applying objects to a cluster would do, and writes nothing.
package plan

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/diff"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/redact"
)

// Action is what a step does to its object.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Replace   Action = "replace"
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	Deferred  Action = "deferred"
)

// How far a change was validated.
const (
	CheckedServer = "server"
	CheckedSchema = "schema"
	CheckedNone   = "none"
)

// Role says what a step stands for.
type Role string

// The roles.
const (
	// RoleObject is an object of the input.
	RoleObject Role = "object"
	// RoleGate passes once all that it waits for has.
	RoleGate Role = "gate"
	// RoleExternal is an object outside the input that is only waited for or read.
	RoleExternal Role = "external"
	// RoleRemoval is an object that leaves the installation: deleted, or by an update only relieved of its label.
	RoleRemoval Role = "removal"
)

// Options are the caller's permissions and choices.
type Options struct {
	ForceConflicts   bool `json:"forceConflicts,omitempty"`
	Adopt            bool `json:"adopt,omitempty"`
	AllowCascade     bool `json:"allowCascade,omitempty"`
	ReplaceImmutable bool `json:"replaceImmutable,omitempty"`
	NoPrune          bool `json:"noPrune,omitempty"`
	NoFastPath       bool `json:"noFastPath,omitempty"`
}

// Identity tells clusters apart: by the UID of kube-system where the user may read it, else by address.
type Identity struct {
	Server string `json:"server"`
	UID    string `json:"uid,omitempty"`
}

// Plan is all that apply needs. Its JSON is a stored format: see docs/formats.md.
type Plan struct {
	// Cluster is zero for a plan made offline.
	Cluster Identity `json:"cluster"`
	// Installation has no name where there is no inventory. Its namespace is also that of objects without one.
	Installation     inventory.Installation `json:"installation"`
	InventoryVersion string                 `json:"inventoryVersion,omitempty"`
	// Destroy marks the removal of the whole installation.
	Destroy bool    `json:"destroy,omitempty"`
	Options Options `json:"options"`
	// Steps has each step after those that it waits for, and then the removals in their order.
	Steps []*Step `json:"steps"`
	// Retained are members that are no longer in the input but stay in the inventory.
	Retained []inventory.Entry `json:"retained,omitempty"`
	Outputs  []Output          `json:"outputs,omitempty"`
	// Bookkeeping is true where the inventory must be written even if no object is.
	Bookkeeping bool `json:"bookkeeping,omitempty"`

	Findings manifest.Findings `json:"-"`
	Secrets  *redact.Set       `json:"-"`
	// Made is zero for a plan that was read from a file.
	Made time.Time `json:"-"`
}

// Step is one object's part in the plan.
type Step struct {
	Role Role         `json:"role"`
	Ref  manifest.Ref `json:"object"`
	// Group is the object's, since an external object's version may not be known.
	Group   string       `json:"group,omitempty"`
	Source  string       `json:"source,omitempty"`
	Action  Action       `json:"action,omitempty"`
	Checked string       `json:"checked,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Diff    []diff.Field `json:"diff,omitempty"`

	// Resource is nil until the kind is served.
	Resource *cluster.Resource `json:"resource,omitempty"`
	After    []Edge            `json:"after,omitempty"`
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
	Entry inventory.Entry `json:"entry,omitzero"`
	// Seen is the fingerprint of the live object when the plan was saved, and empty if there was none.
	Seen string `json:"seen,omitempty"`
	// Unreadable marks an object whose live state could not be read.
	Unreadable bool `json:"unreadable,omitempty"`

	Live    cluster.Object     `json:"-"`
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

// Output is one output's definition and what is known of its value.
type Output struct {
	inventory.Output
	Step      int             `json:"step"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// ID returns the object's identity.
func (s *Step) ID() manifest.ID {
	return manifest.ID{Group: s.Group, Kind: s.Ref.Kind, Namespace: s.Ref.Namespace, Name: s.Ref.Name}
}

// Target addresses the step's object.
func (s *Step) Target() cluster.Target {
	return cluster.Target{Resource: s.Resource, Namespace: s.Ref.Namespace, Name: s.Ref.Name}
}

// Writes reports whether the step may change its object.
func (s *Step) Writes() bool { return s.Action != "" && s.Action != Unchanged }

// IsNamespace reports whether the object is a Namespace.
func (s *Step) IsNamespace() bool { return s.Group == "" && s.Ref.Kind == "Namespace" }

// IsDefinition reports whether the object is a CRD.
func (s *Step) IsDefinition() bool {
	return s.Group == cluster.Definitions.Group && s.Ref.Kind == cluster.Definitions.Kind
}

// IsContainer reports whether deleting the object deletes others.
func (s *Step) IsContainer() bool { return s.IsNamespace() || s.IsDefinition() }

// IsClaim reports whether the object is a PersistentVolumeClaim.
func (s *Step) IsClaim() bool { return s.Group == "" && s.Ref.Kind == "PersistentVolumeClaim" }

// IsJob reports whether the object is a Job.
func (s *Step) IsJob() bool { return s.Group == "batch" && s.Ref.Kind == "Job" }

// IsSecret reports whether the object is a Secret.
func (s *Step) IsSecret() bool { return s.Group == "" && s.Ref.Kind == "Secret" }

// Named reports whether the plan has an inventory.
func (p *Plan) Named() bool { return p.Installation.Name != "" }

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool { return p.Bookkeeping || slices.ContainsFunc(p.Steps, (*Step).Writes) }

// Home returns the step of the Namespace that holds the inventory, or nil.
func (p *Plan) Home() *Step {
	for _, step := range p.Steps {
		if p.Named() && step.Role != RoleExternal && step.IsNamespace() && step.Ref.Name == p.Installation.Namespace {
			return step
		}
	}
	return nil
}

// Record returns the inventory that the steps' entries make up now.
func (p *Plan) Record() inventory.Record {
	record := inventory.Record{Entries: slices.Clone(p.Retained)}
	for _, step := range p.Steps {
		if step.Entry.Kind != "" {
			record.Entries = append(record.Entries, step.Entry)
		}
	}
	for _, output := range p.Outputs {
		record.Outputs = append(record.Outputs, output.Output)
	}
	return record
}

// SameRecord reports whether writing one record over another would change nothing that matters. The digests of owned
// values only spare dry runs, and are not worth a write of their own.
func SameRecord(a, b inventory.Record) bool {
	index := func(record inventory.Record) map[inventory.Entry]bool {
		entries := make(map[inventory.Entry]bool, len(record.Entries))
		for _, entry := range record.Entries {
			entry.Owned = ""
			entries[entry] = true
		}
		return entries
	}
	return slices.Equal(a.Outputs, b.Outputs) && reflect.DeepEqual(index(a), index(b))
}
