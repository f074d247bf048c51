package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

func TestOperatorWithFinalizersUninstallsInOneRun(t *testing.T) {
	t.Parallel()
	named := append([]string{"--name", "app", "-n", "$NS"}, undeclared...)
	withCRD := append([]string{"-f", "app.yaml"}, named...)
	for name, c := range map[string]struct{ apply, remove []string }{
		"declared":                 {nil, nil},
		"inferred, by name alone":  {named, named[:4]},
		"inferred, with no name":   {undeclared, undeclared},
		"with its CRD in the file": {withCRD, named[:4]},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.cp.NeedControllers(t)
			s.example("operator-crds")
			s.manifests(strings.NewReplacer("Widget", "Mesh", "widgets", "meshes").Replace(widgetCRD("profile: {type: string}")))
			s.apply(c.apply...)
			s.awaitField("Mesh/$NS-x/main", "metadata.finalizers.#", "1")

			r := s.tryDelete(c.remove...).ok()
			for _, needed := range []string{"Deployment/operator", "ServiceAccount/operator", "ClusterRole/$NS-x-operator", "ClusterRoleBinding/$NS-x-operator"} {
				r.reports("deleted Mesh/main", "deleted "+needed)
			}
			s.absent("Namespace/$NS-x", "ClusterRole/$NS-x-operator", "ClusterRoleBinding/$NS-x-operator")
			assert.Empty(t, append(s.names("Secret"), s.names("Lease")...))
		})
	}
}

func TestPruneOfAnOperatorWaitsForItsFinalizers(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.example("operator-crds")
	s.apply(append([]string{"--name", "app", "-n", "$NS"}, undeclared...)...)
	s.awaitField("Mesh/$NS-x/main", "metadata.finalizers.#", "1")
	s.manifests(configMap("a"))
	s.apply("--name", "app", "-n", "$NS", "-f", "app.yaml", "--force-prune").reports("deleted Mesh/main", "deleted Deployment/operator")
	s.absent("Namespace/$NS-x")
}

func TestOthersResourcesFinishBeforeTheirOperatorGoes(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.example("operator-crds")
	s.manifests(strings.NewReplacer("Widget", "Mesh", "widgets", "meshes").Replace(widgetCRD()))
	s.apply("--name", "app", "-n", "$NS", "-f", "app.yaml", "-f", "operator.yaml")
	s.create(document("$GROUP/v1", "Mesh", "theirs", ""))
	s.awaitField("Mesh/theirs", "metadata.finalizers.#", "1")
	s.uninstall("--allow-cascade").ok().reports("deleted CustomResourceDefinition/meshes.$GROUP", "deleted Deployment/operator")
}

func TestStuckFinalizerIsNamedAndNeverStripped(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), widget("stuck", ""), deployment("controller"))
	s.edit("Widget/stuck", finalized)
	s.uninstall(shortTimeout).fails("example.com/hold").reports("failed Widget/stuck")
	s.expect("Widget/stuck", "metadata.finalizers.0", "example.com/hold")
	s.present(widgets, "Deployment/controller")

	s.edit("Widget/stuck", released)
	s.uninstall().ok()
	s.absent(widgets, "Deployment/controller")
}

func TestDeleteDryRunWritesNothing(t *testing.T) {
	s := begin(t)
	s.install(configMap("doomed"))
	requests := s.proxied()
	s.kx("delete", "--dry-run").ok().says("doomed")
	assert.Empty(t, proxy.Writes(requests.Take()))
}

func TestDeleteFollowsTheInventoryNotTheInputs(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), configMap("dropped-from-the-file"))
	s.create(configMap("never-applied"))
	s.manifests(configMap("a"), configMap("never-applied"))
	s.tryDelete().ok()
	s.absent("ConfigMap/a", "ConfigMap/dropped-from-the-file")
	s.present("ConfigMap/never-applied")
}

func TestDeleteFromInputsAlone(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	inputs := []string{"-f", "app.yaml", "-n", "$NS"}
	s.manifests(widgetCRD(), widget("w", ""), job("once"), with(configMap("precious"), kept))
	s.apply(inputs...)
	s.tryDelete(inputs...).ok()
	s.absent(widgets, "Job/once")
	s.present("ConfigMap/precious")
	s.eventually("the Job's pod to go with it", func() bool { return len(s.names("Pod")) == 0 })
	s.tryDelete(inputs...).ok()
}

func TestDeleteFromInputsSparesAnotherInstallation(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"))
	s.tryDelete("-f", "app.yaml", "-n", "$NS").says("ConfigMap")
	s.present("ConfigMap/a")
}

func TestUnknownNameIsSaid(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"))
	s.other("unused").tryDelete("--name", "nonesuch", "-n", "$NS").says("nonesuch")
	s.kx("status", "--name", "nonesuch", "-n", "$NS").fails("nonesuch")
	s.present("ConfigMap/a")
}

func TestStatusTellsHealthyFromWaitingAndMissing(t *testing.T) {
	s := begin(t)
	s.install(deployment("healthy"), configMap("missing"))
	s.kx("status").ok().says("2 objects")
	s.kx("status", "--detail").ok().says("healthy", "missing")
	s.manifests(deployment("healthy"), configMap("missing"), with(deployment("waiting"), neverReady))
	s.apply("--wait=false")
	s.remove("ConfigMap/missing")

	requests := s.proxied()
	r := s.kx("status", "--name", "app", "-n", "$NS", "-o", "json")
	health := map[string]string{}
	for _, object := range gjson.Get(r.stdout, "objects").Array() {
		health[object.Get("name").String()] = object.Get("state").String()
	}
	assert.Equal(t, map[string]string{"healthy": "ready", "waiting": "progressing", "missing": "missing"}, health, r)
	assert.Empty(t, proxy.Writes(requests.Take()))
}

func TestDeleteHonoursAKeepThatWasNeverApplied(t *testing.T) {
	t.Parallel()
	for name, inputs := range map[string][]string{"named": nil, "unnamed": {"-f", "app.yaml", "-n", "$NS"}} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			precious := in("$NS-x", configMap("precious", "k: v"))
			s.manifests(namespace("$NS-x"), precious, configMap("goes", "k: v"))
			s.apply(inputs...)
			s.manifests(namespace("$NS-x"), with(precious, kept), configMap("goes", "k: v"))
			s.tryDelete(append(inputs, "--allow-cascade")...).ok()
			s.present("Namespace/$NS-x", "ConfigMap/$NS-x/precious")
			s.absent("ConfigMap/goes")
		})
	}
}
