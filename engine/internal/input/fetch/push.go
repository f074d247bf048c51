package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Publish puts a module under a tag, and returns the reference that pins it by digest. The same module always gets
// the same digest.
func Publish(ctx context.Context, module []byte, ref string) (pinned string, err error) {
	ref = ociScheme + strings.TrimPrefix(ref, ociScheme)
	repository, err := openRepository(ref, nil, dockerLogins)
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
		return "", withoutURL(explained(err, repository, "docker login"))
	}
	return fmt.Sprintf("%s%s/%s:%s@%s", ociScheme, name.Registry, name.Repository, name.Reference, top.Digest), nil
}
