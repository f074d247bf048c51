package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func commitAll(t *testing.T, dir string) {
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add files"}} {
		output, err := exec.Command(testenv.Need(t, "git"), append([]string{"-C", dir}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", annotations: {team: shop}}\n"
}

// kustomize itself is the judge, in every place where a kustomization may name an address.
func TestRemoteReferencesBuildAsInKustomize(t *testing.T) {
	kustomize, served, repo, dir := testenv.Need(t, "kustomize"), t.TempDir(), t.TempDir(), t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	write(t, served, map[string]string{
		"a.yaml": configMap("served"), "patch.yaml": configMap("served") + "data: {patched: once}", "app.conf": "text", "app.env": "A=b\n",
		"second.yaml": configMap("base") + "data: {patched: too}",
	})
	write(t, repo, map[string]string{
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("base"), "overlay/kustomization.yaml": "resources: [../base]",
		"part/kustomization.yaml": "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\nnameSuffix: -x",
	})
	commitAll(t, repo)
	write(t, dir, map[string]string{
		"plugin.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + server.URL + "/second.yaml'}",
		"kustomization.yaml": fmt.Sprintf(`resources: ["%[1]s/a.yaml", "file://%[2]s//overlay"]
components: ["file://%[2]s//part"]
patches: [{path: "%[1]s/patch.yaml"}]
transformers: [plugin.yaml]
commonAnnotations: {path: "%[1]s/not-a-file"}
configMapGenerator: [{name: made, files: ["%[1]s/app.conf", "other=%[1]s/app.conf"], envs: ["%[1]s/app.env"]}]
`, server.URL, repo),
	})
	output, err := exec.Command(kustomize, "build", dir).Output()
	require.NoError(t, err)
	want, _ := manifest.Parse("kustomize", output)

	seen := map[fetch.Key]bool{}
	fetcher := &fetch.Fetcher{CacheDir: t.TempDir(), OnFetch: func(e fetch.Entry, _ []byte) { seen[e.Key] = true }}
	got, findings := New(project.Source{Kustomize: dir}, Options{Fetcher: fetcher}).Read(t.Context())
	require.Empty(t, findings)
	require.Len(t, got, len(want))
	var files []string
	for i := range want {
		require.Equal(t, string(want[i].JSON()), string(got[i].JSON()))
		files = append(files, got[i].Position().File)
	}
	require.Subset(t, files, []string{server.URL + "/a.yaml", "file://" + repo + "//base/a.yaml"})
	require.Len(t, seen, 6, "five files and the repository")

	_, findings = New(project.Source{Kustomize: dir}, Options{Fetcher: &fetch.Fetcher{NoNetwork: true}}).Read(t.Context())
	require.Equal(t, RuleNeedsNetwork, findings[0].Rule)
}

func TestRemoteBaseStaysInItsRepository(t *testing.T) {
	repo, outside := t.TempDir(), t.TempDir()
	write(t, outside, map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("private")})
	write(t, repo, map[string]string{"kustomization.yaml": "resources: [link]"})
	require.NoError(t, os.Symlink(outside, filepath.Join(repo, "link")))
	commitAll(t, repo)
	for _, folder := range []string{"", "//link"} {
		objects, err := read(t.Context(), project.Source{Kustomize: "file://" + repo + folder})
		require.Regexp(t, "outside its repository|has no folder link", err)
		require.Empty(t, objects)
	}
}

func TestUntrustedInputReadsNoOtherRepositoryOfTheMachine(t *testing.T) {
	private, dir := t.TempDir(), t.TempDir()
	write(t, private, map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("private")})
	commitAll(t, private)
	write(t, dir, map[string]string{"kustomization.yaml": "resources: ['file://" + private + "']"})
	for _, location := range []string{dir, "file://" + private} {
		s := project.Source{Kustomize: location}
		s.Boundary = &project.Boundary{Root: dir, Home: dir}
		objects, findings := New(s, Options{Fetcher: (&fetch.Fetcher{CacheDir: t.TempDir()}).ForSource(s)}).Read(t.Context())
		require.ErrorContains(t, findings.Err(), "no other repository of the machine")
		require.Empty(t, objects)
	}
}

func TestTokensOfRemoteBasesStayOutOfErrors(t *testing.T) {
	testenv.Need(t, "git")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, user := range []string{"me:hunter2@", "hunter2@"} {
		address, dir := strings.Replace(server.URL, "//", "//"+user, 1)+"/acme/app.git//base?ref=v1", t.TempDir()
		write(t, dir, map[string]string{"kustomization.yaml": "resources: ['" + address + "']"})
		for _, location := range []string{address, dir} {
			_, err := read(t.Context(), project.Source{Kustomize: location})
			require.ErrorContains(t, err, "git fetch failed")
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestKustomizeSeesNothingOfKx(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"a.yaml": configMap("a") + "data: {old: x}", "kustomization.yaml": `resources: [a.yaml]
replacements: [{source: {kind: ConfigMap, fieldPath: metadata.annotations}, targets: [{select: {kind: ConfigMap}, fieldPaths: [data]}]}]
`})
	objects, err := read(t.Context(), project.Source{Kustomize: dir})
	require.NoError(t, err)
	require.Equal(t, `{"team":"shop"}`, string(objects[0].Body().Field("data")))
	require.Equal(t, filepath.Join(dir, "a.yaml"), objects[0].Position().File)
}

func TestKustomizeNamesItselfAsTheProgramDoes(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"a.yaml": configMap("a"), "kustomization.yaml": "resources: [a.yaml]\nbuildMetadata: [managedByLabel]\n"})
	objects, err := read(t.Context(), project.Source{Kustomize: dir})
	require.NoError(t, err)
	require.Equal(t, "kustomize-v5.8.1", objects[0].Body().Label("app.kubernetes.io/managed-by"))
}

func TestKustomizeHasTheLimitOnAliases(t *testing.T) {
	growing := configMap("a") + "a0: &a0 [x, x, x, x]\n"
	for i := range 20 {
		growing += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, kustomization := range []string{"resources: [a.yaml]", fmt.Sprintf("patches: [{patch: %q}]", growing)} {
		dir := t.TempDir()
		write(t, dir, map[string]string{"a.yaml": growing, "kustomization.yaml": kustomization})
		_, err := read(t.Context(), project.Source{Kustomize: dir})
		require.ErrorContains(t, err, "aliases")
	}
}
