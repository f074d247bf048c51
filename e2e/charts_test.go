package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

// chartOf makes the installation a chart with those templates, and gives kx no helm to run.
func (s *scene) chartOf(settings string, templates ...string) {
	s.env = append(s.env, "PATH=")
	s.project("sources: [{name: app, helm: {chart: ./chart, " + settings + "}}]")
	s.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	s.write("chart/templates/all.yaml", templates...)
}

func (s *scene) secretValue(name, key string) string {
	s.Helper()
	value := string(must(base64.StdEncoding.DecodeString(s.field("Secret/"+name, "data."+strings.ReplaceAll(key, ".", `\.`)))))
	require.NotEmpty(s, value, key)
	return value
}

// chartMemories names the Secrets in which kx remembers charts.
func (s *scene) chartMemories() (names []string) {
	for _, name := range s.names("Secret") {
		if strings.Contains(name, ".chart.") {
			names = append(names, name)
		}
	}
	return names
}

const (
	randomText = `"{{ randAlphaNum 20 }}"`
	// keptPassword is how many charts keep a password under Helm.
	keptPassword = `{{- $old := lookup "v1" "Secret" .Release.Namespace "kept" }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "give the current password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: kept}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}`
	certificates = `{{- $ca := genCA "authority" (int (.Values.days | default 365)) }}
{{- $cert := genSignedCert "web" nil (list "web.example.com") (int (.Values.days | default 365)) $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $cert.Cert }}
  tls.key: {{ b64enc $cert.Key }}`
)

func podAnnotation(name, key, value string) string {
	return strings.Replace(deployment(name), "template: {metadata: {", "template: {metadata: {annotations: {"+key+": "+value+"}, ", 1)
}

func TestGeneratedValuesAreRemembered(t *testing.T) {
	s := begin(t)
	s.chartOf("", keptPassword, certificates, secret("login", "admin: "+randomText, "reader: "+randomText, `id: "{{ uuidv4 }}"`,
		`hash: '{{ htpasswd "me" "fixed" }}'`), podAnnotation("web", "made", `"{{ now | unixEpoch }}-{{ randNumeric 3 }}"`))
	s.apply()
	admin, reader, certificate := s.secretValue("login", "admin"), s.secretValue("login", "reader"), s.secretValue("tls", "tls.crt")
	assert.NotEqual(t, admin, reader)
	s.settled()

	// The next version draws the values in another order, from other files, and adds one before them.
	s.write("chart/templates/a.yaml", certificates, keptPassword)
	s.chartOf("", secret("login", "added: "+randomText, "reader: "+randomText, "admin: "+randomText))
	s.apply().omits(admin, reader)
	assert.Equal(t, []string{admin, reader, certificate}, []string{s.secretValue("login", "admin"), s.secretValue("login", "reader"), s.secretValue("tls", "tls.crt")})
	assert.NotContains(t, []string{admin, reader}, s.secretValue("login", "added"))
	s.settled()

	kept := s.secretValue("kept", "password")
	s.tryApply("--regenerate", "ap").fails("no source with a chart", "one of app")
	s.apply("--regenerate", "app")
	assert.NotEqual(t, admin, s.secretValue("login", "admin"))
	assert.NotEqual(t, kept, s.secretValue("kept", "password"))
	s.settled()

	s.uninstall().ok()
	assert.Empty(t, s.names("Secret"))
}

func TestLostSecretComesBackWithItsPassword(t *testing.T) {
	s := begin(t)
	s.chartOf("", keptPassword)
	s.apply()
	password := s.secretValue("kept", "password")
	s.remove("Secret/kept")
	s.apply()
	assert.Equal(t, password, s.secretValue("kept", "password"))

	s.edit("Secret/kept", `{data: {password: `+encoded("rotated-by-hand")+`}}`)
	s.apply()
	assert.Equal(t, "rotated-by-hand", s.secretValue("kept", "password"), "the chart looks it up, as under Helm")
	s.settled()
}

func TestLivePasswordsSurviveWithoutAMemory(t *testing.T) {
	s := begin(t)
	s.chartOf("", certificates, secret("login", "admin: "+randomText, `url: "db://admin:{{ randAlphaNum 12 }}@db/main"`),
		podAnnotation("web", "checksum", `"{{ randAlphaNum 20 | sha256sum }}"`),
		with(deployment("db"), container(`image: "db:1", volumeMounts: [{name: tmp, mountPath: /a}, {name: tmp, mountPath: /b}]`),
			`spec: {template: {spec: {volumes: [{name: tmp, emptyDir: {}}]}}}`))
	s.apply()
	// An installation that an earlier kx made has no such Secret either.
	s.remove("Secret/" + s.chartMemories()[0])
	s.plan().is()
	s.apply()
	assert.Len(t, s.chartMemories(), 1)
	s.settled()

	s.remove("Secret/" + s.chartMemories()[0])
	s.chartOf("", secret("login", `url: "host=db user=admin password={{ randAlphaNum 12 }}"`))
	s.tryApply().fails("would replace the generated value", "data.url", "--regenerate Secret/login")
}

func TestRandomAnnotationCanRollOnPurpose(t *testing.T) {
	s := begin(t)
	s.chartOf("alwaysRegenerate: [rollme]", secret("login", "admin: "+randomText), podAnnotation("web", "rollme", randomText))
	s.apply()
	s.plan().is("update Deployment/web")
}

func TestOneObjectCanBeRegenerated(t *testing.T) {
	s := begin(t)
	s.chartOf("", keptPassword, secret("login", "admin: "+randomText), configMap("plain"))
	s.apply()
	s.kx("plan", "--regenerate", "ConfigMap/plain").fails("--regenerate", "ConfigMap/plain")
	s.plan("--regenerate", "Secret/kept").is("update Secret/kept")
}

func TestLivePasswordIsFoundWhereATransformPutsIt(t *testing.T) {
	s := begin(t)
	s.chartOf("", secret("login", "admin: "+randomText))
	s.project("sources: [{name: app, helm: {chart: ./chart}}]\ntransforms: [{use: set-namespace, with: {namespace: $NS}}]")
	s.write("chart/templates/all.yaml", with(secret("login", "admin: "+randomText), "metadata: {namespace: elsewhere}"))
	s.apply()
	s.remove("Secret/" + s.chartMemories()[0])
	s.plan().is()
}

func TestLookupOfAForeignSecretNeedsConsent(t *testing.T) {
	s := begin(t)
	s.chartOf("", configMap("copy", `found: 'n{{ lookup "v1" "Secret" "billing" "key" | len }}'`))
	s.kx("plan").fails(`readSecrets: ["billing/key"]`)
	s.project("sources: [{name: app, helm: {chart: ./chart}}]\nreadSecrets: [billing/key]")
	s.kx("plan").ok().says("billing/key", `is read by the chart of "app"`)
}

func TestChartKnowsItsRevision(t *testing.T) {
	s := begin(t)
	facts := configMap("facts", `seen: "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Values.size }}"`)
	s.chartOf("values: {size: 1}", facts)
	s.apply()
	s.expect("ConfigMap/facts", "data.seen", "1 true false 1")
	s.settled()
	s.chartOf("values: {size: 2}", facts)
	s.apply()
	s.expect("ConfigMap/facts", "data.seen", "2 false true 2")
	s.settled()
}

func TestChartThatAsksAboutItsOwnObjectsSettles(t *testing.T) {
	s := begin(t)
	for _, size := range []string{"1", "2"} {
		s.chartOf("", configMap("facts", "size: x"+size),
			`{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}`+configMap("once")+"{{ end }}",
			`{{ if not (.Capabilities.APIVersions.Has "$GROUP/v1") }}`+widgetCRD()+"{{ end }}")
		s.apply()
		s.present("ConfigMap/once", "CustomResourceDefinition/widgets.$GROUP")
		s.settled()
	}
}

func TestChartSeesWhatEarlierSourcesInstall(t *testing.T) {
	s := begin(t)
	s.chartOf("", `{{ if .Capabilities.APIVersions.Has "$GROUP/v1/Widget" }}`+widget("w", "size: 1")+"{{ end }}",
		configMap("facts", `colour: '{{ (lookup "v1" "ConfigMap" "$NS" "base").data.colour }}'`,
			`removed: '{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}'`))
	s.manifests(widgetCRD(), configMap("base", "colour: red"))
	s.project("sources: [{name: base, path: app.yaml}, {name: app, helm: {chart: ./chart}}]")
	s.apply()
	s.present("Widget/w")
	assert.JSONEq(t, `{"colour": "red", "removed": "false"}`, s.field("ConfigMap/facts", "data"))
	s.settled()
}

func TestWhatAChartLooksUpIsMaskedAndPinned(t *testing.T) {
	s := begin(t)
	const token = "t0ken-of-another"
	s.create(secret("theirs", "token: "+token))
	lookup := `{{ (lookup "v1" "Secret" "$NS" "theirs").data.token | b64dec }}`
	s.chartOf("", configMap("copy", "header: 'Bearer "+lookup+"'"))
	s.write("chart/templates/NOTES.txt", "Log in to {{ .Release.Name }} with "+lookup)
	s.kx("plan", "--detail").ok().omits(token)
	s.kx("plan", "--out", "plan.kx").fails("Secret values")
	s.kx("plan", "--out", "plan.kx", "--allow-plaintext-secrets").ok()

	s.edit("Secret/theirs", `{stringData: {token: `+token+`-2}}`)
	s.kx("apply", "--plan", "plan.kx", "--yes").fails("stale", "Secret $NS/theirs")
	s.absent("ConfigMap/copy")

	s.kx("apply", "--yes").ok().says("Log in to app with ***").omits(token)
	s.expect("ConfigMap/copy", "data.header", "Bearer "+token+"-2")
	s.kx("apply", "--yes").ok().omits("Log in")
}

func TestSavedPlanInstallsTheValuesThatItRemembers(t *testing.T) {
	s := begin(t)
	s.chartOf("", secret("login", "admin: "+randomText))
	s.kx("plan", "--out", "plan.kx", "--allow-plaintext-secrets").ok()
	assert.Empty(t, s.names("Secret"), "a plan writes nothing")
	s.kx("apply", "--plan", "plan.kx", "--yes").ok()
	assert.Len(t, s.chartMemories(), 1)
	s.settled()
}

func TestTwoFirstRunsAgreeOnOnePassword(t *testing.T) {
	s := begin(t)
	s.chartOf("", secret("login", "admin: "+randomText))
	first, second := s.startApply(), s.startApply()
	applied := first.wait().ok().summary().Get("counts.applied").Int() + second.wait().ok().summary().Get("counts.applied").Int()
	assert.EqualValues(t, 1, applied)
	s.settled()
}

func TestChartThatLeavesTheProjectIsForgotten(t *testing.T) {
	s := begin(t)
	s.chartOf("", secret("{{ .Release.Name }}", "admin: "+randomText))
	s.project("sources: [{name: one, helm: {chart: ./chart}}, {name: two, helm: {chart: ./chart}}]")
	s.apply()
	s.apply("--only", "one", "--regenerate", "one")
	assert.Len(t, s.chartMemories(), 2)
	s.project("sources: [{name: two, helm: {chart: ./chart}}]")
	s.apply()
	require.Len(t, s.chartMemories(), 1)
	assert.Contains(t, s.chartMemories()[0], ".two-")
}

func TestCreateNamespace(t *testing.T) {
	s := begin(t)
	s.chartOf("namespace: $NS-x, createNamespace: true", hook(configMap("early"), "pre-install", 0, ""), secret("login", "admin: "+randomText))
	s.apply("--only", "app").reports("applied Namespace/$NS-x", "applied ConfigMap/early", "applied Secret/login")
	s.settled()
	assert.Empty(t, s.chartMemories(), "the password is remembered beside its Secret")
	s.uninstall().ok()
	assert.True(t, s.alive("Namespace/$NS-x"))
}

func TestChartsCostNoRoundTripsInTurn(t *testing.T) {
	s := begin(t)
	s.chartOf("", configMap("settings"))
	s.manifests(widgetCRD())
	s.project(`sources: [{name: base, path: app.yaml}, {name: a, helm: {chart: ./chart, namespace: $NS-a, createNamespace: true}},
  {name: b, helm: {chart: ./chart, namespace: $NS-b, createNamespace: true}}]`)
	requests := s.proxied()
	secondAsked := make(chan struct{})
	noteSecond := sync.OnceFunc(func() { close(secondAsked) })
	requests.Intercept(func(r proxy.Request) proxy.Fault {
		switch strings.TrimPrefix(r.Path, "/api/v1/namespaces/"+s.ns) {
		case "-a":
			select {
			case <-secondAsked:
			case <-time.After(30 * time.Second):
				t.Error("the second namespace is read only after the first")
			}
		case "-b":
			noteSecond()
		}
		return proxy.Pass
	})
	s.apply()
	reads := slices.DeleteFunc(requests.Take(), func(r proxy.Request) bool {
		return r.Method != http.MethodGet || !strings.HasSuffix(r.Path, "-a/configmaps/settings")
	})
	assert.Len(t, reads, 2, "one for the chart, though the CRD has it rendered twice, and one for the plan")
}

func (s *scene) removeFile(name string) {
	require.NoError(s, os.Remove(filepath.Join(s.dir, name)))
}
