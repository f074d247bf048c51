package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/proxy"
)

func TestEveryFormOfWaitFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ waitFor, notYet, ready string }{
		"condition":         {"condition=Synced", `{conditions: [{type: Synced, status: "False"}]}`, `{conditions: [{type: Synced, status: "True"}]}`},
		"jsonpath":          {"jsonpath={.status.url}", `{phase: Up}`, `{url: here}`},
		"jsonpath to value": {"jsonpath={.status.phase}=Up", `{phase: Upgrading}`, `{phase: Up}`},
		"jsonpath filter":   {`jsonpath={.status.parts[?(@.name=="b")].state}=up`, `{parts: [{name: a, state: up}]}`, `{parts: [{name: b, state: up}]}`},
		"cel":               {"cel=self.status.count >= self.spec.size", `{count: 1}`, `{count: 2}`},
		"two lines":         {"jsonpath={.status.a}\njsonpath={.status.b}", `{a: here}`, `{b: here}`},
		"old generation": {
			"condition=Synced", `{conditions: [{type: Synced, status: "True", observedGeneration: 0}], observedGeneration: 0}`,
			`{conditions: [{type: Synced, status: "True", observedGeneration: 1}], observedGeneration: 1}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.manifests(widgetCRD(), annotated(widget("w", "size: 2"), "kx/wait-for", c.waitFor),
				dependsOn(configMap("after"), "$GROUP/namespaces/$NS/Widget/w"))
			run := s.startApply()
			run.untilEvent("applied", "Widget/w")
			s.edit("Widget/w", "status: "+c.notYet, "status")
			s.staysAbsent("ConfigMap/after")
			s.edit("Widget/w", "status: "+c.ready, "status")
			run.wait().ok().reports("ready Widget/w", "applied ConfigMap/after")
		})
	}
}

func TestWaitForNoneAndNoLastWait(t *testing.T) {
	s := begin(t)
	s.install(annotated(with(deployment("stuck"), neverReady), "kx/wait-for", "none"),
		dependsOn(configMap("after"), "apps/namespaces/$NS/Deployment/stuck"))
	s.manifests(with(deployment("also-stuck"), neverReady))
	r := s.apply("--wait=false", "--force-prune")
	assert.Negative(t, r.index("ready", "Deployment/also-stuck"), "it must not claim what it has not seen")
}

func TestCustomResourceWithoutStatusDoesNotHang(t *testing.T) {
	s := begin(t)
	r := s.install(widgetCRD(), widget("quiet", "size: 1"), dependsOn(configMap("after"), "$GROUP/namespaces/$NS/Widget/quiet")).
		says("readiness unknown").reports("applied Widget/quiet", "unknown Widget/quiet", "applied ConfigMap/after")
	assert.Negative(t, r.index("ready", "Widget/quiet"))
	assert.Regexp(t, `Readiness unknown for Widget \S+/quiet.*\n$`, s.kx("apply", "--yes").ok().stdout)
	s.kx("status", "--exit-code").exits(3).says("1 unknown")
}

func TestReadyOfThePreviousSpecDoesNotCount(t *testing.T) {
	s := begin(t)
	ready := `status: {conditions: [{type: Ready, status: "True", observedGeneration: %d}]}`
	s.install(widgetCRD(), widget("w", "size: 1"))
	s.edit("Widget/w", fmt.Sprintf(ready, 1), "status")

	s.manifests(widgetCRD(), widget("w", "size: 2"), dependsOn(configMap("after"), "$GROUP/namespaces/$NS/Widget/w"))
	run := s.startApply()
	run.untilEvent("applied", "Widget/w")
	s.staysAbsent("ConfigMap/after")
	s.edit("Widget/w", fmt.Sprintf(ready, 2), "status")
	run.wait().ok()
}

func TestTimeoutNamesEachObjectAndWhy(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.manifests(with(deployment("web"), neverReady), with(job("running"), neverReady),
		annotated(service("gateway", "LoadBalancer"), controlplane.StateAnnotation, controlplane.StatePending),
		annotated(configMap("flag", "phase: Booting"), "kx/wait-for", "jsonpath={.data.phase}=Up"))
	s.apply("--wait=false")
	s.eventually("two pods to back off", func() bool {
		return strings.Count(s.field("Pod/", "items.#.status"), "ImagePullBackOff") == 2
	})
	// Nothing is left to write, but nothing is ready either.
	s.tryApply(shortTimeout).fails("ImagePullBackOff", "Back-off pulling image", "Booting").
		reports("failed Deployment/web").reports("failed Job/running").reports("failed Service/gateway").reports("failed ConfigMap/flag")
	s.kx("status").says("web", "running", "gateway")
}

func TestHopelessStatesFailWithoutTheTimeout(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.manifests(with(job("migrate"), failing), with(deployment("web"), neverReady, "spec: {progressDeadlineSeconds: 1}"))
	s.tryApply("--timeout=24h").fails("backoff", "deadline").reports("failed Job/migrate").reports("failed Deployment/web")
	// They have not got better by standing unchanged.
	s.tryApply("--timeout=24h").fails().reports("failed Job/migrate").reports("failed Deployment/web")
	s.install(with(deployment("web"), "spec: {progressDeadlineSeconds: 600}")).reports("ready Deployment/web")
}

func TestJobThatExpiresAtOnce(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	expiring := with(job("once"), "spec: {ttlSecondsAfterFinished: 0}")
	after := dependsOn(configMap("after"), "batch/namespaces/$NS/Job/once")

	s.manifests(with(expiring, failing), after)
	s.tryApply().fails().reports("failed Job/once", "skipped ConfigMap/after")
	s.awaitGone("Job/once")
	s.plan().is("create Job/once", "create ConfigMap/after")

	s.install(expiring, after).reports("ready Job/once", "applied ConfigMap/after")
	s.awaitGone("Job/once")
	s.plan().is()
	assert.Negative(t, s.apply().index("applied", "Job/once"))
	s.kx("status").ok()

	s.manifests(with(expiring, container("image: app:2")), after)
	s.plan().is("create Job/once")
}

func TestObjectDeletedDuringTheWaitIsNotReady(t *testing.T) {
	s := begin(t)
	s.manifests(with(deployment("web"), neverReady), dependsOn(configMap("after"), "apps/namespaces/$NS/Deployment/web"))
	run := s.startApply(shortTimeout)
	run.untilEvent("applied", "Deployment/web")
	s.remove("Deployment/web")
	run.wait().fails().reports("failed Deployment/web")
	s.absent("ConfigMap/after")
}

func TestWaitsShareWatchesAndDoNotPoll(t *testing.T) {
	s := begin(t)
	var flags []string
	for _, document := range configMaps(20, "$NS") {
		flags = append(flags, annotated(document, "kx/wait-for", "jsonpath={.data.done}"))
	}
	s.manifests(flags...)
	requests := s.proxied()
	run := s.startApply()
	run.until("every ConfigMap", func() bool { return strings.Count(run.stdout.String(), `"applied"`) >= 20 })
	before := requests.Take()
	time.Sleep(moment)
	for i := range flags {
		s.edit(fmt.Sprint("ConfigMap/cm-", i), "data: {done: 'yes'}")
	}
	run.wait().ok()

	during := slices.DeleteFunc(requests.Take(), func(r proxy.Request) bool { return !strings.Contains(r.Path, "/configmaps") })
	watches := slices.DeleteFunc(append(before, during...), func(r proxy.Request) bool { return !r.Watch })
	assert.Less(t, len(watches), 4, watches)
	// An object that was written before the watch began is read once, to catch up.
	reads := map[proxy.Request]int{}
	for _, request := range during {
		reads[request]++
		assert.Equal(t, 1, reads[request], request)
	}
}
