package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// childOf makes a live ConfigMap the owner of a document's object.
func (s *scene) childOf(owner, document string) string {
	return with(document, fmt.Sprintf(`{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]}}`, owner, s.uid("ConfigMap/"+owner)))
}

func TestPruneSparesWhatItsObjectOwnsAndIsKept(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(configMap("a"), configMap("parent"))
	s.create(s.childOf("parent", configMap("child")), s.childOf("parent", configMap("sibling")))
	s.create(s.childOf("child", with(configMap("grandchild"), kept)))
	s.manifests(configMap("a"))
	s.plan().is("delete ConfigMap/parent").says("takes along", "sibling", "leaves", "grandchild")
	s.apply()
	s.awaitGone("ConfigMap/child")
	s.awaitGone("ConfigMap/sibling")
	s.expect("ConfigMap/grandchild", "metadata.ownerReferences.#", "")
	s.present("ConfigMap/grandchild")
}

func TestOwnedDataGoesOnlyIfNamedAndAllowed(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(configMap("a"), configMap("parent"))
	s.create(s.childOf("parent", claim("early")))
	s.manifests(configMap("a"))
	s.plan().is("keep PersistentVolumeClaim/early", "delete ConfigMap/parent")

	s.kx("plan", "--allow-cascade", "--out", "plan.kx").ok().says("early")
	s.create(s.childOf("parent", claim("late")))
	s.tryApply("--plan", "plan.kx").fails("late", "did not name")
	s.present("ConfigMap/parent", "PersistentVolumeClaim/early")

	s.apply("--allow-cascade")
	s.awaitGone("PersistentVolumeClaim/late")
}

func TestReplacedStatefulSetKeepsItsClaimsAndPods(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	database := func(policy string) string {
		return with(deployment("db"), `{kind: StatefulSet, spec: {podManagementPolicy: `+policy+`, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
			volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)
	}
	s.install(configMap("a"), database("OrderedReady"))
	s.awaitField("PersistentVolumeClaim/data-db-0", "metadata.ownerReferences.0.kind", "StatefulSet")
	data, pod := s.uid("PersistentVolumeClaim/data-db-0"), s.uid("Pod/db-0")

	s.manifests(configMap("a"), database("Parallel"))
	s.apply("--replace-immutable")
	assert.Equal(t, []string{data, pod}, []string{s.uid("PersistentVolumeClaim/data-db-0"), s.uid("Pod/db-0")})
	s.present("PersistentVolumeClaim/data-db-0")
}

func TestAccidentIsNoWishToPrune(t *testing.T) {
	s := begin(t)
	s.project("lint: {disable: [no-objects]}", "sources: [{name: app, path: manifests}]")
	for _, name := range []string{"a", "b", "c"} {
		s.write("manifests/"+name+".yaml", configMap(name))
	}
	s.apply()

	require.NoError(t, os.Truncate(filepath.Join(s.dir, "manifests/b.yaml"), 0))
	s.tryApply().fails("b.yaml", "--force-prune")
	s.present("ConfigMap/b")
	s.apply("--force-prune").reports("deleted ConfigMap/b")

	require.NoError(t, os.Remove(filepath.Join(s.dir, "manifests/c.yaml")))
	s.apply().reports("deleted ConfigMap/c")
}

func TestAnotherProjectUnderTheSameNameIsRefused(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"))
	rival := s.other("app")
	rival.manifests(configMap("b"))
	rival.tryApply().fails("none of the objects of installation", "--force-prune")
	s.present("ConfigMap/a")
}

func TestUnnamedDeleteTakesOnlyWhatKxApplied(t *testing.T) {
	s := begin(t)
	s.write("mine.yaml", configMap("mine"))
	s.apply("-f", "mine.yaml", "-n", "$NS")
	s.create(configMap("theirs"))
	s.manifests(configMap("mine"), configMap("theirs"))
	s.tryDelete("-f", "app.yaml", "-n", "$NS").ok().says("never applied")
	s.absent("ConfigMap/mine")
	s.present("ConfigMap/theirs")
}

func TestInputMayNotHoldTheInventoryOrTheLock(t *testing.T) {
	s := begin(t)
	for _, reserved := range []string{secret("kx-app"), document("coordination.k8s.io/v1", "Lease", "kx-app", "")} {
		s.manifests(configMap("a"), reserved)
		s.tryApply().fails("kx-app", "inventory, history or lease")
	}
	s.absent("ConfigMap/a")
}

func TestLabelledObjectThatTheInventoryLacksIsMentioned(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"), serviceAccount("stray"))
	s.remove("Secret/kx-app")
	s.install(configMap("a")).says("stray", "not in its inventory")
	s.present("ServiceAccount/stray")
}
