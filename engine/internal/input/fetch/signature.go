package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// signature is what a fetcher requires of the artifacts that it takes from a registry.
type signature struct {
	project.Signer
	plainHTTP bool
}

// SignedBy returns a fetcher that takes a module, a chart or a project only if the signer signed it. Locking verifies
// that, and any other run goes by the lock. The signer may be nil.
func (f *Fetcher) SignedBy(signer *project.Signer, plainHTTP bool) *Fetcher {
	if signer == nil {
		return f
	}
	demanding := *f
	demanding.signature = &signature{*signer, plainHTTP}
	return &demanding
}

// id names the signer in a lock. A key file goes by its content, so that another key needs another verification.
func (s *signature) id() (string, error) {
	id := "key " + s.Key
	switch {
	case s.Key == "":
		id = "identity " + s.Identity + " from " + s.Issuer
	case !strings.Contains(s.Key, "://"):
		key, err := os.ReadFile(s.Key)
		if err != nil {
			return "", fmt.Errorf("cannot read the key to verify it with: %w", err)
		}
		id = "key sha256:" + sum(bytes.ReplaceAll(key, []byte("\r\n"), []byte("\n")))
	}
	if s.NoTransparencyLog {
		id += ", no transparency log"
	}
	return id, nil
}

// checkSignature completes a fetched entry with its signer. locked is what the lock had for it.
func (f *Fetcher) checkSignature(ctx context.Context, r request, entry *Entry, locked Entry) error {
	if f.signature == nil || r.kind == KindURL { // a chart's values file is no part of it
		return nil
	}
	id, err := f.signature.id()
	switch {
	case err != nil:
		return err
	case locked.Signer == id && locked.SHA256 == entry.SHA256:
		entry.Signer, entry.Digest = locked.Signer, locked.Digest
		return nil
	case !f.locking():
		return errors.New("its signature has not been verified for this signer; run kx lock")
	case f.NoNetwork:
		return ErrOffline
	}
	verified, err := remember(f.Memory, fmt.Sprint("signature ", r.address, entry.Version, entry.SHA256, id), func() (Content, error) {
		digest, err := f.verify(ctx, r, *entry)
		return Content{Version: digest}, err
	})
	entry.Signer, entry.Digest = id, verified.Version
	return err
}

func (f *Fetcher) verify(ctx context.Context, r request, entry Entry) (digest string, _ error) {
	logins := dockerLogins
	if r.kind == KindChart {
		logins = helmLogins
	}
	repository, err := openRepository(r.address, f.Transport, logins)
	if err != nil {
		return "", err
	}
	repository.PlainHTTP = repository.PlainHTTP || f.signature.plainHTTP
	if entry.Version != "" && !r.immutable {
		repository.Reference.Reference = tagOf(entry.Version)
	}
	digest, err = manifestHolding(ctx, repository, entry.SHA256)
	if err != nil {
		return "", err
	}
	return digest, f.signature.runCosign(ctx, repository, digest)
}

// manifestHolding returns the digest of the repository's manifest. The content may have come from a cache or a copy, so
// it must be a layer of the manifest for a signature on that to mean anything.
func manifestHolding(ctx context.Context, repository *remote.Repository, sha256 string) (digest string, _ error) {
	top, data, err := oras.FetchBytes(ctx, repository, repository.Reference.Reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return "", explained(err, repository, "docker login")
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return "", fmt.Errorf("reading its manifest: %w", err)
	}
	if !slices.ContainsFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return layer.Digest.String() == "sha256:"+sha256 }) {
		return "", errors.New("the registry no longer has the content that is locked, so its signature cannot be verified; review it and run kx lock --update")
	}
	return top.Digest.String(), nil
}

func (s *signature) runCosign(ctx context.Context, repository *remote.Repository, digest string) error {
	args := []string{"verify", "--key=" + s.Key}
	if s.Key == "" {
		args = []string{"verify", "--certificate-identity=" + s.Identity, "--certificate-oidc-issuer=" + s.Issuer}
	}
	if s.NoTransparencyLog {
		args = append(args, "--insecure-ignore-tlog")
	}
	if repository.PlainHTTP {
		args = append(args, "--allow-http-registry")
	}
	name := repository.Reference
	command := exec.CommandContext(ctx, "cosign", append(args, "--", name.Registry+"/"+name.Repository+"@"+digest)...)
	var said strings.Builder
	command.Stderr = &said
	switch err := command.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("verifying its signature needs cosign, which is not on PATH")
	case err != nil:
		_, cause, _ := strings.Cut(said.String(), "Error: ")
		cause, _, _ = strings.Cut(cause, "\nerror during command execution")
		return fmt.Errorf("cosign did not verify its signature: %s", cmp.Or(strings.TrimSpace(cause), strings.TrimSpace(said.String()), err.Error()))
	}
	return nil
}
