package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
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

	"github.com/kx-engine/kx/engine/internal/project"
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

func openRepository(ref string, o Options) (*remote.Repository, error) {
	parsed, err := registry.ParseReference(strings.TrimPrefix(ref, ociScheme))
	if err != nil {
		return nil, errors.New("write it as oci://REGISTRY/REPOSITORY:TAG or oci://REGISTRY/REPOSITORY@sha256:DIGEST, in lower case")
	}
	parsed.Reference = parsed.ReferenceOrDefault()
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Docker's credentials: %w", err)
	}
	return &remote.Repository{
		Reference: parsed,
		PlainHTTP: o.Client == nil && isLoopback((&url.URL{Host: parsed.Registry}).Hostname()),
		Client:    &auth.Client{Client: o.Client, Cache: auth.NewCache(), Credential: credentials.Credential(store)},
	}, nil
}

// pull asks the registry what a tag stands for each time, and falls back on the last answer only if it gets none.
func pull(ctx context.Context, ref string, c cache, o Options) ([]byte, error) {
	repository, err := openRepository(ref, o)
	if err != nil {
		return nil, err
	}
	name := repository.Reference.String()
	cached, isCached := c.resolve(name)
	if isCached && repository.Reference.ValidateReferenceAsDigest() == nil {
		return cached, nil
	}
	layer, err := findLayer(ctx, repository)
	if isCached && ctx.Err() == nil && unreachable(err) {
		if o.OnWarning != nil {
			o.OnWarning(fmt.Sprintf("using the cached %s, since its registry cannot be reached: %v", ref, withoutURL(err)))
		}
		return cached, nil
	}
	if err != nil {
		return nil, explained(err, repository)
	}
	module, ok := c.module(layer.Digest.Encoded())
	if !ok {
		if module, err = content.FetchAll(ctx, repository, layer); err != nil {
			return nil, explained(err, repository)
		}
	}
	c.putRef(name, sum(module))
	return module, nil
}

func findLayer(ctx context.Context, repository *remote.Repository) (layer ocispec.Descriptor, _ error) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	_, data, err := oras.FetchBytes(ctx, repository, repository.Reference.Reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return layer, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return layer, fmt.Errorf("reading its manifest: %w", err)
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType != layerType && layer.MediaType != olderLayerType {
			continue
		}
		if layer.Size > maxSize {
			return layer, errTooLarge
		}
		return layer, layer.Digest.Validate()
	}
	return layer, fmt.Errorf("it has no layer of type %s, so it is not a WebAssembly module: publish one with kx push", layerType)
}

// unreachable tells an outage from a refusal, which the cache must not get around.
func unreachable(err error) bool {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, context.DeadlineExceeded)
}

func explained(err error, repository *remote.Repository) error {
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	if errors.Is(err, auth.ErrBasicCredentialNotFound) ||
		answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("the registry refused access: check the name, and sign in with 'docker login %s'", repository.Reference.Registry)
	}
	return withoutURL(err)
}

// Push publishes a module under a tag, and returns the reference that pins it by digest. The same module always gets
// the same digest.
func Push(ctx context.Context, module []byte, ref string, o Options) (pinned string, err error) {
	ref = ociScheme + strings.TrimPrefix(ref, ociScheme)
	repository, err := openRepository(ref, o)
	if err == nil {
		pinned, err = push(ctx, repository, module)
	}
	if err != nil {
		return "", fmt.Errorf("pushing to %s: %w", project.WithoutCredentials(ref), err)
	}
	return pinned, nil
}

func push(ctx context.Context, repository *remote.Repository, module []byte) (string, error) {
	name := repository.Reference
	if name.ValidateReferenceAsTag() != nil {
		return "", errors.New("push to a tag, not to a digest")
	}
	layer := content.NewDescriptorFromBytes(layerType, module)
	settings := fmt.Appendf(nil, `{"architecture":"wasm","os":"wasip1","layerDigests":[%q]}`, layer.Digest)
	config := content.NewDescriptorFromBytes(configType, settings)
	manifest := ocispec.Manifest{MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: []ocispec.Descriptor{layer}}
	manifest.SchemaVersion = 2
	data, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	top := content.NewDescriptorFromBytes(manifest.MediaType, data)
	if err = repository.Push(ctx, layer, bytes.NewReader(module)); err == nil {
		err = repository.Push(ctx, config, bytes.NewReader(settings))
	}
	if err == nil {
		err = repository.PushReference(ctx, top, bytes.NewReader(data), name.Reference)
	}
	if err != nil {
		return "", explained(err, repository)
	}
	return fmt.Sprintf("%s%s/%s:%s@%s", ociScheme, name.Registry, name.Repository, name.Reference, top.Digest), nil
}
