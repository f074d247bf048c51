package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeleteHooksRunFromTheStoredRevision(t *testing.T) {
	s := begin(t)
	s.chart(configMap("settings"), hook(job("drain"), "pre-delete", 0, "hook-succeeded"), hook(job("notify"), "post-delete", 0, "hook-succeeded"))
	s.apply()
	assert.Empty(t, s.names("Job"))
	s.uninstall().ok().reports("ready Job/drain", "deleted ConfigMap/settings", "ready Job/notify")
	s.absent("Secret/kx-app")
}

func TestFailedDeleteHookStopsTheDeleteUnlessHooksAreOff(t *testing.T) {
	s := begin(t)
	s.chart(configMap("settings"), hook(with(job("drain"), failing), "pre-delete", 0, ""))
	s.apply()
	s.uninstall().fails().reports("failed Job/drain", "skipped ConfigMap/settings")
	s.uninstall("--no-hooks").ok()
	s.absent("ConfigMap/settings", "Secret/kx-app")
}

func TestRollbackRunsTheRollbackHooksOfItsRevision(t *testing.T) {
	s := begin(t)
	for _, version := range []string{"one", "two"} {
		s.chart(configMap("settings", "version: "+version), hook(job("undo-"+version), "pre-rollback", 0, ""), hook(job("migrate"), "pre-upgrade", 0, ""))
		s.apply()
	}
	migration := s.uid("Job/migrate")
	s.byName(unattended("rollback")...).ok().reports("ready Job/undo-one", "applied ConfigMap/settings")
	s.absent("Job/undo-two")
	assert.Equal(t, migration, s.uid("Job/migrate"), "an upgrade hook does not run in a rollback")
}

func TestHookThatFailsAfterTheRunIsNotRecordedAsDone(t *testing.T) {
	s := begin(t)
	s.chart(configMap("settings"), hook(with(job("notify"), failing), "post-install", 0, ""))
	s.tryApply("--wait=false")
	s.awaitField("Job/notify", `status.conditions.#(type=="Failed").status`, "True")
	s.tryApply().fails().reports("failed Job/notify")
}

func TestPipedChartRunsNoDeleteOrTestHook(t *testing.T) {
	s := begin(t)
	s.install(configMap("settings"), hook(job("wipe"), "pre-delete", 0, ""), hook(job("smoke"), "test", 0, "")).says("wipe", "smoke")
	assert.Empty(t, s.names("Job"))
}

func TestDeleteCanKeepCRDs(t *testing.T) {
	s := begin(t)
	s.manifests(widgetCRD(), widget("w", "size: 1"))
	s.apply("--wait=false")
	s.uninstall("--keep-crds").ok()
	s.present(widgets)
	s.absent("Widget/w")
}
