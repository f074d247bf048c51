package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSavedPlanRunsWithoutItsSources(t *testing.T) {
	s := begin(t)
	s.install(configMap("changed", "k: old"), configMap("removed"), deployment("web"))
	s.manifests(configMap("changed", "k: new"), configMap("added"), with(deployment("web"), "spec: {replicas: 2}"))
	s.write("saved.plan", "readable by all")
	s.kx("plan", "--out", "saved.plan", "-t", "set-labels,via=transform").ok()
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(filepath.Join(s.dir, "saved.plan"))).Mode().Perm())

	s.edit("Deployment/web", "status: {collisionCount: 1}", "status")
	s.manifests("broken: [")
	require.NoError(t, os.Remove(filepath.Join(s.dir, "kx.yaml")))
	s.apply("--plan", "saved.plan")
	s.expect("ConfigMap/changed", "data.k", "new")
	s.expect("ConfigMap/added", "metadata.labels.via", "transform")
	s.expect("Deployment/web", "status.readyReplicas", "2")
	s.absent("ConfigMap/removed")

	s.tryApply("--plan", "saved.plan").fails()
}

func TestSavedPlanCarriesDeferredObjectsAndUnknownValues(t *testing.T) {
	t.Parallel()
	for example, object := range map[string]string{"operator-crds": "AccessPolicy/$NS-x/deny-all", "service-address": "ConfigMap/$NS-x/endpoints"} {
		t.Run(example, func(t *testing.T) {
			s := begin(t)
			s.example(example)
			s.kx("plan", "--out", "saved.plan").ok()
			s.apply("--plan", "saved.plan")
			s.present(object)
			s.settled()
		})
	}
}

func TestStalePlanIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		since func(*scene)
		word  string
	}{
		"edited":  {func(s *scene) { s.edit("ConfigMap/changed", "data: {theirs: x}") }, "changed"},
		"deleted": {func(s *scene) { s.remove("ConfigMap/changed") }, "changed"},
		"recreated alike": {func(s *scene) {
			s.remove("ConfigMap/changed")
			s.create(configMap("changed", "k: old"))
		}, "changed"},
		"created by another":    {func(s *scene) { s.create(configMap("added")) }, "added"},
		"marked to keep":        {func(s *scene) { s.edit("ConfigMap/removed", kept) }, "removed"},
		"unchanged one drifted": {func(s *scene) { s.edit("ConfigMap/same", "data: {k: drift}") }, "same"},
		"another run came between": {func(s *scene) {
			s.install(configMap("changed", "k: old"), configMap("removed"), configMap("same", "k: v"), configMap("newer"))
		}, "plan"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(configMap("changed", "k: old"), configMap("removed"), configMap("same", "k: v"))
			s.manifests(configMap("changed", "k: new"), configMap("added"), configMap("same", "k: v"), configMap("witness"))
			s.kx("plan", "--out", "saved.plan").ok()
			c.since(s)
			s.tryApply("--plan", "saved.plan").fails(c.word)
			s.absent("ConfigMap/witness")
			s.present("ConfigMap/removed")
		})
	}
}

func TestSavedPlanRechecksWhatANamespaceWouldTakeAlong(t *testing.T) {
	s := begin(t)
	s.install(namespace("$NS-x"), configMap("a"))
	s.manifests(configMap("a"))
	s.kx("plan", "--out", "saved.plan").ok()
	s.create(in("$NS-x", configMap("theirs")))
	s.tryApply("--plan", "saved.plan").fails("theirs")
	s.present("Namespace/$NS-x")
}

func TestSavedPlanIsForOneCluster(t *testing.T) {
	elsewhere := beginAlone(t, apiServerOnly)
	s := onShared(t)
	elsewhere.create(namespace(s.ns))
	s.manifests(configMap("a"))
	s.kx("plan", "--out", "saved.plan").ok()
	s.kx(unattended("apply", "--plan", "saved.plan", "--kubeconfig", elsewhere.kubeconfig)...).fails("cluster")
	elsewhere.absent("ConfigMap/" + s.ns + "/a")

	// The same cluster at another address is still the same cluster.
	s.proxied()
	s.apply("--plan", "saved.plan")
}

func TestDamagedPlanIsRefused(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	s.kx("plan", "--out", "saved.plan").ok()
	whole := s.read("saved.plan")
	for _, content := range []string{"", whole[:len(whole)/2], configMap("a"), s.plan().stdout} {
		s.write("damaged.plan", content)
		s.tryApply("--plan", "damaged.plan").fails("damaged.plan")
	}
	s.tryApply("--plan", "saved.plan", "-f", "app.yaml").fails("--plan")
	s.absent("ConfigMap/a")
}

func TestPlanWithSecretsIsEncryptedOrRefused(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][2]string{
		"identity":   {must(age.GenerateX25519Identity()).String(), must(age.GenerateX25519Identity()).String()},
		"passphrase": {"correct horse battery staple", "another passphrase altogether"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.manifests(secret("db", "password: "+password))
			s.kx("plan", "--out", "saved.plan").fails("KX_PLAN_KEY", "--allow-plaintext-secrets")
			assert.NoFileExists(t, filepath.Join(s.dir, "saved.plan"))
			s.kx("plan", "--out", "plain.plan", "--allow-plaintext-secrets").ok()

			s.env = []string{"KX_PLAN_KEY=" + keys[0]}
			s.kx("plan", "--out", "saved.plan").ok().omits(keys[0])
			assert.NotContains(t, s.read("saved.plan"), encoded(password))
			for _, wrong := range []string{"", keys[1]} {
				s.env = []string{"KX_PLAN_KEY=" + wrong}
				s.tryApply("--plan", "saved.plan").fails("KX_PLAN_KEY")
			}
			s.env = []string{"KX_PLAN_KEY=" + keys[0]}
			s.apply("--plan", "saved.plan").hides(password)
			s.expect("Secret/db", "data.password", encoded(password))
		})
	}
}
