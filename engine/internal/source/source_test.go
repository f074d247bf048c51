package source

import (
	"context"
	"crypto/sha256"
	"fmt"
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
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"

func read(ctx context.Context, s project.Source) ([]*manifest.Object, error) {
	objects, findings := Read(ctx, s, Options{Namespace: "home", Log: func(string) {}})
	return objects, findings.Err()
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func TestDownload(t *testing.T) {
	hanging, stop := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/ok":
			fmt.Fprint(w, namespace)
		case "/page":
			fmt.Fprint(w, "<!DOCTYPE html><html></html>")
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/cut":
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, namespace)
		case "/huge":
			w.Header().Set("Content-Length", fmt.Sprint(MaxSize+1))
		case "/hang":
			stop()
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	address := func(path string) string {
		return strings.Replace(server.URL, "//", "//me:hunter2@", 1) + path + "?token=hunter2"
	}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(namespace)))

	objects, err := read(t.Context(), project.Source{URL: address("/ok"), SHA256: sum})
	require.NoError(t, err)
	require.Equal(t, server.URL+"/ok:1", objects[0].Position().String())

	for want, s := range map[string]project.Source{
		"its sha256 is " + sum: {URL: address("/ok"), SHA256: strings.Repeat("0", 64)},
		"like a pin":           {URL: address("/ok") + "#sha256=abc"},
		"404 Not Found":        {URL: address("/absent")},
		"it is a web page":     {URL: address("/page")},
		"redirects more than":  {URL: address("/loop")},
		"unexpected EOF":       {URL: address("/cut")},
		"limit of 256 MiB":     {URL: address("/huge")},
	} {
		objects, err := read(t.Context(), s)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
		require.Empty(t, objects)
	}
	_, err = read(hanging, project.Source{URL: address("/hang")})
	require.ErrorContains(t, err, "canceled")
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"app/a.yaml": namespace, "shared/b.yaml": namespace, "empty/README": "", "huge.yaml": ""})
	require.NoError(t, os.Symlink("../shared", filepath.Join(dir, "app", "linked")))
	require.NoError(t, os.Symlink(".", filepath.Join(dir, "app", "loop")))
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge.yaml"), MaxSize+1))
	for _, path := range []string{"app", "*/?.yaml"} {
		objects, err := read(t.Context(), project.Source{Path: filepath.Join(dir, path)})
		require.NoError(t, err)
		require.Len(t, objects, 2, path)
	}
	require.NoError(t, os.Symlink("gone", filepath.Join(dir, "shared", "dangling.yaml")))
	for path, want := range map[string]string{"empty": "holds no .yaml", "huge.yaml": "limit of 256 MiB", "shared": "dangling.yaml: no such file"} {
		_, err := read(t.Context(), project.Source{Path: filepath.Join(dir, path)})
		require.ErrorContains(t, err, want)
	}
}

func TestChartsFromRepositories(t *testing.T) {
	helm, dir := testenv.Need(t, "helm"), t.TempDir()
	for _, name := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	run := func(args ...string) {
		output, err := exec.Command(helm, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	write(t, dir, map[string]string{
		"web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 0.0.0\n",
		"web/templates/facts.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  facts: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1/Thing" }}
`})
	repo := filepath.Join(dir, "repo")
	run("package", filepath.Join(dir, "web"), "--version=1.0.0", "--destination", repo)
	run("package", filepath.Join(dir, "web"), "--version=2.0.0", "--destination", repo)
	run("repo", "index", repo)
	files := httptest.NewServer(http.FileServer(http.Dir(repo)))
	defer files.Close()
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	oci := strings.Replace(images.URL, "http://", "oci://", 1) + "/charts"
	run("push", filepath.Join(repo, "web-1.0.0.tgz"), oci, "--plain-http")

	options := Options{Namespace: "home", Log: func(string) {}, Capabilities: func(context.Context) (string, []string, error) {
		return "v1.31.2", []string{"example.com/v1", "example.com/v1/Thing"}, nil
	}}
	for want, chart := range map[string]project.Chart{
		"site home 1.0.0": {Chart: "web", Repo: files.URL, Version: "1.0.0"},
		"mine shop 2.0.0": {Chart: "web", Repo: files.URL, Release: "mine", Namespace: "shop"},
		"file home 2.0.0": {Chart: filepath.Join(repo, "web-2.0.0.tgz"), Release: "file"},
		"oci home 1.0.0":  {Chart: oci + "/web", Version: "1.0.0", Release: "oci", PlainHTTP: true},
	} {
		objects, findings := Read(t.Context(), project.Source{Name: "site", Helm: &chart}, options)
		require.Empty(t, findings)
		require.Len(t, objects, 1)
		require.Equal(t, want+" v1.31.2 true", objects[0].Body().Get("data", "facts").Text())
		require.Equal(t, "web/templates/facts.yaml", objects[0].Position().String())
	}
	_, err := read(t.Context(), project.Source{Name: "site", Helm: &project.Chart{Chart: "web", Repo: files.URL, Version: "3.0.0"}})
	require.ErrorContains(t, err, `version "3.0.0" not found`)

	t.Setenv("PATH", "")
	_, err = read(t.Context(), project.Source{Helm: &project.Chart{Chart: "web"}})
	require.ErrorContains(t, err, "needs helm, which is not on PATH")
}
