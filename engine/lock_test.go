package engine_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// upstream is a web server, a chart repository, a git server and a registry in one.
type upstream struct {
	*httptest.Server
	t         *testing.T
	dir       string
	index     map[string][]string
	downloads atomic.Int32 // of plain files
}

func startUpstream(t *testing.T) *upstream {
	u, mux := &upstream{t: t, dir: t.TempDir(), index: map[string][]string{}}, http.NewServeMux()
	for _, name := range []string{"KX_CACHE_DIR", "HELM_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/git/", &cgi.Handler{Path: testenv.Need(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + u.dir, "GIT_HTTP_EXPORT_ALL=1"}})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		u.downloads.Add(1)
		http.FileServer(http.Dir(u.dir)).ServeHTTP(w, r)
	})
	u.Server = httptest.NewServer(mux)
	t.Cleanup(u.Close)
	return u
}

func putFiles(t *testing.T, dir string, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func versioned(name, version string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s-%s"}}`, name, version)
}

// release publishes a new version of everything that has versions.
func (u *upstream) release(version string) {
	index := "apiVersion: v1\nentries:\n"
	for _, name := range []string{"web", "cache"} {
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		files := tar.NewWriter(zipped)
		for _, file := range [][2]string{{"Chart.yaml", "{apiVersion: v2, name: " + name + ", version: " + version + "}"}, {"templates/a.yaml", versioned(name, version)}} {
			require.NoError(u.t, files.WriteHeader(&tar.Header{Name: name + "/" + file[0], Mode: 0o644, Size: int64(len(file[1]))}))
			_, _ = io.WriteString(files, file[1])
		}
		require.NoError(u.t, files.Close())
		require.NoError(u.t, zipped.Close())
		u.index[name] = append(u.index[name], fmt.Sprintf("{version: %s, urls: [%s-%[1]s.tgz]}", version, name))
		index += fmt.Sprintf("  %s: [%s]\n", name, strings.Join(u.index[name], ", "))
		putFiles(u.t, u.dir, map[string]string{"charts/" + name + "-" + version + ".tgz": archive.String(), "charts/index.yaml": index})
	}
	putFiles(u.t, u.dir, map[string]string{"git/app/base/kustomization.yaml": "resources: [a.yaml]", "git/app/base/a.yaml": versioned("base", version)})
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", version}} {
		output, err := exec.Command("git", append([]string{"-C", filepath.Join(u.dir, "git", "app")}, args...)...).CombinedOutput()
		require.NoError(u.t, err, "%s", output)
	}
	reply := `{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [` + versioned("module", version) + "]}"
	_, err := fetch.Publish(u.t.Context(), printingModule(reply), u.Listener.Addr().String()+"/fix:latest")
	require.NoError(u.t, err)
}

// printingModule assembles a WebAssembly program that prints a text. It compiles at once, even with an empty cache.
func printingModule(text string) []byte {
	sized := func(content string) string { return string(binary.AppendUvarint(nil, uint64(len(content)))) + content }
	vector := string(binary.LittleEndian.AppendUint32([]byte{16, 0, 0, 0}, uint32(len(text)))) + strings.Repeat("\x00", 8)
	return []byte("\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00") + // the types of fd_write and _start
		"\x02" + sized("\x01"+sized("wasi_snapshot_preview1")+sized("fd_write")+"\x00\x00") +
		"\x03" + sized("\x01\x01") + "\x05" + sized("\x01\x00\x01") + // one function, one page of memory
		"\x07" + sized("\x02"+sized("memory")+"\x02\x00"+sized("_start")+"\x00\x01") +
		"\x0a" + sized("\x01"+sized("\x00\x41\x01\x41\x00\x41\x01\x41\x08\x10\x00\x1a\x0b")) + // fd_write(1, 0, 1, 8)
		"\x0b" + sized("\x01\x00\x41\x00\x0b"+sized(vector+text)))
}

// project writes one that uses every sort of remote thing.
func (u *upstream) project() engine.Input {
	u.release("1.0.0")
	putFiles(u.t, u.dir, map[string]string{"dev.yaml": versioned("url", "dev"), "prod.yaml": versioned("url", "prod"), "values.yaml": "a: b"})
	dir := u.t.TempDir()
	putFiles(u.t, dir, map[string]string{
		"own/Chart.yaml":             "{apiVersion: v2, name: own, version: 1.0.0, dependencies: [{name: cache, version: ^1, repository: '" + u.URL + "/charts'}]}",
		"overlay/kustomization.yaml": "resources: ['" + u.URL + "/git/app//base?ref=main']",
		"seed.yaml":                  versioned("seed", "1"),
		"kx.yaml": fmt.Sprintf(`apiVersion: kx/v1
kind: Project
vars: {file: }
environments: {dev: {vars: {file: dev}}, prod: {vars: {file: prod}}}
sources:
  - {name: file, url: "http://me:hunter2@%[1]s/${file}.yaml?token=hunter2"}
  - {name: web, helm: {chart: web, repo: "http://%[1]s/charts", valuesFiles: ["http://%[1]s/values.yaml"]}}
  - {name: own, helm: {chart: ./own}}
  - {name: overlay, kustomize: overlay}
  - {path: seed.yaml, transforms: [{use: "oci://%[1]s/fix:latest", protocol: krm}]}
`, u.Listener.Addr()),
	})
	return engine.Input{Project: filepath.Join(dir, "kx.yaml")}
}

func renderIn(t *testing.T, in engine.Input, environment string) (names []string, text string) {
	t.Helper()
	in.Environment = environment
	rendered, err := engine.Render(t.Context(), in)
	require.NoError(t, err)
	for _, o := range rendered.Objects {
		names = append(names, o.Ref().Name)
	}
	var out strings.Builder
	require.NoError(t, rendered.WriteYAML(&out))
	return names, out.String()
}

func TestLock(t *testing.T) {
	u := startUpstream(t)
	in := u.project()
	lock := func(options engine.LockOptions) *engine.LockResult {
		t.Helper()
		result, err := engine.Lock(t.Context(), in, options)
		require.NoError(t, err)
		return result
	}
	requireNames := func(want ...string) {
		t.Helper()
		names, _ := renderIn(t, in, "prod")
		require.Equal(t, want, names)
	}
	require.False(t, lock(engine.LockOptions{Check: true}).Current)
	result := lock(engine.LockOptions{})
	require.Len(t, result.Entries, 7, "three files, two charts, a base and a module")
	text, err := os.ReadFile(result.File)
	require.NoError(t, err)
	require.NotContains(t, string(text), "hunter2")

	u.release("1.1.0")
	t.Setenv("KX_CACHE_DIR", t.TempDir())
	requireNames("url-prod", "web-1.0.0", "cache-1.0.0", "base-1.0.0", "module-1.0.0")
	require.True(t, lock(engine.LockOptions{Check: true}).Current)
	lock(engine.LockOptions{Update: []string{"web"}})
	requireNames("url-prod", "web-1.1.0", "cache-1.0.0", "base-1.0.0", "module-1.0.0")
	require.Len(t, lock(engine.LockOptions{Update: []string{"overlay"}, Environments: []string{"dev"}}).Entries, 7)
	requireNames("url-prod", "web-1.1.0", "cache-1.0.0", "base-1.1.0", "module-1.0.0")
	_, err = engine.Lock(t.Context(), in, engine.LockOptions{Update: []string{"overlai"}})
	require.ErrorContains(t, err, `did you mean "overlay"?`)

	putFiles(t, u.dir, map[string]string{"prod.yaml": versioned("url", "changed")})
	prod := in
	prod.Environment = "prod"
	_, err = engine.Render(t.Context(), prod)
	require.ErrorContains(t, err, "it has changed since it was locked")
	require.ErrorContains(t, err, "kx lock --update "+u.URL+"/prod.yaml")
	lock(engine.LockOptions{Update: []string{u.URL + "/prod.yaml"}})
	requireNames("url-changed", "web-1.1.0", "cache-1.0.0", "base-1.1.0", "module-1.0.0")
	lock(engine.LockOptions{Update: []string{"*"}})
	requireNames("url-changed", "web-1.1.0", "cache-1.1.0", "base-1.1.0", "module-1.1.0")

	prod.Vars = map[string]string{"file": "other"}
	_, err = engine.Render(t.Context(), prod)
	require.ErrorContains(t, err, "kx.lock; run kx lock")
}

func TestVendor(t *testing.T) {
	u := startUpstream(t)
	in := u.project()
	_, want := renderIn(t, in, "prod")
	result, err := engine.Vendor(t.Context(), in, engine.LockOptions{})
	require.NoError(t, err)

	u.Close()
	t.Setenv("KX_CACHE_DIR", t.TempDir())
	for _, in.Offline = range []bool{false, true} {
		_, got := renderIn(t, in, "prod")
		require.Equal(t, want, got)
	}
	checked, err := engine.Vendor(t.Context(), in, engine.LockOptions{Check: true})
	require.NoError(t, err)
	require.True(t, checked.Current)

	copies, err := filepath.Glob(filepath.Join(result.VendorDir, "url-prod*"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(copies[0], []byte(versioned("url", "edited")), 0o600))
	in.Environment = "prod"
	_, err = engine.Render(t.Context(), in)
	require.ErrorContains(t, err, "has been changed, and no longer matches")
}

func TestEnvironmentsFetchOnce(t *testing.T) {
	u := startUpstream(t)
	in := u.project()
	in.Files, in.Stdin = []string{"-"}, strings.NewReader(versioned("stdin", "1"))
	environments, err := engine.Environments(in, "prod", "*")
	require.NoError(t, err)
	require.Equal(t, "prod dev", environments[0].Name+" "+environments[1].Name)
	for _, e := range environments {
		names, _ := renderIn(t, e.Input, e.Name)
		require.True(t, slices.Contains(names, "url-"+e.Name) && slices.Contains(names, "stdin-1"), names)
	}
	require.EqualValues(t, 6, u.downloads.Load(), "three files, an index and two charts")
}
