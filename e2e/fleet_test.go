package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// useContexts gives the scene a kubeconfig with a context for each scene's cluster. The current one is the scene's own.
func (s *scene) useContexts(scenes map[string]*scene) {
	merged := clientcmdapi.NewConfig()
	for name, other := range scenes {
		config := must(clientcmd.LoadFromFile(other.cp.Kubeconfig()))
		current := config.Contexts[config.CurrentContext]
		merged.Clusters[name], merged.AuthInfos[name] = config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
		merged.Contexts[name] = (&clientcmdapi.Context{Cluster: name, AuthInfo: name})
		if other.cp == s.cp {
			merged.CurrentContext = name
		}
	}
	s.kubeconfig = filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s, clientcmd.WriteToFile(*merged, s.kubeconfig))
}

// beginTwo gives a scene on the shared control plane, and one with the same namespace on another.
func beginTwo(t *testing.T) (first, second *scene) {
	second = beginAlone(t, apiServerOnly)
	first = onShared(t)
	second.ns = first.ns
	second.create(namespace("$NS"))
	return first, second
}

func TestSeveralClustersInOneCommand(t *testing.T) {
	eu, us := beginTwo(t)
	s := eu
	s.useContexts(map[string]*scene{"eu": eu, "us": us})
	s.project("vars: {size: small}", "environments:", "  prod-eu: {context: eu}", "  prod-us: {context: us, vars: {size: large}}",
		"  dev: {context: laptop}", "  bare: {}",
		"sources: [{name: app, path: app.yaml}, {name: setup, path: setup.yaml, environments: [prod-eu]}]",
		`transforms: [{use: set-labels, with: {size: "${size}"}, select: {name: sized}}]`)
	s.manifests(configMap("same"), configMap("sized"))
	s.write("setup.yaml", with(job("setup"), failing))

	s.tryApply().fails("--env", "prod-eu, prod-us, dev")
	s.tryApply("--env", "dev").fails(`context "laptop"`)
	s.tryApply("--env", "bare").fails("names no context")
	s.tryApply("--env", "prod-*", "--context", "eu").fails("one cluster")
	shown := s.kx("plan", "--env", "prod-*").ok().says("all 2 environments", `prod-us (context "us")`)
	assert.Equal(t, 1, strings.Count(shown.stdout, "/same"), shown)
	assert.Empty(t, eu.names("Secret"))

	s.tryApply("--env", "prod-*").fails("prod-eu: 1 failed", "not started")
	us.absent("ConfigMap/same", "Secret/kx-app", "Lease/kx-app")

	s.write("setup.yaml", configMap("setup"))
	run := s.apply("--env", "prod-eu", "--env", "prod-us", "--parallel", "2")
	assert.ElementsMatch(t, []any{"prod-eu", "prod-us"}, gjson.Get(run.stdout, `..#(event=="summary")#.environment`).Value())
	eu.expect("ConfigMap/sized", "metadata.labels.size", "small")
	us.expect("ConfigMap/sized", "metadata.labels.size", "large")
	s.kx("plan", "--env", "prod-us", "--context", "eu").fails(`belongs to the environment "prod-eu"`)

	us.remove("ConfigMap/same")
	s.kx("status", "--env", "prod-*", "--exit-code").exits(2).says("prod-eu  3 ready", "prod-us  1 missing, 1 ready")
	s.kx("drift", "--env", "prod-*").exits(2).says("prod-eu  No drift", "prod-us  Drift")
	assert.Len(t, gjson.Get(s.kx("history", "--env", "prod-us", "-o", "json").ok().stdout, "revisions").Array(), 1)

	s.tryDelete("--env", "prod-*").ok()
	eu.absent("Secret/kx-app")
	us.absent("Secret/kx-app")
}
