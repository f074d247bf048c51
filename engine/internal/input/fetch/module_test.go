package fetch

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2"
)

var first, second = []byte("\x00asm first"), []byte("\x00asm second")

// settings are a fetcher and the pin to fetch with.
type settings struct {
	Fetcher
	pin string
}

func requireFetch(t *testing.T, ref string, o settings, want []byte) {
	t.Helper()
	got, err := o.Module(t.Context(), ref, o.pin)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func requireRefusal(t *testing.T, ref string, o settings, want string) {
	t.Helper()
	_, err := o.Module(t.Context(), ref, o.pin)
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestHTTPS(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/fix.wasm", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(first) })
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	url := strings.Replace(server.URL, "://", "://user:hunter2@", 1) + "/fix.wasm?token=hunter2"
	cache := t.TempDir()
	with := func(hash string) settings {
		return settings{Fetcher{CacheDir: cache, Transport: server.Client().Transport}, hash}
	}

	requireRefusal(t, url, with(""), "needs its sha256")
	requireRefusal(t, url, with("../abc"), "64 hexadecimal digits")
	requireRefusal(t, url, with(sum(second)), "its sha256 is "+sum(first))
	requireRefusal(t, server.URL+"/other.wasm", with(sum(first)), "404")
	requireFetch(t, url, with(strings.ToUpper(sum(first))), first)

	require.NoError(t, os.WriteFile(filepath.Join(cache, "modules", sum(first)), second, 0o600))
	requireFetch(t, url, with(sum(first)), first) // A damaged copy is fetched again.

	server.Close()
	requireFetch(t, url, with(sum(first)), first)
	requireRefusal(t, url, with(sum(second)), "refused")
}

// startRegistry serves a registry on loopback that wants the password hunter2, and returns a repository in it.
func startRegistry(t *testing.T) (*httptest.Server, string) {
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	signIn(t, server, "hunter2")
	return server, "oci://" + server.Listener.Addr().String() + "/team/fix"
}

func signIn(t *testing.T, server *httptest.Server, password string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, server.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
}

func TestRegistry(t *testing.T) {
	server, repository := startRegistry(t)
	var warnings []string
	o := settings{Fetcher: Fetcher{CacheDir: t.TempDir(), OnWarning: func(message string) { warnings = append(warnings, message) }}}
	tag := repository + ":v1"

	pinned, err := Publish(t.Context(), first, tag)
	require.NoError(t, err)
	require.Regexp(t, "^"+tag+"@sha256:[0-9a-f]{64}$", pinned)
	again, err := Publish(t.Context(), first, strings.TrimPrefix(tag, "oci://"))
	require.NoError(t, err)
	require.Equal(t, pinned, again)
	requireFetch(t, tag, o, first)

	_, err = Publish(t.Context(), second, tag)
	require.NoError(t, err)
	requireFetch(t, tag, o, second)
	requireFetch(t, pinned, o, first)
	requireRefusal(t, repository+":v2", o, "not found")
	requireRefusal(t, tag, settings{Fetcher{CacheDir: t.TempDir()}, sum(first)}, "its sha256 is")
	_, err = Publish(t.Context(), second, pinned)
	require.ErrorContains(t, err, "not to a digest")

	signIn(t, server, "wrong")
	requireRefusal(t, tag, o, "docker login") // The cache does not get around a refusal.

	server.Close()
	requireFetch(t, pinned, o, first)
	require.Empty(t, warnings)
	requireFetch(t, tag, o, second)
	require.Len(t, warnings, 1)
	requireRefusal(t, repository+":v2", o, "refused")
}

func TestArtifactsFromOtherTools(t *testing.T) {
	_, name := startRegistry(t)
	repository, err := openRepository(name, nil, dockerLogins)
	require.NoError(t, err)
	for tag, mediaType := range map[string]string{"older": olderLayerType, "image": ocispec.MediaTypeImageLayerGzip} {
		layer, err := oras.PushBytes(t.Context(), repository, mediaType, first)
		require.NoError(t, err)
		manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_0, "application/vnd.wasm.config.v1+json",
			oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
		require.NoError(t, err)
		require.NoError(t, repository.Tag(t.Context(), manifest, tag))
	}
	o := settings{Fetcher: Fetcher{CacheDir: t.TempDir()}}
	requireFetch(t, name+":older", o, first)
	requireRefusal(t, name+":image", o, "not a WebAssembly module")
	requireRefusal(t, "oci://user:hunter2@no repository", o, "write it as")
}
