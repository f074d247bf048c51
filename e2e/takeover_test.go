package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// webApp is a Service and a Deployment. Two versions with other arguments are each valid, but not when merged.
func webApp(port, probe string) []string {
	return []string{
		with(service("web", "NodePort"), "spec: {ports: [{name: http, port: "+port+"}]}"),
		with(deployment("web"), container("image: app:1, readinessProbe: {"+probe+": {port: 80}}")),
	}
}

func TestEveryWholeWriteOfKubectlIsTakenOver(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][][]string{
		"apply":                 {{"apply"}},
		"apply as someone else": {{"apply", "--field-manager", "pipeline"}},
		"server-side apply":     {{"apply", "--server-side"}},
		"create":                {{"create"}},
		"replace":               {{"create"}, {"replace"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			for _, command := range commands {
				s.manifests(append(webApp("80", "httpGet"), configMap("a", "k: one", command[0]+": x"))...)
				s.kubectl(append(command, "-n", "$NS", "-f", "app.yaml")...).ok()
			}
			nodePort := s.field("Service/web", "spec.ports.0.nodePort")

			s.manifests(append(webApp("8080", "tcpSocket"), configMap("a", "k: two"))...)
			s.tryApply().fails("ConfigMap", "would erase data."+commands[len(commands)-1][0], "--adopt")
			s.expect("ConfigMap/a", "data.k", "one")
			p := s.plan("--adopt")
			assert.Equal(t, "server", p.change("Deployment/web").Checked)
			assert.NotNil(t, p.diff("Deployment/web", "httpGet").Before)
			p.omits("nodePort", "terminationMessagePath")
			s.apply("--adopt")
			assert.JSONEq(t, `{"k": "two"}`, s.field("ConfigMap/a", "data"))
			s.expect("Service/web", "spec.ports.#.port", "[8080]")
			s.expect("Service/web", "spec.ports.0.nodePort", nodePort)
			s.expect("Deployment/web", "spec.template.spec.containers.0.readinessProbe.httpGet", "")
			s.settled()
		})
	}
}

func TestTakeoverThatErasesNothingNeedsNoFlag(t *testing.T) {
	s := begin(t)
	s.manifests(append(webApp("80", "httpGet"), secret("db", "user: administrator"))...)
	s.kubectl("create", "-n", "$NS", "-f", "app.yaml").ok()
	s.apply()
	s.settled()
}

func TestSecretThatAppearsDuringAWaitKeepsItsKeys(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "web")
	s.manifests(deployment("web"), dependsOn(secret("keys"), "apps/namespaces/$NS/Deployment/web"))
	run := s.startApply()
	run.untilEvent("waiting", "Deployment/web")
	s.kubectl("create", "secret", "generic", "keys", "-n", "$NS", "--from-literal", "signing=only-copy").ok()
	time.Sleep(time.Second) // a shorter wait is trusted
	release()
	run.wait().fails("would erase data.signing")
	s.expect("Secret/keys", "data.signing", encoded("only-copy"))
}

func TestNumberTooLargeForItsFieldIsRefused(t *testing.T) {
	s := begin(t)
	port := func(number string) string {
		return with(service("web", "ClusterIP"), "spec: {ports: [{name: http, port: "+number+"}]}")
	}
	s.manifests(namespace("$NS-x"), in("$NS-x", port("4294967376")))
	s.tryApply().fails("does not fit in 32 bits")
	s.install(port("80"))
	// The server would cut this one to 80, and report no change.
	s.manifests(port("4294967376"))
	s.tryApply().fails("does not fit in 32 bits")
}

func TestOtherToolsFieldsPassOnlyWithAdopt(t *testing.T) {
	t.Parallel()
	for manager, tool := range map[string]string{"pulumi-kubernetes-5f3a9c1e": "Pulumi", "Terraform": "Terraform", "HashiCorp": "Terraform"} {
		t.Run(manager, func(t *testing.T) {
			s := begin(t)
			s.manifests(append(webApp("80", "httpGet"), configMap("a", "k: one", "goes: soon"))...)
			s.kubectl("create", "--field-manager", manager, "-n", "$NS", "-f", "app.yaml").ok()
			s.manifests(configMap("a", "k: one"))
			s.tryApply().fails("belongs to "+tool, "--adopt")

			s.manifests(append(webApp("8080", "tcpSocket"), configMap("a", "k: two"))...)
			s.apply("--adopt")
			assert.JSONEq(t, `{"k": "two"}`, s.field("ConfigMap/a", "data"))
			s.expect("Service/web", "spec.ports.#.port", "[8080]")
			s.settled()
		})
	}
}

func TestHelmIsKnownByItsMarkWhateverItsName(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(configMap("a", "k: one", "goes: soon"), "meta.helm.sh/release-name", "app"))
	s.kubectl("create", "--field-manager", "deployer", "-n", "$NS", "-f", "app.yaml").ok()
	s.manifests(configMap("a", "k: two"))
	s.apply("--adopt")
	assert.JSONEq(t, `{"k": "two"}`, s.field("ConfigMap/a", "data"))
}

func TestLaterKubectlApplyDoesNotPinKxsFields(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: one", "goes: soon"))
	s.write("theirs.yaml", configMap("a", "k: one", "goes: soon", "theirs: stays"))
	s.kubectl("apply", "--server-side", "-n", "$NS", "-f", "theirs.yaml").ok()
	s.settled("--no-fast-path")
	s.install(configMap("a", "k: two"))
	assert.JSONEq(t, `{"k": "two", "theirs": "stays"}`, s.field("ConfigMap/a", "data"))
}

func TestTakeoverMayMendWhatAPolicyRefuses(t *testing.T) {
	s := begin(t)
	s.manifests(with(configMap("a", "k: one", "goes: soon"), denied))
	s.kubectl("create", "-n", "$NS", "-f", "app.yaml").ok()
	s.guarded()
	s.manifests(configMap("a", "k: two"))
	s.apply("--adopt")
	assert.JSONEq(t, `{"k": "two"}`, s.field("ConfigMap/a", "data"))
	s.settled()
	s.install(configMap("a", "k: three"))
}

func TestFieldSetByHandThatBlocksAChangeIsNamed(t *testing.T) {
	t.Parallel()
	const main = "spec.template.spec.containers.0."
	for name, c := range map[string]struct{ byHand, wanted, field, gone string }{
		"variable": {"env: [{name: MODE, value: x}]", "env: [{name: MODE, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", ".value", "env.#(name==MODE).value"},
		"probe":    {"livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {tcpSocket: {port: 80}}", ".httpGet", "livenessProbe.httpGet"},
		"limit":    {"resources: {limits: {cpu: 100m}}", "resources: {requests: {cpu: 1}}", ".limits", "resources.limits"},
		"port":     {"ports: [{name: http, containerPort: 80}]", "ports: [{name: http, containerPort: 81}]", "containerPort=80", "ports.#(containerPort==80)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(deployment("web"))
			patch := s.json(container("workingDir: /theirs, " + c.byHand))
			s.kubectl("patch", "deployment", "web", "-n", "$NS", "-p", string(patch)).ok()
			s.manifests(with(deployment("web"), container("image: app:1, "+c.wanted)))
			s.tryApply().fails("kubectl-patch", c.field, "--force-conflicts").omits("the server rejects it")

			s.apply("--force-conflicts")
			s.expect("Deployment/web", main+c.gone, "")
			s.expect("Deployment/web", main+"workingDir", "/theirs")
			s.settled()
		})
	}
}

func TestDefaultThatBlocksAChangeIsRemoved(t *testing.T) {
	s := begin(t)
	s.install(with(deployment("web"), podSpec("volumes: [{name: scratch}]")))
	s.install(with(deployment("web"), podSpec("volumes: [{name: scratch, configMap: {name: a}}]")), configMap("a"))
	s.expect("Deployment/web", "spec.template.spec.volumes.0.emptyDir", "")
	s.settled()
}

func TestMistakeBesideAHandSetFieldIsStillTheManifests(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"))
	s.kubectl("set", "env", "deployment/web", "-n", "$NS", "MODE=x").ok()
	s.manifests(with(deployment("web"), container("image: app:1, env: [{name: MODE, valueFrom: {fieldRef: {fieldPath: nonsense}}}]")))
	s.tryApply("--force-conflicts").fails("nonsense")
	s.expect("Deployment/web", "spec.template.spec.containers.0.env.0.value", "x")
}

func TestKeyThatWasAppliedAsStringDataGoes(t *testing.T) {
	s := begin(t)
	s.manifests(secret("db", "user: administrator", "password: first-password"))
	s.kubectl("apply", "--server-side", "-n", "$NS", "-f", "app.yaml").ok()
	s.manifests(secret("db", "user: administrator"))
	s.tryApply().fails("would erase data.password", "--adopt").hides("first-password")
	s.apply("--adopt")
	assert.JSONEq(t, `{"user": "`+encoded("administrator")+`"}`, s.field("Secret/db", "data"))
	s.settled()
}
