package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

func (s *scene) helm(args ...string) result {
	s.Helper()
	return s.startProgram(testenv.Need(s, "helm"), append(args, "--namespace", s.ns)...).wait().ok()
}

func TestImportAndAdoptAHelmRelease(t *testing.T) {
	s := begin(t)
	const given = "given-Passw0rd"
	s.chartOf("", keptPassword, certificates, secret("login", "admin: "+randomText, `given: "{{ .Values.db.login }}"`),
		configMap("facts", `size: "{{ .Values.size }}"`, `revision: "{{ .Release.Revision }}"`),
		podAnnotation("web", "checksum", `"{{ randAlphaNum 20 | sha256sum }}"`), hook(secret("early", "key: "+randomText), "pre-install,pre-upgrade", 0, ""),
		hook(job("migrate"), "pre-upgrade", 0, ""))
	s.write("chart/crds/widget.yaml", widgetCRD())
	s.removeFile("kx.yaml")
	s.helm("install", "shop", "./chart", "--set", "size=2,db.login="+given)
	s.helm("upgrade", "shop", "./chart", "--set", "size=3,db.login="+given)
	untouched := func() (fields []string) {
		for _, name := range []string{"kept", "tls", "login", "early"} {
			fields = append(fields, s.field("Secret/"+name, "data"))
		}
		return append(fields, s.field("Deployment/web", "spec.template"), s.field("ConfigMap/facts", "data"))
	}
	before, migration := untouched(), s.uid("Job/migrate")

	s.kx("import", "helm", "shopp", "--chart", "./chart", "-n", s.ns).fails(`did you mean "shop"`)
	s.kx("import", "helm", "shop", "--chart", "./chart", "-n", s.ns).ok().says("db.login", "-l owner=helm,name=shop").omits(given)
	assert.Equal(t, "size: 3\n", s.read("shop.values.yaml"))
	assert.Equal(t, "db:\n  login: "+given+"\n", s.read("shop.secret-values.yaml"))
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(filepath.Join(s.dir, "shop.secret-values.yaml"))).Mode().Perm())

	s.tryApply().fails("--adopt")
	s.apply("--adopt")
	assert.Equal(t, before, untouched())
	assert.Equal(t, migration, s.uid("Job/migrate"))
	s.settled()
	s.remove("Secret/sh.helm.release.v1.shop.v1")
	s.remove("Secret/sh.helm.release.v1.shop.v2")
	s.settled()

	s.write("chart/crds/widget.yaml", widgetCRD("colour: {type: string}"))
	s.write("shop.values.yaml", "size: 4")
	s.apply()
	assert.JSONEq(t, `{"size": "4", "revision": "3"}`, s.field("ConfigMap/facts", "data"))
	assert.Equal(t, before[:4], untouched()[:4])
	assert.NotEqual(t, before[4], untouched()[4], "a random annotation lasts for one revision")
	assert.NotEqual(t, migration, s.uid("Job/migrate"))
}

func TestImportAddsToAProject(t *testing.T) {
	s := begin(t)
	s.chartOf("", configMap("facts"))
	s.helm("install", "shop", "./chart", "--set", "size=2")
	const project = "# Ours.\napiVersion: kx/v1\nkind: Project\nname: app\nsources:\n  - path: app.yaml # first\n"
	s.write("deploy/kx.yaml", project)
	s.write("deploy/app.yaml", configMap("other"))
	s.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
	run := func(chart string) result {
		return s.kx("import", "helm", "shop", "--chart", chart, "-n", s.ns, "-c", "deploy/kx.yaml")
	}
	run("other").fails("the release is of the chart app")
	s.write("deploy/shop.values.yaml", "mine: true")
	run("chart").fails("shop.values.yaml exists")
	require.NotContains(t, s.read("deploy/kx.yaml"), "shop")

	s.removeFile("deploy/shop.values.yaml")
	run("chart").ok().says("kx apply --adopt -c deploy/kx.yaml")
	assert.Contains(t, s.read("deploy/kx.yaml"), project)
	s.kx("render", "-c", "deploy/kx.yaml").ok().says("facts", "other")
	run("chart").fails(`a source named "shop" already`)
}

func TestImportProvesItsResult(t *testing.T) {
	s := begin(t)
	s.write("chart/values.yaml", "image: db:15")
	s.chartOf("", configMap("facts", `image: "{{ .Values.image }}"`, `size: "{{ .Values.size }}"`))
	s.removeFile("kx.yaml")
	s.helm("install", "shop", "./chart", "--set", "size=45120931")
	s.write("chart/values.yaml", "image: db:17")
	s.helm("upgrade", "shop", "./chart", "--reuse-values", "--set", "size=45120931")
	s.kx("import", "helm", "shop", "-n", s.ns, "--chart", "./chart").ok().says("renders what Helm installed", "--reuse-values")
	assert.Equal(t, "image: db:15\nsize: 45120931\n", s.read("shop.values.yaml"))

	// With no chart at hand, the one in Helm's record serves.
	s.kx("import", "helm", "shop", "-n", s.ns, "-c", "copy/kx.yaml").ok().says("copied from Helm's record", "renders what Helm installed")
	s.kx("render", "-c", "copy/kx.yaml").ok().says("db:15", "45120931")

	s.write("chart/templates/more.yaml", configMap("more"))
	s.kx("import", "helm", "shop", "-n", s.ns, "--chart", "./chart", "-c", "edited/kx.yaml").fails("ConfigMap more: only the project has it").omits("kx apply --adopt")
}

func TestAnAdoptionThatUpgradesPrunesWhatTheChartDropped(t *testing.T) {
	s := begin(t)
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	const kept = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}"
	s.chartOf("", configMap("stays"), configMap("dropped"), configMap("moved"), kept, claim)
	s.removeFile("kx.yaml")
	s.helm("install", "shop", "./chart")
	s.kx("import", "helm", "shop", "-n", s.ns, "--chart", "./chart").ok()
	s.edit("ConfigMap/moved", "{metadata: {annotations: {meta.helm.sh/release-name: other}}}")
	s.write("chart/templates/all.yaml", configMap("stays"))

	s.apply("--adopt")
	assert.NotContains(t, s.names("ConfigMap"), "dropped")
	assert.Subset(t, s.names("ConfigMap"), []string{"stays", "moved", "kept"})
	assert.Empty(t, s.field("PersistentVolumeClaim/data", "metadata.deletionTimestamp"))
	s.settled()
	s.kx("apply", "--yes", "--allow-cascade").ok().says("PersistentVolumeClaim")
}
