package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// defaultRequestTimeout is a little over the server's own, so that it only ends requests whose reply is lost.
const defaultRequestTimeout = 70 * time.Second

// newHTTPClient modifies config. It also reports whether a 401 makes the client fetch its credential anew.
func newHTTPClient(config *rest.Config) (client *http.Client, refreshes bool, err error) {
	limit := config.Timeout
	if limit <= 0 {
		limit = defaultRequestTimeout
	}
	// A client-wide timeout would cut watches short, and would count the time that a person takes to log in.
	config.Timeout = 0
	// client-go puts its credential plugins around this wrapper.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return timedTransport{next, limit} })
	refreshes = config.ExecProvider != nil || config.AuthProvider != nil
	if config.BearerTokenFile != "" && !refreshes {
		// Left to itself, client-go reads the file once a minute, whatever the server says of the token.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(config.BearerTokenFile)))
		config.BearerToken, config.BearerTokenFile, refreshes = "", "", true
	}
	client, err = rest.HTTPClientFor(config)
	return client, refreshes, err
}

// exchange is what the client and its transport tell each other about one request, through the request's context.
type exchange struct {
	// streams is true for a watch, whose body has no time limit.
	streams bool
	sent    atomic.Bool
}

type exchangeKey struct{}

// timedTransport limits each request from the moment that it has its credential.
type timedTransport struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t timedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	current := request.Context().Value(exchangeKey{}).(*exchange)
	current.sent.Store(true)
	ctx, cancel := context.WithCancel(request.Context())
	var late atomic.Bool
	timer := time.AfterFunc(t.limit, func() { late.Store(true); cancel() })
	body := &timedBody{
		stop: func() { timer.Stop(); cancel() },
		explain: func(err error) error {
			if late.Load() {
				return fmt.Errorf("no reply within %s: %w", t.limit, context.DeadlineExceeded)
			}
			return err
		},
	}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		body.stop()
		return nil, body.explain(err)
	}
	// After a 401, a credential plugin may run for longer than the limit before the client gets to read the body.
	if current.streams && response.StatusCode == http.StatusOK || response.StatusCode == http.StatusUnauthorized {
		timer.Stop()
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

type timedBody struct {
	io.ReadCloser
	stop    func()
	explain func(error) error
}

func (b *timedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

// send returns as soon as the context ends, even while a credential plugin runs. client-go cannot interrupt one.
func (c *Client) send(request *http.Request, streams bool) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	ctx, current := request.Context(), &exchange{streams: streams}
	done := make(chan result)
	go func() {
		response, err := c.http.Do(request.WithContext(context.WithValue(ctx, exchangeKey{}, current)))
		select {
		case done <- result{response, err}:
		case <-ctx.Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-done:
		if failed, ok := errors.AsType[*url.Error](r.err); ok {
			return nil, c.unanswered(ctx, failed.Err)
		}
		return r.response, r.err
	case <-ctx.Done():
		if c.refreshes && !current.sent.Load() {
			return nil, fmt.Errorf("the login to %s has not finished: %w", c.Server(), ctx.Err())
		}
		return nil, c.unanswered(ctx, ctx.Err())
	}
}
