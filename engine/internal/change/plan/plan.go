// Package plan holds the plan: what to do to each object, and in which order. Package planner makes one, and from then
// on nothing changes it, so it can be printed, saved and applied any number of times.
package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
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
	// Keep leaves data in the cluster that has left the input, and notes that in the inventory.
	Keep Action = "keep"
)

// Mode says what a plan is for.
type Mode int

// The modes.
const (
	// ModeApply brings the cluster to the input.
	ModeApply Mode = iota
	// ModeRollback brings it to an earlier state of the installation.
	ModeRollback
	// ModeDelete removes members, and applies nothing but delete hooks.
	ModeDelete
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
	// RoleRemoval is an object that leaves the installation: deleted, kept, or by an update only released.
	RoleRemoval Role = "removal"
	// RoleTest is a chart's test hook. It runs once all objects are ready, and is no member.
	RoleTest Role = "test"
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
	RunTests         bool `json:"runTests,omitempty"`
	KeepCRDs         bool `json:"keepCRDs,omitempty"`
	Orphan           bool `json:"orphan,omitempty"`
	// Cascade is AllowCascade for the objects that these patterns name.
	Cascade []string `json:"cascade,omitempty"`
	installation.Selection
}

// Plan is all that apply needs. Its JSON is a stored format: see docs/formats.md.
type Plan struct {
	// Cluster is zero for a plan made offline.
	Cluster kube.Identity `json:"cluster"`
	// Installation has no name where there is no inventory. Its namespace is also that of objects without one.
	Installation     installation.Ref `json:"installation"`
	InventoryVersion string           `json:"inventoryVersion,omitempty"`
	Mode             Mode             `json:"-"`
	// Automatic marks the way back from a failed run, which nobody reviews.
	Automatic bool    `json:"automatic,omitempty"`
	Options   Options `json:"options"`
	// Steps has each step after those that it waits for, and then the removals in their order.
	Steps []*Step `json:"steps"`
	// Retained are the entries that stay in the inventory as they are, and have no step.
	Retained []installation.Entry `json:"retained,omitempty"`
	// RetainedOutputs are those that stay as they are, and have no step to read.
	RetainedOutputs []installation.Output `json:"retainedOutputs,omitempty"`
	// Sources is what the inventory will say of the sources.
	Sources []installation.Source `json:"sources,omitempty"`
	// Uninstalls names the charts that the run removes with their delete hooks.
	Uninstalls []string `json:"uninstalls,omitempty"`
	Outputs    []Output `json:"outputs,omitempty"`
	Risks      []Risk   `json:"risks,omitempty"`
	// Health has the user's rules on readiness. HealthChanged is true if the inventory has others, which makes a revision.
	Health        rule.Set `json:"health,omitempty"`
	HealthChanged bool     `json:"healthChanged,omitempty"`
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
	// Edited is true if the files have changes that the commit lacks.
	Edited bool `json:"edited,omitempty"`
	// Sources has those that take part in the run. Read it with SourceRuns.
	Sources []SourceRun `json:"sources,omitempty"`
	// Basis is, for a plan of some sources, a digest of their part of the inventory.
	Basis string `json:"basis,omitempty"`
	// RollbackTo is the revision that the plan goes back to, if it is a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Named reports whether the plan has an inventory.
func (p *Plan) Named() bool { return p.Installation.Name != "" }

// EndsInstallation reports whether the plan leaves no member, so that the history goes too.
func (p *Plan) EndsInstallation() bool {
	return p.Mode == ModeDelete && !slices.ContainsFunc(p.Retained, func(entry installation.Entry) bool { return !entry.Kept })
}

// Writes reports whether applying the plan would write anything.
func (p *Plan) Writes() bool { return p.Bookkeeping || p.Changes() }

// Changes reports whether applying the plan would write to any of the user's objects, take one out of the members, or
// change the rules that they are judged by.
func (p *Plan) Changes() bool {
	return p.HealthChanged || slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Writes() || step.Action == Keep })
}

// RunsTests reports whether any of the charts' tests is due.
func (p *Plan) RunsTests() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Role == RoleTest && step.Writes() })
}

// InOrder returns the steps that have an action, in the order in which they run.
func (p *Plan) InOrder() []*Step {
	stage := func(step *Step) int {
		return 1 + slices.Index([]bool{step.Role == RoleTest, step.BeforeRemovals, step.Role == RoleRemoval, step.AfterRemovals}, true)
	}
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(step *Step) bool { return step.Action == "" || step.Repeat && step.Dormant })
	slices.SortStableFunc(steps, func(a, b *Step) int { return cmp.Compare(stage(a), stage(b)) })
	return steps
}

// IsHome reports whether a step is that of the Namespace which holds the inventory.
func (p *Plan) IsHome(step *Step) bool {
	return p.Named() && step.Role != RoleExternal && step.IsNamespace() && step.Ref.Name == p.Installation.Namespace
}

// Home returns the step of the Namespace that holds the inventory, or nil.
func (p *Plan) Home() *Step {
	for _, step := range p.Steps {
		if p.IsHome(step) {
			return step
		}
	}
	return nil
}

// Record returns the inventory that the steps' entries make up now.
func (p *Plan) Record() installation.Record {
	record := installation.Record{Environment: p.Environment, Health: p.Health, Outputs: slices.Clone(p.RetainedOutputs)}
	add := func(entry installation.Entry) {
		if entry.Kept {
			record.Kept = append(record.Kept, entry)
		} else if entry.Exists() {
			record.Entries = append(record.Entries, entry)
		}
	}
	for _, entry := range p.Retained {
		add(entry)
	}
	for _, step := range p.Steps {
		add(step.Entry)
	}
	// A chart leaves the record with its last member.
	installed := record.MemberSources()
	for _, source := range p.Sources {
		if slices.Contains(installed, source.Name) || slices.ContainsFunc(p.Charts, func(c installation.Chart) bool { return c.Source == source.Name }) {
			record.Sources = append(record.Sources, source)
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
