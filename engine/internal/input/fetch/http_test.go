package fetch

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEverySpellingOfAPinIsCheckedOrRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(first) }))
	defer server.Close()
	f := Fetcher{CacheDir: t.TempDir()}
	for _, form := range []string{"sha256=", "SHA256=", "sha-256=", "sha256:", "sha_256=", "sha256%3D", "checksum=sha256:"} {
		_, err := f.URL(t.Context(), server.URL+"#"+form+strings.ToUpper(sum(first)), "")
		require.NoError(t, err, form)
		_, err = f.URL(t.Context(), server.URL+"#"+form+sum(second), "")
		require.ErrorContains(t, err, "its sha256 is", form)
	}
	for _, fragment := range []string{"sha256=", "sha512=00", "md5=00", sum(first), "sha256=" + sum(first)[1:]} {
		_, err := f.URL(t.Context(), server.URL+"#"+fragment, "")
		require.ErrorContains(t, err, "looks like a pin", fragment)
	}
	_, err := f.URL(t.Context(), server.URL+"#L10", "")
	require.NoError(t, err)
}

func TestRetriesAndRedirects(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization")+r.Referer())
		_, _ = w.Write(first)
	}))
	defer other.Close()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.Redirect(w, r, other.URL, http.StatusFound)
	}))
	defer server.Close()
	data, err := (&Fetcher{}).URL(t.Context(), strings.Replace(server.URL, "//", "//me:hunter2@", 1)+"/a?token=hunter2", "")
	require.NoError(t, err)
	require.Equal(t, first, data)
}
