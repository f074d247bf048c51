package planner

import (
	"cmp"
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
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// Difference describes how one set of objects differs from an earlier one, which stands in for the cluster. The result
// is for reading only: its steps lack what apply needs.
func Difference(before, after *pipeline.Bundle) (*plan.Plan, error) {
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
			removals = append(removals, departure(old, id, after.Name != ""))
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(newGraph.Nodes), func(node *graph.Node) bool { return node.Object == nil })
	result.Steps = make([]*plan.Step, len(nodes))
	sides := comparedSides{oldGraph, newGraph, result.Secrets}
	parallel.For(len(nodes), func(i int) { result.Steps[i] = sides.step(predecessors[nodes[i]], nodes[i]) })
	result.Steps = append(result.Steps, removals...)
	result.Risks = risk.Assess(result)
	return result, nil
}

func graphOf(bundle *pipeline.Bundle) (*graph.Graph, manifest.Findings) {
	return graph.Build(graph.Input{Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: bundle.Namespace})
}

func secretsOf(before, after *pipeline.Bundle) *secret.Set {
	secrets := after.Secrets.Copy()
	for _, value := range before.Secrets.SensitiveValues() {
		secrets.AddSensitive(value)
	}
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
	return &plan.Step{Role: role, Ref: ref, Group: id.Group, Checked: plan.CheckedNone}
}

// departure is the step of an object that only the earlier set has.
func departure(o *manifest.Object, id object.ID, named bool) *plan.Step {
	step := comparedStep(plan.RoleRemoval, o, id)
	step.Live, step.Action, step.Reason = object.Encode(comparableBody(o, id)), plan.Delete, "it is no longer in the input"
	verdict := guard.New(&plan.Plan{}, nil, nil).Screen(guard.Request{Step: step, Cause: guard.Comparison, Live: step.Live})
	switch {
	case verdict.Outcome == guard.Keep:
		step.Action, step.Reason = plan.Keep, step.Reason+"; "+verdict.Reason+", so it stays"
	case verdict.Outcome != guard.Delete:
		step.Action, step.Reason = plan.Update, "released, not deleted: "+verdict.Reason
	case !named:
		step.Reason += "; apply prunes only an installation that has a name"
	}
	return step
}

// comparedSides holds what the comparison of each object needs to know about the others.
type comparedSides struct {
	before, after *graph.Graph
	secrets       *secret.Set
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
	feeds := slices.Concat(secret.Feeds(before, manifestsOf(s.before)), secret.Feeds(after, manifestsOf(s.after)))
	for _, side := range []map[string]any{before, after} {
		secret.Conceal(side, step.IsSecret(), feeds)
	}
	step.Diff = diff.Fields(before, after, s.secrets)

	immutable := changedImmutableField(step)
	switch replace := node.Options.Replace; {
	case old == nil:
		step.Action = plan.Create
	case len(step.Diff) == 0:
		step.Action = plan.Unchanged
	case (replace == annotation.ReplaceOnChange || replace == annotation.ReplaceAlways) && !node.Options.Keep:
		step.Action, step.Reason = plan.Replace, "kx/replace is "+replace
	case immutable != "" && node.Options.Hook != nil:
		step.Action, step.Reason = plan.Replace, "a Helm hook"
	case immutable != "":
		step.Action, step.Reason = plan.Replace, immutable+" is immutable"
		if replace != annotation.ReplaceOnImmutable {
			step.Reason += ", so apply needs kx/replace: on-immutable or PlanOptions.ReplaceImmutable"
		}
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

// immutableFields has the fields that most often force a replacement. Only a server knows them all.
var immutableFields = map[string][]string{
	"apps/Deployment":        {"spec.selector"},
	"apps/DaemonSet":         {"spec.selector"},
	"apps/ReplicaSet":        {"spec.selector"},
	"apps/StatefulSet":       {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"batch/Job":              {"spec.selector", "spec.template"},
	"/Secret":                {"type"},
	"/Service":               {"spec.clusterIP"},
	"/PersistentVolumeClaim": {"spec.storageClassName", "spec.accessModes", "spec.volumeMode"},

	"storage.k8s.io/StorageClass":                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"rbac.authorization.k8s.io/RoleBinding":        {"roleRef"},
	"rbac.authorization.k8s.io/ClusterRoleBinding": {"roleRef"},
}

// changedImmutableField counts only a value that both sides spell out, since an absent one may have the other as its
// default.
func changedImmutableField(step *plan.Step) string {
	for _, field := range immutableFields[step.Group+"/"+step.Ref.Kind] {
		before, after := step.Live.Query(field), object.JSON(step.Body).Query(field)
		if before.Exists() && after.Exists() && before.Raw != after.Raw {
			return field
		}
	}
	return ""
}
