package hook_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
)

func job(events, policy string) *annotation.Hook {
	h := annotation.HookOf(fmt.Appendf(nil, `{"metadata": {"annotations": {"helm.sh/hook": %q, "helm.sh/hook-delete-policy": %q}}}`, events, policy))
	h.Runs = true
	return h
}

func TestDecide(t *testing.T) {
	type s = hook.Situation
	upgrade, install, both := job("pre-upgrade", ""), job("post-install", ""), job("pre-upgrade,pre-rollback", "")
	for name, test := range map[string]struct {
		situation s
		want      hook.Action
		next      hook.State
	}{
		"a changed chart":                  {s{Hook: upgrade, State: hook.Succeeded, Operation: "upgrade", ChartChanges: true}, hook.Run, hook.Pending},
		"an unchanged chart":               {s{Hook: upgrade, State: hook.Succeeded, Operation: "upgrade"}, hook.Leave, hook.Succeeded},
		"another operation's hook":         {s{Hook: install, State: hook.Succeeded, Operation: "upgrade", ChartChanges: true}, hook.Leave, hook.Succeeded},
		"a killed run":                     {s{Hook: upgrade, State: hook.Pending, Operation: "upgrade"}, hook.Run, hook.Pending},
		"an install hook that failed late": {s{Hook: install, State: hook.Failed, Operation: "upgrade"}, hook.Run, hook.Pending},
		"one that still runs":              {s{Hook: upgrade, State: hook.Running, Operation: "upgrade"}, hook.Await, hook.Running},
		"hooks turned off":                 {s{Hook: upgrade, State: hook.Failed, Operation: "upgrade", ChartChanges: true, Disabled: true}, hook.Leave, hook.NotRun},
		"an adoption":                      {s{Hook: upgrade, State: hook.NotRun, Operation: "upgrade", ChartChanges: true, OnlyAdopts: true}, hook.Leave, hook.NotRun},
		"one that is lost":                 {s{Hook: install, State: hook.Succeeded, Operation: "upgrade", Lost: true}, hook.Restore, hook.Pending},
		"a rollback past a failed hook":    {s{Hook: upgrade, State: hook.Failed, Operation: "rollback", ChartChanges: true}, hook.Abandon, hook.NotRun},
		"a rollback that is repeated":      {s{Hook: both, State: hook.Failed, Operation: "rollback"}, hook.Run, hook.Pending},
	} {
		action, reason := hook.Decide(test.situation)
		assert.Equal(t, test.want, action, name)
		assert.Equal(t, test.next, action.Next(test.situation.State), name)
		assert.NotEmpty(t, reason, name)
	}
}

func TestStateAfterARun(t *testing.T) {
	assert.Equal(t, hook.Succeeded, hook.Ended(readiness.Ready, true))
	assert.Equal(t, hook.Running, hook.Ended(readiness.Pending, true))
	assert.Equal(t, hook.Pending, hook.Ended(readiness.Ready, false))
	assert.Equal(t, hook.Failed, hook.Ended(readiness.Failed, false))
	assert.Equal(t, hook.Failed, hook.Running.Observed(false, readiness.Unknown), "one that is gone unseen may have failed")
	assert.Equal(t, hook.Succeeded, hook.Succeeded.Observed(false, readiness.Unknown))
}

func TestStateOfEntriesWithoutTheKey(t *testing.T) {
	for want, entry := range map[hook.State]installation.Entry{
		hook.Pending:   {Kind: "Job", UID: "u"},
		hook.Succeeded: {Kind: "Job", UID: "u", Digest: "d", Finished: true},
		hook.Running:   {Kind: "Job", UID: "u", Digest: "d"},
		hook.NotRun:    {Kind: "Job", Digest: "d"},
	} {
		assert.Equal(t, want, hook.StateOf(entry))
	}
}

func TestPolicyWaitsForTheChartsOtherHooks(t *testing.T) {
	done, running := []readiness.State{readiness.Ready}, []readiness.State{readiness.Ready, readiness.Pending}
	assert.True(t, hook.PolicyDeletes(job("pre-install", "hook-succeeded"), readiness.Ready, done))
	assert.False(t, hook.PolicyDeletes(job("pre-install", "hook-succeeded"), readiness.Ready, running))
	assert.False(t, hook.PolicyDeletes(job("pre-install", "hook-succeeded"), readiness.Failed, done))
	assert.True(t, hook.PolicyDeletes(job("pre-install", "hook-failed"), readiness.Failed, running))
}
