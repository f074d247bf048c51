package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The tests here are about runs that are blocked by a member that they change or delete.

func deadWebhook(resources, operations string) string {
	return document("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS", `webhooks: [{name: dead.$GROUP,
		admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: hook, namespace: $NS}},
		objectSelector: {matchLabels: {guarded: $NS}},
		rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [`+resources+`], operations: [`+operations+`]}]}]`)
}

const guardedLabel = "metadata: {labels: {guarded: $NS}}"

// awaitRefusal waits until the server refuses a new ConfigMap, since admission acts on a new rule only after a moment.
func (s *scene) awaitRefusal(configMap string) {
	s.eventually("the rule to take effect", func() bool {
		_, err := s.send(s.request("POST", "ConfigMap/").Param("dryRun", "All").Body(s.json(configMap)))
		return err != nil
	})
}

func TestDepartingDeadWebhookGoesFirst(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: one"), deadWebhook("configmaps", "CREATE, UPDATE"))
	s.awaitRefusal(with(configMap("probe"), guardedLabel))
	s.manifests(with(configMap("a", "k: two"), guardedLabel))
	assert.Contains(t, s.plan().change("ValidatingWebhookConfiguration/$NS").Reason, "deleted first")
	s.kx("plan", "--out", "plan.kx").ok()
	s.kx("apply", "--plan", "plan.kx", "--yes").ok()
	s.expect("ConfigMap/a", "data.k", "two")
	s.absent("ValidatingWebhookConfiguration/$NS")
	s.settled()
}

func TestDeadWebhookThatGuardsTheInventoryGoesFirst(t *testing.T) {
	t.Parallel()
	guarding := func(resources string) string {
		return strings.Replace(deadWebhook(resources, "CREATE, UPDATE"), "objectSelector: {matchLabels: {guarded: $NS}}",
			"namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}", 1)
	}
	for name, c := range map[string]struct {
		resources string
		after     []string
	}{
		"lock":      {"configmaps, secrets, leases", []string{configMap("a", "k: two")}},
		"inventory": {"configmaps, secrets", []string{configMap("a", "k: two"), guarding("services")}},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(configMap("a", "k: one"), guarding("services"))
			s.write("broken.yaml", guarding(c.resources))
			s.kubectl("apply", "--server-side", "--field-manager", "kx", "-f", "broken.yaml").ok()
			s.kubectl("label", "validatingwebhookconfiguration", "$NS",
				"applyset.kubernetes.io/part-of="+s.field("ConfigMap/a", `metadata.labels.applyset\.kubernetes\.io/part-of`)).ok()
			s.awaitRefusal(configMap("probe"))
			s.manifests(c.after...)
			s.kx("plan", "--out", "plan.kx").ok()
			s.kx("apply", "--plan", "plan.kx", "--yes").ok()
			s.expect("ConfigMap/a", "data.k", "two")
			s.settled()
		})
	}
}

func TestDeadWebhookThatNoDryRunMetGoesFirstToo(t *testing.T) {
	s := begin(t)
	s.install(anchor, deadWebhook("configmaps", "CREATE"))
	s.awaitRefusal(with(configMap("probe"), guardedLabel))
	s.install(anchor, namespace("$NS-x"), in("$NS-x", with(configMap("a"), guardedLabel)))
	s.settled()
}

func TestDeadWebhookThatGuardsItsBackendIsChangedFirst(t *testing.T) {
	s := begin(t)
	backend := func(image string) []string {
		return []string{service("hook", "ClusterIP"), with(deployment("hook"), container("image: "+image))}
	}
	s.install(append(backend("app:1"), deadWebhook("configmaps, deployments", "CREATE, UPDATE"))...)
	s.awaitRefusal(with(configMap("probe"), guardedLabel))
	repaired := backend("app:2")
	repaired[1] = with(repaired[1], guardedLabel)
	s.manifests(append(repaired, deadWebhook("configmaps, deployments", "CREATE, UPDATE"))...)
	s.plan().says("in-the-way", "delete the configuration")
	s.install(append(repaired, deadWebhook("secrets", "CREATE"))...)
	s.settled()
}

func TestPolicyThatTheRunRelaxesDoesNotBlockIt(t *testing.T) {
	t.Parallel()
	const admission = "admissionregistration.k8s.io/v1"
	policy := func(expression string) string {
		return document(admission, "ValidatingAdmissionPolicy", "$NS", `spec: {validations: [{expression: "`+expression+`"}],
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}}`)
	}
	bound := document(admission, "ValidatingAdmissionPolicyBinding", "$NS",
		`spec: {policyName: $NS, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {guarded: $NS}}}}`)
	parametric := func(open string) []string {
		return []string{
			with(policy("params.data.open == 'true'"), "spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}"),
			with(bound, "spec: {paramRef: {name: rules, namespace: $NS, parameterNotFoundAction: Allow}}"), configMap("rules", "open: "+open),
		}
	}
	for name, c := range map[string]struct{ before, after []string }{
		"binding dropped":    {[]string{policy("false"), bound}, []string{policy("false")}},
		"policy changed":     {[]string{policy("false"), bound}, []string{policy("true"), bound}},
		"parameters changed": {parametric("'false'"), parametric("'true'")},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(c.before...)
			guarded := with(configMap("a"), guardedLabel)
			s.awaitRefusal(guarded)
			s.manifests(append([]string{guarded, with(c.before[0], "metadata: {labels: {version: two}}")}, c.before[1:]...)...)
			s.kx("plan").fails("failed expression")
			s.install(append([]string{guarded}, c.after...)...)
			s.present("ConfigMap/a")
		})
	}
}

func TestClaimGrowsAfterItsClassAllowsIt(t *testing.T) {
	s := begin(t)
	members := func(expands bool, size string) []string {
		return []string{
			with(claim("data"), "spec: {storageClassName: $NS, resources: {requests: {storage: "+size+"}}}"),
			document("storage.k8s.io/v1", "StorageClass", "$NS", fmt.Sprintf("provisioner: example.test/disk, allowVolumeExpansion: %t", expands)),
		}
	}
	s.install(members(false, "1Gi")...)
	s.manifests(members(false, "2Gi")...)
	s.kx("plan").fails("must support resize")
	s.manifests(members(true, "2Gi")...)
	s.apply("--wait=false")
	s.expect("PersistentVolumeClaim/data", "spec.resources.requests.storage", "2Gi")
}

// fillQuota limits a resource to one, and waits until the quota has counted the object that there is.
func (s *scene) fillQuota(resource string) {
	s.create(document("v1", "ResourceQuota", "q", "spec: {hard: {"+resource+": '1'}}"))
	s.awaitField("ResourceQuota/q", "status.used."+strings.ReplaceAll(resource, ".", `\.`), "1")
}

func TestFullQuotaAllowsAReplacement(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(replaced(job("migrate"), "on-immutable"))
	s.fillQuota("count/jobs.batch")
	s.install(replaced(with(job("migrate"), container("image: app:2")), "on-immutable"))
	s.expect("Job/migrate", "spec.template.spec.containers.0.image", "app:2")
}

func TestFullQuotaAllowsARename(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(anchor, service("old", "ClusterIP"))
	s.fillQuota("services")
	s.manifests(anchor, service("new", "ClusterIP"), service("another", "ClusterIP"))
	s.tryApply().fails("exceeded quota")
	s.present("Service/old")
	s.install(anchor, service("new", "ClusterIP"))
	s.absent("Service/old")
}

func TestClaimIsNeverDeletedToMakeRoom(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.manifests(claim("old"))
	s.apply("--wait=false")
	s.fillQuota("persistentvolumeclaims")
	s.manifests(claim("new"))
	s.tryApply("--allow-cascade").fails("PersistentVolumeClaim $NS/old", "may hold data")
	s.present("PersistentVolumeClaim/old")
}

func TestNodePortPassesFromOneServiceToAnother(t *testing.T) {
	s := begin(t)
	s.install(service("a", "NodePort"), service("b", "NodePort"))
	first, second := s.field("Service/a", "spec.ports.0.nodePort"), s.field("Service/b", "spec.ports.0.nodePort")
	on := func(name, port string) string {
		return with(service(name, "NodePort"), "spec: {ports: [{port: 80, nodePort: "+port+"}]}")
	}

	s.manifests(on("a", second), on("b", first))
	s.tryApply().fails("holds node port", "two runs")

	s.manifests(with(on("renamed", first), "spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: -1}}}"), on("b", second))
	s.tryApply().fails("timeoutSeconds")
	s.present("Service/a")

	s.install(on("renamed", first), on("taker", second), service("b", "ClusterIP"))
	s.expect("Service/renamed", "spec.ports.0.nodePort", first)
	s.expect("Service/taker", "spec.ports.0.nodePort", second)

	s.install(service("b", "ClusterIP"), namespace("$NS-x"), in("$NS-x", on("moved", first)))
	s.expect("Service/$NS-x/moved", "spec.ports.0.nodePort", first)
	s.settled()
}

func TestCELRuleWithoutAMessageMarksAFieldImmutable(t *testing.T) {
	s := begin(t)
	crd := widgetCRD(`zone: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf"}]}`,
		`disks: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf"}]}`)
	s.manifests(crd, widget("w", "zone: a, disks: 2"))
	s.apply("--wait=false")
	s.manifests(crd, widget("w", "zone: a, disks: 1"))
	s.tryApply("--replace-immutable").fails("self >= oldSelf")
	s.manifests(crd, widget("w", "zone: b, disks: 2"))
	s.tryApply().fails("immutable", "--replace-immutable")
	s.apply("--replace-immutable", "--wait=false")
	s.expect("Widget/w", "spec.zone", "b")
}
