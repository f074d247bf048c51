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
	settings := fmt.Appendf(nil, `{"architecture":"wasm","os":"wasip1","layerDigests":["sha256:%s"]}`, sum(module))
	return publish(ctx, artifact{layerType, module, configType, settings}, ref)
}

// artifact is one layer and its config, each with its media type.
type artifact struct {
	layerType  string
	layer      []byte
	configType string
	config     []byte
}

func publish(ctx context.Context, a artifact, ref string) (pinned string, err error) {
	ref = ociScheme + strings.TrimPrefix(ref, ociScheme)
	repository, err := openRepository(ref, nil, dockerLogins)
	if err == nil {
		pinned, err = push(ctx, repository, a)
	}
	if err != nil {
		return "", fmt.Errorf("pushing to %s: %w", project.WithoutCredentials(ref), err)
	}
	return pinned, nil
}

func push(ctx context.Context, repository *remote.Repository, a artifact) (string, error) {
	name := repository.Reference
	if name.ValidateReferenceAsTag() != nil {
		return "", errors.New("push to a tag, not to a digest")
	}
	layer, config := content.NewDescriptorFromBytes(a.layerType, a.layer), content.NewDescriptorFromBytes(a.configType, a.config)
	manifest := ocispec.Manifest{MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: []ocispec.Descriptor{layer}}
	manifest.SchemaVersion = 2
	data, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	top := content.NewDescriptorFromBytes(manifest.MediaType, data)
	if err = repository.Push(ctx, layer, bytes.NewReader(a.layer)); err == nil {
		err = repository.Push(ctx, config, bytes.NewReader(a.config))
	}
	if err == nil {
		err = repository.PushReference(ctx, top, bytes.NewReader(data), name.Reference)
	}
	if err != nil {
		return "", withoutURL(explained(err, repository, "docker login"))
	}
	return fmt.Sprintf("%s%s/%s:%s@%s", ociScheme, name.Registry, name.Repository, name.Reference, top.Digest), nil
}
