package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/proxy"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

func TestApplyIsServerSideAndReportsEachObject(t *testing.T) {
	s := begin(t)
	s.manifests(deployment("web"), configMap("a", "k: v"))
	r := s.apply("-f", "app.yaml", "-n", "$NS").reports("applied Deployment/web", "ready Deployment/web").reports("applied ConfigMap/a")
	for _, event := range r.events() {
		if event.Get("object").Exists() {
			assert.False(t, event.Get("time").Time().IsZero(), event.Raw)
			assert.Equal(t, s.ns, event.Get("object.namespace").String())
		}
	}
	assert.True(t, r.summary().Get("counts").IsObject())
	s.expect("ConfigMap/a", "metadata.managedFields.#.manager", `["kx"]`)
	s.expect("ConfigMap/a", "metadata.managedFields.0.operation", "Apply")
	assert.NotContains(t, s.get("ConfigMap/a").Raw, lastApplied)
	s.expect("Deployment/web", "status.readyReplicas", "1")
	assert.Empty(t, s.names("Secret"), "an unnamed run keeps no inventory")

	requests := s.proxied()
	s.apply("-f", "app.yaml", "-n", "$NS").reports("unchanged ConfigMap/a").reports("unchanged Deployment/web")
	assert.Empty(t, proxy.Writes(requests.Take()))
}

func TestWithoutATerminalYesIsNeeded(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	s.kx("apply").fails("--yes")
	s.absent("ConfigMap/a")
	s.apply()
	s.kx("delete").fails("--yes")
	s.present("ConfigMap/a")
}

func TestLargeConfigMapWithLargeLastApplied(t *testing.T) {
	s := begin(t)
	for _, letter := range []string{"a", "b"} {
		value := strings.Repeat(letter, 900_000)
		s.install(annotated(configMap("big", "dashboard: "+value), lastApplied, value))
		assert.True(t, s.field("ConfigMap/big", "data.dashboard") == value)
		assert.False(t, strings.Contains(s.get("ConfigMap/big").Raw, lastApplied))
	}
	s.settled()
}

func TestAnObjectWaitsOnlyForItsOwnDependencies(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "slow")
	s.manifests(deployment("slow"), dependsOn(configMap("after-slow"), "apps/namespaces/$NS/Deployment/slow"),
		deployment("quick"), dependsOn(configMap("after-quick"), "apps/namespaces/$NS/Deployment/quick"))
	// With one worker, this also shows that a wait holds none.
	run := s.startApply("--concurrency=1")
	run.untilEvent("applied", "ConfigMap/after-quick")
	s.absent("ConfigMap/after-slow")
	release()
	run.wait().ok().reports("ready Deployment/slow", "applied ConfigMap/after-slow")
}

func TestAFailureSkipsOnlyItsDependents(t *testing.T) {
	s := begin(t)
	s.install(anchor, configMap("old"))
	s.manifests(anchor, with(job("broken"), failing), configMap("bystander"), deployment("web"),
		dependsOn(configMap("child"), "batch/namespaces/$NS/Job/broken"),
		dependsOn(configMap("grandchild"), "/namespaces/$NS/ConfigMap/child"),
		dependsOn(configMap("after-web"), "apps/namespaces/$NS/Deployment/web"))
	r := s.tryApply().fails().reports("failed Job/broken", "skipped ConfigMap/child").reports("skipped ConfigMap/grandchild")
	assert.False(t, r.summary().Get("ok").Bool())
	s.absent("ConfigMap/child", "ConfigMap/grandchild")
	s.present("ConfigMap/bystander", "ConfigMap/after-web", "ConfigMap/old")

	// What the failed run made is tracked, and what it did not prune still is.
	s.install(anchor, configMap("fresh"))
	s.absent("Job/broken", "ConfigMap/bystander", "ConfigMap/after-web", "ConfigMap/old")
}

// becomeUser makes kx act as a user with one Role or ClusterRole, which must allow listing ConfigMaps.
func (s *scene) becomeUser(kind, resources, verbs string) {
	s.create(role(kind, "$NS", `"", apps, coordination.k8s.io, `+rbac, resources, verbs), binding(kind, "$NS", "{kind: User, name: $NS}"))
	s.connect(s.cp.User(s.ns))
	s.eventually("the user's rights", func() bool {
		_, err := s.send(s.request("GET", "ConfigMap/").SetHeader("Impersonate-User", s.ns))
		return err == nil
	})
}

func TestUserWhoMayNotWatch(t *testing.T) {
	s := begin(t)
	s.becomeUser("Role", "configmaps, secrets, deployments, leases", "get, list, create, update, patch, delete")
	s.install(deployment("web")).reports("ready Deployment/web")
	s.uninstall().ok()
	s.absent("Deployment/web")
}

func TestUserWithRightsInOneNamespace(t *testing.T) {
	s := begin(t)
	s.becomeUser("Role", "configmaps, secrets, services, serviceaccounts, deployments, leases, roles, rolebindings",
		"get, list, watch, create, update, patch, delete")

	// Only an administrator may bind a role that does not exist yet, even in a dry run.
	app := []string{
		binding("Role", "reader", "{kind: ServiceAccount, name: web}"), role("Role", "reader", `""`, "configmaps", "get"),
		with(deployment("web"), "spec: {template: {spec: {serviceAccountName: web}}}"), serviceAccount("web"), service("web", "ClusterIP"),
	}
	s.install(append(app, configMap("old"))...).reports("applied Role/reader", "applied RoleBinding/reader")
	s.settled()
	s.install(app...).reports("deleted ConfigMap/old")
	s.kx("status", "--detail").ok().says("web")

	s.manifests(append(app, in("default", configMap("$NS")))...)
	s.tryApply().fails("forbidden")
	s.uninstall().ok()
	s.absent("Deployment/web", "Role/reader", "Service/web")
	assert.Empty(t, s.names("Secret"))
}

func TestTransformedObjectsAreWhatIsApplied(t *testing.T) {
	s := begin(t)
	s.write("fix.star", "def transform(obj):\n    obj['data']['by'] = 'starlark'")
	s.manifests(configMap("a", "k: v"))
	s.apply("-t", "fix.star", "-t", "set-labels,team=shop")
	s.expect("ConfigMap/a", "data.by", "starlark")
	s.expect("ConfigMap/a", "metadata.labels.team", "shop")

	s.write("fail.star", "def transform(obj):\n    error('not today')")
	s.manifests(configMap("b"))
	s.tryApply("-t", "fail.star").fails("not today")
	s.tryApply("--check", "fail.star").fails("not today")
	s.absent("ConfigMap/b")
	s.present("ConfigMap/a")
}

func TestManifestsFromStdin(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	s.startProgram("sh", "-c", `"$0" apply --yes -n $NS -f - <app.yaml`, testenv.Kx(t)).wait().ok()
	s.present("ConfigMap/a")
}

func TestInterruptSaysWhatWasDone(t *testing.T) {
	s := begin(t)
	s.install(anchor, configMap("old"))
	release := s.cp.Hold(s.ns, "web")
	s.manifests(anchor, deployment("web"), dependsOn(configMap("later"), "apps/namespaces/$NS/Deployment/web"))
	run := s.startApply()
	run.untilEvent("applied", "Deployment/web")
	require.NoError(t, run.cmd.Process.Signal(os.Interrupt))

	r := run.wait().fails("interrupt").reports("skipped ConfigMap/later")
	assert.False(t, r.summary().Get("ok").Bool())
	s.absent("ConfigMap/later")
	s.present("ConfigMap/old")
	assert.False(t, s.locked())
	release()
	s.apply().reports("applied ConfigMap/later", "deleted ConfigMap/old")
}

// configMaps makes n of them, named cm-0 and so on.
func configMaps(n int, namespace string) []string {
	var documents []string
	for i := range n {
		documents = append(documents, in(namespace, configMap(fmt.Sprint("cm-", i), fmt.Sprintf("i: '%d'", i))))
	}
	return documents
}
