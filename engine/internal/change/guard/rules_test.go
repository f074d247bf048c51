package guard_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

const (
	settings  = "ConfigMap/settings"
	password  = "Secret/password"
	shop      = "Namespace/shop"
	claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	podSpec   = `spec: {containers: [{name: c, image: i, envFrom: [{secretRef: {name: password}}]}],
		volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}`
)

// deletion is an installed cluster, and a plan that deletes one of its members.
type deletion struct {
	*cluster
	plan    *plan.Plan
	request guard.Request
}

func (d *deletion) add(name string, role plan.Role, action plan.Action) *plan.Step {
	target := clustertest.Target(name)
	entry := installation.Entry{APIVersion: target.Resource.APIVersion(), Kind: target.Resource.Kind, Namespace: target.Namespace, Name: target.Name}
	entry.UID = d.Get(name).UID()
	step := plan.RemovalOf(entry, d.Survey().API, "default")
	step.Role, step.Action, step.Live = role, action, d.Get(name)
	d.plan.Steps = append(d.plan.Steps, step)
	return step
}

// TestEachRule has a case for each row of the table. With nothing arranged, the same object is deleted or meets another rule.
func TestEachRule(t *testing.T) {
	cases := map[string]struct {
		object  string
		arrange func(*deletion)
		want    guard.Outcome
		// override is what deletes the object all the same.
		override plan.Options
	}{
		"storage":    {settings, func(d *deletion) { d.Edit(settings, "metadata: {labels: {kx/inventory: x}}") }, guard.Forget, plan.Options{}},
		"unlabelled": {settings, func(d *deletion) { d.Edit(settings, "metadata: {labels: null}") }, guard.Forget, plan.Options{}},
		"recreated":  {settings, func(d *deletion) { d.request.Entry.UID = "earlier" }, guard.Forget, plan.Options{}},
		"foreign":    {settings, func(d *deletion) { d.plan.Installation.Name = "" }, guard.Refuse, plan.Options{Adopt: true}},
		"never-applied": {settings, func(d *deletion) {
			d.Remove(settings)
			d.Edit(settings, "data: {k: v}")
			d.plan.Installation.Name, d.request.Entry.UID = "", ""
		}, guard.Forget, plan.Options{Adopt: true}},
		"taken-over": {settings, func(d *deletion) {
			d.EditAs("helm", settings, "metadata: {annotations: {meta.helm.sh/release-name: db}}")
		}, guard.Release, plan.Options{Adopt: true}},
		"orphan":    {settings, func(d *deletion) { d.plan.Options.Orphan = true }, guard.Release, plan.Options{}},
		"keep":      {settings, func(d *deletion) { d.Edit(settings, keep) }, guard.Release, plan.Options{}},
		"keep-crds": {definition, func(d *deletion) { d.plan.Options.KeepCRDs = true }, guard.Release, plan.Options{}},
		"uninstalled-hook": {settings, func(d *deletion) {
			d.Edit(settings, "metadata: {annotations: {helm.sh/hook: pre-install}}")
			d.plan.Uninstalls = []string{""}
		}, guard.Release, plan.Options{}},
		"preexisting": {shop, func(d *deletion) { d.request.Entry.Preexisting = true }, guard.Release, plan.Options{}},
		"controlled": {settings, func(d *deletion) {
			d.Edit("Widget/boss", "")
			d.Own(settings, "Widget/boss")
		}, guard.Release, plan.Options{}},
		"others-keys": {password, func(d *deletion) { d.EditAs("kubectl-edit", password, "data: {signing: a2V5}") }, guard.Release, plan.Options{Adopt: true}},
		"needed":      {shop, func(d *deletion) { d.add("ConfigMap/shop/a", plan.RoleObject, plan.Create) }, guard.Postpone, plan.Options{}},
		"data":        {claim, func(*deletion) {}, guard.Keep, plan.Options{Cascade: []string{"pvc/da*"}}},
		"in-use": {claim, func(d *deletion) {
			d.Edit("Pod/theirs", podSpec)
			d.request.Entry.Kept, d.plan.Options.AllowCascade = true, true
		}, guard.Keep, plan.Options{}},
		"password": {password, func(d *deletion) {
			d.Edit("Pod/db", podSpec)
			d.add("Pod/db", plan.RoleRemoval, plan.Delete)
		}, guard.Keep, plan.Options{Cascade: []string{"Secret/default/password"}}},
		"holds-keep":   {shop, func(d *deletion) { d.Edit("ConfigMap/shop/theirs", keep) }, guard.Release, plan.Options{}},
		"holds-data":   {shop, func(d *deletion) { d.Edit("PersistentVolumeClaim/shop/theirs", "") }, guard.Keep, plan.Options{Cascade: []string{"ns/shop"}}},
		"holds-others": {shop, func(d *deletion) { d.Edit("ConfigMap/shop/theirs", "") }, guard.Refuse, plan.Options{AllowCascade: true}},
		"blind":        {shop, func(d *deletion) { d.Forbid("list Widget") }, guard.Refuse, plan.Options{AllowCascade: true}},
		"unplanned": {settings, func(d *deletion) {
			d.Own("PersistentVolumeClaim/late", settings)
			d.request.Planned = true
		}, guard.Refuse, plan.Options{}},
	}
	for _, rule := range guard.RuleNames() {
		test, covered := cases[rule]
		require.True(t, covered, "the rule %s has no case", rule)
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			d := newDeletion(t, test.object)
			if rule != "data" {
				assert.NotEqual(t, rule, d.judge(t).Rule)
			}
			test.arrange(d)
			verdict := d.judge(t)
			assert.Equal(t, rule, verdict.Rule)
			assert.Equal(t, test.want, verdict.Outcome)

			d.plan.Options.Adopt, d.plan.Options.Cascade = test.override.Adopt, test.override.Cascade
			d.plan.Options.AllowCascade = d.plan.Options.AllowCascade || test.override.AllowCascade
			assert.Equal(t, verdict.Override != "", d.judge(t).Outcome == guard.Delete, "only what the verdict names overrides it")
		})
	}
}

func TestNoConsentLetsAHookOrAnAutomaticRollbackDeleteData(t *testing.T) {
	for name, arrange := range map[string]func(*deletion){
		"an automatic rollback": func(d *deletion) { d.plan.Automatic = true },
		"a hook's policy":       func(d *deletion) { d.request.Cause = guard.HookPolicy },
		"a hook that is due": func(d *deletion) {
			d.request.Cause, d.request.IsHook, d.request.Options.Hook = guard.Replacement, true, &annotation.Hook{}
		},
	} {
		d := newDeletion(t, claim)
		d.plan.Options.AllowCascade = true
		require.Equal(t, guard.Delete, d.judge(t).Outcome)
		arrange(d)
		assert.Equal(t, "data", d.judge(t).Rule, name)
	}
}

func TestClaimThatWasNeverBoundIsReplacedWithoutConsent(t *testing.T) {
	for phase, want := range map[string]guard.Outcome{"Pending": guard.Delete, "Bound": guard.Keep, "Lost": guard.Keep} {
		d := newDeletion(t, claim)
		d.Edit(claim, fmt.Sprintf("status: {phase: %s}", phase))
		d.request.Cause = guard.Replacement
		assert.Equal(t, want, d.judge(t).Outcome, phase)
	}
}

func TestManualListsTheRulesInTheirOrder(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/pruning.md")
	require.NoError(t, err)
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z][a-z-]+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(row[1]))
	}
	assert.Equal(t, guard.RuleNames(), listed)
}

func newDeletion(t *testing.T, name string) *deletion {
	c := clustertest.New(t)
	c.Install(clustertest.Manifest(settings, "data: {k: v}"), clustertest.Manifest(password, "data: {k: dg==}"), clustertest.Manifest(shop, ""),
		clustertest.Manifest(claim, claimSpec), clustertest.Manifest(definition, `spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`))
	d := &deletion{cluster: c, plan: &plan.Plan{Installation: installation.Ref{Name: "app", Namespace: "default"}}}
	d.request = guard.Request{Step: d.add(name, plan.RoleRemoval, plan.Delete), Cause: guard.Removal}
	return d
}

func (d *deletion) judge(t *testing.T) guard.Verdict {
	name := d.request.Ref.Kind + "/" + d.request.Ref.Name
	d.request.Live, d.request.Step.Live = d.Get(name), d.Get(name)
	verdict, err := guard.New(d.plan, d.Client, d.Survey().API).Judge(t.Context(), d.request)
	require.NoError(t, err)
	return verdict
}
