package conformance

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const projectHead = "apiVersion: kx/v1\nkind: Project\n"

// team is a registry on loopback, and a working directory with one ConfigMap in app.yaml.
type team struct {
	*testing.T
	server *httptest.Server
}

func newTeam(t *testing.T) team {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("KX_CACHE_DIR", cacheDir(t, "kx"))
	t.Chdir(t.TempDir())
	files{"app.yaml": oneConfigMap}.write(t, ".")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return team{t, server}
}

func (t team) ref(name string) string {
	return "oci://" + t.server.Listener.Addr().String() + "/team/" + name
}

func (t team) pushProject(name string, content files) (names []string) {
	dir := t.TempDir()
	content.write(t.T, dir)
	_, names, err := engine.PushProject(t.Context(), dir, t.ref(name))
	require.NoError(t, err)
	return names
}

func (t team) pushScript(name, source, declaration string) (pinned string) {
	dir := t.TempDir()
	files{"fix.star": source}.write(t.T, dir)
	if declaration != "" {
		files{"fix.declaration.yaml": declaration}.write(t.T, dir)
	}
	pinned, err := engine.PushFile(t.Context(), filepath.Join(dir, "fix.star"), t.ref(name))
	require.NoError(t, err)
	return pinned
}

// use writes the kx.yaml.
func (t team) use(settings string) {
	files{"kx.yaml": projectHead + "sources: [{path: app.yaml}]\n" + settings}.write(t.T, ".")
}

func (t team) render() string {
	rendered, err := engine.Render(t.Context(), engine.Input{Project: "kx.yaml"})
	if err != nil {
		return "failed: " + err.Error()
	}
	var out strings.Builder
	require.NoError(t, rendered.WriteYAML(&out))
	return out.String()
}

func (t team) lock(update ...string) error {
	_, err := engine.Lock(t.Context(), engine.Input{Project: "kx.yaml"}, engine.LockOptions{Update: update})
	return err
}

func (t team) run(dir string, command ...string) {
	c := exec.Command(command[0], command[1:]...)
	c.Dir = dir
	output, err := c.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestSharedBaseline(test *testing.T) {
	t := newTeam(test)
	baseline := func(version string) files {
		return files{
			"kx.yaml":    projectHead + "vars: {team: none}\ntransforms: [{use: label.star, files: [table.yaml], with: {team: '${team}'}}]",
			"label.star": "load('lib/a.star', 'key')\nobj['metadata']['labels'] = {key: config['team'], 'v': data('table.yaml')['v']}",
			"lib/a.star": "key = 'team'", "table.yaml": "v: " + version, "notes.txt": "private", ".env": "private",
		}
	}
	assert.Equal(t, []string{"kx.yaml", "label.star", "lib/a.star", "table.yaml"}, t.pushProject("base:v1", baseline("one")))
	t.use("vars: {team: shop}\ninclude: " + t.ref("base:v1"))
	assert.Regexp(t, "(?s)team: shop.*v: one", t.render())

	require.NoError(t, t.lock())
	t.pushProject("base:v1", baseline("two"))
	assert.Contains(t, t.render(), "v: one", "the lock holds the tag")
	require.NoError(t, t.lock("base"))
	assert.Contains(t, t.render(), "v: two")

	_, err := engine.Vendor(t.Context(), engine.Input{Project: "kx.yaml"}, engine.LockOptions{})
	require.NoError(t, err)
	t.server.Close()
	assert.Contains(t, t.render(), "v: two")
}

func TestFetchedProjectIsConfined(test *testing.T) {
	t := newTeam(test)
	testenv.Need(t, "git")
	outside, _ := filepath.Abs("app.yaml")
	binding := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: eve}]}"
	grant := "transforms: [{use: grant.star, files: [b.yaml], allow: {create: [ClusterRoleBinding]}}]"
	for _, c := range []struct{ settings, allow, want string }{
		{"sources: [{path: b.yaml}]", "", "kind: ClusterRoleBinding"},
		{"sources: [{path: " + outside + "}]", "", "leads outside"},
		{"sources: [{path: '" + filepath.Dir(outside) + "/*.yaml'}]", "", "leads outside"},
		{"sources: [{path: '-'}]", "", "leads outside"},
		{"sources: [{kustomize: " + filepath.Dir(outside) + "}]", "", "leads outside"},
		{"sources: [{name: c, helm: {chart: ./c, valuesFiles: [" + outside + "]}}]", "", "leads outside"},
		{"varFiles: " + outside, "", "leads outside"},
		{"include: " + filepath.Dir(outside), "", "leads outside"},
		{"transforms: [{use: patch, with: {file: " + outside + "}}]", "", "leads outside"},
		{"vars: {token: ''}", "", `asks for the sensitive variable "token"`},
		{"vars: {token: ''}", ", allow: {secrets: true}", "kind: ConfigMap"},
		{"outputs: {a: {from: {kind: Secret, name: a}, jsonpath: '{.data}'}}", "", "this reads a Secret"},
		{grant, "", "may not add a permission"},
		{grant, ", allow: {create: [ClusterRoleBinding]}", "kind: ClusterRoleBinding"},
	} {
		repository := t.TempDir()
		files{"base/kx.yaml": projectHead + c.settings, "base/b.yaml": binding, "base/grant.star": "def transform(obj): return [obj, data('b.yaml')]"}.write(t.T, repository)
		t.run(repository, "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a")
		t.use("vars: {token: Hunter-2-hunter}\nsensitive: token\ninclude: {from: 'file://" + repository + "//base'" + c.allow + "}")
		assert.Contains(t, t.render(), c.want, c.settings)
	}
}

func TestIncludedLockIsObeyed(test *testing.T) {
	t := newTeam(test)
	site := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer server.Close()
	publish := func(name string) {
		files{"a.yaml": strings.Replace(oneConfigMap, "name: a", "name: "+name, 1)}.write(t.T, site)
	}
	lockPart := func() {
		_, err := engine.Lock(t.Context(), engine.Input{Project: "part"}, engine.LockOptions{Update: []string{"*"}})
		require.NoError(t, err)
	}
	files{"part/kx.yaml": projectHead + "sources: [{url: " + server.URL + "/a.yaml}]"}.write(t.T, ".")
	t.use("include: part")
	publish("reviewed")
	lockPart()
	assert.Contains(t, t.render(), "name: reviewed")
	require.NoError(t, t.lock())

	publish("changed")
	assert.Contains(t, t.render(), "it has changed since it was locked")
	assert.ErrorContains(t, t.lock("*"), filepath.Join("part", "kx.lock"), "an update does not get past the included lock")
	lockPart()
	assert.Contains(t, t.render(), "pin different contents")
	require.NoError(t, t.lock())
	assert.Contains(t, t.render(), "name: changed")
}

func TestUpdateThatAsksForMoreIsRefused(test *testing.T) {
	t := newTeam(test)
	const label = "obj['metadata']['labels'] = {'a': 'b'}"
	t.pushScript("fix:v1", label, "allow: {write: [metadata.labels]}\nsettings: {additionalProperties: false}")
	t.use("transforms: [{use: " + t.ref("fix:v1") + ", with: {a: 1}}]")
	assert.Contains(t, t.render(), "do not fit its declaration")
	t.use("transforms: [{use: " + t.ref("fix:v1") + "}]")
	require.NoError(t, t.lock())
	t.pushScript("fix:v1", label, "allow: {write: [metadata.labels.a]}")
	require.NoError(t, t.lock("*"), "it may ask for less")

	for _, wider := range []string{"", "allow: {write: [metadata.labels.a, data]}"} {
		t.pushScript("fix:v1", label, wider)
		assert.ErrorContains(t, t.lock("*"), "asks for more than the locked one")
	}
	t.pushScript("fix:v2", label, "allow: {write: [metadata.labels.a], secrets: true}")
	t.use("transforms: [{use: " + t.ref("fix:v2") + "}]")
	assert.ErrorContains(t, t.lock(), "give the step: allow: {write: [metadata.labels.a], secrets: true}")
	require.NoError(t, os.Rename("kx.lock", "aside"))
	assert.Contains(t, t.render(), "it declares that it needs more", "with no lock, it still cannot grant itself secrets")
	require.NoError(t, os.Rename("aside", "kx.lock"))
	t.use("transforms: [{use: " + t.ref("fix:v2") + ", allow: {write: [metadata.labels.a], secrets: true}}]")
	require.NoError(t, t.lock())
	assert.Contains(t, t.render(), "a: b")
}

func TestSignatures(test *testing.T) {
	t := newTeam(test)
	testenv.Need(t, "cosign")
	testenv.Need(t, "helm")
	// Loopback goes past a proxy, so whatever else cosign asks for comes here and no further.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("cosign tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": "", "COSIGN_PASSWORD": "", "TUF_ROOT": t.TempDir()} {
		t.Setenv(name, value)
	}
	t.run(".", "cosign", "generate-key-pair", "--output-key-prefix", "team")
	t.run(".", "cosign", "generate-key-pair", "--output-key-prefix", "other")
	sign := func(name string) {
		t.run(".", "cosign", "sign", "--yes", "--key", "team.key", "--use-signing-config=false", "--tlog-upload=false", strings.TrimPrefix(t.ref(name), "oci://"))
	}
	t.pushScript("fix:v1", "obj['data'] = {'from': 'step'}", "")
	t.pushProject("base:v1", files{"kx.yaml": projectHead + "transforms: [{use: set-labels, with: {from: include}}]"})
	files{"c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "c/templates/a.yaml": strings.Replace(oneConfigMap, "name: a", "name: from-chart", 1)}.write(t.T, ".")
	t.run(".", "helm", "package", "c")
	t.run(".", "helm", "push", "--plain-http", "c-1.0.0.tgz", strings.TrimSuffix(t.ref(""), "/"))
	use := func(key string) {
		verify := ", verify: {key: " + key + ", transparencyLog: false}}"
		files{"kx.yaml": projectHead + "include: {from: " + t.ref("base:v1") + verify + "\ntransforms: [{use: " + t.ref("fix:v1") + verify + "]\n" +
			"sources: [{name: c, helm: {chart: " + t.ref("c") + ", version: 1.0.0, plainHTTP: true" + verify + "}]"}.write(t.T, ".")
	}

	use("team.pub")
	assert.Contains(t, t.render(), "its signature has not been verified")
	for _, name := range []string{"base:v1", "fix:v1", "c:1.0.0"} {
		unsigned, _, _ := strings.Cut(name, ":")
		err := t.lock()
		require.ErrorContains(t, err, "cosign did not verify its signature")
		require.ErrorContains(t, err, "/team/"+unsigned)
		sign(name)
	}
	require.NoError(t, t.lock())
	use("other.pub")
	assert.Contains(t, t.render(), "its signature has not been verified")
	assert.ErrorContains(t, t.lock(), "cosign did not verify its signature")
	use("team.pub")
	t.pushScript("fix:v1", "obj['data'] = {'from': 'an intruder'}", "")
	assert.ErrorContains(t, t.lock("*"), "cosign did not verify its signature")

	t.Setenv("PATH", t.TempDir())
	require.NoError(t, t.lock(), "what is verified needs no cosign")
	assert.Regexp(t, "(?s)from-chart.*from: include.*from: step", t.render())
}

func TestLintOfARepositoryStaysInIt(t *testing.T) {
	t.Chdir(t.TempDir())
	const chart = "sources: [{name: c, helm: {chart: ./c, valuesFiles: [%s]}}]"
	files{
		"private.yaml": "token: Hunter-2", "repo/.git/config.yaml": "token: Hunter-2", "repo/values.yaml": "token: shared",
		"repo/c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "repo/c/templates/a.yaml": "{{ fail (toString .Values.token) }}",
	}.write(t, ".")
	require.NoError(t, os.Symlink("../private.yaml", "repo/link.txt"))
	for values, want := range map[string]string{"../private.yaml": "leads outside", "link.txt": "leads outside", ".git/config.yaml": "hidden folder", "values.yaml": "shared"} {
		files{"repo/kx.yaml": projectHead + strings.Replace(chart, "%s", values, 1)}.write(t, ".")
		result, err := engine.LintRepository(t.Context(), []string{"repo"}, engine.Input{}, engine.LintOptions{})
		require.NoError(t, err)
		assert.Contains(t, result.Findings.Error(), want)
		assert.NotContains(t, result.Findings.Error(), "Hunter")
	}
}
