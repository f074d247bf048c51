package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (s *scene) withHealthRule(ready string) {
	s.project("sources: [{path: app.yaml}]\nhealth:\n- {apiVersion: $GROUP/v1, kind: Widget, current: \"" + ready + "\", failed: status.burnt}")
}

func TestHealthRuleIsStoredWithTheInstallation(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), widget("w", "size: 1"))
	s.edit("Widget/w", "status: {power: 1}", "status")
	s.kx("status", "--exit-code").exits(3)

	// Only the rule changes, and the revision that a rollback returns to must have it.
	s.withHealthRule("status.power == spec.size")
	s.apply()
	s.project("sources: [{path: app.yaml}]")
	s.kx("status", "--exit-code").ok()

	s.manifests(widgetCRD(), widget("w", "size: 2"))
	s.withHealthRule("false")
	run := s.startApply("--rollback-on-failure")
	run.untilEvent("applied", "Widget/w")
	s.edit("Widget/w", "status: {power: 2, burnt: true}", "status")
	run.until("the rollback to wait", func() bool { return strings.Contains(run.stdout.String(), "from before this run") })
	s.edit("Widget/w", "status: {power: 1, burnt: false}", "status")
	run.wait().fails("it has failed by its health rule", "rolled back to revision 2")
	s.project("sources: [{path: app.yaml}]")
	s.kx("status", "--exit-code").ok()
}

func databaseOf(image string, patches ...string) string {
	return with(document("apps/v1", "StatefulSet", "db", `spec: {replicas: 2, serviceName: db, selector: {matchLabels: {app: db}}, `+
		`template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "`+image+`"}]}}}`), patches...)
}

func TestStatefulSetIsHealedOfItsBrokenPod(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(databaseOf("db:1"))
	healthy := s.uid("Pod/db-0")
	s.manifests(databaseOf("db:typo", neverReady))
	s.apply("--wait=false")
	s.awaitField("Pod/db-1", "status.containerStatuses.0.state.waiting.reason", "ImagePullBackOff")
	assert.NotContains(t, s.tryApply(shortTimeout).fails("to fix: correct the image").stderr, "allows longer")

	s.kx("rollback", "1", "--yes", "--wait=false").ok()
	s.eventually("the cure to be named", func() bool { return strings.Contains(s.kx("status").stdout, "to fix: kubectl delete pod db-1") })
	s.install(databaseOf("db:1")).says("deleted the pod db-1")
	s.expect("Pod/db-1", "spec.containers.0.image", "db:1")
	assert.Equal(t, healthy, s.uid("Pod/db-0"))
}

func TestProtectedPodIsADeadEnd(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.manifests(databaseOf("db:typo", neverReady, `spec: {template: {metadata: {annotations: {kx/keep: "true"}}}}`))
	s.apply("--wait=false")
	s.awaitField("Pod/db-0", "status.containerStatuses.0.state.waiting.reason", "ImagePullBackOff")
	s.manifests(databaseOf("db:1"))
	s.tryApply("--timeout=24h").fails("kx may not delete it", "kubectl delete pod db-0")
	s.expect("Pod/db-0", "spec.containers.0.image", "db:typo")
}

func TestRefusedPodsAreADeadEnd(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.edit("Namespace/$NS", "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	s.manifests(deployment("web"))
	s.tryApply("--timeout=24h").fails("the server refuses its pods", "violates PodSecurity", "to fix:")
}
