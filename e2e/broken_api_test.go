package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/testing/actors"
)

// A broken API stops every namespace from being deleted, so these tests have a control plane to themselves.

// backedByNothing hands the scene's group to a Service that does not exist.
var backedByNothing = document("apiregistration.k8s.io/v1", "APIService", "v1.$GROUP", `spec: {group: $GROUP, version: v1,
	groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: $NS, name: absent}}`)

func TestBrokenAPIs(t *testing.T) {
	cp := beginAlone(t, apiServerOnly).cp
	for name, test := range map[string]func(*scene){
		"a failed group is unknown, not absent":           failedGroupKeepsItsInventory,
		"an APIService is ready only when available":      apiServiceMustBeAvailable,
		"a dead conversion webhook does not mean absent":  deadConversionWebhook,
		"a conversion webhook can be taken off a CRD":     conversionWebhookIsRemoved,
		"a Namespace is kept while a group is unreadable": namespaceWithUnreadableContents,
	} {
		t.Run(name, func(t *testing.T) { test(newScene(t, cp)) })
	}
}

func (s *scene) breakGroup() (mend func()) {
	s.eventually("the group's APIService", func() bool { return s.exists("APIService/v1.$GROUP") })
	s.edit("APIService/v1.$GROUP", with(backedByNothing, `metadata: {labels: {kube-aggregator.kubernetes.io/automanaged: "false"}}`))
	s.awaitField("APIService/v1.$GROUP", "status.conditions.0.status", "False")
	s.awaitDiscovery("Stale")
	return func() {
		s.remove("APIService/v1.$GROUP") // the API server makes its own again
		s.awaitDiscovery("Current")
	}
}

func (s *scene) awaitDiscovery(freshness string) {
	s.Helper()
	s.eventually("discovery to be "+freshness, func() bool {
		const aggregated = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList;v="
		groups := s.must(s.request("GET", "Namespace/").AbsPath("/apis").SetHeader("Accept", aggregated+"v2,"+aggregated+"v2beta1"))
		return groups.Get(`items.#(metadata.name=="`+s.group+`").versions.0.freshness`).String() == freshness
	})
}

func failedGroupKeepsItsInventory(s *scene) {
	s.create(widgetCRD(), widget("probe", ""))
	s.install(widget("w", "size: 1"), configMap("a"))
	mend := s.breakGroup()

	bystander := s.other("bystander")
	bystander.install(configMap("b"))
	s.tryApply(shortTimeout).fails("$GROUP")

	// Whether these runs count as failed or not, they must not forget the Widget.
	s.manifests(configMap("a"), configMap("c"))
	s.tryApply(shortTimeout).says("Widget", "discovery")
	s.present("ConfigMap/c")
	s.uninstall(shortTimeout).fails("Widget", "discovery")
	mend()
	s.present("Widget/w")
	s.apply().reports("deleted Widget/w")
}

func namespaceWithUnreadableContents(s *scene) {
	s.create(widgetCRD())
	s.install(namespace("$NS-x"), configMap("a"))
	s.create(in("$NS-x", widget("theirs", "")))
	defer s.breakGroup()()
	s.manifests(configMap("a"))
	s.tryApply(shortTimeout).says("$NS-x")
	s.present("Namespace/$NS-x")
}

func apiServiceMustBeAvailable(s *scene) {
	s.manifests(backedByNothing)
	s.tryApply(shortTimeout).fails("absent").reports("failed APIService/v1.$GROUP")
	s.uninstall().ok()
	s.absent("APIService/v1.$GROUP")
}

func convertedCRD(w *actors.Webhook) string {
	return with(widgetCRD(), `spec: {versions: [`+widgetVersion("v1", true)+`, `+widgetVersion("v2", false)+`],
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: `+clientConfig(w, "/convert")+`}}}`)
}

func deadConversionWebhook(s *scene) {
	w := s.webhook()
	v2 := with(widget("w", "size: 1"), "apiVersion: $GROUP/v2")
	s.install(convertedCRD(w), v2)
	w.SetDown(true)

	// The API server may still answer from its cache. If it cannot, kx must not take the Widget for missing.
	s.manifests(convertedCRD(w), with(v2, "spec: {size: 2}"))
	s.kx("plan", "-o", "json").omits(`"create"`)
	run := s.startApply()
	run.untilEvent("waiting", "Widget/w")
	w.SetDown(false)
	run.wait().ok()
	s.expect("Widget/w", "spec.size", "2")
}

func conversionWebhookIsRemoved(s *scene) {
	w := s.webhook()
	crd := convertedCRD(w)
	s.install(strings.Replace(crd, encoded(string(w.CABundle)), "Cg==", 1))
	s.edit(widgets, "spec: {conversion: {webhook: {clientConfig: "+clientConfig(w, "/convert")+"}}}")
	uid := s.uid(widgets)

	s.install(with(crd, "spec: {conversion: null}"))
	s.expect(widgets, "spec.conversion.strategy", "None")
	assert.Equal(s, uid, s.uid(widgets))
}
