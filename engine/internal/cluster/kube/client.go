// Package kube talks to the API server. It keeps objects as JSON, so that nothing is added or dropped on the way.
package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
)

// DefaultConcurrency is how many requests are in flight unless the caller says otherwise.
const DefaultConcurrency = 32

// Client sends requests with no rate limit of its own, only a cap on those in flight, and retries what is transient.
type Client struct {
	http    *http.Client
	server  *url.URL
	reached *atomic.Bool
	slots   chan struct{}
	patient bool
	// refreshes is true if a 401 makes the transport fetch the credential anew.
	refreshes bool
}

// New returns a client. It does not contact the server. The configuration's Timeout limits each attempt at a request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = Manager
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	httpClient, refreshes, err := newHTTPClient(config)
	if err != nil {
		return nil, err
	}
	client := &Client{http: httpClient, server: server, reached: new(atomic.Bool), refreshes: refreshes}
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
	// once rules out retries.
	once bool
	// read takes the place of reading a successful reply whole.
	read func(io.Reader) ([]byte, error)
	// check judges each attempt's body or error, and returns the error that stands.
	check func(body object.JSON, err error) error
}

// Reply is an object from the server and the warnings that came with it.
type Reply struct {
	Object   object.JSON
	Warnings []string
}

func (c *Client) attempt(ctx context.Context, r request) (Reply, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	}
	response, err := c.open(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	if r.read == nil {
		r.read = io.ReadAll
	}
	body, err := r.read(response.Body)
	if err != nil {
		return Reply{}, c.unanswered(ctx, err)
	}
	reply := Reply{Object: body}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		reply.Warnings = append(reply.Warnings, warning.Text)
	}
	return reply, nil
}

// open sends a request and returns its response, if that is a success. After a 401 it sends the request once more,
// with the credential that the transport has fetched by then.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	response, err := c.openOnce(ctx, r)
	if c.refreshes && apierrors.IsUnauthorized(err) {
		return c.openOnce(ctx, r)
	}
	return response, err
}

func (c *Client) openOnce(ctx context.Context, r request) (*http.Response, error) {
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
	response, err := c.send(httpRequest, r.query.Has("watch"))
	if err != nil {
		return nil, err
	}
	c.reached.Store(true)
	// Most redirects turn a write into a read, whose reply would pass for the write's.
	redirected := response.Request != nil && response.Request.Method != r.method
	if response.StatusCode/100 == 2 && !redirected {
		return response, nil
	}
	defer response.Body.Close()
	if redirected {
		return nil, &unprovenError{message: fmt.Sprintf("the %s request was redirected and not carried out; check the server's address, %s", r.method, c.Server())}
	}
	// Half a refusal has lost its cause, and so may pass for a final one.
	body, err := io.ReadAll(io.LimitReader(response.Body, 8<<20))
	if err != nil {
		return nil, c.unanswered(ctx, err)
	}
	return nil, statusError(response, body)
}

func statusError(response *http.Response, body []byte) error {
	var status metav1.Status
	genuine := json.Unmarshal(body, &status) == nil && status.Kind == "Status"
	if !genuine {
		text, _, _ := strings.Cut(strings.TrimSpace(string(body)), "\n")
		status = metav1.Status{Message: strings.TrimSuffix(fmt.Sprintf("the server answered %s: %.200s", response.Status, text), ": ")}
	}
	status.Code = int32(response.StatusCode)
	if seconds, given := retryAfterSeconds(response.Header); given {
		if status.Details == nil {
			status.Details = &metav1.StatusDetails{}
		}
		status.Details.RetryAfterSeconds = seconds
	}
	err := &apierrors.StatusError{ErrStatus: status}
	switch {
	// These would pass for the API server's verdict on the object.
	case !genuine && (status.Code == http.StatusConflict || status.Code == http.StatusGone || status.Code == http.StatusUnprocessableEntity):
		return &unprovenError{message: status.Message}
	case !genuine:
		return &unprovenError{message: status.Message, status: err}
	// A webhook chooses the code and reason of its denial, which must not pass for absence.
	case refusal.Is(err, refusal.Denied) && apierrors.IsNotFound(err):
		err.ErrStatus.Code, err.ErrStatus.Reason = http.StatusForbidden, metav1.StatusReasonForbidden
	case status.Reason == metav1.StatusReasonNotFound && status.Code != http.StatusNotFound:
		err.ErrStatus.Reason = metav1.StatusReasonUnknown
	}
	return err
}
