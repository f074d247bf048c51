package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/project"
)

const (
	downloadTimeout = 2 * time.Minute
	maxRedirects    = 10
)

// download fetches an address, which may carry its pin as "#sha256=HEX".
func download(ctx context.Context, address, sha256 string) ([]file, error) {
	name := project.WithoutCredentials(address)
	address, fragment, _ := strings.Cut(address, "#")
	if pin, ok := strings.CutPrefix(fragment, "sha256="); ok {
		sha256 = cmp.Or(sha256, strings.ToLower(pin), "(empty)")
	}
	data, err := pinned(sha256, func() ([]byte, error) { return get(ctx, address) })()
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the wrapper repeats the address, query and all
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return []file{{name: name, read: inMemory(data)}}, nil
}

func get(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("the download took longer than %s", downloadTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	data, err := readLimited(response.Body, response.ContentLength)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		return nil, errors.New("it is a web page; use the address of the raw file")
	}
	return data, err
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("it redirects from https to plain http")
	}
	return nil
}
