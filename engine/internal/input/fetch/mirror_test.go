package fetch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichMirrorAnAddressGoesTo(t *testing.T) {
	f := Fetcher{Mirrors: []Mirror{
		{"https://charts.example", "https://mirror.example"}, {"https://charts.example/team/", "team"},
		{"oci://", "oci://mirror.example/all"}, {"oci://registry.example/web", "oci://mirror.example/site"},
	}}
	for address, want := range map[string]string{
		"https://charts.example/web":             "https://mirror.example/web",
		"https://charts.example/team/web":        "team/web",
		"oci://other.example/web":                "oci://mirror.example/all/other.example/web",
		"oci://registry.example/web":             "oci://mirror.example/site",
		"oci://registry.example/website":         "oci://mirror.example/all/registry.example/website",
		"https://charts.example.other.example/a": "",
		"https://charts.example@other.example/a": "",
		"https://charts.example/../a":            "",
		"https://charts.example/%2e%2e/a":        "",
	} {
		to, found := f.mirrorOf(address)
		assert.Equal(t, want != "", found, address)
		assert.Equal(t, want, to.String(), address)
	}
}

func TestFolderAsMirror(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "team"), 0o700))
	for _, name := range []string{"web-1.0.0.tgz", "web-1.2.0.tgz", "web-v2.0.0.tgz", "web-site-3.0.0.tgz", "team/web-1.0.0.tgz"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	f := Fetcher{NoNetwork: true, CacheDir: t.TempDir(), Mirrors: []Mirror{{"oci://registry.example", dir}, {"https://charts.example", dir}}}
	for chart, want := range map[Chart]string{
		{Name: "oci://registry.example/web", Version: "1.0.0"}:              "web-1.0.0.tgz",
		{Name: "oci://registry.example/web:1.2.0"}:                          "web-1.2.0.tgz",
		{Name: "oci://registry.example/team/web", Version: "1.0.0"}:         "team/web-1.0.0.tgz",
		{Repo: "https://charts.example/other", Name: "web", Version: "1.x"}: "web-1.2.0.tgz",
		{Repo: "https://charts.example", Name: "web"}:                       "web-v2.0.0.tgz",
		{Repo: "https://charts.example", Name: "web", Version: "2.0.0"}:     "web-v2.0.0.tgz",
		{Name: "https://charts.example/downloads/web-site-3.0.0.tgz"}:       "web-site-3.0.0.tgz",
	} {
		got, err := f.Chart(t.Context(), chart)
		require.NoError(t, err, chart)
		assert.Equal(t, want, string(got.Data), chart)
	}
	_, err := f.Chart(t.Context(), Chart{Name: "oci://registry.example/web", Version: "3.0.0"})
	require.ErrorIs(t, err, ErrNotMirrored)
	_, err = f.Chart(t.Context(), Chart{Name: "oci://elsewhere.example/web", Version: "1.0.0"})
	require.ErrorIs(t, err, ErrOffline)
}

func TestMirrorAloneNeverAsksTheOriginalServer(t *testing.T) {
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "none.yaml"))
	unasked := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for %s", r.Host, r.URL) })
	original, downloads := httptest.NewServer(unasked), httptest.NewServer(unasked)
	defer original.Close()
	defer downloads.Close()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/copy/index.yaml" {
			fmt.Fprint(w, r.URL.Path)
			return
		}
		fmt.Fprintf(w, `entries: {web: [{version: 1.0.0, urls: [a.tgz]}, {version: 2.0.0, urls: ["%s/b.tgz"]}, {version: 3.0.0, urls: ["%s/c.tgz"]}]}`,
			original.URL, downloads.URL)
	}))
	defer mirror.Close()
	f := Fetcher{NoNetwork: true, CacheDir: t.TempDir(), Mirrors: []Mirror{{original.URL, mirror.URL + "/copy"}}}
	for version, want := range map[string]string{"1.0.0": "/copy/a.tgz", "2.0.0": "/copy/b.tgz"} {
		got, err := f.Chart(t.Context(), Chart{Repo: original.URL, Name: "web", Version: version})
		require.NoError(t, err)
		assert.Equal(t, want, string(got.Data))
	}
	_, err := f.Chart(t.Context(), Chart{Repo: original.URL, Name: "web", Version: "3.0.0"})
	require.ErrorIs(t, err, ErrNotMirrored)
	data, err := f.URL(t.Context(), original.URL+"/install.yaml", "")
	require.NoError(t, err)
	assert.Equal(t, "/copy/install.yaml", string(data))
}
