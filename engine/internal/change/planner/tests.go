package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// addTests makes a step of each of the charts' test hooks. They stand outside the graph: they run one at a time once all
// else is ready, and nothing waits for them.
func (s *selection) addTests() {
	if !s.Options.RunTests || s.Mode != plan.ModeApply {
		return
	}
	var tests []*graph.Node
	for _, o := range slices.Concat(s.bundle.Tests, s.bundle.Reserve, s.bundle.Objects) {
		if !s.bundle.Charts[o.Source()] || !s.Options.Selects(o.Source()) {
			continue
		}
		if h := annotation.HookOf(o.JSON()); h != nil && h.IsTest() {
			if node := s.testNode(o); node != nil {
				tests = append(tests, node)
			}
		}
	}
	if len(tests) == 0 {
		s.findings = append(s.findings, manifest.Finding{
			Rule: "no-tests", Severity: manifest.Warning, Message: "PlanOptions.RunTests has no effect, since no chart in this run has a test hook",
		})
	}
	// Helm goes by weight and then by name. Within a weight, kx first creates what the Pods and Jobs may need.
	slices.SortStableFunc(tests, func(a, b *graph.Node) int {
		runs := func(node *graph.Node) int { return slices.Index([]bool{false, true}, node.Options.Hook.Runs) }
		return cmp.Or(cmp.Compare(a.Object.Source(), b.Object.Source()), cmp.Compare(a.Options.Hook.Weight, b.Options.Hook.Weight),
			cmp.Compare(runs(a), runs(b)), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	for _, node := range tests {
		node.Index = len(s.items)
		it := s.addItem(node)
		it.Role, it.Ref.APIVersion, it.Source = plan.RoleTest, node.Object.Ref().APIVersion, node.Object.Position().String()
		it.Options, it.IsHook, it.Entry.Source = node.Options, true, node.Object.Source()
		it.Resource = s.API.Find(it.Ref.APIVersion, it.Ref.Kind)
	}
}

// testNode returns nil for a test hook that must not be created, since an object that stays in the cluster has its name.
func (s *selection) testNode(o *manifest.Object) *graph.Node {
	id := s.whole.Settle(o.ID(), "")
	if !graph.MayBeHook(id) {
		if s.whole.Find(id, "") == nil {
			s.findings = append(s.findings, o.Warnf("helm-hook-skipped", nil, "this test hook is left out, since kx never treats a %s as a hook", id.Kind))
		}
		return nil
	}
	if member := s.whole.Find(id, ""); member != nil && member.Object != nil && (member.Options.Hook == nil || member.Options.Hook.Lasts()) {
		if member.Object != o {
			s.findings = append(s.findings, o.Warnf("helm-hook-skipped", nil, "this test hook is left out, since %s has the same name", member.Object.Position()))
		}
		return nil
	}
	options, problems := annotation.Parse(annotation.Of(o.JSON()))
	at := func(key string) fieldpath.Path { return fieldpath.Path{"metadata", "annotations", key} }
	for _, problem := range problems {
		s.findings = append(s.findings, o.Errorf("bad-annotation", at(problem.Key), "%s: %v", problem.Key, problem.Err))
	}
	if len(options.Mutations) > 0 {
		s.findings = append(s.findings, o.Errorf("bad-annotation", at(annotation.MutationKey), "a test hook cannot take values from other objects"))
		options.Mutations = nil
	}
	return &graph.Node{ID: id, Object: o, Options: options.ForKind(id, true)}
}

// decideTests runs the tests of each chart that has changed.
func (d *decisions) decideTests(ctx context.Context) {
	due := map[string]bool{}
	for _, it := range d.items {
		switch source := it.Entry.Source; {
		case it.Role == plan.RoleObject && it.Writes():
			due[source] = true
		// Running the same command again must not turn a failure into a success.
		case it.Role == plan.RoleTest && (d.stored.Unsettled(source) || d.hasNotPassed(ctx, it)):
			due[source] = true
		}
	}
	for _, it := range d.leaving {
		due[it.Entry.Source] = due[it.Entry.Source] || !d.Options.NoPrune && it.Live != nil && !it.Entry.Kept
	}
	for _, it := range d.items {
		if it.Role == plan.RoleTest && !it.failed() {
			d.begin(ctx, it).decideTest(ctx, due[it.Entry.Source])
		}
	}
}

// hasNotPassed reports whether the last run of a test is still there, and has failed or not finished.
func (d *decisions) hasNotPassed(ctx context.Context, it *item) bool {
	return isTestHook(it.Live) && !readiness.Judge(ctx, d.Server, it.Live, it.Options, d.healthRules()).Done()
}

func isTestHook(live object.JSON) bool {
	h := annotation.HookOf(live)
	return h != nil && h.IsTest()
}

// decideTest asks the server for no dry run, which would fail for want of what the run has yet to create.
func (d *decision) decideTest(ctx context.Context, due bool) {
	d.Entry = installation.Entry{Source: d.Entry.Source}
	fieldpath.Remove(d.wanted.body, partOfPath)
	d.wanted.encoded = object.Encode(d.wanted.body)
	d.Body, d.Checked = []byte(d.wanted.encoded), plan.CheckedNone
	if !due {
		d.Action, d.Dormant = plan.Unchanged, true
		d.because("a test of a chart that has not changed")
		return
	}
	d.because("a test of the chart")
	switch owner := d.ownerName(d.Live); {
	case d.Resource == nil:
		d.Action = plan.Deferred
	case d.Live == nil:
		d.Action = plan.Create
	case owner != "" || annotation.HookOf(d.Live) == nil:
		d.fail("foreign-object", nil, "this test would replace an object that is no hook of this chart; rename one of them, or delete that object")
	case hook.Replaces(d.Options.Hook):
		d.Action = plan.Replace
	default:
		d.Action = plan.Update
	}
	if d.Resource != nil {
		d.Checked = d.checkLocally(ctx)
	}
	d.describeCreation(nil)
}
