package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPruneRunsLastAndInReverse(t *testing.T) {
	s := begin(t)
	s.install(configMap("base"), dependsOn(configMap("middle"), "/namespaces/$NS/ConfigMap/base"),
		dependsOn(configMap("top"), "/namespaces/$NS/ConfigMap/middle"))
	s.edit("ConfigMap/top", finalized)
	s.manifests(deployment("web"))
	s.plan("--force-prune").is("create Deployment/web", "delete ConfigMap/base", "delete ConfigMap/middle", "delete ConfigMap/top")

	run := s.startApply("--force-prune")
	run.until("the first deletion", func() bool { return !s.alive("ConfigMap/top") })
	time.Sleep(moment)
	s.present("ConfigMap/middle", "ConfigMap/base")
	s.edit("ConfigMap/top", released)
	run.wait().ok().reports("ready Deployment/web", "deleted ConfigMap/top", "deleted ConfigMap/middle", "deleted ConfigMap/base")
	s.settled()
}

func TestPruneFalseKeepsTrack(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), serviceAccount("old"))
	s.manifests(configMap("a", "k: v"))
	s.plan("--prune=false").is("update ConfigMap/a")
	s.apply("--prune=false")
	s.present("ServiceAccount/old")
	s.apply().reports("deleted ServiceAccount/old")
}

func TestEmptyOrBrokenInputNeverPrunes(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), configMap("b"))
	s.tryApply("-t", "drop,select.kind=ConfigMap").fails()
	for _, content := range []string{"", "# nothing\n---\n", "{apiVersion: v1, kind: List, items: []}", configMap("a") + "\n---\n{apiVersion: v1, ki"} {
		s.manifests(content)
		s.tryApply().fails()
	}
	s.project("sources: [{name: app, path: absent.yaml}]")
	s.tryApply().fails("absent.yaml")
	s.manifests(configMap("a"))
	s.write("truncated.yaml", "")
	s.project("sources: [{name: app, path: app.yaml}, {name: export, path: truncated.yaml}]")
	s.tryApply().fails("export", "--prune=false")
	s.apply("--prune=false")
	s.present("ConfigMap/a", "ConfigMap/b")

	s.project("lint: {disable: [no-objects]}", "sources: [{name: app, path: app.yaml}, {name: export, path: truncated.yaml}]")
	s.apply().reports("deleted ConfigMap/b")
}

func TestChildThatCopiedTheLabelIsNeverPruned(t *testing.T) {
	s := begin(t)
	s.install(configMap("owner"), secret("s"))
	label := "metadata: {labels: {" + partOf + ": " + s.membership("ConfigMap/owner") + "}}"
	s.create(with(configMap("copycat"), label), with(secret("child"), label, s.ownedBy("ConfigMap/owner")))
	s.settled()
	s.install(configMap("owner"))
	s.present("ConfigMap/copycat", "Secret/child")
	s.uninstall().ok()
	s.present("ConfigMap/copycat")
}

// ownedBy is a patch that makes an object a controller's child.
func (s *scene) ownedBy(object string) string {
	owner := s.get(object)
	return "metadata: {ownerReferences: [{controller: true, apiVersion: " + owner.Get("apiVersion").String() + ", kind: " +
		owner.Get("kind").String() + ", name: " + owner.Get("metadata.name").String() + ", uid: " + owner.Get("metadata.uid").Raw + "}]}"
}

func TestObjectThatIsNoLongerOursIsNeverPruned(t *testing.T) {
	s := begin(t)
	s.install(configMap("stays"), configMap("recreated"), configMap("controlled"), configMap("already-gone"))
	s.remove("ConfigMap/recreated")
	s.remove("ConfigMap/already-gone")
	s.create(configMap("recreated", "theirs: 'yes'"), configMap("controller"))
	s.edit("ConfigMap/controlled", s.ownedBy("ConfigMap/controller"))
	s.manifests(configMap("stays"))
	assert.NotContains(t, s.plan().pending(), "delete ConfigMap/recreated")
	s.apply()
	s.present("ConfigMap/recreated", "ConfigMap/controlled")
	s.settled()
}

func TestObjectRecreatedAtTheLastMomentIsNotPruned(t *testing.T) {
	s := begin(t)
	s.install(configMap("stays"), configMap("raced"))
	s.beforeWrite("/configmaps/raced", func() {
		s.remove("ConfigMap/raced")
		s.create(configMap("raced", "theirs: 'yes'"))
	})
	s.manifests(configMap("stays"))
	s.tryApply()
	s.expect("ConfigMap/raced", "data.theirs", "yes")
}

func TestKeepAddedDuringTheRunIsHonoured(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), configMap("precious"))
	s.beforeWrite("/configmaps/new", func() { s.edit("ConfigMap/precious", kept) })
	s.manifests(configMap("a"), configMap("new"))
	s.tryApply().fails("kx/keep")
	s.present("ConfigMap/precious")
}

func TestKeptObjectsSurvivePruneAndDelete(t *testing.T) {
	s := begin(t)
	s.install(configMap("stays"), with(configMap("pruned"), kept), with(configMap("deleted"), kept), configMap("by-hand"),
		annotated(configMap("kpt"), "cli-utils.sigs.k8s.io/on-remove", "keep"),
		annotated(configMap("detached"), "client.lifecycle.config.k8s.io/deletion", "detach"),
		annotated(configMap("helm"), "helm.sh/resource-policy", "keep"))
	s.edit("ConfigMap/by-hand", kept)
	s.manifests(configMap("stays"), with(configMap("deleted"), kept))
	assert.NotContains(t, s.plan().pending(), "delete ConfigMap/pruned")
	s.apply()
	s.settled()
	s.uninstall("--allow-cascade").ok()
	s.absent("ConfigMap/stays")
	s.present("ConfigMap/pruned", "ConfigMap/deleted", "ConfigMap/by-hand", "ConfigMap/kpt", "ConfigMap/detached", "ConfigMap/helm")

	// What was let go can be taken on again.
	s.other("next").install(with(configMap("deleted"), kept))
}

func TestKeptObjectIsNotTakenAlong(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"), in("$NS-x", with(configMap("precious"), kept)), widgetCRD(), with(widget("precious", ""), kept), configMap("a"))
	s.manifests(configMap("a"))
	s.tryApply("--allow-cascade")
	s.uninstall("--allow-cascade")
	s.present("Namespace/$NS-x", "ConfigMap/$NS-x/precious", widgets, "Widget/precious")
}

func TestChangeOfVersionOrGroupIsNotAPrune(t *testing.T) {
	s := begin(t)
	scaler := document("autoscaling/v1", "HorizontalPodAutoscaler", "h", "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	// Events are the one kind that is still served in two groups.
	s.install(scaler, document("v1", "Event", "e", `eventTime: "2024-01-01T00:00:00.000000Z", action: Test, reason: Test, type: Normal,
		reportingComponent: example.com/test, reportingInstance: test, involvedObject: {kind: Pod, namespace: $NS, name: p}`))
	before := s.uid("HorizontalPodAutoscaler/h") + s.uid("Event/e")

	s.manifests(with(scaler, "apiVersion: autoscaling/v2"), document("events.k8s.io/v1", "Event", "e", `eventTime: "2024-01-01T00:00:00.000000Z",
		action: Test, reason: Test, type: Normal, reportingController: example.com/test, reportingInstance: test, regarding: {kind: Pod, namespace: $NS, name: p}`))
	s.plan().omits(`"delete"`)
	s.apply("--wait=false")
	assert.Equal(t, before, s.uid("HorizontalPodAutoscaler/h")+s.uid("Event/e"))
}

func TestKindThatHasVanishedIsEmpty(t *testing.T) {
	s := begin(t)
	s.create(widgetCRD(), widget("probe", ""))
	s.install(widget("w", ""), configMap("a"))
	s.remove(widgets)
	s.awaitGone(widgets)
	s.install(configMap("a"))
	s.settled()
	assert.NotContains(t, s.parent().Get("metadata.annotations").Raw, "Widget")
}

func TestCascadeOverOthersObjectsNeedsTheFlag(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ container, theirs, object string }{
		"Namespace":                   {namespace("$NS-x"), in("$NS-x", configMap("theirs")), "Namespace/$NS-x"},
		"CRD":                         {widgetCRD(), widget("theirs", ""), widgets},
		"CRD used in other namespace": {widgetCRD(), in("default", widget("theirs", "")), widgets},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.cp.NeedControllers(t)
			s.install(c.container, configMap("a"))
			s.create(c.theirs)
			s.manifests(configMap("a"), configMap("witness"))
			s.tryApply().fails("--allow-cascade", "theirs")
			s.uninstall().fails("--allow-cascade", "theirs")
			s.present(c.object, "ConfigMap/a")
			s.absent("ConfigMap/witness")

			assert.NotEmpty(t, s.plan("--allow-cascade").change(c.object).Reason)
			s.apply("--allow-cascade")
			s.absent(c.object)
		})
	}
}

func TestObjectThatArrivesDuringTheRunStopsTheCascade(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"), configMap("a"))
	s.beforeWrite("/configmaps/new", func() { s.create(in("$NS-x", configMap("theirs"))) })
	s.manifests(configMap("a"), configMap("new"))
	s.tryApply().fails("theirs")
	s.present("Namespace/$NS-x")
}

func TestOwnNamespaceGoesWithoutTheFlagButIsCalledOut(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(configMap("a"), claim("data"), widgetCRD(), namespace("$NS-x"),
		in("$NS-x", deployment("web")), in("$NS-x", service("web", "ClusterIP")), in("$NS-x", job("once")), in("$NS-x", widget("w", "")))
	s.manifests(configMap("a"))
	p := s.plan("--allow-cascade=pvc/data")
	for _, object := range []string{"Namespace/$NS-x", widgets, "PersistentVolumeClaim/data"} {
		assert.Equal(t, "delete", p.change(object).Action)
		assert.NotEqual(t, p.change("Deployment/web").Reason, p.change(object).Reason, "%s is called out", object)
	}
	s.apply("--allow-cascade=pvc/data").reports("deleted Widget/w", "deleted "+widgets).reports("deleted Deployment/web", "deleted Namespace/$NS-x")
	s.absent("Namespace/$NS-x", widgets, "PersistentVolumeClaim/data")
}

func TestContainerOfWantedObjectsIsNeverPruned(t *testing.T) {
	s := begin(t)
	wanted := []string{in("$NS-x", configMap("a")), widget("w", "")}
	s.install(append(wanted, namespace("$NS-x"), widgetCRD())...)
	s.manifests(wanted...)
	s.tryApply("--allow-cascade").says("$NS-x", "widgets.$GROUP")
	s.present("Namespace/$NS-x", "ConfigMap/$NS-x/a", widgets, "Widget/w")
}

func TestObjectThatMovesNamespaceLeavesNoCopy(t *testing.T) {
	s := begin(t)
	s.create(namespace("$NS-x"))
	s.install(configMap("stays"), in("$NS-x", configMap("a")), role("ClusterRole", "$NS", `""`, "pods", "get"))
	s.install(configMap("stays"), configMap("a"))
	s.absent("ConfigMap/$NS-x/a", "ClusterRole/$NS")
	assert.NotContains(t, s.parent().Get("metadata.annotations").Raw, s.ns+"-x")
}

func TestAnotherInstallationStopsTheCascade(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"), configMap("a"))
	s.other("tenant").install(in("$NS-x", configMap("theirs")))
	s.uninstall().fails("--allow-cascade", "theirs")
	s.present("Namespace/$NS-x")
}

func TestUserWhoCannotSeeInsideMayNotCascade(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"), configMap("a"))
	s.create(in("$NS-x", claim("theirs")))
	s.becomeUser("ClusterRole", "namespaces, configmaps, secrets, leases", "'*'")
	s.uninstall().fails("--allow-cascade")
	s.present("Namespace/$NS-x")
}

func TestKindThatMayNotBeReadIsNotForgotten(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), serviceAccount("hidden"))
	s.becomeUser("Role", "configmaps, secrets, leases", "'*'")
	s.manifests(configMap("a", "k: v"))
	s.tryApply().says("serviceaccount")

	s.connect(s.cp.Config())
	s.apply().reports("deleted ServiceAccount/hidden")
}
