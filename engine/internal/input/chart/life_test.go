package chart

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const (
	password = "{{ randAlphaNum 20 }}"
	// keptPassword is how many charts keep a password under Helm.
	keptPassword = `---
{{- $old := lookup "v1" "Secret" .Release.Namespace "kept" }}
{{- if and .Release.IsUpgrade (not $old) }}{{ fail "give the current password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: kept}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
`
	settings = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {mode: 'm{{ .Values.mode }}'}\n"
)

func secretWith(name string, lines ...string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData:\n  " + strings.Join(lines, "\n  ") + "\n"
}

// perUser is a Secret whose one file has the given lines for each user.
func perUser(lines ...string) string {
	return secretWith("users", "file: |", "  {{- range .Values.users }}", "  "+strings.Join(lines, "\n    "), "  {{- end }}")
}

func TestPasswordsStayWithTheirUsers(t *testing.T) {
	forms := map[string]struct{ template, pattern string }{
		"lines":             {perUser("{{ . }}=" + password), `USER=(\w+)`},
		"name after":        {perUser(password + " {{ . }}"), `(\w+) USER`},
		"sections":          {perUser("[{{ . }}]", "password = "+password), `\[USER\]\npassword = (\w+)`},
		"YAML items":        {perUser("- password: "+password, "  username: {{ . }}"), `password: (\w+)\s+username: USER`},
		"YAML keys":         {perUser("{{ . }}:", "  password: "+password), `USER:\s+password: (\w+)`},
		"addresses":         {perUser("db://{{ . }}:" + password + "@host{{ len $.Values.users }}/main"), `USER:(\w+)@`},
		"hashed":            {perUser("{{ . }}={{ randAlphaNum 20 | sha256sum }}"), `USER=(\w+)`},
		"short, lower case": {perUser("{{ . }}={{ randAlpha 5 | lower }}"), `USER=(\w+)`},
		"JSON on one line": {`{{ $l := list }}{{ range .Values.users }}{{ $l = append $l (dict "login" . "secret" (randAlphaNum 20)) }}{{ end }}` + "\n" +
			secretWith("users", "file: {{ toJson $l | quote }}"), `"USER","secret":"(\w+)"`},
		"keys":    {secretWith("users", "{{- range .Values.users }}", "{{ . }}: "+password, "{{- end }}"), `users data.USER:(\w+)`},
		"objects": {"{{ range .Values.users }}\n" + secretWith("{{ . }}", "password: "+password) + "{{ end }}", `USER data.password:(\w+)`},
		"with a checksum of all": {`{{ $all := "" }}{{ range .Values.users }}{{ $p := randAlphaNum 20 }}{{ $all = cat $all $p }}` + "\n" +
			secretWith("{{ . }}", "password: {{ $p }}") + "{{ end }}\n" + secretWith("sum", "sum: s{{ sha256sum $all }}"), `USER data.password:(\w+)`},
	}
	for name, form := range forms {
		for _, remembered := range []bool{true, false} {
			if !remembered && (name == "hashed" || name == "short, lower case") {
				continue
			}
			t.Run(fmt.Sprint(name, ", remembered ", remembered), func(t *testing.T) {
				c := newMemoryCluster(t)
				passwordOf := func(user string) string {
					found := regexp.MustCompile(strings.ReplaceAll(form.pattern, "USER", user)).FindStringSubmatch(fmt.Sprint(c.texts()))
					require.NotNil(t, found, "%s in %v", user, c.texts())
					return found[1]
				}
				c.settle(form.template, "users: [admin, reader]")
				admin, reader := passwordOf("admin"), passwordOf("reader")
				if !remembered {
					c.forget()
				}
				c.settle(form.template, "users: [reader, admin]")
				assert.Equal(t, []string{admin, reader}, []string{passwordOf("admin"), passwordOf("reader")})

				c.settle(form.template, "users: [guest, reader, admin]")
				assert.Equal(t, []string{admin, reader}, []string{passwordOf("admin"), passwordOf("reader")})
				assert.NotContains(t, []string{admin, reader}, passwordOf("guest"))

				c.settle(form.template, "users: [guest, reader]")
				c.settle(form.template, "users: [intern, guest, reader]")
				assert.Equal(t, reader, passwordOf("reader"))
				assert.NotContains(t, []string{admin, reader}, passwordOf("intern"))

				// Where one user replaces another, the plan may stop, but the password does not pass.
				if err := c.apply(form.template, "users: [intern, guest, other]"); err != nil {
					assert.ErrorContains(t, err, "cannot tell whose")
				} else {
					assert.NotEqual(t, reader, passwordOf("other"))
				}
			})
		}
	}
}

func TestChangeOfAChart(t *testing.T) {
	job := "---\napiVersion: batch/v1\nkind: Job\n{{ $n := randAlphaNum 5 | lower }}\nmetadata: {name: 'j-{{ $n }}'}\nspec: {id: 'i{{ $n }}'}\n"
	annotated := func(text string) string {
		return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, annotations: {roll: '" + text + "'}}\n"
	}
	const untilDigit = `{{ $p := "" }}{{ range until 50 }}{{ if not (regexMatch "^[0-9]" $p) }}{{ $p = randAlphaNum 20 }}{{ end }}{{ end }}` + "\n"
	for name, test := range map[string]struct {
		before, after string
		regenerate    []string
		// stay and change list fields, and fails and warns are parts of messages.
		stay, change, fails, warns string
	}{
		"calls in another order": {
			before: secretWith("s", "a: "+password, "b: "+password), after: secretWith("s", "c: "+password, "b: "+password, "a: "+password),
			stay: "s data.a,s data.b",
		},
		"other lines of a file": {
			before: secretWith("s", "a: |", "  level=1", "  key="+password), after: secretWith("s", "a: |", "  new=1", "  level=2", "  key="+password),
			change: "s data.a",
		},
		"lookup":        {before: keptPassword, stay: "kept data.password"},
		"annotation":    {before: annotated(password), change: "a metadata.annotations.roll"},
		"time":          {before: annotated("{{ now | date \"05.000000000\" }}") + secretWith("s", "at: '{{ now }}'"), change: "a metadata.annotations.roll", stay: "s data.at"},
		"also a Secret": {before: "{{ $p := randAlphaNum 20 }}\n" + annotated("{{ $p }}") + secretWith("s", "a: h{{ sha1sum $p }}"), stay: "a metadata.annotations.roll,s data.a"},
		"hash":          {before: "{{ $p := randAlphaNum 20 }}\n" + secretWith("s", "a: {{ $p }}", `b: '{{ htpasswd "me" $p }}'`), stay: "s data.a,s data.b"},
		"hash of a value": {
			before: secretWith("s", `a: '{{ print .Values.mode | bcrypt }}'`), change: "s data.a",
		},
		"halves": {before: secretWith("s", "a: {{ print (randAlpha 8) (randAlpha 8) | sha1sum | quote }}"), stay: "s data.a"},
		"rebuilt authority": {
			before: `{{ $a := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}{{ $a = buildCustomCert (b64enc $a.Cert) (b64enc $a.Key) }}` +
				`{{ $c := genSignedCertWithKey "web" nil nil 365 $a (genPrivateKey "ecdsa") }}` + "\n" + secretWith("s", "a: {{ quote $c.Key }}", "b: {{ quote $c.Cert }}"),
			stay: "s data.a,s data.b",
		},
		"drawn until it fits": {before: untilDigit + secretWith("s", "a: '{{ $p }}'", "b: "+password), stay: "s data.a,s data.b"},
		"longer": {
			before: secretWith("s", "a: "+password), after: secretWith("s", "a: {{ randAlphaNum 32 }}"), change: "s data.a", warns: "Secret home/s (data.a) gets a new value",
		},
		"reworded line": {
			before: secretWith("s", "a: user=me key="+password), after: secretWith("s", "a: user=you key="+password),
			fails: "cannot tell whose the generated value in Secret home/s (data.a) is",
		},
		"reworded line, regenerated": {
			before: secretWith("s", "a: user=me key="+password), after: secretWith("s", "a: user=you key="+password), regenerate: []string{"secret/s"}, change: "s data.a",
		},
		"two values become one": {
			before: secretWith("s", "a: "+password, "b: "+password), after: "{{ $p := randAlphaNum 20 }}\n" + secretWith("s", "a: {{ $p }}", "b: {{ $p }}"),
			fails: "cannot tell whose",
		},
		"one value becomes two": {
			before: "{{ $p := randAlphaNum 20 }}\n" + secretWith("s", "a: {{ $p }}", "b: {{ $p }}"), after: secretWith("s", "a: "+password, "b: "+password),
			stay: "s data.a,s data.b",
		},
		"one object regenerated": {
			before: keptPassword + secretWith("s", "a: "+password), regenerate: []string{"Secret/kept"}, stay: "s data.a", change: "kept data.password",
		},
		"all regenerated": {before: keptPassword + secretWith("s", "a: "+password), regenerate: []string{"db"}, change: "s data.a,kept data.password"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMemoryCluster(t)
			c.settle(test.before+settings, "mode: 1")
			before := c.texts()
			if test.after == "" {
				test.after = test.before
			}
			if test.fails != "" {
				assert.ErrorContains(t, c.apply(test.after+settings, "mode: 2"), test.fails)
				return
			}
			c.settle(test.after+settings, "mode: 2", test.regenerate...)
			after := c.texts()
			for _, field := range strings.FieldsFunc(test.stay+","+test.change, func(r rune) bool { return r == ',' }) {
				require.NotEmpty(t, after[field], field)
				assert.Equal(t, strings.Contains(test.stay, field), before[field] == after[field], field)
			}
			if _, key, found := strings.Cut(before["s data.a"], "\nkey="); found {
				assert.Contains(t, after["s data.a"], key)
			}
			assert.Contains(t, c.warnings, test.warns)
			assert.Equal(t, test.warns == "", c.warnings == "", c.warnings)
		})
	}
	t.Run("name of a Job", func(t *testing.T) {
		c := newMemoryCluster(t)
		name := func() string { return regexp.MustCompile(`j-\w+`).FindString(fmt.Sprint(c.texts())) }
		c.settle(job+settings, "mode: 1")
		first := name()
		c.settle(job+settings, "{mode: 1, unused: null}")
		assert.Equal(t, first, name(), "a change without effect is no revision")
		c.settle(job+settings, "mode: 2")
		assert.NotEqual(t, first, name())
	})
}

func TestPasswordsComeBackWithTheirObjects(t *testing.T) {
	chart := "{{ if .Values.mode }}\n" + keptPassword + secretWith("s", "a: "+password) + "{{ end }}\n" + settings
	for name, between := range map[string]func(*memoryCluster){
		"deleted":                 func(c *memoryCluster) { c.remove("kept"); c.remove("s") },
		"deleted after an update": func(c *memoryCluster) { c.settle(chart, "mode: 2"); c.remove("kept"); c.remove("s") },
		"memory lost":             (*memoryCluster).forget,
		"turned off":              func(c *memoryCluster) { c.settle(chart, "mode: 0") },
	} {
		t.Run(name, func(t *testing.T) {
			c := newMemoryCluster(t)
			chart := chart
			if name == "turned off" {
				chart = strings.Replace(chart, ".Release.IsUpgrade", "false", 1)
			}
			c.settle(chart, "mode: 1")
			before := c.texts()
			between(c)
			c.settle(chart, "mode: 3")
			before["settings data.mode"] = "m3"
			assert.Equal(t, before, c.texts())
		})
	}
}

func TestChecksumsOfValuesThatWereThrownAwaySurviveWithoutAMemory(t *testing.T) {
	c := newMemoryCluster(t)
	const sums = `annotations: {a: 's{{ randAlphaNum 9 | sha1sum }}', b: 's{{ (genCAWithKey "ca" 365 (genPrivateKey "ecdsa")).Cert | sha1sum }}'}`
	chart := secretWith("s", "a: s{{ randAlphaNum 20 | sha1sum }}") + strings.Replace(settings, "name: settings", "name: settings, "+sums, 1)
	c.settle(chart, "mode: 1")
	before := c.texts()
	c.forget()
	c.settle(chart, "mode: 1")
	assert.Equal(t, before, c.texts())
	c.settle(chart, "mode: 2")
	assert.Equal(t, before["s data.a"], c.texts()["s data.a"])
	assert.NotEqual(t, before["settings metadata.annotations.b"], c.texts()["settings metadata.annotations.b"])
}

func TestWithoutAName(t *testing.T) {
	c := newMemoryCluster(t)
	c.installation.Name = ""
	chart := secretWith("s", "a: "+password) + strings.Replace(settings, "name: settings", "name: settings, annotations: {roll: "+password+"}", 1)
	c.settle(chart, "mode: 1")
	before := c.texts()
	c.settle(chart, "mode: 2")
	assert.Equal(t, before["s data.a"], c.texts()["s data.a"])
	assert.NotEqual(t, before["settings metadata.annotations.roll"], c.texts()["settings metadata.annotations.roll"])
}

func TestEditOfTheLiveObjectSaysWhoseAPasswordIs(t *testing.T) {
	c := newMemoryCluster(t)
	chart := secretWith("s", "a: host={{ .Values.host }} key="+password)
	c.settle(chart, "host: a")
	wanted := strings.Replace(c.texts()["s data.a"], "host=a", "host=b", 1)
	id := object.ID{Kind: "Secret", Namespace: "home", Name: "s"}
	c.put(c.objects[id].Merge(object.Encode(map[string]any{"data": map[string][]byte{"a": []byte(wanted)}})))
	c.settle(chart, "host: b")
	assert.Equal(t, wanted, c.texts()["s data.a"])
}

func TestLiveValuesAreFoundWhereTransformsPutThem(t *testing.T) {
	c := newMemoryCluster(t)
	c.transform = func(o *manifest.Object) *manifest.Object {
		moved, err := o.Edit("move", o.Body().Merge(object.JSON(`{"metadata":{"namespace":"other","name":"x-`+o.Ref().Name+`"}}`)))
		require.NoError(t, err)
		return moved
	}
	chart := keptPassword + secretWith("s", "a: "+password) + settings
	c.settle(chart, "mode: 1")
	before := c.texts()
	c.forget()
	c.settle(chart, "mode: 1")
	c.settle(chart, "mode: 2")
	before["x-settings data.mode"] = "m2"
	assert.Equal(t, before, c.texts())
}

// oldCertificate returns a certificate for "web" that has one day left of a hundred, and its key.
func oldCertificate(t *testing.T, issuer string) (certificate, key []byte) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	wanted := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "web"}, NotBefore: time.Now().AddDate(0, 0, -99), NotAfter: time.Now().AddDate(0, 0, 1),
	}
	certificate, err = x509.CreateCertificate(rand.Reader, wanted, &x509.Certificate{Subject: pkix.Name{CommonName: issuer}}, public, private)
	require.NoError(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestCertificatesAreRenewed(t *testing.T) {
	t.Run("remembered", func(t *testing.T) {
		c := newMemoryCluster(t)
		chart := `{{ $ca := genCAWithKey "ca" 0 (genPrivateKey "ecdsa") }}{{ $c := genSignedCertWithKey "web" nil nil 365 $ca (genPrivateKey "ecdsa") }}` + "\n" +
			secretWith("s", "crt: {{ quote $c.Cert }}", "a: "+password) + secretWith("bundle", "ca: {{ b64enc $ca.Cert }}")
		require.NoError(t, c.apply(chart, ""))
		before := c.texts()
		require.NoError(t, c.apply(chart, ""))
		assert.Contains(t, c.warnings, "is renewed")
		assert.NotEqual(t, before["bundle data.ca"], c.texts()["bundle data.ca"])
		assert.NotEqual(t, before["s data.crt"], c.texts()["s data.crt"])
		assert.Equal(t, before["s data.a"], c.texts()["s data.a"])
	})
	chart := `{{ $old := lookup "v1" "Secret" "home" "s" }}
apiVersion: v1
kind: Secret
metadata: {name: s}
{{- if $old }}
data: {{ toJson $old.data }}
{{- else }}{{ $c := genSelfSignedCertWithKey "web" nil nil 100 (genPrivateKey "ecdsa") }}
data: {crt: {{ b64enc $c.Cert }}, key: {{ b64enc $c.Key }}, a: {{ randAlphaNum 20 | b64enc }} }
{{- end }}`
	for issuer, renewed := range map[string]bool{"web": true, "someone else": false} {
		t.Run("looked up, and issued by "+issuer, func(t *testing.T) {
			c := newMemoryCluster(t)
			c.settle(chart, "")
			certificate, key := oldCertificate(t, issuer)
			id := object.ID{Kind: "Secret", Namespace: "home", Name: "s"}
			c.put(c.objects[id].Merge(object.Encode(map[string]any{"data": map[string][]byte{"crt": certificate, "key": key, "a": []byte("rotated-by-hand")}})))
			c.settle(chart, "")
			assert.Equal(t, renewed, c.texts()["s data.crt"] != string(certificate))
			assert.Equal(t, "rotated-by-hand", c.texts()["s data.a"])
		})
	}
}

func TestLookup(t *testing.T) {
	looking := func(kind, namespace, name string) string {
		return fmt.Sprintf("{{ $_ := lookup %q %q %q %q }}\n", "v1", kind, namespace, name) + settings
	}
	c := newMemoryCluster(t)
	assert.ErrorContains(t, c.apply(looking("ConfigMap", "closed", "a"), ""), "it looks up ConfigMap closed/a: configmaps \"a\" is forbidden")
	assert.ErrorContains(t, c.apply(looking("Secret", "billing", "key"), ""), `readSecrets: ["billing/key"]`)
	assert.ErrorContains(t, c.apply(looking("Secret", "", ""), ""), `readSecrets: ["*/*"]`)
	c.settle(looking("Secret", "shared", "key"), "")
	assert.True(t, c.record.Lookups[0].Foreign)

	c.put(object.JSON(`{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"billing","name":"key"},"data":{"a":"YQ=="}}`))
	c.forget()
	assert.ErrorContains(t, c.apply(secretWith("key, namespace: billing", "a: "+password), ""), `readSecrets: ["billing/key"]`)
}

func TestChartKnowsItsOwnObjectsByHelmsMarks(t *testing.T) {
	c := newMemoryCluster(t)
	chart := `{{ with lookup "v1" "ConfigMap" "home" "settings" }}
{{ if ne (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name }}{{ fail "not ours" }}{{ end }}{{ end }}
` + settings
	c.settle(chart, "mode: 1")
	c.settle(chart, "mode: 2")
	id := object.ID{Kind: "ConfigMap", Namespace: "home", Name: "settings"}
	c.put(c.objects[id].Delete("metadata", "labels"))
	c.settle(chart, "mode: 3")
	c.put(c.objects[id].Merge(object.Encode(map[string]any{"metadata": map[string]any{"labels": map[string]any{installation.PartOfLabel: "another"}}})))
	assert.ErrorContains(t, c.apply(chart, "mode: 4"), "not ours")
}

// The fixture was written by a kx that knew generated values by their fields alone.
func TestMemoryWithoutOwners(t *testing.T) {
	dir := filepath.Join(testenv.Root(t), "testdata", "formats", "chart-1")
	stored, err := os.ReadFile(filepath.Join(dir, "objects.json"))
	require.NoError(t, err)
	const changed = `{"users":["guest","reader","admin"],"tag":"2"}`
	for name, runs := range map[string][]string{
		"unchanged": {`{}`}, "unchanged, then changed": {`{}`, changed}, "changed at once": {changed}, "objects lost, then changed": {`{}`, "", changed},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMemoryCluster(t)
			c.installation.Namespace = "fixture"
			objects, err := object.Parse(stored)
			require.NoError(t, err)
			for _, o := range objects.List() {
				c.put(o)
			}
			before := c.texts()
			for _, values := range runs {
				if values == "" {
					c.remove("login")
					c.remove("kept")
					continue
				}
				require.NoError(t, c.applyChart(project.Chart{Chart: filepath.Join(dir, "chart"), Values: object.JSON(values)}))
				assert.Empty(t, c.warnings)
			}
			after := c.texts()
			if runs[len(runs)-1] == changed {
				assert.Subset(t, strings.Fields(after["login data.users"]), strings.Fields(before["login data.users"]))
				for _, field := range []string{"login data.users", "settings data.tag", "settings metadata.annotations.rollme"} {
					assert.NotEqual(t, before[field], after[field])
					after[field] = before[field]
				}
			}
			for field, text := range before {
				if !strings.HasSuffix(field, " type") {
					assert.Equal(t, text, after[field], field)
				}
			}
		})
	}
}

func TestAgainHoldsAllElseFixed(t *testing.T) {
	dir := write(t, map[string]string{"Chart.yaml": metadata, "templates/a.yaml": facts(`'{{ .Values.a }} ` + password + ` {{ bcrypt .Values.a }}'`)})
	release := Open(t.Context(), project.Source{Name: "site", Helm: &project.Chart{Chart: dir, Values: object.JSON(`{"a":"one"}`)}}, surroundings(t))
	again := func(v Variation) []string {
		out, err := release.Again(t.Context(), v)
		require.NoError(t, err)
		return strings.Fields(out.Objects[0].Body().Get("data", "facts").Text())
	}
	first := strings.Fields(release.Provisional()[0].Body().Get("data", "facts").Text())
	assert.Equal(t, first, again(Variation{}))
	other := again(Variation{Values: map[string]any{"a": "two"}})
	assert.Equal(t, []string{"two", first[1]}, other[:2])
	assert.NotEqual(t, first[2], other[2])
	assert.Equal(t, other, again(Variation{Values: map[string]any{"a": "two"}}))
	assert.Equal(t, "hidden", again(Variation{Disguise: func(string) string { return "hidden" }})[1])
}

func TestIntegersStayIntegersHoweverTheyAreGiven(t *testing.T) {
	dir := write(t, map[string]string{
		"Chart.yaml": metadata, "values.yaml": "default: 45120931", "mine.yaml": "file: [9007199254740993]\nratio: 2.0",
		"templates/a.yaml": facts(`{{ .Values.default }} {{ first .Values.file }} {{ .Values.inline }} {{ kindOf .Values.inline }} {{ kindOf .Values.ratio }}`),
	})
	chart := project.Chart{Chart: dir, ValuesFiles: []string{filepath.Join(dir, "mine.yaml")}, Values: object.JSON(`{"inline":45120931}`)}
	assert.Equal(t, "45120931 9007199254740993 45120931 int64 float64", factsOf(t, chart, surroundings(t)))
}
