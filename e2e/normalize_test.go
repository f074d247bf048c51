package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

// Each of these fails, or writes on every run, when it is sent to the server as it stands.
func TestAwkwardManifestsInstallAndSettle(t *testing.T) {
	t.Parallel()
	for name, documents := range map[string][]string{
		"null fields": {
			widgetCRD("note: {type: string}"), widget("w", "size: 1, note: null"),
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: null, annotations: null, creationTimestamp: null}, data: null}`,
		},
		"exported from another cluster": {with(deployment("web"), `{status: {replicas: 9}, metadata: {generation: 7, resourceVersion: "12",
			uid: 0b7d5a1e-0000-4000-8000-000000000000, creationTimestamp: "2020-01-01T00:00:00Z", managedFields: [{manager: x, operation: Update}]}}`)},
		"status on a CRD": {with(widgetCRD(), `status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}`)},
		"values that the server rewrites": {with(deployment("web"), container(
			`image: app, ports: [{containerPort: 80}], env: [], args: [], resources: {limits: {cpu: 1000m, memory: 0.5Gi}, requests: {cpu: 0.5}}`))},
		"one port on two protocols": {with(service("dns", "ClusterIP"), `spec: {ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP}]}`)},
		"claim templates": {with(deployment("db"), `{kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)},
		"defaults inside an atomic list": {
			role("Role", "r", `""`, "pods", "get"), binding("Role", "r", "{kind: User, name: someone}"),
			document("networking.k8s.io/v1", "NetworkPolicy", "n", `spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}], egress: []}`),
		},
		"namespace on a cluster-scoped object": {in("$NS", role("ClusterRole", "$NS", `""`, "pods", "get"))},
		"colons in a name":                     {role("ClusterRole", "system:$NS:reader", `""`, "pods", "get")},
		"equal repeats":                        {configMap("a", "k: v"), configMap("a", "k: v")},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(documents...)
			s.settled()
			requests := s.proxied()
			s.apply()
			assert.Empty(t, proxy.Writes(requests.Take()))
		})
	}
}

func TestKeyRemovedFromStringDataGoes(t *testing.T) {
	s := begin(t)
	s.install(with(secret("db", "user: administrator", "password: first-password"), "data: {user: "+encoded("overridden")+"}"))
	s.expect("Secret/db", "data.user", encoded("administrator"))
	s.install(secret("db", "user: administrator"))
	s.expect("Secret/db", "data.password", "")
	s.settled()
}

func TestNullIsKeptWhereTheSchemaTakesIt(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD("limit: {type: integer, nullable: true, default: 5}"), widget("w", "limit: null"))
	assert.JSONEq(t, `{"limit": null}`, s.field("Widget/w", "spec"))
	s.settled()
}

func TestAggregatedRulesAreLeftToTheController(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(
		document(rbac+"/v1", "ClusterRole", "$NS", `rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: $NS}}]}`),
		with(role("ClusterRole", "$NS-part", `""`, "pods", "get"), "metadata: {labels: {into: $NS}}"))
	s.awaitField("ClusterRole/$NS", "rules.0.resources.0", "pods")
	s.settled()
}

func TestPlaceholderCABundleIsLeftToTheInjector(t *testing.T) {
	s := begin(t)
	w := s.webhook()
	injected := guard(w, "Validating", "widgets")
	s.install(strings.Replace(injected, encoded(string(w.CABundle)), "Cg==", 1))
	s.edit("ValidatingWebhookConfiguration/$NS", injected)
	s.plan().omits("Cg==")
	s.apply("--force-conflicts")
	s.expect("ValidatingWebhookConfiguration/$NS", "webhooks.0.clientConfig.caBundle", encoded(string(w.CABundle)))
}

func TestGenerateNameIsStableUntilTheContentChanges(t *testing.T) {
	s := begin(t)
	generated := with(job(""), "metadata: {name: null, generateName: migrate-}")
	s.install(generated)
	first := s.names("Job")
	require.Len(t, first, 1)
	assert.True(t, strings.HasPrefix(first[0], "migrate-"))
	s.settled()

	s.install(with(generated, container("image: app:2")))
	assert.Len(t, s.names("Job"), 1)
	s.absent("Job/" + first[0])
}

func TestAMutatingWebhookIsNotDrift(t *testing.T) {
	s := begin(t)
	s.create(widgetCRD("injected: {type: boolean}"), guard(s.webhook(), "Mutating", "widgets"))
	s.eventually("the webhook to be called", func() bool {
		body, _ := s.send(s.request("POST", "Widget/").Param("dryRun", "All").Body(s.json(widget("probe", ""))))
		return body.Get("spec.injected").Bool()
	})
	s.install(widget("w", "size: 1"))
	s.expect("Widget/w", "spec.injected", "true")
	s.settled()
}
