package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const maxRedirects = 10

// retries covers a busy or restarting server: 408, 429, 5xx and a timeout.
var retries = &retry.GenericPolicy{
	Retryable: retry.DefaultPredicate, Backoff: retry.DefaultBackoff, MinWait: 100 * time.Millisecond, MaxWait: 10 * time.Second, MaxRetry: 2,
}

// ErrWebPage means that an address gave HTML in place of a file.
var ErrWebPage = errors.New("it is a web page; use the address of the raw file")

// StatusError is an answer other than 200.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// URL returns the file at an http or https address. pin is its SHA-256 or "", and the address may end in one too.
func (f *Fetcher) URL(ctx context.Context, address, pin string) ([]byte, error) {
	bare, pin, err := splitPin(address, pin)
	if err != nil {
		return nil, request{address: address}.failure(err)
	}
	content, err := f.For(address).get(ctx, request{kind: KindURL, address: bare, pin: pin, download: func(ctx context.Context, _ string) (Content, error) {
		data, err := download(ctx, f.Transport, bare, http.Header{})
		return Content{Data: data}, err
	}})
	return content.Data, err
}

// newClient returns a client with the policy for retries and redirects that every request has.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     &retry.Transport{Base: transport, Policy: func() retry.Policy { return retries }},
		CheckRedirect: checkRedirect,
	}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("it redirects from https to plain http")
	}
	// The referrer would hand a token in the query to the next server.
	next.Header.Del("Referer")
	if next.URL.Host != via[0].URL.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// retryDropped repeats a whole download whose connection broke. The transport cannot, once it has handed over the body.
func retryDropped(ctx context.Context, attempt func() (Content, error)) (Content, error) {
	for retry := 0; ; retry++ {
		content, err := attempt()
		if !dropped(err) || retry == retries.MaxRetry {
			return content, err
		}
		select {
		case <-time.After(retries.MinWait << retry):
		case <-ctx.Done():
			return Content{}, err
		}
	}
}

// dropped reports whether a server or a proxy closed the connection before the reply was complete.
func dropped(err error) bool {
	return err != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err))
}

// download gets one file.
func download(ctx context.Context, transport http.RoundTripper, address string, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		// The parser's own message quotes parts of the address, which may be a password.
		return nil, errors.New("it is not a valid address; write special characters in it as %XX")
	}
	request.Header = header
	response, err := newClient(transport).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError(response.StatusCode)
	}
	if response.ContentLength > maxSize {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxSize+1))
	switch {
	case len(data) > maxSize:
		return nil, errTooLarge
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		return nil, ErrWebPage
	}
	return data, err
}

// unreachable tells an outage from a refusal, which the cache must not get around.
func unreachable(err error) bool {
	status, answered := errors.AsType[StatusError](err)
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status, answered = StatusError(answer.StatusCode), true
	}
	if answered {
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || dropped(err) || errors.Is(err, context.DeadlineExceeded)
}

// withoutURL drops the wrapper that repeats an address, query and all.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
