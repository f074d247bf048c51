package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	ociScheme = "oci://"
	// The CNCF's layout for WebAssembly artifacts.
	configType = "application/vnd.wasm.config.v0+json"
	layerType  = "application/wasm"
	// olderLayerType is what wasm-to-oci and Kubewarden push.
	olderLayerType = "application/vnd.wasm.content.layer.v1+wasm"
	// resolveTimeout is how long a silent registry holds up a run that could use the cache.
	resolveTimeout = 30 * time.Second
)

var errNoLayer = errors.New("it has no layer of the expected type")

// dockerLogins are empty where Docker's settings cannot be read, since public content needs none. A refusal says so.
func dockerLogins() (credentials.Store, error) {
	if store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		return store, nil
	}
	return credentials.NewMemoryStore(), nil
}

func openRepository(ref string, transport http.RoundTripper, logins func() (credentials.Store, error)) (*remote.Repository, error) {
	parsed, err := registry.ParseReference(strings.TrimPrefix(ref, ociScheme))
	if err != nil {
		return nil, errors.New("write it as oci://REGISTRY/REPOSITORY:TAG or oci://REGISTRY/REPOSITORY@sha256:DIGEST, in lower case")
	}
	parsed.Reference = parsed.ReferenceOrDefault()
	store, err := logins()
	if err != nil {
		return nil, err
	}
	return &remote.Repository{
		Reference: parsed,
		PlainHTTP: transport == nil && isLoopback((&url.URL{Host: parsed.Registry}).Hostname()),
		Client:    &auth.Client{Client: newClient(transport), Cache: auth.NewCache(), Credential: credentials.Credential(store)},
	}, nil
}

// pull returns the first layer that has one of the media types, with the manifest's digest as its version.
func pull(ctx context.Context, repository *remote.Repository, c cache, mediaTypes ...string) (Content, error) {
	resolving, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	top, data, err := oras.FetchBytes(resolving, repository, repository.Reference.Reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return Content{}, err
	}
	layer, err := findLayer(resolving, repository, data, mediaTypes)
	if err != nil {
		return Content{}, err
	}
	if layer.Size > maxSize {
		return Content{}, errTooLarge
	}
	if err := layer.Digest.Validate(); err != nil {
		return Content{}, err
	}
	data, cached := c.content(layer.Digest.Encoded())
	if !cached {
		data, err = content.FetchAll(ctx, repository, layer)
	}
	return Content{data, top.Digest.String()}, err
}

// findLayer looks in a manifest or, for an index, in the manifests that it lists.
func findLayer(ctx context.Context, repository *remote.Repository, data []byte, mediaTypes []string) (ocispec.Descriptor, error) {
	var manifest struct{ Layers, Manifests []ocispec.Descriptor }
	if err := json.Unmarshal(data, &manifest); err != nil {
		return ocispec.Descriptor{}, fmt.Errorf("reading its manifest: %w", err)
	}
	for _, layer := range manifest.Layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return layer, nil
		}
	}
	for _, listed := range manifest.Manifests {
		_, data, err := oras.FetchBytes(ctx, repository, listed.Digest.String(), oras.DefaultFetchBytesOptions)
		if err != nil {
			return ocispec.Descriptor{}, err
		}
		if layer, err := findLayer(ctx, repository, data, mediaTypes); !errors.Is(err, errNoLayer) {
			return layer, err
		}
	}
	return ocispec.Descriptor{}, errNoLayer
}

// explained turns a registry's refusal into advice. login is the command that signs in.
func explained(err error, repository *remote.Repository, login string) error {
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	if errors.Is(err, auth.ErrBasicCredentialNotFound) ||
		answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden) {
		if _, unreadable := credentials.NewStoreFromDocker(credentials.StoreOptions{}); unreadable != nil {
			return fmt.Errorf("the registry refused access, and Docker's logins cannot be read: %w", unreadable)
		}
		return fmt.Errorf("the registry refused access: check the name, and sign in with '%s %s'", login, repository.Reference.Registry)
	}
	return err
}
