package fetch

import (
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
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"oras.land/oras-go/v2"

	"github.com/kx-engine/kx/internal/object"
)

func TestPrivateChartRepository(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the repository's password stays with the repository")
		_, _ = w.Write(second)
	}))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/charts/index.yaml":
			fmt.Fprintf(w, `entries: {web: [{version: 1.2.0, urls: [web.tgz]}, {version: 2.0.0, urls: ["%s/web.tgz"]}, {version: 3.0.0-rc1, urls: [x]}]}`, elsewhere.URL)
		default:
			_, _ = w.Write(first)
		}
	}))
	defer server.Close()
	config := filepath.Join(t.TempDir(), "repositories.yaml")
	t.Setenv("HELM_REPOSITORY_CONFIG", config)
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `repositories: [{name: team, url: "%s/charts", username: me, password: hunter2}]`, server.URL), 0o600))

	f := Fetcher{CacheDir: t.TempDir()}
	for chart, want := range map[Chart]Content{
		{Name: "team/web", Version: "^1"}:                              {first, "1.2.0"},
		{Repo: "@team", Name: "web"}:                                   {second, "2.0.0"},
		{Repo: server.URL + "/charts/", Name: "web", Version: "1.2.0"}: {first, "1.2.0"},
		{Name: server.URL + "/charts/web.tgz"}:                         {first, ""},
	} {
		got, err := f.Chart(t.Context(), chart)
		require.NoError(t, err, chart)
		require.Equal(t, want, got, chart)
	}
	for want, chart := range map[string]Chart{
		`did you mean "web"?`:            {Name: "team/webb"},
		"the versions are 3.0.0-rc1, 2.": {Name: "team/web", Version: "4.0.0"},
		`no repository named "other"`:    {Name: "other/web"},
	} {
		_, err := f.Chart(t.Context(), chart)
		require.ErrorContains(t, err, want)
	}
}

func TestChartInARegistryIsLockedByVersion(t *testing.T) {
	_, name := startRegistry(t)
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(t.TempDir(), "config.json"))
	repository, err := openRepository(name, nil, dockerLogins)
	require.NoError(t, err)
	publish := func(tag string, archive []byte) {
		layer, err := oras.PushBytes(t.Context(), repository, chartLayerType, archive)
		require.NoError(t, err)
		manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_0, "application/vnd.cncf.helm.config.v1+json",
			oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
		require.NoError(t, err)
		require.NoError(t, repository.Tag(t.Context(), manifest, tag))
	}
	lock := &Lock{Path: "kx.lock", Entries: map[Key]Entry{}}
	fetch := func() (Content, error) {
		f := Fetcher{CacheDir: t.TempDir(), Lock: lock, AllowUnlocked: true, OnFetch: func(e Entry, _ []byte) { lock.Entries[e.Key] = e }}
		return f.Chart(t.Context(), Chart{Repo: strings.TrimSuffix(name, "/fix"), Name: "fix", Version: "^1", PlainHTTP: true})
	}
	for _, newest := range []string{"1.0.0_build", "1.1.0"} {
		publish(newest, []byte(newest))
		got, err := fetch()
		require.NoError(t, err)
		require.Equal(t, Content{[]byte("1.0.0_build"), "1.0.0+build"}, got)
	}
	publish("1.0.0_build", second)
	_, err = fetch()
	require.ErrorContains(t, err, "it has changed since it was locked")
}

func TestPublicChartBehindAnIndex(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	name := strings.Replace(server.URL, "http://", ociScheme, 1) + "/team/web"
	docker := t.TempDir()
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(docker, "none.json"))
	t.Setenv("DOCKER_CONFIG", docker)
	require.NoError(t, os.WriteFile(filepath.Join(docker, "config.json"), []byte(`{"auths": {},}`), 0o600))
	repository, err := openRepository(name, nil, dockerLogins)
	require.NoError(t, err)
	index := ocispec.Index{MediaType: ocispec.MediaTypeImageIndex}
	index.SchemaVersion = 2
	for _, mediaType := range []string{"text/plain", chartLayerType} {
		layer, err := oras.PushBytes(t.Context(), repository, mediaType, []byte(mediaType))
		require.NoError(t, err)
		manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_0, "application/vnd.cncf.helm.config.v1+json",
			oras.PackManifestOptions{Layers: []ocispec.Descriptor{layer}})
		require.NoError(t, err)
		index.Manifests = append(index.Manifests, manifest)
	}
	_, err = oras.TagBytes(t.Context(), repository, index.MediaType, object.Encode(index), "1.0.0")
	require.NoError(t, err)
	got, err := (&Fetcher{CacheDir: t.TempDir()}).Chart(t.Context(), Chart{Name: name, Version: "1.0.0", PlainHTTP: true})
	require.NoError(t, err)
	require.Equal(t, chartLayerType, string(got.Data))
}

func TestChartFromAPluginIsLocked(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(dir, "none"))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	// This stands for helm with a plugin. The second argument is --destination=DIR.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "helm"), []byte("#!/bin/sh\ncp '"+dir+"'/*.tgz \"${2#*=}\"\n"), 0o700))
	lock := &Lock{Path: "kx.lock", Entries: map[Key]Entry{}}
	fetch := func(description string) (Content, error) {
		_, err := chartutil.Save(&helm.Chart{Metadata: &helm.Metadata{APIVersion: "v2", Name: "web", Version: "1.2.0", Description: description}}, dir)
		require.NoError(t, err)
		f := Fetcher{CacheDir: t.TempDir(), Lock: lock, AllowUnlocked: true, OnFetch: func(e Entry, _ []byte) { lock.Entries[e.Key] = e }}
		return f.Chart(t.Context(), Chart{Repo: "bucket://charts?ref=v1", Name: "web", Version: "^1"})
	}
	_, err := fetch("reviewed")
	require.NoError(t, err)
	require.Equal(t, "1.2.0", lock.Entries[Key{KindChart, "bucket://charts/web?ref=v1", "^1"}].Version)
	_, err = fetch("swapped")
	require.ErrorContains(t, err, "it has changed since it was locked")
}
