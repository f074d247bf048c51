package lifetest

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/object"
)

// checkAlways has the checks that hold however a run ended.
func (p *platform) checkAlways(gone bool) {
	for _, d := range p.databases {
		p.checkData(d)
	}
	if !gone {
		p.checkNothingIsOrphaned()
	}
	for _, text := range p.printed {
		for _, password := range p.passwords {
			require.NotContains(p, text, password, "a password was printed")
		}
	}
	p.printed = nil
}

// checkData makes sure that a claim is never lost, and that its password never changes.
func (p *platform) checkData(d *database) {
	claim, encoded := p.get("PersistentVolumeClaim/"+d.release+"-data").UID(), p.get("Secret/"+d.release+"-auth").Query("data.password").Str
	if d.claim != "" {
		require.Equal(p, d.claim, claim, "the claim of %s was lost", d.release)
	}
	if d.password != "" && encoded != "" {
		require.Equal(p, d.password, encoded, "the password of %s changed", d.release)
	}
	d.claim = claim
	if claim != "" && encoded != "" {
		d.password = encoded
	}
	if plain, _ := base64.StdEncoding.DecodeString(encoded); encoded != "" && !slices.Contains(p.passwords, encoded) {
		p.passwords = append(p.passwords, encoded, string(plain))
	}
}

var kinds = []string{"ConfigMap", "Secret", "PersistentVolumeClaim", "StatefulSet"}

func (p *platform) list(kind, selector string) []object.JSON {
	found, err := p.client.List(p.Context(), clustertest.Target(p.qualify(kind+"/")), kube.ListOptions{Labels: selector})
	require.NoError(p, err)
	return slices.DeleteFunc(found, object.JSON.Terminating)
}

// checkNothingIsOrphaned makes sure that kx knows every object that has its label.
func (p *platform) checkNothingIsOrphaned() {
	known := map[string]bool{}
	if p.get("Secret/kx-app") != nil {
		status, err := p.cluster().Status(p.Context(), p.byName())
		require.NoError(p, err)
		p.print(status)
		for _, health := range status.Objects {
			known[health.Kind+"/"+health.Name] = true
		}
	}
	for _, kind := range kinds {
		for _, live := range p.list(kind, installation.PartOfLabel) {
			require.True(p, known[kind+"/"+live.Name()], "%s/%s has kx's label, and is not in the inventory", kind, live.Name())
		}
	}
}

func (p *platform) checkNothingIsLeft() {
	for _, kind := range kinds {
		for _, live := range p.list(kind, "") {
			require.NotEmpty(p, live.Annotation("helm.sh/hook"), "%s/%s is left", kind, live.Name())
		}
	}
}

// checkSettled makes sure that the same files plan as unchanged, and reads all that kx can say of the installation.
func (p *platform) checkSettled(only *database) {
	cluster := p.cluster()
	plan, err := cluster.Plan(p.Context(), p.input(sourceOf(only)...), engine.PlanOptions{})
	require.NoError(p, err)
	require.False(p, plan.HasChanges(), "the same files plan changes: %v", slices.DeleteFunc(plan.Changes, func(c engine.Change) bool {
		return c.Action == engine.ActionUnchanged
	}))
	if !p.chance(3) {
		return
	}
	in := p.byName(sourceOf(only)...)
	drift, err := cluster.Drift(p.Context(), in)
	require.NoError(p, err)
	require.Empty(p, drift.Objects, "there is drift right after a good run")
	history, err := cluster.History(p.Context(), in)
	require.NoError(p, err)
	manifests, err := cluster.Manifests(p.Context(), in, 0)
	require.NoError(p, err)
	values, err := cluster.Values(p.Context(), in, 0)
	require.NoError(p, err)
	p.print(history, manifests, values)
}

func (p *platform) checkUntouched(d *database, run outcome, before string) {
	require.Equal(p, before, p.liveVersion(d), "%s was left out of the run", d.release)
	for name := range run.applied {
		require.False(p, strings.HasPrefix(name, d.release+"-"), "%s was written, though its source was left out", name)
	}
}

func (p *platform) noteBackups(run outcome) {
	for _, d := range p.databases {
		d.backedUp = d.backedUp || run.applied[d.release+"-backup"] > 0
	}
}

func (p *platform) checkApplied(d *database, run outcome, before string, atomic bool) {
	seeds, migrations, backups := run.applied[d.release+"-seed"], run.applied[d.release+"-migrate"], run.applied[d.release+"-backup"]
	require.LessOrEqual(p, max(seeds, migrations, backups), 1, "a hook of %s ran twice in one run", d.release)
	now, wasSettled := p.liveVersion(d), d.settled
	undone := atomic && run.err != nil
	if undone {
		p.checkUndone(d, run, before, now)
	}
	if !d.inFiles {
		p.checkRemoved(d, run, before)
		return
	}
	require.Zero(p, backups, "the delete hook of %s ran, and the chart stays", d.release)
	if d.seeded {
		require.Zero(p, seeds, "the install hook of %s ran again", d.release)
	}
	if d.seeded && wasSettled && before == d.version {
		require.Zero(p, migrations, "%s did not change, and its upgrade hook ran", d.release)
	}
	succeeded := run.result != nil && slices.Contains(run.result.Sources, engine.SourceOutcome{Name: d.source, Status: "succeeded"})
	if succeeded || !undone && now == d.version {
		d.good = append(d.good, d.version)
	}
	if run.err != nil {
		d.settled = wasSettled && before == d.version && now == before
		d.seeded = d.seeded && now != ""
		return
	}
	require.Equal(p, d.version, now, "the run succeeded, and %s is not as planned", d.release)
	require.NotNil(p, p.get("Secret/"+d.release+"-auth"))
	require.NotNil(p, p.get("PersistentVolumeClaim/"+d.release+"-data"))
	if before == "" && wasSettled {
		require.Equal(p, 1, seeds, "the install hook of %s was skipped", d.release)
	}
	if d.seeded && wasSettled && before != d.version {
		require.Equal(p, 1, migrations, "the upgrade hook of %s was skipped", d.release)
	}
	d.settled, d.seeded, d.backedUp, d.halfRemoved = true, true, false, false
}

// checkUndone makes sure that an automatic rollback ends on a state that was good, or else on the one that the run found.
func (p *platform) checkUndone(d *database, run outcome, before, now string) {
	if back := run.result.Rollback; back.Err != nil {
		require.Regexp(p, "nothing to roll back|ForceConflicts", back.Err.Error())
		return
	}
	if d.settled {
		require.Equal(p, before, now, "%s is not back where it was", d.release)
	} else if now == before {
		d.asFound = append(d.asFound, now)
	} else {
		require.Contains(p, append(d.good, ""), now, "%s went back to a state that never was good", d.release)
	}
	d.good = append(d.good, now)
}

func (p *platform) checkRemoved(d *database, run outcome, before string) {
	p.noteBackups(run)
	d.halfRemoved = run.err != nil
	if run.err == nil {
		require.Empty(p, p.liveVersion(d), "the run succeeded, and %s is still there", d.release)
		if d.seeded && before != "" {
			require.True(p, d.backedUp, "%s was removed without its delete hook", d.release)
		}
	}
	d.seeded, d.settled = d.seeded && run.err != nil && run.applied[d.release+"-backup"] == 0 && p.liveVersion(d) == before, run.err == nil
}

// checkRolledBack makes sure that a rollback ends on a state that was good, and that the files of that state are no change.
func (p *platform) checkRolledBack(d *database, run outcome, before string) {
	require.Zero(p, run.applied[d.release+"-seed"]+run.applied[d.release+"-migrate"], "a rollback ran an install or upgrade hook of %s", d.release)
	now, name := p.liveVersion(d), p.installedName(d)
	wentBack := slices.ContainsFunc(run.plan.Sources, func(s engine.SourceChange) bool { return s.Name == name && s.RollbackTo > 0 })
	d.settled = false
	d.seeded = d.seeded && now != "" && before != ""
	if name == "" && slices.Contains(d.asFound, now) { // such a state has objects, and no release
		return
	}
	if now == "" || !wentBack {
		require.True(p, now == "" || now == before, "%s changed, and the plan did not say that it goes back", d.release)
		return
	}
	require.Contains(p, d.good, now, "%s went back to a state that never was good", d.release)
	d.version, d.inFiles, d.source = now, true, name
	if !slices.Contains(d.asFound, now) && !d.halfRemoved {
		p.checkSettled(d)
	}
}
