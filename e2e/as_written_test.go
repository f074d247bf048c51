package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The tests here are about writes that the server accepts without making the object what the manifest says.

func podSpec(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

func TestServiceAccountFollowsEitherOfItsNames(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, want string }{
		"name removed":    {"serviceAccountName: robot", "", ""},
		"name emptied":    {"serviceAccountName: robot", `serviceAccountName: ""`, ""},
		"alias removed":   {"serviceAccount: robot", "", ""},
		"alias changed":   {"serviceAccount: robot", "serviceAccount: other", "other"},
		"both removed":    {"serviceAccountName: robot, serviceAccount: robot", "", ""},
		"alias gives way": {"serviceAccount: robot", "serviceAccountName: robot", "robot"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			accounts := []string{serviceAccount("robot"), serviceAccount("other")}
			s.install(append(accounts, with(deployment("web"), podSpec(c.before)))...)
			s.manifests(append(accounts, with(deployment("web"), podSpec(c.after)))...)
			if c.want != "robot" {
				assert.Equal(t, "robot", s.plan().diff("Deployment/web", "serviceAccountName").Before)
			}
			s.apply()
			s.expect("Deployment/web", "spec.template.spec.serviceAccountName", c.want)
			s.settled()
		})
	}
}

func TestDefaultPullPolicyFollowsTheTag(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"))
	s.install(with(deployment("web"), container("image: app:latest")))
	s.expect("Deployment/web", "spec.template.spec.containers.0.imagePullPolicy", "Always")
	s.settled()
}

func TestHeadlessServiceNeedsAReplacementToGetAnAddress(t *testing.T) {
	s := begin(t)
	s.install(with(service("db", "ClusterIP"), "spec: {clusterIP: None}"))
	s.manifests(service("db", "ClusterIP"))
	s.tryApply().fails("spec.clusterIP", "--replace-immutable")
	s.apply("--replace-immutable")
	assert.NotEqual(t, "None", s.field("Service/db", "spec.clusterIP"))
	s.settled()
}

func TestUpdateEndsAsAFreshInstallWould(t *testing.T) {
	t.Parallel()
	policy := func(spec string) string {
		return document("networking.k8s.io/v1", "NetworkPolicy", "a", "spec: {podSelector: {}, "+spec+"}")
	}
	headless := with(service("a", "ClusterIP"), "spec: {clusterIP: None}")
	daemons := with(deployment("a"), "kind: DaemonSet")
	for name, c := range map[string]struct{ before, after, kind, field, want string }{
		"egress dropped":    {policy("egress: [{}]"), policy(""), "networkpolicy", "policyTypes", `["Ingress"]`},
		"egress added":      {policy(""), policy("egress: [{}]"), "networkpolicy", "policyTypes", `["Ingress","Egress"]`},
		"selector added":    {with(headless, "spec: {selector: null}"), headless, "service", "ipFamilyPolicy", "SingleStack"},
		"dual stack undone": {with(service("a", "ClusterIP"), "spec: {ipFamilyPolicy: PreferDualStack}"), service("a", "ClusterIP"), "service", "ipFamilyPolicy", "SingleStack"},
		"OnDelete":          {daemons, with(daemons, "spec: {updateStrategy: {type: OnDelete}}"), "daemonset", "updateStrategy", `{"type":"OnDelete"}`},
		"map emptied":       {widget("a", "free: {a: [1]}"), widget("a", "free: {}"), "widgets.$GROUP", "free", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			if c.field == "free" {
				s.create(widgetCRD("free: {type: object, x-kubernetes-preserve-unknown-fields: true}"), widget("first", ""))
			}
			for _, manifest := range []string{c.before, c.after} {
				s.manifests(manifest)
				s.apply("--wait=false")
			}
			assert.Equal(t, c.want, s.kubectl("get", c.kind, "a", "-n", "$NS", "-o", "jsonpath={.spec."+c.field+"}").ok().stdout)
			s.settled()
		})
	}
}

func TestChangeThatTheServerIgnoresIsRefused(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"))
	s.manifests(with(namespace("$NS-x"), "spec: {finalizers: [example.com/hold]}"))
	s.tryApply().fails("spec.finalizers")
}

func TestRemovedValuesThatStayAreMentioned(t *testing.T) {
	s := begin(t)
	s.install(service("web", "NodePort"), configMap("a", "k: v", "shared: x"), with(deployment("web"), "spec: {revisionHistoryLimit: 10}"))
	pinned := with(service("web", "NodePort"), "spec: {ports: [{port: 80, nodePort: "+s.field("Service/web", "spec.ports.0.nodePort")+"}]}")
	s.install(pinned, configMap("a", "k: v", "shared: x"), with(deployment("web"), "spec: {revisionHistoryLimit: 10}"))
	s.write("theirs.yaml", configMap("a", "shared: x"))
	s.kubectl("apply", "--server-side", "--field-manager", "neighbour", "-n", "$NS", "-f", "theirs.yaml").ok()

	s.manifests(service("web", "NodePort"), configMap("a", "k: v"), deployment("web"))
	s.plan().says("spec.ports[0].nodePort keeps its value", "neighbour", "data.shared").omits("revisionHistoryLimit")
	s.apply()
	s.settled()
}

// Below x-kubernetes-preserve-unknown-fields, an apply drops what a nested schema lacks without a word.
func lenientCRD(properties string) string {
	return with(widgetCRD(), `spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
		x-kubernetes-preserve-unknown-fields: true, properties: {spec: {type: object, properties: {`+properties+`}}}}}}]}`)
}

func TestUnknownFieldThatAnApplyDropsIsRefused(t *testing.T) {
	s := begin(t)
	s.create(lenientCRD("size: {type: integer}"), widget("first", ""))
	s.manifests(widget("w", "sise: 0"))
	s.tryApply().fails("spec.sise", "app.yaml:1")
	s.absent("Widget/w")

	s.install(widget("w", "size: 1"))
	s.manifests(widget("w", "size: 1, colour: red"))
	s.tryApply().fails("spec.colour")
}

func TestFieldThatTheNextSchemaKeepsIsWritten(t *testing.T) {
	s := begin(t)
	s.install(lenientCRD("size: {type: integer}"), widget("w", "size: 1"))
	s.install(lenientCRD("size: {type: integer}, colour: {type: string}"), widget("w", "size: 1, colour: red"))
	s.expect("Widget/w", "spec.colour", "red")
	s.settled()
}

func TestUnknownFieldFailsTheWriteOfADeferredObject(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(configMap("operator"), "kx/provides", "$GROUP"), widget("w", "sise: 1"))
	run := s.startApply()
	run.untilEvent("waiting", "Widget/w")
	s.create(lenientCRD("size: {type: integer}"))
	run.wait().fails("spec.sise")
	s.tryApply().fails("spec.sise")
}

func TestBuiltInFieldThatIsNotStoredIsMentioned(t *testing.T) {
	s := begin(t)
	s.manifests(with(service("web", "ClusterIP"), "spec: {sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}"))
	s.plan().says("dropped-field", "spec.sessionAffinityConfig")
}

func TestWarningsOfTheWriteAreShownOnce(t *testing.T) {
	s := begin(t)
	strict := with(namespace("$NS-x"), "metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}")
	s.install(strict, in("$NS-x", deployment("web"))).reports("warning Deployment/web").says("PodSecurity")
	// This time the plan has a dry run, and shows the warning.
	for _, event := range s.install(strict, in("$NS-x", with(deployment("web"), container("image: app:2")))).events() {
		assert.NotEqual(t, "warning", event.Get("event").Str)
	}
}

func TestKeyWithoutAValueIsAnEmptyString(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "prefix: null"), secret("a", "password: null"),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {marked: null}}}`)
	assert.JSONEq(t, `{"prefix": ""}`, s.field("ConfigMap/a", "data"))
	assert.JSONEq(t, `{"password": ""}`, s.field("Secret/a", "data"))
	assert.True(t, s.get("ServiceAccount/a").Get("metadata.labels.marked").Exists())
	s.settled()
}

func TestEmptyListGoesWhenTheManifestDropsIt(t *testing.T) {
	s := begin(t)
	const keyed = `{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}}}}`
	definition := widgetCRD("parts: "+keyed, "extra: {type: object, properties: {parts: "+keyed+"}}", "tags: {type: array, items: {type: string}, default: []}")
	s.manifests(definition, widget("w", "size: 1, parts: [], extra: {parts: []}"))
	s.apply("--wait=false")
	s.manifests(definition, widget("w", "size: 1"))
	s.apply("--wait=false")
	assert.JSONEq(t, `{"size": 1, "tags": []}`, s.field("Widget/w", "spec"))
	s.settled()
}
