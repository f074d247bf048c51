package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestConflictNamesFieldAndManager(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "contested: ours"))
	s.edit("ConfigMap/a", "data: {contested: theirs, added: theirs}")
	s.kx("plan").fails("data.contested", "outsider", "--force-conflicts", "app.yaml:1")
	s.tryApply().fails()
	s.expect("ConfigMap/a", "data.contested", "theirs")

	assert.Equal(t, "theirs", s.plan("--force-conflicts").diff("ConfigMap/a", "contested").Before)
	s.apply("--force-conflicts")
	assert.JSONEq(t, `{"contested": "ours", "added": "theirs"}`, s.field("ConfigMap/a", "data"))
	s.settled()
}

func TestConflictThatArisesAfterThePlanIsNotForced(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: one"))
	s.beforeWrite("/configmaps/a", func() { s.edit("ConfigMap/a", "data: {k: theirs}") })
	s.manifests(configMap("a", "k: two"))
	s.tryApply().fails("outsider")
	s.expect("ConfigMap/a", "data.k", "theirs")
}

func TestIgnoredFieldsAreSetOnceAndThenLeft(t *testing.T) {
	s := begin(t)
	seeded := func(pairs ...string) string {
		return annotated(configMap("a", pairs...), "kx/ignore-fields", "data.seed")
	}
	s.install(seeded("seed: first", "k: one"))
	s.settled()

	// Nobody else holds the field yet, so leaving it out of the next apply would remove it.
	s.install(seeded("seed: second", "k: two"))
	s.expect("ConfigMap/a", "data.seed", "first")

	s.edit("ConfigMap/a", "data: {seed: theirs}")
	s.settled()
	s.manifests(seeded("seed: second", "k: three"))
	s.apply("--force-conflicts")
	assert.JSONEq(t, `{"seed": "theirs", "k": "three"}`, s.field("ConfigMap/a", "data"))
}

func TestReplicasAreLeftToAnAutoscalerWithoutADip(t *testing.T) {
	t.Parallel()
	scaler := document("autoscaling/v2", "HorizontalPodAutoscaler", "web",
		"spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	three := with(deployment("web"), "spec: {replicas: 3}")

	t.Run("dropped from the manifest", func(t *testing.T) {
		s := begin(t)
		s.install(three)
		generation := s.field("Deployment/web", "metadata.generation")
		s.install(deployment("web"), scaler)
		s.expect("Deployment/web", "spec.replicas", "3")
		s.expect("Deployment/web", "metadata.generation", generation)
		s.settled()
	})
	t.Run("still in the manifest", func(t *testing.T) {
		s := begin(t)
		s.install(three, scaler)
		s.edit("Deployment/web", "spec: {replicas: 5}", "scale")
		s.settled()
		s.install(with(three, container("image: app:2")), scaler)
		s.expect("Deployment/web", "spec.replicas", "5")
	})
	t.Run("scaled by someone else's", func(t *testing.T) {
		s := begin(t)
		s.install(three)
		s.create(scaler)
		s.install(deployment("web"))
		s.expect("Deployment/web", "spec.replicas", "3")
	})
	t.Run("no autoscaler", func(t *testing.T) {
		s := begin(t)
		s.install(three)
		s.manifests(deployment("web"))
		assert.EqualValues(t, 1, s.plan().diff("Deployment/web", "replicas").After)
	})
}

func TestClientSideApplyIsMigrated(t *testing.T) {
	t.Parallel()
	for name, inputs := range map[string][]string{"named": nil, "unnamed": {"-f", "app.yaml", "-n", "$NS"}} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.manifests(configMap("a", "changes: one", "goes: soon"), configMap("same", "k: v"),
				with(deployment("web"), container("image: app:1, env: [{name: OLD, value: x}]")))
			s.kubectl("apply", "-n", "$NS", "-f", "app.yaml").ok()
			s.edit("ConfigMap/a", "data: {theirs: stays}")

			s.manifests(configMap("a", "changes: two"), configMap("same", "k: v"), deployment("web"))
			s.tryApply(inputs...).fails("would erase data.goes").omits("Deployment")
			adopting := append(inputs, "--adopt")
			assert.Equal(t, "soon", s.plan(adopting...).diff("ConfigMap/a", "data.goes").Before)
			s.apply(adopting...)
			assert.JSONEq(t, `{"changes": "two", "theirs": "stays"}`, s.field("ConfigMap/a", "data"))
			s.expect("Deployment/web", "spec.template.spec.containers.0.env", "")
			for _, object := range []string{"ConfigMap/a", "ConfigMap/same", "Deployment/web"} {
				assert.NotContains(t, s.get(object).Raw, lastApplied)
				assert.NotContains(t, s.get(object).Raw, "kubectl-client-side-apply")
			}
			s.settled(inputs...)
		})
	}
}

func TestFieldThatOnlyChangesOwnerIsStillApplied(t *testing.T) {
	s := begin(t)
	inputs := []string{"-f", "app.yaml", "-n", "$NS"}
	s.manifests(deployment("web"))
	s.apply(inputs...)
	// This is the default, so the object does not change. It is ours from now on, and so guarded.
	s.manifests(with(deployment("web"), "spec: {revisionHistoryLimit: 10}"))
	s.apply(inputs...)
	assert.Contains(t, s.field("Deployment/web", `metadata.managedFields.#(manager=="kx").fieldsV1`), "f:revisionHistoryLimit")
}

func TestCRDThatDropsTheVersionAnObjectWasAppliedIn(t *testing.T) {
	s := begin(t)
	versions := func(list string) string { return with(widgetCRD(), "spec: {versions: ["+list+"]}") }
	s.install(versions(widgetVersion("v1", true)+", "+widgetVersion("v1beta1", false)), with(widget("w", "size: 1"), "apiVersion: $GROUP/v1beta1"))
	uid := s.uid("Widget/w")
	s.install(versions(widgetVersion("v1", true)), widget("w", "size: 1"))
	s.install(versions(widgetVersion("v1", true)), widget("w", "size: 2"))
	s.expect("Widget/w", "spec.size", "2")
	assert.Equal(t, uid, s.uid("Widget/w"))
	s.settled()
}

func TestFieldsAddedByHandStayAndAreMentioned(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: v"))
	s.update("ConfigMap/a", "kubectl-edit", set("data.hotfix", "by hand"))
	s.plan().is().says("hotfix")
	s.manifests(configMap("a", "k: w"))
	s.apply("--force-conflicts")
	s.expect("ConfigMap/a", "data.hotfix", "by hand")
	s.manifests(configMap("a", "k: w", "hotfix: adopted"))
	s.plan("--force-conflicts").omits("stay as they are")
}

func TestFieldAddedByHandIsNotMistakenForALongerName(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "timeout-seconds: '5'"))
	s.update("ConfigMap/a", "kubectl-edit", set("data.timeout", "by hand"))
	s.plan().is().says("data.timeout")
}

func TestObjectsThatAppearDuringAWaitAreNotTakenForNew(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "web")
	const web = "apps/namespaces/$NS/Deployment/web"
	s.manifests(deployment("web"), dependsOn(configMap("helms", "k: v"), web), dependsOn(namespace("$NS-x"), web))
	run := s.startApply()
	run.untilEvent("waiting", "Deployment/web")
	s.create(annotated(configMap("helms"), "meta.helm.sh/release-name", "theirs"), namespace("$NS-x"))
	time.Sleep(time.Second) // a shorter wait is trusted
	release()
	run.wait().fails("Helm", "--adopt")
	s.expect("ConfigMap/helms", "data.k", "")

	s.uninstall().ok()
	assert.True(t, s.alive("Namespace/$NS-x"))
	s.present("ConfigMap/helms")
}

func TestServerSideKubectlIsTakenOver(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a", "stays: v", "goes: soon"))
	s.kubectl("apply", "--server-side", "-n", "$NS", "-f", "app.yaml").ok()
	s.apply()
	// Had kubectl remained a joint owner, this would conflict and remove nothing.
	s.install(configMap("a", "stays: w"))
	assert.JSONEq(t, `{"stays": "w"}`, s.field("ConfigMap/a", "data"))
}

func TestReleaseOfTheRealHelmIsAdopted(t *testing.T) {
	s := begin(t)
	s.chart(configMap("a", "k: one", "goes: soon"))
	s.startProgram("helm", "install", "app", "./chart", "-n", "$NS").wait().ok()
	s.chart(configMap("a", "k: two"))
	s.tryApply().fails("Helm", "--adopt")
	s.apply("--adopt")
	assert.JSONEq(t, `{"k": "two"}`, s.field("ConfigMap/a", "data"))
	s.settled()
}
