package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/proxy"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// vendor gives -f flags for paths in the corpus.
func vendor(t testing.TB, paths ...string) []string {
	var args []string
	for _, path := range paths {
		args = append(args, "-f", testenv.Corpus(t, filepath.FromSlash(path)))
	}
	return args
}

// These three hold custom resources beside their CRDs.
var (
	calico324      = []string{"calico-2022-v3.24/custom-resources.yaml", "calico-2022-v3.24/tigera-operator.yaml"}
	aadPodIdentity = []string{"aad-pod-identity"}
	kubePrometheus = []string{"kube-prometheus"}
)

// beginVendor starts no control plane where the corpus is absent.
func beginVendor(t *testing.T, o controlplane.Options) *scene {
	testenv.Corpus(t)
	return beginAlone(t, o)
}

func (s *scene) installsFromNothing(inputs []string, applyFlags ...string) {
	s.Helper()
	p := s.plan(inputs...)
	require.NotEmpty(s, p.Changes)
	for _, c := range p.Changes {
		assert.Equal(s, "create", c.Action, "%s %s", c.Kind, c.Name)
		assert.NotEqual(s, "none", c.Checked, "%s %s", c.Kind, c.Name)
	}
	s.apply(append(applyFlags, inputs...)...)
	assert.Len(s, s.plan(inputs...).is().Changes, len(p.Changes))
}

func TestCorpusCalicoInstallsThenUpgrades(t *testing.T) {
	s := beginVendor(t, controlplane.Options{})
	current := append(vendor(t, "calico/tigera-operator.yaml", "calico/custom-resources.yaml"), "--name", "calico")
	p := s.plan(current...)
	p.says("warning", "tigera-operator")
	for _, c := range p.Changes {
		assert.Equal(t, c.APIVersion == "operator.tigera.io/v1", c.Action == "deferred", "%s %s is %s", c.Kind, c.Name, c.Action)
	}
	assert.Contains(t, p.change("Installation/default").Reason, "tigera-operator")

	s.installsFromNothing(append(vendor(t, calico324...), "--name", "calico"))

	// The operator's group is served now, and two of its kinds are new.
	p = s.plan(append(current, "--prune=false")...)
	assert.Equal(t, "deferred", p.change("Goldmane/default").Action)
	assert.Equal(t, "deferred", p.change("Whisker/default").Action)
}

func TestCorpusAADPodIdentity(t *testing.T) {
	beginVendor(t, controlplane.Options{}).installsFromNothing(vendor(t, aadPodIdentity...))
}

func TestCorpusKubePrometheus(t *testing.T) {
	// Its APIService has no backend here.
	beginVendor(t, controlplane.Options{}).installsFromNothing(vendor(t, kubePrometheus...), "--wait=false")
}

func TestCorpusKubectlNeitherPlansNorInstallsThose(t *testing.T) {
	testenv.Need(t, "kubectl")
	s := beginVendor(t, apiServerOnly)
	for _, bundle := range [][]string{calico324, aadPodIdentity, kubePrometheus} {
		inputs := append(vendor(t, bundle...), "-R", "--server-side")
		// Status 1 would mean that there are differences.
		s.kubectl(append([]string{"diff"}, inputs...)...).exits(2)
		s.kubectl(append([]string{"apply"}, inputs...)...).fails("no matches for kind")
	}
}

func TestCorpusCalico2022NeedsItsPodSecurityPolicyDropped(t *testing.T) {
	s := beginVendor(t, controlplane.Options{})
	inputs := vendor(t, "calico-2022")
	requests := s.proxied()
	s.tryApply(inputs...).fails("PodSecurityPolicy", "tigera-operator.yaml:")
	assert.Empty(t, proxy.Writes(requests.Take()))
	s.installsFromNothing(append(inputs, "-t", "drop,select.kind=PodSecurityPolicy"))
}

func TestCorpusAddOnsInstallWithTheirSamples(t *testing.T) {
	cp := beginVendor(t, controlplane.Options{}).cp
	for name, extra := range map[string][]string{
		"kyverno": nil, "vpa": nil, "ingress-nginx": nil, "istio-operator": {"-f", "app.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, cp)
			s.manifests(namespace("istio-system"))
			inputs := append(append(vendor(t, name), extra...), "--name", name)
			s.apply(inputs...)
			if name == "ingress-nginx" && cp.HasControllers() {
				s.awaitGone("Job/ingress-nginx/ingress-nginx-admission-create")
				s.awaitGone("Job/ingress-nginx/ingress-nginx-admission-patch")
			}
			require.NotEmpty(t, s.plan(inputs...).is().Changes)
		})
	}
}
