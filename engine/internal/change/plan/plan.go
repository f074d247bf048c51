// Package plan holds the plan: what to do to each object, and in which order. Package planner makes one, and from then
// on nothing changes it, so it can be printed, saved and applied any number of times.
package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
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
	ForcePrune       bool `json:"forcePrune,omitempty"`
	NoHooks          bool `json:"noHooks,omitempty"`
	KeepCRDs         bool `json:"keepCRDs,omitempty"`
	// Only and Skip are globs on the names of sources.
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
}

// Plan is all that apply needs. Its JSON is a stored format: see docs/formats.md.
type Plan struct {
	// Cluster is zero for a plan made offline.
	Cluster kube.Identity `json:"cluster"`
	// Installation has no name where there is no inventory. Its namespace is also that of objects without one.
	Installation     installation.Ref `json:"installation"`
	InventoryVersion string           `json:"inventoryVersion,omitempty"`
	// Destroy marks the removal of the whole installation.
	Destroy bool    `json:"destroy,omitempty"`
	Options Options `json:"options"`
	// Steps has each step after those that it waits for, and then the removals in their order.
	Steps []*Step `json:"steps"`
	// Retained are members that are no longer in the input but stay in the inventory.
	Retained []installation.Entry `json:"retained,omitempty"`
	Outputs  []Output             `json:"outputs,omitempty"`
	Risks    []Risk               `json:"risks,omitempty"`
	// Bookkeeping is true where the inventory must be written even if no object is.
	Bookkeeping bool   `json:"bookkeeping,omitempty"`
	Environment string `json:"environment,omitempty"`
	// Charts has what the run's charts looked up, and what is to be remembered of them. AllCharts is true if the
	// installation has no others.
	Charts    []installation.Chart `json:"charts,omitempty"`
	AllCharts bool                 `json:"allCharts,omitempty"`
	// Draft is nil in a plan of kx releases that kept no history.
	Draft *Draft `json:"draft,omitempty"`

	Findings manifest.Findings `json:"-"`
	Secrets  *secret.Set       `json:"-"`
	// Made is zero for a plan that was read from a file.
	Made time.Time `json:"-"`
	// Inventory is the one that planning read. It is nil for a plan that was read from a file.
	Inventory *installation.Inventory `json:"-"`
}

// Draft is what the plan's revision will hold beside the steps' bodies.
type Draft struct {
	Layout installation.Layout `json:"layout"`
	// Reserve has the hooks that are no part of this run, such as those for deletion.
	Reserve []installation.Manifest `json:"reserve,omitempty"`
	Commit  string                  `json:"commit,omitempty"`
	// RollbackTo is the revision that the plan goes back to, if it is a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Named reports whether the plan has an inventory.
func (p *Plan) Named() bool { return p.Installation.Name != "" }

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool { return p.Bookkeeping || p.Changes() }

// Changes reports whether applying the plan would write to any of the user's objects.
func (p *Plan) Changes() bool { return slices.ContainsFunc(p.Steps, (*Step).Writes) }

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
func (p *Plan) Record() installation.Record {
	record := installation.Record{Entries: slices.Clone(p.Retained), Environment: p.Environment}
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

// ErrStale means that the cluster is no longer as the plan found it.
var ErrStale = errors.New("the plan is stale")

// Copy returns a plan with steps and secrets of its own. Whoever needs to note something on a step works on a copy.
func (p *Plan) Copy() *Plan {
	copied := *p
	copied.Steps, copied.Secrets = make([]*Step, len(p.Steps)), p.Secrets.Copy()
	for i, step := range p.Steps {
		copied.Steps[i] = new(*step)
	}
	return &copied
}
