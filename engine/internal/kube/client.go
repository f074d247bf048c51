// Package kube talks to the API server. It keeps objects as JSON, so that nothing is added or dropped on the way.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/object"
)

// DefaultConcurrency is how many requests are in flight unless the caller says otherwise.
const DefaultConcurrency = 32

const (
	// briefAttempts bounds retries where no deadline does; with the backoff, they span about ten seconds.
	briefAttempts = 12
	firstBackoff  = 20 * time.Millisecond
	maxBackoff    = 2 * time.Second
	// requestTimeout is a little over the server's own, so that it only ends requests whose reply is lost.
	requestTimeout = 70 * time.Second
)

// Client sends requests with no rate limit of its own, only a cap on those in flight, and retries what is transient.
type Client struct {
	http    *http.Client
	server  *url.URL
	reached *atomic.Bool
	slots   chan struct{}
	patient bool
}

// New returns a client. It does not contact the server.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = Manager
	}
	// A client-wide timeout would cut watches short.
	config.Timeout = 0
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client := &Client{http: httpClient, server: server, reached: new(atomic.Bool)}
	return client.WithConcurrency(0), nil
}

// Server returns the address of the API server, without credentials.
func (c *Client) Server() string { return c.server.Redacted() }

// WithConcurrency returns a client with its own cap on requests in flight. Zero means the default.
func (c *Client) WithConcurrency(limit int) *Client {
	if limit <= 0 {
		limit = DefaultConcurrency
	}
	limited := *c
	limited.slots = make(chan struct{}, limit)
	return &limited
}

// Concurrency returns the cap on requests in flight.
func (c *Client) Concurrency() int { return cap(c.slots) }

// Patient returns a client that retries transient failures until its context ends.
func (c *Client) Patient() *Client {
	patient := *c
	patient.patient = true
	return &patient
}

type request struct {
	method, path        string
	query               url.Values
	contentType, accept string
	body                []byte
	// aggregated marks a request that may go to an APIService, which answers 503 for as long as it is broken.
	aggregated bool
}

// Reply is an object from the server and the warnings that came with it.
type Reply struct {
	Object   object.JSON
	Warnings []string
}

func (c *Client) do(ctx context.Context, r request) (Reply, error) {
	var backoff Backoff
	for attempt := 1; ; attempt++ {
		reply, err := c.attempt(ctx, r)
		if err == nil || ctx.Err() != nil || !c.transient(err) || !c.patient && attempt == briefAttempts ||
			r.aggregated && apierrors.IsServiceUnavailable(err) {
			return reply, err
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if backoff.Wait(ctx, time.Duration(seconds)*time.Second) != nil {
			return reply, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, r request) (Reply, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.open(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{}, &connectionError{c.Server(), err}
	}
	reply := Reply{Object: body}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		reply.Warnings = append(reply.Warnings, warning.Text)
	}
	return reply, nil
}

// open sends one request and returns its response, if that is a success.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	address := strings.TrimSuffix(c.server.String(), "/") + r.path
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	httpRequest.Header.Set("Accept", r.accept+"application/json")
	if r.contentType != "" {
		httpRequest.Header.Set("Content-Type", r.contentType)
	}
	response, err := c.http.Do(httpRequest)
	if urlError := (*url.Error)(nil); errors.As(err, &urlError) {
		return nil, &connectionError{c.Server(), urlError.Err}
	} else if err != nil {
		return nil, err
	}
	c.reached.Store(true)
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		// Half a refusal has lost its cause, and so may pass for a final one.
		body, err := io.ReadAll(io.LimitReader(response.Body, 8<<20))
		if err != nil {
			return nil, &connectionError{c.Server(), err}
		}
		return nil, statusError(response, body)
	}
	return response, nil
}

func statusError(response *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		text, _, _ := strings.Cut(strings.TrimSpace(string(body)), "\n")
		status = metav1.Status{Message: fmt.Sprintf("the server answered %s: %.200s", response.Status, text)}
	}
	status.Code = int32(response.StatusCode)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{}
		}
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Backoff spaces out retries. Its zero value is ready.
type Backoff struct {
	// Max is the longest pause. Zero means two seconds.
	Max  time.Duration
	next time.Duration
}

// After signals after a pause that grows with each call.
func (b *Backoff) After() <-chan time.Time {
	b.next = min(max(2*b.next, firstBackoff), cmp.Or(b.Max, maxBackoff))
	return time.After(b.next/2 + rand.N(b.next/2))
}

// Wait takes the next pause, or the given time if that is longer. It fails when the context ends.
func (b *Backoff) Wait(ctx context.Context, atLeast time.Duration) error {
	for _, pause := range []<-chan time.Time{b.After(), time.After(atLeast)} {
		select {
		case <-pause:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
