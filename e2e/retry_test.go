package e2e

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/testing/actors"
	"github.com/kx-engine/kx/internal/testing/proxy"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func needServiceAddresses(t *testing.T) {
	if !actors.CanServeServices() {
		testenv.Missing(t, "this machine cannot listen on 127.96.0.0/16")
	}
}

func TestWebhookThatComesUpLate(t *testing.T) {
	needServiceAddresses(t)
	s := begin(t)
	s.example("late-webhook")
	s.apply().reports("applied Deployment/webhook", "applied ValidatingWebhookConfiguration/$NS-x", "applied Rule/require-owner").
		reports("applied Service/webhook", "applied ValidatingWebhookConfiguration/$NS-x")
	// The injector has run, so the Rule did not slip in before its webhook.
	assert.Greater(t, len(s.field("ValidatingWebhookConfiguration/$NS-x", "webhooks.0.clientConfig.caBundle")), 100)
	s.settled()

	// The webhook also guards deletion, so it has to outlive the Rule.
	s.tryDelete().ok().reports("deleted Rule/require-owner", "deleted ValidatingWebhookConfiguration/$NS-x", "deleted Deployment/webhook")
}

func TestPlanDoesNotWaitForADeadWebhookButApplyDoes(t *testing.T) {
	s := begin(t)
	w := s.guarded()
	w.SetDown(true)
	s.manifests(configMap("guarded", "k: v"), serviceAccount("free"))
	p := s.plan("-f", "app.yaml", "-n", "$NS")
	assert.Equal(t, "schema", p.change("ConfigMap/guarded").Checked)
	assert.Equal(t, "server", p.change("ServiceAccount/free").Checked)

	s.tryApply("-f", "app.yaml", "-n", "$NS", shortTimeout).fails("guard.$GROUP").reports("failed ConfigMap/guarded")
	run := s.startApply("-f", "app.yaml", "-n", "$NS")
	run.untilEvent("waiting", "ConfigMap/guarded")
	w.SetDown(false)
	run.wait().ok()
	s.present("ConfigMap/guarded")
}

func TestRunThatRepairsItsOwnWebhook(t *testing.T) {
	s := begin(t)
	dead, alive := s.webhook(), s.webhook()
	s.install(widgetCRD(), guard(dead, "Validating", "widgets"), widget("w", "size: 1"))
	dead.SetDown(true)
	s.install(widgetCRD(), guard(alive, "Validating", "widgets"), widget("w", "size: 2"))
	s.expect("Widget/w", "spec.size", "2")
}

func TestDenialIsNeverRetried(t *testing.T) {
	s := begin(t)
	w := s.guarded()
	s.manifests(configMap("fine"), with(configMap("bad"), denied))
	s.tryApply("--timeout=24h").fails("against house rules", "app.yaml:3")
	s.absent("ConfigMap/fine")

	// Here the plan cannot know, since the kind does not exist yet.
	s.edit("ValidatingWebhookConfiguration/$NS", guard(w, "Validating", "widgets"))
	s.manifests(widgetCRD(), with(widget("bad", "size: 1"), denied))
	s.tryApply("--timeout=24h").fails("against house rules").reports("failed Widget/bad")
	assert.Equal(t, 1, w.Denials())
}

func TestSchemaErrorThatArrivesAs500IsNotRetried(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(configMap("installer"), "kx/provides", "$GROUP"), widget("w", "sise: 1"))
	run := s.startApply("--timeout=24h")
	run.untilEvent("applied", "ConfigMap/installer")
	s.create(widgetCRD())
	run.wait().fails("sise").reports("failed Widget/w")
}

func TestDiscoveryOfEachGroupInTurn(t *testing.T) {
	s := begin(t)
	server := s.proxied()
	server.HideAggregatedDiscovery()
	s.install(widgetCRD(), widget("w", "size: 1"), configMap("a"))

	var seen sync.Map
	server.Intercept(func(r proxy.Request) proxy.Fault {
		if _, again := seen.LoadOrStore(r, nil); again {
			return proxy.Pass
		}
		return proxy.ServerError
	})
	s.plan().is()

	// Without the core group, the ConfigMap is not gone but unknown.
	server.Intercept(func(r proxy.Request) proxy.Fault {
		if r.Path == "/api/v1" {
			return proxy.ServerError
		}
		return proxy.Pass
	})
	planning, deleting := s.start("plan"), s.start(unattended("delete", "--name", "app")...)
	planning.wait().fails("discovery of v1 failed")
	deleting.wait().fails("ConfigMap", "discovery")
	s.present("Secret/kx-app", "Widget/w")
}

func TestEveryRequestSurvivesOneFault(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]proxy.Fault{
		"429": proxy.Throttle, "500": proxy.ServerError, "reset": proxy.Reset, "lost reply": proxy.LoseReply,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			var seen sync.Map
			s.proxied().Intercept(func(r proxy.Request) proxy.Fault {
				if _, again := seen.LoadOrStore(r, nil); again || r.Watch && fault == proxy.LoseReply {
					return proxy.Pass
				}
				return fault
			})
			s.install(deployment("web"), configMap("old"))
			seen.Clear()
			s.install(deployment("web"), configMap("new"))
			s.absent("ConfigMap/old")
			seen.Clear()
			s.uninstall().ok()
			s.absent("Deployment/web", "ConfigMap/new")
			assert.Empty(t, append(s.names("Secret"), s.names("Lease")...))
		})
	}
}

func TestRetryAfterAndLostWatches(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "web")
	var writes, watches atomic.Int32
	s.proxied().Intercept(func(r proxy.Request) proxy.Fault {
		switch {
		case r.Write() && path.Base(r.Path) == "web" && writes.Add(1) == 1:
			return proxy.ThrottleForASecond
		case r.Watch && strings.Contains(r.Path, "deployments"):
			// After the second loss, only a fresh read or watch can show that the Deployment became ready.
			switch watches.Add(1) {
			case 1:
				return proxy.DropWatch
			case 2:
				release()
				return proxy.ExpireWatch
			}
		}
		return proxy.Pass
	})
	s.install(deployment("web")).reports("ready Deployment/web")
	assert.EqualValues(t, 2, writes.Load())
}

func TestTerminatingObjectIsAppliedOnceItHasGone(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: v"))
	old := s.uid("ConfigMap/a")
	s.edit("ConfigMap/a", finalized)
	s.remove("ConfigMap/a")
	assert.NotEmpty(t, s.plan().pending())

	run := s.startApply()
	run.untilEvent("waiting", "ConfigMap/a")
	s.edit("ConfigMap/a", released)
	run.wait().ok()
	s.present("ConfigMap/a")
	assert.NotEqual(t, old, s.uid("ConfigMap/a"))
}

func TestTerminatingNamespaceIsAwaited(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(namespace("$NS-x"), in("$NS-x", configMap("old")))
	s.remove("Namespace/$NS-x")
	s.install(namespace("$NS-x"), in("$NS-x", configMap("old")), in("$NS-x", configMap("new")))
	s.present("Namespace/$NS-x", "ConfigMap/$NS-x/old", "ConfigMap/$NS-x/new")
	s.settled()
}

func TestQuotaRaceIsRetriedAndAFullQuotaIsNot(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	quota := document("v1", "ResourceQuota", "q", "spec: {hard: {services: '40'}}")
	s.create(quota)
	s.awaitField("ResourceQuota/q", "status.used.services", "0")
	var services []string
	for i := range 41 {
		services = append(services, with(service(fmt.Sprint("s", i), "ClusterIP"), "spec: {clusterIP: None, selector: null}"))
	}
	s.install(services[:40]...)
	s.awaitField("ResourceQuota/q", "status.used.services", "40")
	s.manifests(services...)
	s.tryApply("--timeout=24h").fails("quota")
}

func TestLimitThatTheSameRunRaises(t *testing.T) {
	t.Parallel()
	quota := func(size string) string {
		return document("v1", "ResourceQuota", "limit", "spec: {hard: {requests.storage: "+size+"}}")
	}
	limitRange := func(size string) string {
		return document("v1", "LimitRange", "limit", "spec: {limits: [{type: PersistentVolumeClaim, max: {storage: "+size+"}}]}")
	}
	security := func(level string) string {
		return with(namespace("$NS"), "metadata: {labels: {pod-security.kubernetes.io/enforce: "+level+"}}")
	}
	for name, c := range map[string]struct{ low, high, document, object, refusal string }{
		"quota":      {quota("1Ki"), quota("9Ti"), claim("a"), "PersistentVolumeClaim/a", "exceeded quota"},
		"LimitRange": {limitRange("1Ki"), limitRange("9Ti"), claim("a"), "PersistentVolumeClaim/a", "maximum storage"},
		"Pod Security": {
			security("restricted"), security("baseline"),
			document("v1", "Pod", "a", "spec: {containers: [{name: app, image: app}]}"), "Pod/a", "PodSecurity",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.cp.NeedControllers(t)
			s.install(c.low)
			s.manifests(c.document, c.low)
			s.eventually("the limit to hold", func() bool { return strings.Contains(s.kx("plan").stderr, c.refusal) })

			s.manifests(c.document, c.high)
			assert.Equal(t, "schema", s.plan().change(c.object).Checked)
			s.apply()
			s.present(c.object)
		})
	}
}
