package e2e

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/actors"
	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

var operators = flag.String("operators", "", "the `folder` with the real operators' programs, which make operators builds")

// withRealOperator gives the test a control plane of its own, on which those images run as processes.
func withRealOperator(t *testing.T, processes map[string]actors.Process) *scene {
	if *operators == "" {
		t.Skip("`make operators` builds the real operators and runs this test")
	}
	s, logs := beginAlone(t, controlplane.Options{}), t.TempDir()
	s.cp.NeedControllers(t)
	stop := actors.StartProcesses(s.cp, logs, processes)
	t.Cleanup(func() {
		stop()
		if !t.Failed() {
			return
		}
		for _, file := range must(filepath.Glob(filepath.Join(logs, "*.log"))) {
			log := readFile(t, file)
			t.Logf("the end of %s:\n%s", filepath.Base(file), log[max(0, len(log)-4000):])
		}
	})
	return s
}

// vendorFile returns a path in the module that an operator was built from, so that its manifests fit its version.
func vendorFile(t *testing.T, module, path string) string {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module)
	list.Dir = filepath.Join(testenv.Root(t), "internal", "testing", "operators")
	dir, err := list.Output()
	require.NoError(t, err)
	return filepath.Join(strings.TrimSpace(string(dir)), path)
}

func TestRealOperatorsCertManager(t *testing.T) {
	if !actors.CanServeServices() {
		t.Skip("this machine cannot listen on a Service's address")
	}
	program := filepath.Join(*operators, "cert-manager")
	s := withRealOperator(t, map[string]actors.Process{
		"quay.io/jetstack/cert-manager-controller": {Command: []string{program, "controller"}},
		"quay.io/jetstack/cert-manager-cainjector": {Command: []string{program, "cainjector"}},
		"quay.io/jetstack/cert-manager-webhook":    {Command: []string{program, "webhook"}, ListenFlag: "--listen"},
	})
	// Only root may listen on port 443, so the two patches move the webhook.
	s.project(fmt.Sprintf(`vars: {tag: v1}
sources:
  - name: cert-manager
    helm: {chart: %q, release: cert-manager, values: {crds: {enabled: true, keep: false}, global: {leaderElection: {namespace: $NS}}}}
    transforms:
      - {use: set-image, with: {newTag: "${tag}"}}
      - use: patch
        select: {kind: Service, name: cert-manager-webhook}
        with: {patch: [{op: replace, path: /spec/ports/0/port, value: 10250}]}
      - use: patch
        select: {kind: "*WebhookConfiguration"}
        with: {patch: [{op: add, path: /webhooks/0/clientConfig/service/port, value: 10250}]}
  - {name: app, path: app.yaml}`, vendorFile(t, "github.com/cert-manager/cert-manager", "deploy/charts/cert-manager")))
	certificate := func(name, issuer, spec string) string {
		return document("cert-manager.io/v1", "Certificate", name, fmt.Sprintf(`spec: {secretName: %s, issuerRef: {name: %s}, %s}`, name, issuer, spec))
	}
	authority := []string{
		document("cert-manager.io/v1", "Issuer", "self-signed", "spec: {selfSigned: {}}"),
		certificate("authority", "self-signed", "isCA: true, commonName: authority"),
		document("cert-manager.io/v1", "Issuer", "own", "spec: {ca: {secretName: authority}}"),
	}

	s.install(append(authority, certificate("shop", "own", "dnsNames: [shop.example.com]"))...)
	assert.Equal(t, []string{"shop.example.com"}, s.issued("Secret/shop").DNSNames, "exit 0 means that the certificate is there")
	s.settled()

	s.manifests(append(authority, certificate("shop", "own", "dnsNames: [shop.example.com], duration: 1m"))...)
	s.kx("plan").fails("webhook.cert-manager.io", "duration")

	s.manifests(append(authority, certificate("shop", "own", "dnsNames: [shop.example.com, www.example.com]"))...)
	s.apply("--var", "tag=v2")
	assert.Equal(t, []string{"shop.example.com", "www.example.com"}, s.issued("Secret/shop").DNSNames)
	assert.Equal(t, "authority", s.issued("Secret/shop").Issuer.CommonName)
	s.settled("--var", "tag=v2")

	s.uninstall().ok()
	assert.Empty(t, s.names("CustomResourceDefinition"))
	assert.Empty(t, s.names("ValidatingWebhookConfiguration"))
	assert.Empty(t, s.names("Deployment"))
	s.present("Secret/shop") // cert-manager does not own it, and neither does kx
}

func (s *scene) issued(secret string) *x509.Certificate {
	s.Helper()
	block, _ := pem.Decode(must(base64.StdEncoding.DecodeString(s.field(secret, `data.tls\.crt`))))
	require.NotNil(s, block)
	return must(x509.ParseCertificate(block.Bytes))
}

func TestRealOperatorsPrometheus(t *testing.T) {
	s := withRealOperator(t, map[string]actors.Process{
		"quay.io/prometheus-operator/prometheus-operator": {Command: []string{filepath.Join(*operators, "operator")}, ListenFlag: "--web.listen-address"},
	})
	s.project(fmt.Sprintf(`vars: {tag: v1}
sources:
  - name: operator
    path: %q
    transforms: [{use: set-namespace, with: {namespace: $NS}}, {use: set-image, with: {newTag: "${tag}"}}]
  - {name: app, path: app.yaml}`, vendorFile(t, "github.com/prometheus-operator/prometheus-operator", "bundle.yaml")))
	server := func(kind string, replicas int) string {
		return annotated(document("monitoring.coreos.com/v1", kind, "main", fmt.Sprintf("spec: {replicas: %d}", replicas)), "kx/wait-for", "condition=Available")
	}

	s.install(server("Prometheus", 1), server("Alertmanager", 1))
	s.expect("StatefulSet/prometheus-main", "status.replicas", "1")
	s.expect("StatefulSet/alertmanager-main", "status.replicas", "1")
	s.settled()

	s.manifests(server("Prometheus", 2))
	s.apply("--var", "tag=v2")
	s.expect("StatefulSet/prometheus-main", "spec.replicas", "2")
	s.awaitGone("StatefulSet/alertmanager-main")
	s.settled("--var", "tag=v2")

	s.uninstall().ok()
	assert.Empty(t, s.names("CustomResourceDefinition"))
	assert.Empty(t, s.names("Deployment"))
	s.awaitGone("StatefulSet/prometheus-main")
}
