package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestPlatformExample(t *testing.T) {
	testenv.Need(t, "sops")
	us := beginAlone(t, controlplane.Options{})
	eu := onShared(t)
	s := *eu
	s.copyExamples()
	s.dir = filepath.Join(s.dir, "examples", "platform")
	s.useContexts(map[string]*scene{"prod-eu": eu, "prod-us": us})
	eu.ns, us.ns = "default", "default"
	const password = "correct-horse-battery"

	s.kx("render", "--env", "dev").ok().says("name: debug", "tier: test")
	s.kx("lint", "--env", "prod-eu", "-o", "json").ok().says("not-decrypted")
	s.tryApply("--env", "prod-*").fails("secrets/prod.enc.yaml", "cannot be decrypted")
	s.env = append(s.env, "SOPS_AGE_KEY_FILE=secrets/demo-key.txt")

	example := s.read("kx.yaml")
	s.write("broken.yaml", with(job("broken"), failing))
	s.write("kx.yaml", strings.Replace(example, "\nsources:\n", "\nsources:\n  - {path: broken.yaml, environments: [prod-eu]}\n", 1))
	s.tryApply("--env", "prod-*").fails("not started").hides(password)
	us.absent("Namespace/mesh-system", "Secret/kx-platform", "Secret/shop")

	s.write("kx.yaml", example)
	s.apply("--env", "prod-*").hides(password)
	for cluster, replicas := range map[*scene]string{eu: "3", us: "2"} {
		cluster.expect("Deployment/shop", "spec.replicas", replicas)
		cluster.expect("Deployment/shop", "spec.template.metadata.labels.tier", "production")
		cluster.expect("Secret/shop", "data.password", encoded(password))
		cluster.absent("ConfigMap/debug")
	}
	s.kx("plan", "--env", "prod-*", "--detailed-exitcode").ok()
	s.kx("plan", "--env", "dev", "--context", "prod-eu").fails(`belongs to the environment "prod-eu"`)
}
