package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

// chart makes the installation a Helm chart with those templates.
func (s *scene) chart(templates ...string) {
	testenv.Need(s, "helm")
	s.project("sources: [{name: app, helm: {chart: ./chart}}]")
	s.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	s.write("chart/templates/all.yaml", templates...)
}

func hook(document, when string, weight int, deletePolicy string) string {
	document = annotated(annotated(document, "helm.sh/hook", when), "helm.sh/hook-weight", fmt.Sprint(weight))
	if deletePolicy != "" {
		document = annotated(document, "helm.sh/hook-delete-policy", deletePolicy)
	}
	return document
}

func TestHooksRunByPhaseAndWeight(t *testing.T) {
	s := begin(t)
	s.chart(hook(job("after"), "post-install", 0, ""), deployment("web"),
		hook(job("a-second"), "pre-install", 10, ""), hook(job("z-first"), "pre-install", 9, ""), hook(serviceAccount("runner"), "pre-install", -5, ""),
		hook(job("smoke"), "test", 0, ""), hook(job("cleanup"), "pre-delete", 0, "hook-succeeded"), hook(job("undo"), "post-rollback", 0, ""))
	s.apply().reports("applied ServiceAccount/runner", "applied Job/z-first", "ready Job/z-first",
		"applied Job/a-second", "ready Job/a-second", "applied Deployment/web", "applied Job/after")
	assert.ElementsMatch(t, []string{"z-first", "a-second", "after"}, s.names("Job"))

	s.plan().is()
	s.uninstall().ok().reports("ready Job/cleanup", "deleted Deployment/web")
	assert.ElementsMatch(t, []string{"z-first", "a-second", "after"}, s.names("Job"), "as under Helm, hooks outlive their chart")
}

func TestInstallHooksAndUpgradeHooks(t *testing.T) {
	s := begin(t)
	release := func(version string) {
		s.chart(configMap("settings", "version: "+version), hook(configMap("install"), "pre-install", 0, ""),
			hook(configMap("upgrade"), "post-upgrade", 0, ""), hook(job("migrate"), "pre-install,pre-upgrade", 1, "before-hook-creation"))
	}
	release("one")
	s.apply()
	s.absent("ConfigMap/upgrade")
	install, migrate := s.uid("ConfigMap/install"), s.uid("Job/migrate")
	s.plan().is()

	release("two")
	s.apply().reports("ready Job/migrate", "applied ConfigMap/settings", "applied ConfigMap/upgrade")
	assert.NotEqual(t, migrate, s.uid("Job/migrate"), "it ran again")
	assert.Equal(t, install, s.uid("ConfigMap/install"))
	s.plan().is()
}

func TestSucceededHooksGoOnlyAfterTheirPhase(t *testing.T) {
	s := begin(t)
	const policy = "before-hook-creation,hook-succeeded"
	release := s.cp.Hold(s.ns, "setup")
	s.chart(configMap("settings"), hook(serviceAccount("runner"), "pre-install", -1, policy),
		hook(with(job("setup"), "spec: {template: {spec: {serviceAccountName: runner}}}"), "pre-install", 0, policy))
	run := s.startApply()
	run.untilEvent("applied", "Job/setup")
	s.staysAbsent("ConfigMap/settings")
	s.present("ServiceAccount/runner")
	release()
	run.wait().ok()
	s.absent("Job/setup", "ServiceAccount/runner")
	s.plan().is()
}

func TestFailedHookStopsTheReleaseAndRunsAgain(t *testing.T) {
	t.Parallel()
	for policy, stays := range map[string]bool{"hook-succeeded": true, "hook-failed": false} {
		t.Run(policy, func(t *testing.T) {
			s := begin(t)
			s.chart(configMap("settings"), hook(with(job("setup"), failing), "pre-install", 0, policy))
			s.tryApply().fails().reports("failed Job/setup", "skipped ConfigMap/settings")
			assert.Equal(t, stays, s.alive("Job/setup"))

			s.chart(configMap("settings"), hook(job("setup"), "pre-install", 0, policy))
			s.apply().reports("ready Job/setup", "applied ConfigMap/settings")
		})
	}
}

func TestFailedPostHookIsNotForgotten(t *testing.T) {
	s := begin(t)
	s.chart(configMap("settings"), hook(with(job("notify"), failing), "post-install", 0, "hook-failed"))
	s.tryApply().fails().reports("failed Job/notify")
	s.tryApply().fails().reports("failed Job/notify")
}

func TestChartsCRDsAreUpgraded(t *testing.T) {
	s := begin(t)
	s.write("chart/crds/widget.yaml", widgetCRD())
	s.chart(widget("w", "size: 1"), hook(widget("early", "size: 1"), "pre-install", 0, ""))
	s.apply()
	s.write("chart/crds/widget.yaml", widgetCRD("colour: {type: string}"))
	s.chart(widget("w", "colour: red"))
	s.apply()
	s.expect("Widget/w", "spec.colour", "red")
}

func TestChartSeesTheCluster(t *testing.T) {
	s := begin(t)
	s.other("definitions").install(widgetCRD())
	s.chart(configMap("seen", `widgets: '{{ .Capabilities.APIVersions.Has "$GROUP/v1" }}'`, "namespace: '{{ .Release.Namespace }}'"))
	s.apply()
	assert.JSONEq(t, s.expand(`{"widgets": "true", "namespace": "$NS"}`), s.field("ConfigMap/seen", "data"))
}

func TestHookStandsWhereItsOperationHasIt(t *testing.T) {
	s := begin(t)
	release := func(version string) {
		s.chart(configMap("settings", "version: "+version),
			hook(job("migrate"), "post-install,pre-upgrade", 0, ""), hook(job("announce"), "pre-install,post-upgrade", 0, ""))
	}
	release("one")
	s.apply().reports("ready Job/announce", "applied ConfigMap/settings", "applied Job/migrate")
	inventory := s.field("Secret/kx-app", "metadata.resourceVersion")
	s.settled()
	s.apply()
	s.expect("Secret/kx-app", "metadata.resourceVersion", inventory)

	release("two")
	s.apply().reports("ready Job/migrate", "applied ConfigMap/settings", "applied Job/announce")
}

func TestInstallThatFailedIsNoUpgradeNextTime(t *testing.T) {
	s := begin(t)
	release := func(database string) {
		s.chart(configMap("settings"), database, dependsOn(configMap("late"), "batch/namespaces/$NS/Job/database"),
			hook(job("migrate"), "post-install,pre-upgrade", 0, ""), hook(job("backup"), "pre-upgrade", 0, ""))
	}
	release(with(job("database"), failing))
	s.tryApply().fails().reports("skipped Job/migrate")
	release(job("database"))
	s.apply("--replace-immutable").reports("applied ConfigMap/late", "applied Job/migrate")
	s.absent("Job/backup")
	s.settled()
}

func TestPasswordThatAnInstallHookGeneratesIsNoChange(t *testing.T) {
	s := begin(t)
	s.chart(configMap("settings"), hook(secret("db", "password: '{{ randAlphaNum 16 }}'"), "pre-install", 0, ""),
		hook(job("migrate"), "pre-upgrade", 0, ""))
	s.apply()
	s.settled()
}

func TestChangedSecretOfAnUpgradeHookRunsTheHooks(t *testing.T) {
	s := begin(t)
	release := func(value string) {
		s.chart(configMap("settings"), hook(secret("db", "password: "+value), "pre-install,pre-upgrade", 0, ""))
	}
	release(oldPassword)
	s.apply()
	s.settled()
	release(password)
	s.apply()
	s.expect("Secret/db", "data.password", encoded(password))
}

func TestJobThatIsAHookInBothPhasesRunsTwice(t *testing.T) {
	s := begin(t)
	for _, version := range []string{"one", "two"} {
		s.chart(configMap("settings", "version: "+version), hook(job("migrate"), "pre-install,post-install,pre-upgrade,post-upgrade", 0, ""))
		events := s.apply().stdout
		before, after, _ := strings.Cut(events, `"name":"settings"`)
		assert.Contains(t, before, `"name":"migrate"`)
		assert.Contains(t, after, `"replaced"`)
		s.settled()
	}
}

func TestCRDAmongTheTemplatesWaitsForThePreHooks(t *testing.T) {
	s := begin(t)
	s.chart(widgetCRD(), hook(with(job("check"), failing), "pre-upgrade", 0, ""))
	s.apply()
	s.chart(widgetCRD("colour: {type: string}"), hook(with(job("check"), failing), "pre-upgrade", 0, ""))
	s.tryApply().fails().reports("failed Job/check", "skipped "+widgets)
}
