package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTestsOfChangedChartsRun(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	release := func(version string) {
		s.chart(with(deployment("web"), container("image: app:"+version)), hook(job("both"), "post-install,test", 2, ""),
			hook(with(job("smoke"), "spec: {template: {spec: {serviceAccountName: tester}}}"), "test", 0, ""),
			hook(serviceAccount("tester"), "test", 0, "hook-succeeded"), hook(job("second"), "test-success", 1, "hook-succeeded"))
	}
	release("1")
	s.apply("--run-tests", "--wait=false").reports("ready Deployment/web", "applied ServiceAccount/tester", "ready Job/smoke", "log Job/smoke",
		"ready Job/second", "deleted Job/second")
	s.absent("Job/second", "ServiceAccount/tester")
	smoke, both := s.uid("Job/smoke"), s.uid("Job/both")
	s.plan("--run-tests").is()
	s.plan().is()

	release("2")
	s.plan().is("update Deployment/web")
	s.kx("plan", "--run-tests", "--out", "plan.kx").ok().says("a test of the chart")
	s.kx("apply", "--yes", "--plan", "plan.kx").ok()
	assert.NotEqual(t, smoke, s.uid("Job/smoke"), "it ran again")
	assert.NotEqual(t, both, s.uid("Job/both"))
	s.plan().is()
	s.kx("status", "--exit-code").ok()
}

func TestFailedTestFailsTheRunUntilItPasses(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	broken := hook(with(job("smoke"), failing), "test", 0, "hook-failed")
	s.chart(configMap("settings", "v: one"), configMap("old"))
	s.apply("--run-tests").says("--run-tests has no effect")

	s.chart(configMap("settings", "v: two"), broken, hook(job("later"), "test", 1, ""))
	s.tryApply("--run-tests", "--rollback-on-failure").fails("the test failed", "rolled back to revision 1").reports("failed Job/smoke", "skipped Job/later")
	s.expect("ConfigMap/settings", "data.v", "one")
	s.present("ConfigMap/old")

	s.chart(configMap("settings", "v: two"), configMap("old"), broken)
	s.tryApply("--run-tests").fails("the test failed")
	s.tryApply("--run-tests").fails("the test failed")
	s.chart(configMap("settings", "v: two"), configMap("old"), hook(job("smoke"), "test", 0, ""))
	s.apply("--run-tests").reports("ready Job/smoke")
	s.plan("--run-tests").is()
}

func TestTestReplacesNothingOfOthers(t *testing.T) {
	s := begin(t)
	s.create(configMap("shared", "owner: them"))
	s.chart(configMap("settings"), hook(configMap("shared"), "test", 0, ""))
	s.tryApply("--run-tests").fails("no hook of this chart")
	s.expect("ConfigMap/shared", "data.owner", "them")
	s.absent("ConfigMap/settings")
}

func TestLeftoverTestDoesNotHoldItsNamespace(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.chart(namespace("$NS-x"), in("$NS-x", configMap("settings")), in("$NS-x", hook(job("smoke"), "test", 0, "")))
	s.apply("--run-tests")
	s.uninstall("--wait=false").ok()
	assert.False(t, s.alive("Namespace/$NS-x"))
}
