package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Remote reports whether ref is for Module rather than a file or a built-in.
func Remote(ref string) bool {
	return strings.HasPrefix(ref, ociScheme) || strings.HasPrefix(ref, "https://") || strings.HasPrefix(ref, "http://")
}

// Module returns the module at an https:// or oci:// reference. pin is its SHA-256, which a URL needs unless it is
// locked. What is pinned and cached needs no network.
func (f *Fetcher) Module(ctx context.Context, ref, pin string) ([]byte, error) {
	bare, pin, err := splitPin(ref, pin)
	if err != nil {
		return nil, request{address: ref}.failure(err)
	}
	r := request{kind: KindModule, address: bare, pin: pin}
	if strings.HasPrefix(ref, ociScheme) {
		r.immutable = strings.Contains(bare, "@sha256:")
		r.download = func(ctx context.Context, digest string) (Content, error) { return f.pullModule(ctx, bare, digest) }
	} else {
		r.download = func(ctx context.Context, _ string) (Content, error) {
			if address, err := url.Parse(bare); err == nil && address.Scheme != "https" && !isLoopback(address.Hostname()) {
				return Content{}, errors.New("use https:// or oci://")
			}
			data, err := download(ctx, f.Transport, bare, http.Header{})
			return Content{Data: data}, err
		}
		deciding, err := f.withDecidingLock(f.key(r))
		if err != nil {
			return nil, r.failure(err)
		}
		if _, locked := deciding.Lock.Find(f.key(r)); pin == "" && !locked && f.OnFetch == nil {
			return nil, r.failure(errors.New("a module from a URL needs its sha256, so that it cannot change unseen: add sha256 to the step, or run kx lock"))
		}
	}
	content, err := f.For(ref).get(ctx, r)
	return content.Data, err
}

// pullModule takes the manifest with the given digest, or with none the one that ref names.
func (f *Fetcher) pullModule(ctx context.Context, ref, digest string) (Content, error) {
	repository, err := openRepository(ref, f.Transport, dockerLogins)
	if err != nil {
		return Content{}, err
	}
	if digest != "" {
		repository.Reference.Reference = digest
	}
	content, err := pull(ctx, repository, f.cache(KindModule), layerType, olderLayerType)
	if errors.Is(err, errNoLayer) {
		err = fmt.Errorf("it has no layer of type %s, so it is not a WebAssembly module: publish one with kx push", layerType)
	}
	return content, explained(err, repository, "docker login")
}
