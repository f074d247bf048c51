package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStallIsExplainedWhileItLasts(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.manifests(with(deployment("web"), neverReady))
	run := s.start("apply", "--yes", "--timeout", patience.String())
	run.until("the pod's reason and its event", func() bool {
		return strings.Contains(run.stderr.String(), "container main: ImagePullBackOff") && strings.Contains(run.stderr.String(), "event on Pod/web-")
	})
	s.kx("status", "--exit-code").exits(2).says("0 of 1 pods available", "ImagePullBackOff")

	watch := s.start("status", "--watch", "--exit-code")
	watch.until("the first status", func() bool { return strings.Contains(watch.stdout.String(), "1 progressing.") })
	s.edit("Deployment/web", "spec: {template: {metadata: {annotations: null}}}")
	assert.Regexp(t, `ready +Deployment \S+\n1 ready.\n$`, watch.wait().ok().stdout)
	run.wait().ok()
}

func TestKindThatDeclaresConditionsIsWaitedFor(t *testing.T) {
	s := begin(t)
	s.manifests(strings.Replace(widgetCRD(), "status: {type: object,",
		"status: {properties: {conditions: {x-kubernetes-preserve-unknown-fields: true}}, type: object,", 1), widget("w", "size: 1"))
	run := s.startApply()
	run.untilEvent("applied", "Widget/w")
	s.edit("Widget/w", `status: {conditions: [{type: Stalled, status: "True", message: no such issuer}]}`, "status")
	run.wait().fails("no such issuer").reports("failed Widget/w")
}

func TestFailureFromBeforeTheFixIsNotTheFixs(t *testing.T) {
	for name, c := range map[string]struct {
		then string
		code int
	}{
		"mended":       {`{type: Ready, status: "True"}`, 0},
		"failed again": {`{type: Stalled, status: "True", message: second}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(widgetCRD(), widget("w", "size: 1"))
			s.edit("Widget/w", `status: {conditions: [{type: Stalled, status: "True", message: first}]}`, "status")
			s.manifests(widgetCRD(), widget("w", "size: 2"))
			run := s.startApply()
			run.until("the old failure to be named", func() bool {
				return strings.Contains(run.stdout.String(), "from before this run: it reports Stalled: first")
			})
			s.edit("Widget/w", "status: {conditions: ["+c.then+"]}", "status")
			run.wait().exits(c.code)
		})
	}
}

func TestStatusMissesAHookThatShouldStay(t *testing.T) {
	s := begin(t)
	s.install(annotated(secret("creds", "k: value"), "helm.sh/hook", "pre-install"), configMap("app"))
	s.kx("status", "--exit-code").ok()
	s.remove("Secret/creds")
	assert.Regexp(t, `missing +Secret`, s.kx("status", "--exit-code").exits(2).stdout)
}

func TestConnectionFlagsStandInForAKubeconfig(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	front := s.proxied().Config()
	s.write("ca.pem", string(front.CAData))
	s.kubeconfig = s.dir + "/none"
	connection := []string{"--server", front.Host, "--token", front.BearerToken, "--certificate-authority", "ca.pem", "--request-timeout", "1m"}
	s.kx(append([]string{"plan", "--out", "plan.kx"}, connection...)...).ok().says(front.Host)
	s.kx(append([]string{"apply", "--yes", "--plan", "plan.kx"}, connection...)...).ok()
	s.present("ConfigMap/a")
	s.kx(append([]string{"status"}, append(connection, "--request-timeout", "soon")...)...).fails("--request-timeout")
}
