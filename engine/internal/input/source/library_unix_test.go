//go:build unix

package source

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // the only way to see the plugins' settings
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// kx repeats two things that the kustomize library keeps to itself: how it reads an address, and which keys name files.
// kx.lock depends on both, so these tests hold them to the library.

// fakeGit contacts nothing. It notes what it is asked for, and leaves in each folder a kustomization that gives its name.
const fakeGit = `#!/bin/sh
for last; do :; done
case $1 in
remote) printf %s "$last" > "$0.said" ;;
fetch) printf ' %s' "$last" >> "$0.said" ;;
submodule) printf ' submodules' >> "$0.said" ;;
checkout) for folder in "" c d c/d d/e c/d/e b/c c.git/d; do
	/bin/mkdir -p "./$folder"
	echo "configMapGenerator: [{name: x, literals: ['folder=$folder']}]" > "./$folder/kustomization.yaml"
done ;;
esac
`

func TestAddressesAreReadAsKustomizeReadsThem(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "git"), []byte(fakeGit), 0o700))
	t.Setenv("PATH", dir)
	var addresses []string
	for _, host := range []string{
		"github.com/", "github.com:", "git@github.com:", "https://github.com/", "ssh://git@github.com/", "org-1@github.com:",
		"git::https://example.invalid/", "http://me:pw@example.invalid:8080/", "ssh://git@example.invalid:22/",
		"git@example.invalid:", "git@example.invalid/", "file:///srv/", "example.invalid/", "../",
	} {
		for _, path := range []string{"a", "a/b", "a/b/c/d?ref=v1", "a/b/c//d?version=v2", "a/b/c.git/d?submodules=false", "a/x/_git/b/c?ref=a/b&timeout=30"} {
			addresses = append(addresses, host+path)
		}
	}
	for _, address := range addresses {
		_ = os.Remove(filepath.Join(dir, "git.said")) // the first round has none
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), address)
		want, _ := os.ReadFile(filepath.Join(dir, "git.said"))
		got, remote := fetch.ParseGitFolder(address)
		if !assert.Equal(t, want != nil, remote, address) || !remote {
			continue
		}
		said := got.Address + " " + cmp.Or(got.Ref, "HEAD")
		if !got.NoSubmodules {
			said += " submodules"
		}
		if assert.Equal(t, string(want), said, address) && assert.NoError(t, err, address) {
			assert.Equal(t, built.Resources()[0].GetDataMap()["folder"], got.Folder, address)
		}
	}
}

// kustomize cuts the first of these after "b.git", and drops the owner of the second.
func TestAddressesThatKustomizeMisreads(t *testing.T) {
	for address, want := range map[string]string{"github.com/a/b.github.io/c": "https://github.com/a/b.github.io", "ssh://git@github.com:a/b/c": "git@github.com:a/b"} {
		got, _ := fetch.ParseGitFolder(address)
		assert.Equal(t, fetch.GitFolder{Repository: fetch.Repository{Address: want}, Folder: "c"}, got)
	}
}

// notFiles are the keys with text that names no file and no address. Those of charts are in chartKeys.
var notFiles = strings.Fields(`annotationselector apiversion apiversions behavior buildmetadata charthome chartname chartreponame chartrepourl
chartversion confighome delimiter digest encoding extraargs fieldpath fieldpaths group helmbin helmhome jsonop kind kubeversion labelselector
literals name nameprefix namespace namesuffix nametemplate newname newtag openapi order orderfirst orderlast patch patches releasename
releasenamespace repo sourcevalue tagsuffix type value valuesmerge version`)

func TestEveryKeyOfKustomizeIsKnown(t *testing.T) {
	keys, seen := map[string]bool{}, map[reflect.Type]bool{}
	var collect func(key string, of reflect.Type)
	collect = func(key string, of reflect.Type) {
		switch kind := of.Kind(); {
		case slices.Contains(freeFormKeys, key):
		case kind == reflect.String:
			keys[key] = true
		case kind == reflect.Slice || kind == reflect.Pointer || kind == reflect.Map:
			collect(key, of.Elem())
		case kind == reflect.Struct && !seen[of]:
			seen[of] = true
			for field := range of.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() {
					collect(strings.ToLower(cmp.Or(name, field.Name)), field.Type)
				}
			}
		}
	}
	for _, settings := range []any{
		types.Kustomization{}, builtins.ConfigMapGeneratorPlugin{}, builtins.SecretGeneratorPlugin{}, builtins.HelmChartInflationGeneratorPlugin{},
		builtins.PatchTransformerPlugin{}, builtins.PatchJson6902TransformerPlugin{}, builtins.PatchStrategicMergeTransformerPlugin{},
		builtins.ReplacementTransformerPlugin{}, builtins.ValueAddTransformerPlugin{},
	} {
		collect("", reflect.TypeOf(settings))
	}
	known := slices.Concat(fileKeys, fileOrBaseKeys, notFiles, []string{"files"})
	var unknown []string
	for key := range keys {
		if !slices.Contains(known, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	assert.Empty(t, strings.Join(unknown, " "), "if such a key names a file, add it to fileKeys, or kustomize will fetch it past kx.lock")
	for _, key := range known {
		assert.True(t, keys[key], "kustomize no longer has the key %s", key)
	}
}

func TestHelmChartsAreLockedAndBuildAsInKustomize(t *testing.T) {
	kustomize, helm, served, dir := testenv.Need(t, "kustomize"), testenv.Need(t, "helm"), t.TempDir(), t.TempDir()
	t.Setenv("PATH", filepath.Dir(helm)+":"+os.Getenv("PATH"))
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(dir, "none"))
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	chart := func(name string) map[string]string {
		return map[string]string{
			name + "/Chart.yaml": "{apiVersion: v2, name: " + name + ", version: 1.0.0}", name + "/values.yaml": "{a: default, b: default}",
			name + "/templates/a.yaml": configMap(`"{{ .Release.Name }}"`) + "data: {{ toJson .Values }}",
		}
	}
	write(t, served, chart("web"))
	write(t, served, map[string]string{"values.yaml": "b: served"})
	require.NoError(t, exec.Command(helm, "package", filepath.Join(served, "web"), "--destination", served).Run())
	require.NoError(t, exec.Command(helm, "repo", "index", served).Run())
	write(t, filepath.Join(dir, "charts"), chart("own"))
	write(t, dir, map[string]string{
		"plugin.yaml": "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: p}, name: web, releaseName: four, repo: '" + server.URL + "'}",
		"kustomization.yaml": fmt.Sprintf(`generators: [plugin.yaml]
helmCharts:
- {name: web, repo: "%[1]s", version: 1.0.0, releaseName: one, valuesInline: {a: inline}}
- {name: web, repo: "%[1]s", version: 1.0.0, releaseName: two, valuesFile: "%[1]s/values.yaml"}
- {name: own, releaseName: three}
`, server.URL),
	})
	lock := &fetch.Lock{Entries: map[fetch.Key]fetch.Entry{}}
	fetcher := &fetch.Fetcher{CacheDir: t.TempDir(), OnFetch: func(e fetch.Entry, _ []byte) { lock.Entries[e.Key] = e }}
	spec := project.Source{Kustomize: dir, EnableHelm: true}
	_, findings := New(spec, Options{Fetcher: fetcher}).Read(t.Context())
	require.Empty(t, findings)
	require.Len(t, lock.Entries, 3, "the chart with and without a version, and the values")
	got, findings := New(spec, Options{Fetcher: &fetch.Fetcher{CacheDir: fetcher.CacheDir, Lock: lock, NoNetwork: true}}).Read(t.Context())
	require.Empty(t, findings)
	require.NoDirExists(t, filepath.Join(dir, "charts", "web-1.0.0"))

	output, err := exec.Command(kustomize, "build", "--enable-helm", dir).Output()
	require.NoError(t, err)
	want, _ := manifest.Parse("kustomize", output)
	require.Len(t, got, 4)
	for i := range want {
		assert.Equal(t, string(want[i].JSON()), string(got[i].JSON()))
	}
}
