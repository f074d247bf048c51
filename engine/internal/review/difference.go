package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/risk"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/engine/internal/lint/update"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
	"github.com/kx-engine/kx/internal/phrase"
)

// Pair is a set of objects, and an earlier one that stands in for the cluster.
type Pair struct {
	Before, After *pipeline.Bundle
	// CRDs supply the schemas of kinds that the objects do not define themselves.
	CRDs []*manifest.Object
	// InstalledByOthers says that a tool such as Flux installs the objects, and not kx.
	InstalledByOthers bool
	// Adjust, if set, fits the findings on the later objects to the tool that installs it, and gives them their lines.
	Adjust func(ctx context.Context, findings manifest.Findings) manifest.Findings
}

// Difference describes how the objects differ. The plan is for reading only: its steps lack what apply needs. Its
// findings have an error for each update that the server will refuse, and that no replacement would mend.
func (p Pair) Difference() (*plan.Plan, error) {
	before, after := p.Before, p.After
	// What was wrong with the earlier objects may be just what the later ones mend.
	oldGraph, _ := graphOf(before)
	newGraph, findings := graphOf(after)
	result := &plan.Plan{
		Installation: installation.Ref{Name: after.Name, Namespace: cmp.Or(after.Namespace, "default")},
		Findings:     slices.Concat(after.Findings, findings),
		Secrets:      secretsOf(before, after),
	}
	if err := result.Findings.Err(); err != nil {
		return nil, err
	}
	predecessors := map[*graph.Node]*manifest.Object{}
	var removals []*plan.Step
	for _, old := range slices.Backward(before.Objects) {
		id := oldGraph.Settle(old.ID(), "")
		if node := newGraph.Find(id, ""); node != nil && node.Object != nil {
			predecessors[node] = old
		} else {
			removals = append(removals, p.departure(old, id))
		}
	}
	sides := comparedSides{
		flowBefore: secret.NewFlow(manifestsOf(oldGraph)), flowAfter: secret.NewFlow(manifestsOf(newGraph)), secrets: result.Secrets,
		schemas: rules.NewValidator(slices.Concat(after.Objects, p.CRDs), rules.Options{}),
	}
	steps, refused := make([]*plan.Step, len(newGraph.Nodes)), make([]manifest.Findings, len(newGraph.Nodes))
	parallel.For(len(steps), func(i int) {
		node := newGraph.Nodes[i]
		steps[i] = &plan.Step{Role: plan.RoleGate}
		if node.Object != nil {
			steps[i] = sides.step(predecessors[node], node)
			refused[i] = sides.judge(steps[i], node.Object)
		}
		for _, edge := range node.After {
			steps[i].After = append(steps[i].After, plan.Edge{Step: edge.To.Index, Ready: edge.Ready})
		}
	})
	result.Steps, result.Findings = append(steps, removals...), append(result.Findings, slices.Concat(refused...)...)
	result.Risks = risk.Assess(result)
	return result, nil
}

func graphOf(bundle *pipeline.Bundle) (*graph.Graph, manifest.Findings) {
	return graph.Build(graph.Input{Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: bundle.Namespace})
}

func secretsOf(before, after *pipeline.Bundle) *secret.Set {
	secrets := after.Secrets.Copy()
	secrets.Include(before.Secrets)
	for _, o := range slices.Concat(before.Objects, after.Objects) {
		if o.IsSecret() {
			secrets.AddObject(o.Map())
		}
	}
	return secrets
}

// comparableBody returns an object as it would be sent, so that two spellings of one request do not differ.
func comparableBody(o *manifest.Object, id object.ID) map[string]any {
	var schema map[string]any
	if !kinds.BuiltinGroup(id.Group) {
		schema = map[string]any{"x-kubernetes-preserve-unknown-fields": true}
	}
	body := o.Map()
	ssa.Normalize(body, schema)
	fieldpath.Remove(body, fieldpath.Path{"metadata", "namespace"})
	return body
}

func comparedStep(role plan.Role, o *manifest.Object, id object.ID) *plan.Step {
	ref := o.Ref()
	ref.Namespace = id.Namespace
	return &plan.Step{Role: role, Ref: ref, Group: id.Group, Checked: plan.CheckedNone, Entry: installation.Entry{Source: o.Source()}}
}

// departure is the step of an object that only the earlier set has.
func (p Pair) departure(o *manifest.Object, id object.ID) *plan.Step {
	step := comparedStep(plan.RoleRemoval, o, id)
	step.Live, step.Action, step.Reason = object.Encode(comparableBody(o, id)), plan.Delete, "it is no longer in the input"
	verdict := guard.New(&plan.Plan{}, nil, nil).Screen(guard.Request{Step: step, Cause: guard.Comparison, Live: step.Live})
	switch {
	case verdict.Outcome == guard.Keep:
		step.Action, step.Reason = plan.Keep, step.Reason+"; "+verdict.Reason+", so it stays"
	case verdict.Outcome != guard.Delete:
		step.Action, step.Reason = plan.Update, "released, not deleted: "+verdict.Reason
	case p.InstalledByOthers:
		step.Reason += "; it is deleted if the tool that installs it prunes"
	case p.After.Name == "":
		step.Reason += "; apply prunes only an installation that has a name"
	}
	return step
}

// comparedSides holds what the comparison of each object needs to know about the others.
type comparedSides struct {
	flowBefore, flowAfter *secret.Flow
	secrets               *secret.Set
	schemas               *rules.Validator
}

// step compares a node's object with its earlier version, which is nil for a new object.
func (s comparedSides) step(old *manifest.Object, node *graph.Node) *plan.Step {
	step := comparedStep(plan.RoleObject, node.Object, node.ID)
	step.Source, step.Options = node.Object.Position().String(), node.Options
	var before map[string]any
	after := comparableBody(node.Object, node.ID)
	step.Body = []byte(object.Encode(after))
	if old != nil {
		before = comparableBody(old, node.ID)
		step.Live = object.Encode(before)
	}
	// A field that a Secret feeds on either side is hidden on both.
	feeds := slices.Concat(s.flowBefore.Feeds(before), s.flowAfter.Feeds(after))
	for _, side := range []map[string]any{before, after} {
		secret.Conceal(side, step.IsSecret(), feeds)
		s.secrets.Conceal(side)
	}
	step.Diff = diff.Fields(before, after, s.secrets)

	switch replace := node.Options.Replace; {
	case old == nil:
		step.Action = plan.Create
	case len(step.Diff) == 0:
		step.Action = plan.Unchanged
	case (replace == annotation.ReplaceOnChange || replace == annotation.ReplaceAlways) && !node.Options.Keep:
		step.Action, step.Reason = plan.Replace, "kx/replace is "+replace
	default:
		step.Action = plan.Update
	}
	return step
}

func manifestsOf(g *graph.Graph) secret.Lookup {
	return func(id object.ID, namespace string) map[string]any {
		if node := g.Find(id, namespace); node != nil && node.Object != nil {
			return node.Object.Map()
		}
		return nil
	}
}

// judge gives the server's verdict on an update. It turns the step into a replacement, or returns why even that fails.
func (s comparedSides) judge(step *plan.Step, o *manifest.Object) (errors manifest.Findings) {
	if step.Action != plan.Update {
		return nil
	}
	var reasons []string
	onlyDefaults := true
	for _, refusal := range update.Refusals(s.schemas, step.Ref, step.Live.Map(), object.JSON(step.Body).Map()) {
		reasons = append(reasons, refusal.String())
		onlyDefaults = onlyDefaults && refusal.Remedy == update.RemoveDefault
		if refusal.Remedy == update.None {
			errors = append(errors, o.Errorf(ruleRefusedUpdate, refusal.Path(), "the server will refuse this update: it %s", refusal.Reason))
		} else if refusal.Remedy == update.Replace && step.Options.Keep {
			errors = append(errors, o.Errorf(ruleRefusedUpdate, refusal.Path(), "it %s, and kx/keep forbids replacing the object", refusal.Reason))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	step.Reason = phrase.Some(reasons)
	switch {
	case onlyDefaults:
		step.Reason += "; kx apply removes it, and the server refuses the plain apply of another tool"
	case len(errors) > 0:
		step.Reason += ", so the server will refuse this update"
	case step.Options.Hook != nil:
		step.Action, step.Reason = plan.Replace, "a Helm hook"
	case step.Options.Replace == annotation.ReplaceOnImmutable:
		step.Action = plan.Replace
	default:
		step.Action = plan.Replace
		step.Reason += ", so apply needs kx/replace: on-immutable or PlanOptions.ReplaceImmutable"
	}
	return errors
}

const ruleRefusedUpdate = "refused-update"
