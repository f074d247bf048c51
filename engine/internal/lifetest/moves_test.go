package lifetest

import (
	"context"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/object"
)

const (
	movesPerSeed    = 8
	mistypedRelease = "oops"
)

func inFiles(d *database) bool { return d.inFiles }

func (p *platform) play() {
	moves := []func(){
		p.upgrade, p.upgrade, p.upgrade, p.upgradeOne, p.upgradeOne, p.rollBack, p.rollBack, p.addOrRemove, p.addOrRemove,
		p.renameSource, p.renameReleaseByAccident, p.adopt, p.editByHand, p.uninstall,
	}
	p.apply(nil, p.drawMishap())
	for range movesPerSeed {
		moves[p.random.IntN(len(moves))]()
	}
	p.apply(nil, mishap{})
	p.delete(nil, engine.PlanOptions{AllowCascade: true}, mishap{})
	p.checkNothingIsLeft()
}

func (p *platform) drawMishap() mishap {
	switch p.random.IntN(6) {
	case 0:
		return mishap{killAfter: 1 + p.random.IntN(14)}
	case 1, 2:
		parts := []string{"settings", "server", "server", "migrate", "seed", "backup", "auth"}
		return mishap{refuse: p.pick(func(*database) bool { return true }).release + "-" + parts[p.random.IntN(len(parts))]}
	}
	return mishap{}
}

func (p *platform) upgrade() {
	for _, d := range p.databases {
		if p.chance(2) {
			d.version = p.fresh("v")
		}
	}
	p.apply(nil, p.drawMishap())
}

func (p *platform) upgradeOne() {
	if d := p.pick(inFiles); d != nil && p.get("ConfigMap/anchor") != nil {
		d.version = p.fresh("v")
		p.apply(d, p.drawMishap())
	}
}

func (p *platform) addOrRemove() {
	d := p.pick(func(*database) bool { return true })
	d.inFiles = !d.inFiles
	p.note(map[bool]string{true: "add a source", false: "remove a source"}[d.inFiles], d.source)
	p.apply(nil, p.drawMishap())
}

func (p *platform) renameSource() {
	if d := p.pick(inFiles); d != nil {
		d.source = p.fresh(d.release)
		p.note("rename a source", d.source)
		p.apply(nil, p.drawMishap())
	}
}

func (p *platform) renameReleaseByAccident() {
	d := p.pick(func(d *database) bool { return d.inFiles && d.settled && d.seeded })
	if d == nil {
		return
	}
	p.note("rename a release by accident", d.release)
	release := d.release
	d.release = mistypedRelease
	run := p.run(p.planApply(nil), engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
	d.release = release
	require.ErrorContains(p, run.err, "PlanOptions.ForcePrune")
	require.Zero(p, run.writes)
}

func (p *platform) adopt() {
	name := p.fresh("helms-")
	p.note("adopt", name)
	p.create("ConfigMap/"+name, "metadata: {annotations: {meta.helm.sh/release-name: other}}, data: {k: v}", "helm")
	p.adopted = append(p.adopted, name)
	refused := p.run(p.planApply(nil), engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
	require.ErrorContains(p, refused.err, "PlanOptions.Adopt")
	require.Zero(p, refused.writes)
	p.applyWith(nil, engine.PlanOptions{Adopt: true}, mishap{})
}

func (p *platform) editByHand() {
	d := p.pick(func(d *database) bool { return d.inFiles && d.settled && d.seeded })
	if d == nil {
		return
	}
	p.note("edit by hand", d.release)
	target := clustertest.Target(p.qualify("ConfigMap/" + d.release + "-settings"))
	_, err := p.client.Merge(p.Context(), target, object.JSON(`{"data": {"version": "by-hand"}}`), kube.WriteOptions{Manager: "kubectl-edit"})
	require.NoError(p, err)
	p.edited, d.settled = true, false
	drift, err := p.cluster().Drift(p.Context(), p.byName(d.source))
	if err == nil {
		p.print(drift)
		require.True(p, slices.ContainsFunc(drift.Objects, func(o engine.DriftedObject) bool { return o.Name == target.Name }), "the edit is no drift")
	}
	p.apply(nil, mishap{})
}

func sourceOf(only *database) []string {
	if only == nil {
		return nil
	}
	return []string{only.source}
}

func (p *platform) planApply(only *database) planner {
	return func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.Plan(ctx, p.input(sourceOf(only)...), o)
	}
}

func (p *platform) apply(only *database, trouble mishap) {
	p.applyWith(only, engine.PlanOptions{}, trouble)
}

func (p *platform) applyWith(only *database, options engine.PlanOptions, trouble mishap) {
	atomic := trouble.refuse != "" && p.chance(2)
	p.note(describe("apply", only, trouble, atomic), sourceOf(only), trouble)
	before := p.liveVersions()
	run := p.run(p.planApply(only), options, engine.ApplyOptions{RollbackOnFailure: atomic}, trouble)
	require.True(p, run.err == nil || run.struck, "the run failed by itself: %v", run.err)
	require.False(p, run.err == nil && run.struck, "a write was refused, and the run succeeded")
	for _, d := range p.databases {
		if only == nil || only == d {
			p.checkApplied(d, run, before[d], atomic)
		} else {
			p.checkUntouched(d, run, before[d])
		}
	}
	if run.err == nil {
		p.checkSettled(only)
	}
	p.checkAlways(false)
}

func describe(verb string, only *database, trouble mishap, atomic bool) string {
	for suffix, applies := range map[string]bool{" and fail": trouble.refuse != "", " and be killed": trouble.killAfter > 0} {
		if applies {
			verb += suffix
		}
	}
	if atomic {
		verb += ", with a rollback on failure"
	}
	if only != nil {
		verb += ", one source"
	}
	return verb
}

// installedName returns the name under which the installation knows a database, or "".
func (p *platform) installedName(d *database) string {
	installations, err := p.cluster().List(p.Context(), engine.ListOptions{Namespace: p.namespace})
	require.NoError(p, err)
	p.print(installations)
	for _, installation := range installations {
		for _, source := range installation.Sources {
			if source.Release == p.namespace+"/"+d.release {
				return source.Name
			}
		}
	}
	return ""
}

// pickInstalled returns, half of the time, a database under the name that the installation has for it.
func (p *platform) pickInstalled() (only *database, names []string) {
	if d := p.pick(func(*database) bool { return true }); p.chance(2) && p.installedName(d) != "" {
		return d, []string{p.installedName(d)}
	}
	return nil, nil
}

func (p *platform) planRollback(sources ...string) planner {
	return func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.PlanRollback(ctx, p.byName(sources...), 0, o)
	}
}

func (p *platform) rollBack() {
	only, names := p.pickInstalled()
	plan := p.planRollback(names...)
	trouble, before := p.drawMishap(), p.liveVersions()
	p.note(describe("roll back", only, trouble, false), names, trouble)
	run := p.run(plan, engine.PlanOptions{}, engine.ApplyOptions{}, trouble)
	if run.plan == nil {
		if !p.deleteWasKilled || !strings.Contains(run.err.Error(), "it does not exist") {
			require.Regexp(p, "no earlier|no installation", run.err.Error())
		}
		return
	}
	if run.err != nil {
		require.True(p, run.struck, "the rollback failed by itself: %v", run.err)
		p.noteBackups(run)
		p.checkAlways(false)
		first := run.plan
		p.note("repeat a rollback")
		run = p.run(plan, engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
		if run.plan == nil && only != nil {
			p.Fatalf("a rollback that failed cannot be repeated: %v", run.err)
		}
		require.NoError(p, run.err)
		if trouble.killAfter == 0 {
			require.Subset(p, changedBy(first), changedBy(run.plan), "a repeated rollback leads elsewhere")
		}
	}
	p.noteBackups(run)
	for _, d := range p.databases {
		if only == nil || only == d {
			p.checkRolledBack(d, run, before[d])
		} else {
			p.checkUntouched(d, run, before[d])
		}
	}
	// A rollback to before an adoption deletes what was adopted, like any member that the revision lacks.
	p.adopted = slices.DeleteFunc(p.adopted, func(name string) bool { return p.get("ConfigMap/"+name) == nil })
	p.checkAlways(false)
}

func changedBy(plan *engine.Plan) (names []string) {
	for _, change := range plan.Changes {
		if change.Action != engine.ActionUnchanged {
			names = append(names, change.Name)
		}
	}
	return names
}

func (p *platform) uninstall() {
	only, names := p.pickInstalled()
	var options engine.PlanOptions
	if only != nil && p.chance(2) {
		options.Cascade = []string{"pvc/" + only.release + "-data"}
	}
	trouble := p.drawMishap()
	p.note(describe("delete", only, trouble, false), names, options.Cascade, trouble)
	before := p.liveVersions()
	run := p.delete(names, options, trouble)
	for _, d := range p.databases {
		if only != nil && only != d {
			p.checkUntouched(d, run, before[d])
		} else {
			p.checkRemoved(d, run, before[d])
		}
	}
	if only == nil {
		p.adopted = slices.DeleteFunc(p.adopted, func(name string) bool { return p.get("ConfigMap/"+name) == nil })
	}
}

func (p *platform) delete(names []string, options engine.PlanOptions, trouble mishap) outcome {
	in := p.byName(names...)
	if names == nil && p.chance(2) {
		in = p.input()
	}
	run := p.run(func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.PlanDelete(ctx, in, o)
	}, options, engine.ApplyOptions{}, trouble)
	p.deleteWasKilled = p.deleteWasKilled || trouble.killAfter > 0 && run.struck
	// The other seeds on a real server have installations of the same name.
	if run.plan == nil && p.get("Secret/kx-app") == nil {
		require.ErrorContains(p, run.err, "there is no installation")
		run.err = nil
	}
	require.True(p, run.err == nil || run.struck, "the delete failed by itself: %v", run.err)
	for _, d := range p.databases {
		if options.AllowCascade || slices.Contains(options.Cascade, "pvc/"+d.release+"-data") {
			if p.get("PersistentVolumeClaim/"+d.release+"-data") == nil {
				d.claim, d.password = "", ""
			} else {
				require.Error(p, run.err, "the claim of %s is still there", d.release)
			}
		}
	}
	p.checkAlways(options.AllowCascade)
	return run
}
