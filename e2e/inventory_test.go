package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

const partOf = "applyset.kubernetes.io/part-of"

// parent finds the installation's ApplySet parent.
func (s *scene) parent() gjson.Result {
	s.Helper()
	parents := s.must(s.request("GET", "Secret/").Param("labelSelector", "applyset.kubernetes.io/id")).Get("items").Array()
	require.Len(s, parents, 1)
	return parents[0]
}

func (s *scene) membership(object string) string {
	s.Helper()
	return s.get(object).Get("metadata.labels").Map()[partOf].String()
}

func (s *scene) locked() bool {
	return len(s.get("Lease/").Get(`items.#(spec.holderIdentity!="")#`).Array()) > 0
}

func TestInventoryIsAnApplySetAsKubectlWritesIt(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"), namespace("$NS-x"), in("$NS-x", configMap("a")))
	metadata := s.parent().Get("metadata")
	hash := sha256.Sum256([]byte(metadata.Get("name").String() + "." + s.ns + ".Secret."))
	id := "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"
	annotations := metadata.Get("annotations").Map()

	assert.Equal(t, id, metadata.Get("labels").Map()["applyset.kubernetes.io/id"].String())
	assert.Regexp(t, "^kx/.", annotations["applyset.kubernetes.io/tooling"].String())
	assert.Equal(t, "ConfigMap,Deployment.apps,Namespace", annotations["applyset.kubernetes.io/contains-group-kinds"].String())
	assert.Equal(t, s.ns+"-x", annotations["applyset.kubernetes.io/additional-namespaces"].String())
	assert.Equal(t, id, s.membership("Deployment/web"))
	assert.NotContains(t, s.field("Deployment/web", "spec"), partOf)
}

func TestAnotherToolsSecretIsNeverTakenForTheInventory(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"))
	name := s.parent().Get("metadata.name").String()
	s.uninstall().ok()

	s.create(secret(name, "theirs: precious"))
	s.tryApply().fails(name)
	s.uninstall()
	s.expect("Secret/"+name, "data|@keys", `["theirs"]`)
	s.absent("ConfigMap/a")
}

func TestDamagedInventoryStopsTheRun(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), configMap("b"))
	parent := s.parent()
	for key := range parent.Get("data").Map() {
		s.edit("Secret/"+parent.Get("metadata.name").String(), "data: {"+key+": "+encoded("rubbish")+"}")
	}
	s.manifests(configMap("a"))
	s.tryApply().fails(parent.Get("metadata.name").String())
	s.present("ConfigMap/b")
}

func TestInstallationThatMakesItsOwnHome(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.ns += "-x"
	s.project("sources: [{name: app, path: app.yaml}]")
	s.install(namespace("$NS"), configMap("a"))
	s.settled()

	s.manifests(configMap("a"))
	s.tryApply("--allow-cascade")
	s.present("Namespace/$NS", "ConfigMap/a")

	s.install(namespace("$NS"), configMap("a"))
	s.uninstall().ok()
	s.absent("Namespace/$NS")
}

func TestKilledRunLeavesNoOrphanAndItsLockLapses(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("orphan"), with(deployment("web"), neverReady))
	run := s.startApply()
	run.untilEvent("applied", "ConfigMap/orphan")
	require.NoError(t, run.cmd.Process.Kill())
	run.wait()
	require.True(t, s.locked())
	assert.LessOrEqual(t, s.get("Lease/").Get("items.0.spec.leaseDurationSeconds").Int(), int64(15))

	s.manifests(configMap("other"))
	s.apply("--force-prune").reports("deleted ConfigMap/orphan")
	s.absent("Deployment/web")
}

func TestSecondRunWaitsAndThenSeesTheFirst(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "web")
	s.manifests(deployment("web"), configMap("first"))
	first := s.startApply()
	first.untilEvent("applied", "Deployment/web")

	rival := s.other("app")
	rival.manifests(deployment("web"), configMap("second"))
	rival.plan()
	second := rival.startApply()
	second.until("word of the lock", func() bool { return strings.Contains(second.stdout.String()+second.stderr.String(), "lock") })
	s.staysAbsent("ConfigMap/second")
	release()
	first.wait().ok()
	second.wait().ok()
	s.absent("ConfigMap/first")
	rival.settled()
}

func TestRunThatLosesItsLockStops(t *testing.T) {
	s := begin(t)
	s.install(anchor, configMap("old"))
	s.manifests(anchor, with(deployment("web"), neverReady))
	run := s.startApply("--timeout=24h")
	run.untilEvent("applied", "Deployment/web")
	lease := "Lease/" + s.names("Lease")[0]
	s.edit(lease, "spec: {holderIdentity: somebody-else, leaseDurationSeconds: 3600}")
	run.wait().fails("lease")
	s.present("ConfigMap/old")
	s.expect(lease, "spec.holderIdentity", "somebody-else")
}

func TestTakingOverAnUnownedObjectShowsInThePlan(t *testing.T) {
	s := begin(t)
	s.create(configMap("a", "k: v"))
	s.manifests(configMap("a", "k: v"))
	assert.NotEmpty(t, s.plan().is("update ConfigMap/a").change("ConfigMap/a").Reason)
	uid := s.uid("ConfigMap/a")
	s.apply()
	assert.Equal(t, uid, s.uid("ConfigMap/a"))
	s.manifests(configMap("b"))
	s.apply("--force-prune").reports("deleted ConfigMap/a")
}

func TestOthersObjectsNeedAdopt(t *testing.T) {
	t.Parallel()
	for owner, marks := range map[string]string{
		"Helm":    `{labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: theirs, meta.helm.sh/release-namespace: $NS}}`,
		"Argo CD": `{annotations: {argocd.argoproj.io/tracking-id: "theirs:/ConfigMap:$NS/a"}}`,
		"Flux":    `{labels: {kustomize.toolkit.fluxcd.io/name: theirs, kustomize.toolkit.fluxcd.io/namespace: flux-system}}`,
	} {
		t.Run(owner, func(t *testing.T) {
			s := begin(t)
			s.create(with(configMap("a", "k: v"), "metadata: "+marks))
			s.manifests(configMap("a", "k: v"), configMap("witness"))
			s.tryApply().fails(owner, "--adopt")
			s.tryApply("--force-conflicts").fails("--adopt")
			s.tryDelete()
			s.present("ConfigMap/a")
			s.absent("ConfigMap/witness")
			s.apply("--adopt")
			s.settled()
		})
	}
}

func TestHelmsLabelAloneIsNoOwner(t *testing.T) {
	s := begin(t)
	rendered := with(configMap("a"), "metadata: {labels: {app.kubernetes.io/managed-by: Helm}}")
	s.create(rendered)
	s.install(rendered)
}

func TestObjectAdoptedByAnotherInstallationIsNoLongerOurs(t *testing.T) {
	s := begin(t)
	s.install(configMap("moves"), configMap("also-moves"), configMap("stays"))
	taker := s.other("taker")
	taker.manifests(configMap("moves"), configMap("also-moves"))
	taker.tryApply().fails("--adopt")
	taker.apply("--adopt")

	s.tryApply().fails("--adopt")
	s.install(configMap("stays"))
	s.uninstall().ok()
	s.present("ConfigMap/moves", "ConfigMap/also-moves")
	taker.settled()
}

func TestUnnamedRunDoesNotStripMembership(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: v"))
	id := s.membership("ConfigMap/a")
	s.write("hotfix.yaml", configMap("a", "k: fixed"))
	s.tryApply("-f", "hotfix.yaml", "-n", "$NS")
	assert.Equal(t, id, s.membership("ConfigMap/a"))
}

func TestNamespaceAndCRDThatWereThereBeforeAreReleased(t *testing.T) {
	s := begin(t)
	s.create(namespace("$NS-x"), widgetCRD())
	s.install(namespace("$NS-x"), widgetCRD(), configMap("a"))
	s.install(widgetCRD(), configMap("a"))
	s.uninstall("--allow-cascade").ok()
	s.present("Namespace/$NS-x", widgets)
	assert.Empty(t, s.membership("Namespace/$NS-x")+s.membership(widgets))
}

func TestNamespaceThatWasThereBeforeIsReleasedEvenAfterAKill(t *testing.T) {
	s := begin(t)
	s.create(namespace("$NS-x"))
	s.manifests(namespace("$NS-x"), with(deployment("web"), neverReady))
	run := s.startApply()
	run.untilEvent("applied", "Namespace/$NS-x")
	require.NoError(t, run.cmd.Process.Kill())
	run.wait()
	s.dropLock()
	s.apply("--wait=false")
	s.uninstall().ok()
	s.present("Namespace/$NS-x")
}

// dropLock stands for the wait until a dead run's lock lapses.
func (s *scene) dropLock() {
	s.must(s.request("DELETE", "Lease/"))
}

// beforeWrite runs an outside action once, just before kx's first write to a path with that ending arrives.
func (s *scene) beforeWrite(suffix string, action func()) {
	var once sync.Once
	s.proxied().Intercept(func(r proxy.Request) proxy.Fault {
		if r.Write() && strings.HasSuffix(r.Path, s.expand(suffix)) {
			once.Do(action)
		}
		return proxy.Pass
	})
}
