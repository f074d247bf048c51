package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

func TestPlanShowsFieldsAndWritesNothing(t *testing.T) {
	s := begin(t)
	s.install(configMap("changed", "a: old", "b: leaves"), configMap("same"), configMap("removed"))
	s.manifests(configMap("changed", "a: new", "c: arrives"), configMap("same"), configMap("added"))
	requests := s.proxied()

	p := s.plan().is("update ConfigMap/changed", "create ConfigMap/added", "delete ConfigMap/removed")
	assert.ElementsMatch(t, []difference{
		{Path: "data.a", Before: "old", After: "new"}, {Path: "data.b", Before: "leaves"}, {Path: "data.c", After: "arrives"},
	}, p.change("ConfigMap/changed").Diff)
	added := p.change("ConfigMap/added")
	assert.Equal(t, []string{"v1", s.ns, "app.yaml:5", "server"}, []string{added.APIVersion, added.Namespace, added.Source, added.Checked})
	s.kx("diff").ok().says("changed", "old", "new", "removed")
	s.kx("plan", "-o", "markdown").ok().says("changed", "```")
	assert.Empty(t, proxy.Writes(requests.Take()))
}

func TestDetailedExitCode(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"), configMap("b"))
	s.kx("plan", "--detailed-exitcode").exits(2)
	s.apply()
	s.kx("plan", "--detailed-exitcode").exits(0)
	s.manifests(configMap("a"))
	s.kx("plan", "--detailed-exitcode").exits(2)
	s.manifests(configMap("Not_A_Name"))
	s.kx("plan", "--detailed-exitcode").exits(1)
}

func TestPlanOfWhatTheServerCannotCheckYet(t *testing.T) {
	s := begin(t)
	s.manifests(widget("w", "size: 2"), in("$NS-x", configMap("c")), widgetCRD(), namespace("$NS-x"))
	p := s.plan().is("create Widget/w", "create ConfigMap/c", "create "+widgets, "create Namespace/$NS-x")
	assert.Equal(t, "schema", p.change("Widget/w").Checked)
	assert.Equal(t, "schema", p.change("ConfigMap/c").Checked)
	assert.Equal(t, "server", p.change(widgets).Checked)
	s.absent(widgets, "Namespace/$NS-x")
	s.apply()
	s.expect("Widget/w", "spec.size", "2")
	s.settled()
}

func TestServerDecidesWhatKxDoesNotKnow(t *testing.T) {
	s := begin(t)
	server := s.proxied()
	// By kx's data for this release, the field does not exist yet.
	server.ClaimVersion("v1.25.0")
	s.manifests(namespace("$NS-x"), in("$NS-x", with(deployment("a"), "spec: {template: {spec: {schedulingGates: [{name: later}]}}}")))
	s.plan().is("create Namespace/$NS-x", "create Deployment/a").omits("warning")

	// A release newer than kx's data may have relaxed a rule, but this one has not.
	server.ClaimVersion("v1.99.0")
	s.manifests(namespace("$NS-x"), in("$NS-x", with(deployment("a"), "spec: {replicas: -1}")))
	s.kx("plan").fails("spec.replicas")

	s.manifests(widgetCRD(), with(widget("a", "size: 1"), "metadata: {future: x}"))
	s.plan().says("warning", "future")
}

func TestInvalidInputWritesNothing(t *testing.T) {
	t.Parallel()
	duplicate := container(`image: app, env: [{name: TWICE, value: a}, {name: TWICE, value: b}]`)
	for name, c := range map[string]struct{ document, word string }{
		"broken YAML":                        {"{apiVersion: v1, kind: [}", "app.yaml:"},
		"no kind":                            {"{apiVersion: v1, metadata: {name: a}}", "kind"},
		"misspelt kind":                      {document("apps/v1", "Deploymnet", "a", ""), "Deployment"},
		"misspelt version":                   {with(deployment("a"), "apiVersion: apps/v2"), "apps/v1"},
		"removed kind":                       {document("policy/v1beta1", "PodSecurityPolicy", "a", ""), "PodSecurityPolicy"},
		"kind that nothing provides":         {document("nobody.$GROUP.example.org/v1", "Orphan", "a", ""), "Orphan"},
		"unknown field":                      {with(deployment("a"), "spec: {replica: 2}"), "replica"},
		"value that the server bars":         {with(deployment("a"), "spec: {replicas: -1}"), "replicas"},
		"the same in a new namespace":        {in("$NS-x", with(deployment("a"), "spec: {replicas: -1}")), "replicas"},
		"unknown field there":                {in("$NS-x", with(deployment("a"), "spec: {replica: 2}")), "did you mean replicas"},
		"unknown field of a container there": {in("$NS-x", with(deployment("a"), container("image: app, arg: [x]"))), "did you mean args"},
		"unknown value there":                {in("$NS-x", with(service("a", "Loadbalancer"))), "did you mean LoadBalancer"},
		"unknown value in a list there":      {in("$NS-x", with(claim("a"), "spec: {accessModes: [RWO]}")), "RWO"},
		"unknown metadata of a new kind":     {with(widget("a", "size: 1"), "metadata: {lables: {a: b}}"), "did you mean labels"},
		"duplicate list key":                 {with(deployment("a"), duplicate), "TWICE"},
		"absent namespace":                   {in("$NS-absent", configMap("a")), "$NS-absent"},
		"against the input's CRD":            {widget("a", "size: 0"), "size"},
		"unknown to the input's CRD":         {widget("a", "sise: 1"), "sise"},
		"differing repeat":                   {configMap("fine", "a: b"), "app.yaml:1"},
		"too large":                          {configMap("a", "big: "+strings.Repeat("x", 1100_000)), "ConfigMap"},
		"too large for a request":            {widget("a", "text: "+strings.Repeat("x", 3200_000)), "Widget"},
		"forged membership":                  {with(configMap("a"), "metadata: {labels: {"+partOf+": x}}"), "part-of"},
		"bad wait-for":                       {annotated(configMap("a"), "kx/wait-for", "cel=self.("), "wait-for"},
		"bad replace":                        {annotated(configMap("a"), "kx/replace", "sometimes"), "on-change"},
		"bad depends-on":                     {dependsOn(configMap("a"), "Deployment/db"), "depends-on"},
		"dangling depends-on":                {dependsOn(configMap("a"), "/namespaces/$NS/ConfigMap/nowhere"), "nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			requests := s.proxied()
			s.manifests(configMap("fine"), namespace("$NS-x"), widgetCRD("text: {type: string}"), c.document)
			r := s.kx("apply", "--yes", shortTimeout).fails("app.yaml:7", c.word)
			assert.Empty(t, r.stdout)
			for _, write := range proxy.Writes(requests.Take()) {
				assert.Contains(t, write.Path, "/leases", "only the lock may be written")
			}
			assert.Empty(t, s.names("Lease"))
		})
	}
}

func TestDiscoveryDecidesResourceAndScope(t *testing.T) {
	s := begin(t)
	crd := with(widgetCRD(), `{metadata: {name: gizmoi.$GROUP}, spec: {scope: Cluster, names: {kind: Gizmo, plural: gizmoi}}}`)
	gizmo := document("$GROUP/v1", "Gizmo", "g", "spec: {size: 1}")
	s.other("definitions").install(crd)
	s.manifests(gizmo)
	assert.Empty(t, s.plan().is("create Gizmo/g").change("Gizmo/g").Namespace)
	s.apply()
	s.settled()
}

func TestCRDThatDescribesNoFields(t *testing.T) {
	s := begin(t)
	crd := with(widgetCRD(), `spec: {versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`)
	s.install(widget("w", "any: {thing: [1, two], nothing: null, big: 9007199254740993}"), crd)
	assert.JSONEq(t, `{"thing": [1, "two"], "nothing": null, "big": 9007199254740993}`, s.field("Widget/w", "spec.any"))
	s.expect("Widget/w", "spec.any.big", "9007199254740993")
	s.settled()
}

func TestOfflinePlanNeedsNoKubeconfig(t *testing.T) {
	s := begin(t)
	s.example("operator-crds")
	s.kubeconfig = filepath.Join(s.dir, "absent")
	p := s.plan("--offline")
	assert.Equal(t, "Namespace", p.Changes[0].Kind)
	assert.Equal(t, "AccessPolicy", p.Changes[len(p.Changes)-1].Kind)
	assert.Equal(t, "create", p.change("Deployment/operator").Action)
	for _, c := range p.Changes {
		assert.NotEqual(t, "server", c.Checked, c.Name)
	}
	assert.Equal(t, "none", p.change("Mesh/main").Checked)
}

func TestClusterFlagsAreKubectls(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	kubeconfig := s.kubeconfig
	s.kubeconfig = os.DevNull
	args := []string{"-f", "app.yaml", "--kubeconfig", kubeconfig}

	assert.Equal(t, "default", s.plan(args...).change("ConfigMap/a").Namespace)
	assert.Equal(t, s.ns, s.plan(append(args, "-n", "$NS", "--context", "kx-test")...).change("ConfigMap/a").Namespace)
	s.kx(append([]string{"plan", "--context", "elsewhere"}, args...)...).fails("elsewhere")
	s.kx(append([]string{"plan", "--as", "nobody"}, args...)...).fails("nobody", "forbidden")

	s.write("with-namespace", strings.Replace(readFile(t, kubeconfig), "    user: kx-test", "    user: kx-test\n    namespace: $NS", 1))
	require.Equal(t, s.ns, s.plan("-f", "app.yaml", "--kubeconfig", "with-namespace").change("ConfigMap/a").Namespace)
}

func TestCredentialPlugin(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"))
	admin := s.cp.Config()
	s.write("credential.json", fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
		"status": {"clientCertificateData": %q, "clientKeyData": %q}}`, admin.CertData, admin.KeyData))
	s.write("plugin", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %q}}],
		users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [credential.json]}}}]}`,
		admin.Host, encoded(string(admin.CAData))))
	s.apply("--kubeconfig", "plugin")
	s.present("ConfigMap/a")
}

func TestTextFromManifestsCannotDriveTheTerminal(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "text: plain"))
	s.manifests(configMap("a", `text: "\e[2Jhidden"`))
	for _, format := range []string{"text", "markdown", "json"} {
		s.kx("plan", "-o", format).ok().says("hidden").omits("\x1b")
	}
}
