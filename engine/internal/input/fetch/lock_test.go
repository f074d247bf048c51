package fetch

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeNetwork answers requests in memory.
type fakeNetwork func(*http.Request) (io.Reader, error)

func (n fakeNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := n(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body), Request: r}, nil
}

func serving(text string) fakeNetwork {
	return func(*http.Request) (io.Reader, error) { return strings.NewReader(text), nil }
}

func hangingUp(*http.Request) (io.Reader, error) { return nil, io.EOF }

func TestWhatALockAllows(t *testing.T) {
	const locked, other = "https://example.invalid/a.yaml", "https://example.invalid/b.yaml"
	entry := Entry{Key: Key{Kind: KindURL, Address: locked}, SHA256: sum([]byte("reviewed"))}
	for name, c := range map[string]struct {
		address, pin, vendored string
		network                fakeNetwork
		cached, offline, extra bool
		want, wantErr          string
	}{
		"unchanged":            {address: locked, network: serving("reviewed"), want: "reviewed"},
		"with another token":   {address: "https://me:new@example.invalid/a.yaml?token=new", network: serving("reviewed"), want: "reviewed"},
		"changed":              {address: locked, network: serving("swapped"), cached: true, wantErr: "kx lock --update " + locked},
		"another query":        {address: locked + "?v=2", wantErr: "is not in kx.lock"},
		"not listed":           {address: other, wantErr: "is not in kx.lock"},
		"not listed, pinned":   {address: other, pin: sum([]byte("new")), network: serving("new"), want: "new"},
		"added by the caller":  {address: other, extra: true, network: serving("new"), want: "new"},
		"the pin is newer":     {address: locked, pin: sum([]byte("new")), network: serving("new"), vendored: "reviewed", want: "new"},
		"vendored":             {address: locked, vendored: "reviewed", want: "reviewed"},
		"the copy was edited":  {address: locked, vendored: "edited", wantErr: "has been changed"},
		"offline, cached":      {address: locked, offline: true, cached: true, want: "reviewed"},
		"offline":              {address: locked, offline: true, wantErr: ErrOffline.Error()},
		"server down, cached":  {address: locked, network: hangingUp, cached: true, want: "reviewed"},
		"server down, no copy": {address: locked, network: hangingUp, wantErr: "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &Fetcher{
				Lock: &Lock{Path: "kx.lock", Entries: map[Key]Entry{entry.Key: entry}}, CacheDir: t.TempDir(), VendorDir: t.TempDir(),
				NoNetwork: c.offline, Transport: c.network,
			}
			if c.network == nil {
				f.Transport = fakeNetwork(func(*http.Request) (io.Reader, error) {
					t.Error("the network was used")
					return nil, os.ErrPermission
				})
			}
			if c.extra {
				f.Extra = []string{c.address}
			}
			if c.cached {
				f.cache(KindURL).put(entry.SHA256, []byte("reviewed"))
			}
			if c.vendored != "" {
				require.NoError(t, WriteVendor(f.VendorDir, map[Entry][]byte{entry: []byte(c.vendored)}))
			}
			data, err := f.URL(t.Context(), c.address, c.pin)
			if assert.Equal(t, c.want, string(data)) && c.wantErr != "" {
				assert.ErrorContains(t, err, c.wantErr)
			}
		})
	}
}

func TestLockFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kx.lock")
	lock, err := ReadLock(path)
	require.NoError(t, err)
	require.Nil(t, lock)

	// Each reference would be a number or a boolean without quotes.
	lock = &Lock{Path: path, Entries: map[Key]Entry{}}
	for _, ref := range []string{"1.10", "no", "12e3", ""} {
		key := Key{Kind: KindGit, Address: "https://example.invalid/a", Ref: ref}
		lock.Entries[key] = Entry{Key: key, Version: ref, SHA256: strings.Repeat("1", 64)}
	}
	require.NoError(t, lock.Write())
	read, err := ReadLock(path)
	require.NoError(t, err)
	require.Equal(t, lock, read)

	const head = "apiVersion: kx/v1\nkind: Lock\nentries:\n"
	entry := "- {kind: url, address: a, sha256: " + sum(first) + "}\n"
	for text, want := range map[string]string{
		"":                              "is not a lock file",
		"apiVersion: kx/v2\nkind: Lock": "is not a lock file",
		head + "<<<<<<< HEAD\n" + entry + "=======\n":     "invalid YAML",
		head + entry + "entries: []\n":                    "kx.lock:5: entries: this key is repeated",
		head + entry + entry:                              "kx.lock:5: this entry is damaged or repeated",
		head + strings.Replace(entry, "url", "ftp", 1):    "kx.lock:4: this entry is damaged",
		head + "- {kind: url, address: a, sha256: abc}\n": "kx.lock:4: this entry is damaged",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := ReadLock(path)
		assert.ErrorContains(t, err, want)
	}
}

func TestALockHoldsNoCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:hunter2@example.invalid/a#part":              "https://example.invalid/a",
		"https://example.invalid/a?private_token=hunter2&ref=v1": "https://example.invalid/a?ref=v1",
		"https://example.invalid/a?X-Amz-Signature=hunter2":      "https://example.invalid/a",
		"https://example.invalid/a?sv=1&sig=hunter2&version=2":   "https://example.invalid/a?version=2",
	} {
		assert.Equal(t, want, lockAddress(address))
	}
}

func TestADroppedConnectionIsTriedAgain(t *testing.T) {
	calls := 0
	f := Fetcher{CacheDir: t.TempDir(), Transport: fakeNetwork(func(r *http.Request) (io.Reader, error) {
		calls++
		switch calls {
		case 1:
			return hangingUp(r)
		case 2:
			return io.MultiReader(strings.NewReader("wh"), iotest.ErrReader(io.ErrUnexpectedEOF)), nil
		}
		return strings.NewReader("whole"), nil
	})}
	data, err := f.URL(t.Context(), "https://example.invalid/a.yaml", "")
	require.NoError(t, err)
	require.Equal(t, "whole", string(data))
}

func TestALargeIndexAndAServerThatReadsAccept(t *testing.T) {
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "none"))
	index := "entries:\n  web:\n  - version: 1.0.0\n    urls: [assets/1]\n    keywords:\n" + strings.Repeat("    - k\n", 1_000_001)
	f := Fetcher{CacheDir: t.TempDir(), Transport: fakeNetwork(func(r *http.Request) (io.Reader, error) {
		if r.URL.Path == "/index.yaml" {
			return strings.NewReader(index), nil
		}
		return strings.NewReader(r.Header.Get("Accept")), nil
	})}
	got, err := f.Chart(t.Context(), Chart{Repo: "https://example.invalid", Name: "web"})
	require.NoError(t, err)
	require.Equal(t, "application/gzip,application/octet-stream", string(got.Data))
}
