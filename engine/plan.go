package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/review"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Action is what a plan does to an object.
type Action string

// The actions.
const (
	ActionCreate    Action = "create"
	ActionUpdate    Action = "update"
	ActionReplace   Action = "replace"
	ActionDelete    Action = "delete"
	ActionUnchanged Action = "unchanged"
	// ActionDeferred is a write that cannot be planned further until something earlier in the run has happened.
	ActionDeferred Action = "deferred"
	// ActionKeep leaves data in the cluster that has left the input.
	ActionKeep Action = "keep"
)

// Change is one object's part in a plan.
type Change struct {
	Action Action `json:"action"`
	Ref
	// Source is the object's file and line. It is empty for an object that is no longer in the input.
	Source string `json:"source"`
	// Checked says how far the change was validated: "server", "schema" or "none".
	Checked string        `json:"checked"`
	Reason  string        `json:"reason"`
	Diff    []FieldChange `json:"diff"`
	// TakesAlong names the other objects that go when this one is deleted or replaced.
	TakesAlong []string `json:"takesAlong,omitempty"`
	// SourceName names the project's source that the object is from, if that is known.
	SourceName string `json:"sourceName,omitempty"`
	// Stage is the length of the longest chain of objects that this one waits for.
	Stage int `json:"-"`
}

// FieldChange is one field's difference, as JSON values. Before is nil for a field that is added. After is nil for one
// that is removed, or Unknown until after apply.
type FieldChange struct {
	Path    string          `json:"path"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
	Unknown bool            `json:"unknown,omitempty"`
	// Masked is true where Before or After is not the real value, because all or part of that is secret.
	Masked bool `json:"masked,omitempty"`
}

// Output is the value of one of kx.yaml's outputs, as JSON. A Sensitive one holds a secret, and has no Value.
type Output struct {
	Known     bool            `json:"known"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// SourceChange is one source's part in a plan.
type SourceChange struct {
	Name string `json:"name"`
	// Changed is true if the run writes or removes an object of the source, or stores new values or hooks of it.
	Changed bool `json:"changed"`
	// Chart is the name of its Helm chart. From is the version that is installed, and To the one that the run installs.
	Chart string `json:"chart,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// RollbackTo is the revision that the source goes back to, in a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Plan says what Apply will do. Its fields are for reading: changing them does not change what is applied.
type Plan struct {
	// Name is the installation's, and empty where there is no inventory.
	Name string `json:"name,omitempty"`
	// Namespace is that of the inventory, and Environment the one of kx.yaml that the plan was made for, if any.
	Namespace   string `json:"namespace,omitempty"`
	Environment string `json:"environment,omitempty"`
	// RollbackTo is the revision that the plan goes back to, if it is a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Risks is what a reviewer must not miss, the gravest category first.
	Risks []Risk `json:"risks,omitempty"`
	// Sources has those that take part in the run, sorted by name.
	Sources []SourceChange `json:"sources,omitempty"`
	// Changes is in the order of execution.
	Changes  []Change          `json:"changes"`
	Outputs  map[string]Output `json:"outputs"`
	Warnings []Finding         `json:"warnings,omitempty"`
	// Findings, in a plan from PlanAgainst, are the errors and warnings that the revision did not have.
	Findings []Finding `json:"findings,omitempty"`

	plan *plan.Plan
	// tried is set by the first Apply. A later one never trusts what planning read.
	tried *atomic.Bool
	// again makes the plan anew, for Replan. It is nil for one that was loaded.
	again func(context.Context, *Cluster) (*Plan, error)
}

// planning is one of the planner's ways to make a plan, with all but the cluster filled in.
type planning func(context.Context, planner.Cluster) (*plan.Plan, error)

// run plans against a cluster that has been surveyed.
func (makePlan planning) run(ctx context.Context, surveyed planner.Cluster, bundle *pipeline.Bundle, concurrency int) (*Plan, error) {
	made, err := makePlan(ctx, surveyed)
	p, err := publish(made, bundle, err)
	if err != nil {
		return nil, err
	}
	p.again = func(ctx context.Context, c *Cluster) (*Plan, error) {
		surveyed, err := c.survey(ctx, concurrency)()
		if err != nil {
			return nil, err
		}
		return makePlan.run(ctx, surveyed, bundle, concurrency)
	}
	return p, nil
}

var errNoPlan = errors.New("a plan must come from Plan, PlanDelete or LoadPlan")

func (p *Plan) valid() bool { return p != nil && p.plan != nil }

// HasChanges reports whether applying the plan would write to any object, or take one out of the installation.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action != ActionUnchanged })
}

// PlanOptions says what a plan may do. The zero value is the safe one.
type PlanOptions struct {
	// ForceConflicts takes fields from other managers.
	ForceConflicts bool
	// Adopt takes over objects of another installation or deploy tool, and those that taking over would erase something of.
	Adopt bool
	// AllowCascade permits deleting data, and a deletion that takes along others' objects. Cascade permits that only for
	// some objects, each given as KIND/NAME or KIND/NAMESPACE/NAME, in which globs are allowed.
	AllowCascade bool
	Cascade      []string
	// Orphan leaves every object that would be deleted in the cluster, without kx's label and field ownership.
	Orphan bool
	// ReplaceImmutable treats every object as if it had kx/replace: on-immutable.
	ReplaceImmutable bool
	// NoPrune keeps members that are no longer in the input.
	NoPrune bool
	// ForcePrune prunes even where that looks like an accident, as when a file has become empty.
	ForcePrune bool
	// NoHooks runs none of the charts' hooks.
	NoHooks bool
	// RunTests runs the test hooks of each chart that changes, once all objects are ready. A test that fails, fails the run.
	RunTests bool
	// KeepCRDs leaves CRDs in the cluster that would otherwise be deleted.
	KeepCRDs bool
	// NoFastPath has the server dry-run every object, even where the inventory shows it unchanged.
	NoFastPath bool
	// Concurrency caps requests in flight. Zero means 32.
	Concurrency int
}

func (o PlanOptions) internal(in Input) plan.Options {
	return plan.Options{
		ForceConflicts: o.ForceConflicts, Adopt: o.Adopt, AllowCascade: o.AllowCascade,
		ReplaceImmutable: o.ReplaceImmutable, NoPrune: o.NoPrune, NoFastPath: o.NoFastPath,
		ForcePrune: o.ForcePrune, NoHooks: o.NoHooks, RunTests: o.RunTests, KeepCRDs: o.KeepCRDs, Selection: in.selection(),
		Cascade: o.Cascade, Orphan: o.Orphan,
	}
}

// Plan works out what applying the input would do, and writes nothing. If any object is known to be invalid, the error
// is Findings and there is no plan.
func (c *Cluster) Plan(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	in.chartTests = options.RunTests
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	bundle, survey, err := c.gather(reading, in, options.Concurrency, needCheckedObjects)
	if err != nil {
		return nil, err
	}
	p, err := planning(func(ctx context.Context, cluster planner.Cluster) (*plan.Plan, error) {
		made, err := planner.Make(ctx, cluster, bundle, c.namespace, options.internal(in))
		if err == nil {
			planner.NoteCommit(ctx, made, slices.Concat([]string{in.Project}, in.Files, in.Kustomizations)...)
		}
		return made, err
	}).run(ctx, survey, bundle, options.Concurrency)
	if err == nil {
		p.rerenderIfStale(in, options)
	}
	return p, err
}

// PlanDelete works out the removal of an installation. With Input.Files or Input.Kustomizations it removes their objects
// and no others, and else all that the inventory lists. The manifests' kx/keep counts even if it was never applied. With
// Input.Name and no files, no source is read.
func (c *Cluster) PlanDelete(ctx context.Context, in Input, options PlanOptions) (*Plan, error) {
	need, extent := needObjects, planner.AllMembers
	if len(in.Files)+len(in.Kustomizations) > 0 {
		extent = planner.InputOnly
	} else if in.Name != "" {
		need = needMembers
	}
	bundle, survey, err := c.gather(ctx, in, options.Concurrency, need)
	if err != nil {
		return nil, err
	}
	return planning(func(ctx context.Context, cluster planner.Cluster) (*plan.Plan, error) {
		return planner.MakeDelete(ctx, cluster, bundle, c.namespace, extent, options.internal(in))
	}).run(ctx, survey, bundle, options.Concurrency)
}

// Replan plans the same objects against the cluster as it is now, with no source read or transform run again. It is the
// answer to ErrStalePlan, except for a plan from LoadPlan. Only if what a chart saw has changed is the input read again.
func (c *Cluster) Replan(ctx context.Context, stale *Plan) (*Plan, error) {
	if !stale.valid() {
		return nil, errNoPlan
	}
	if stale.again == nil {
		return nil, errors.New("a saved plan cannot be made again without its input")
	}
	return stale.again(ctx, c)
}

// PlanOffline plans for a cluster that does not exist yet. The plan cannot be applied or saved.
func PlanOffline(ctx context.Context, in Input) (*Plan, error) {
	bundle, err := load(ctx, in, loadOptions{checks: true})
	if err != nil {
		return nil, err
	}
	made, err := planner.Make(ctx, planner.Cluster{}, bundle, "", plan.Options{})
	return publish(made, bundle, err)
}

func publish(made *plan.Plan, bundle *pipeline.Bundle, err error) (*Plan, error) {
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	p := &Plan{
		Name: made.Installation.Name, Namespace: made.Installation.Namespace, Environment: made.Environment,
		Changes: []Change{}, Outputs: publishOutputs(made.Outputs),
		Warnings: warnings(made), Risks: publishRisks(made.Risks), plan: made, tried: &atomic.Bool{},
	}
	if made.Draft != nil {
		p.RollbackTo = made.Draft.RollbackTo
	}
	for _, source := range made.SourceRuns() {
		p.Sources = append(p.Sources, SourceChange(source))
	}
	stages := review.Stages(made)
	for _, step := range made.InOrder() {
		change := publishChange(step, made.Secrets)
		change.SourceName, change.Stage = installation.SourceName(step.Entry.Source), stages[step]
		p.Changes = append(p.Changes, change)
	}
	return p, nil
}

func warnings(made *plan.Plan) []Finding {
	return slices.DeleteFunc(maskedFindings(made.Findings, made.Secrets), func(f Finding) bool { return f.Severity != SeverityWarning })
}

func publishChange(step *plan.Step, secrets *secret.Set) Change {
	change := Change{
		Action: Action(step.Action), Ref: Ref(step.Ref), Source: step.Source, Checked: step.Checked,
		Reason: secrets.Text(step.Reason), Diff: make([]FieldChange, len(step.Diff)), TakesAlong: slices.Clone(step.TakesAlong),
	}
	for i, field := range step.Diff {
		field.Before, field.After = slices.Clone(field.Before), slices.Clone(field.After)
		change.Diff[i] = FieldChange(field)
	}
	return change
}

func publishOutputs(outputs []plan.Output) map[string]Output {
	public := make(map[string]Output, len(outputs))
	for _, output := range outputs {
		published := Output{Known: output.Value != nil, Sensitive: output.Sensitive}
		// A script would take the mask for the value.
		if !output.Sensitive {
			published.Value = slices.Clone(output.Value)
		}
		public[output.Name] = published
	}
	return public
}
