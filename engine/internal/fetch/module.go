// Package fetch fetches transforms from https URLs and OCI registries, and publishes them to registries.
package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/project"
)

const (
	maxSize = 256 << 20
	timeout = 5 * time.Minute
)

// Options adjust Fetch and Push.
type Options struct {
	// SHA256 is the module's hash in hex. A URL needs it; a registry's module is checked against it if it is set.
	SHA256 string
	// CacheDir is the root of kx's cache; "" for the user's.
	CacheDir string
	// Client makes the requests; nil for the default one.
	Client *http.Client
	// OnWarning, if set, hears that a tag was taken from the cache because its registry could not be reached.
	OnWarning func(message string)
}

// Remote reports whether ref is for Fetch rather than a file or a built-in.
func Remote(ref string) bool {
	return strings.HasPrefix(ref, ociScheme) || strings.HasPrefix(ref, "https://") || strings.HasPrefix(ref, "http://")
}

// Fetch returns the module at an https:// or oci:// reference. What is pinned by a hash and cached needs no network.
func Fetch(ctx context.Context, ref string, o Options) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	module, err := fetch(ctx, ref, o)
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", project.WithoutCredentials(ref), err)
	}
	return module, nil
}

func fetch(ctx context.Context, ref string, o Options) (module []byte, err error) {
	want := strings.ToLower(strings.TrimPrefix(o.SHA256, "sha256:"))
	if want != "" && !isSum(want) {
		return nil, errors.New("sha256 must be 64 hexadecimal digits")
	}
	cache := openCache(o.CacheDir)
	if module, ok := cache.module(want); ok {
		return module, nil
	}
	if strings.HasPrefix(ref, ociScheme) {
		module, err = pull(ctx, ref, cache, o)
	} else if want == "" {
		err = errors.New("a module from a URL needs its sha256, so that it cannot change unseen: add sha256 to the step")
	} else {
		module, err = download(ctx, ref, o)
	}
	if err != nil {
		return nil, err
	}
	if got := sum(module); want != "" && got != want {
		return nil, fmt.Errorf("its sha256 is %s, not %s", got, want)
	}
	cache.putModule(module)
	return module, nil
}

func download(ctx context.Context, address string, o Options) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if request.URL.Scheme != "https" && !isLoopback(request.URL.Hostname()) {
		return nil, errors.New("use https:// or oci://")
	}
	client := o.Client
	if client == nil {
		client = http.DefaultClient
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	module, err := io.ReadAll(io.LimitReader(response.Body, maxSize+1))
	if len(module) > maxSize {
		return nil, errTooLarge
	}
	return module, err
}

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxSize>>20)

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func sum(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:])
}

func isSum(text string) bool {
	decoded, err := hex.DecodeString(text)
	return err == nil && len(decoded) == sha256.Size
}
