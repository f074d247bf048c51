package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"

func read(ctx context.Context, s project.Source) ([]*manifest.Object, error) {
	objects, findings := New(s, Options{Log: func(string) {}}).Read(ctx)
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
