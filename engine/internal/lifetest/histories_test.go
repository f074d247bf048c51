package lifetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

// These are histories that few seeds draw.

func TestRollbackOfARenamedSourceRestoresItsGeneratedValues(t *testing.T) {
	p := newPlatform(t, clustertest.New(t).Config, 0)
	d := p.databases[0]
	p.apply(nil, mishap{})
	d.source, d.version = "renamed", "v1"
	p.apply(nil, mishap{})
	run := p.run(p.planRollback(d.source), engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
	require.NoError(t, run.err)
	require.Equal(t, "v0", p.liveVersion(d))
	p.checkRolledBack(d, run, "v1")
}

func TestSourceKeepsItsValuesPastAnothersUnwrittenRevision(t *testing.T) {
	p := newPlatform(t, clustertest.New(t).Config, 0)
	other, d := p.databases[0], p.databases[1]
	p.apply(nil, mishap{})
	other.version = "v1"
	// The only Secret that an upgrade creates is the part of its revision.
	unwritten := p.run(p.planApply(other), engine.PlanOptions{}, engine.ApplyOptions{}, mishap{refuse: "secrets"})
	require.True(t, unwritten.struck)
	other.version = "v2"
	p.apply(other, mishap{})
	d.version = "v1"
	p.apply(d, mishap{})
	run := p.run(p.planRollback(d.source), engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
	require.NoError(t, run.err)
	require.Equal(t, "v0", p.liveVersion(d))
	p.checkRolledBack(d, run, "v1")
}

// A killed run has listed a revision without writing it, or has removed the history but not the inventory.
func TestDeleteHooksSurviveAKillAtAnyWrite(t *testing.T) {
	for writes := 1; writes <= 16; writes++ {
		p := newPlatform(t, clustertest.New(t).Config, 0)
		p.apply(nil, mishap{})
		p.databases[1].version = "v1"
		p.apply(nil, mishap{killAfter: writes})
		p.databases[0].inFiles = false
		p.apply(nil, mishap{})
		p.delete(nil, engine.PlanOptions{}, mishap{killAfter: writes})
		p.delete(nil, engine.PlanOptions{}, mishap{})
	}
}

func TestAutomaticRollbackLeavesThePasswordOfAChartThatWasInstalledAnew(t *testing.T) {
	for writes := 8; writes <= 12; writes++ {
		p := newPlatform(t, clustertest.New(t).Config, 0)
		d := p.databases[1]
		p.apply(nil, mishap{})
		p.delete([]string{d.source}, engine.PlanOptions{Cascade: []string{"pvc/b-data"}}, mishap{killAfter: 11})
		d.seeded, d.settled = false, false
		p.apply(d, mishap{killAfter: writes})
		p.databases[0].version, d.version = "v1", "v1"
		run := p.run(p.planApply(nil), engine.PlanOptions{}, engine.ApplyOptions{RollbackOnFailure: true}, mishap{refuse: "a-server"})
		require.Error(t, run.err)
		p.checkData(d)
	}
}
