// Package proxy stands between a client and the test API server on loopback, to count, break or delay its requests.
package proxy

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/testpki"
)

// Request is what the proxy records of one request.
type Request struct {
	Method, Path  string
	Watch, DryRun bool
}

// Write reports whether the request asks to change anything.
func (r Request) Write() bool { return r.Method != http.MethodGet && !r.DryRun }

// Proxy forwards HTTP/2 over TLS, with the credentials that it was started with.
type Proxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy
	ca      *testpki.CA
	writing sync.RWMutex // read-locked by each write in flight

	mu       sync.Mutex
	decide   func(Request) Fault
	requests []Request
	version  string
	plain    bool
}

type connectionKey struct{}

// Start listens on a free loopback port.
func Start(upstream *rest.Config) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{ca: testpki.NewCA(), forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.TLS = p.ca.Server().TLS()
	p.server.Config.ErrorLog = quiet
	p.server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, c)
	}
	p.server.StartTLS()
	return p, nil
}

// Config returns how to reach the API server through the proxy.
func (p *Proxy) Config() *rest.Config {
	// The token is ignored. Without one, kubectl would ask for a password.
	return &rest.Config{Host: p.server.URL, BearerToken: "unused", TLSClientConfig: rest.TLSClientConfig{CAData: p.ca.Cert}, QPS: -1}
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Intercept has decide choose each request's fate before it is forwarded. It is called concurrently and may block.
// With nil, every request passes.
func (p *Proxy) Intercept(decide func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide = decide
}

// ClaimVersion makes the server pass for another release, such as v1.22.0, while it behaves as before.
func (p *Proxy) ClaimVersion(version string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.version = version
}

// HideAggregatedDiscovery makes clients ask for each API version in turn, as they must before Kubernetes 1.27.
func (p *Proxy) HideAggregatedDiscovery() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plain = true
}

// Take returns the requests since the last call, once the writes among them have been answered.
func (p *Proxy) Take() []Request {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

// Writes keeps the requests that ask to change something.
func Writes(requests []Request) []Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return !r.Write() })
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	request := Request{
		Method: r.Method, Path: r.URL.Path,
		Watch: query.Get("watch") == "true" || query.Get("watch") == "1", DryRun: query.Has("dryRun"),
	}
	if request.Write() {
		p.writing.RLock()
		defer p.writing.RUnlock()
		// A write that has left a client lands even if that client dies.
		detached, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(detached)
	}
	p.mu.Lock()
	p.requests = append(p.requests, request)
	decide, version, plain := p.decide, p.version, p.plain
	p.mu.Unlock()
	if plain && (r.URL.Path == "/api" || r.URL.Path == "/apis") {
		r.Header.Set("Accept", "application/json")
	}
	if r.URL.Path == "/version" && version != "" {
		_ = json.NewEncoder(w).Encode(map[string]string{"gitVersion": version}) // the client may have gone
		return
	}

	fault := Pass
	if decide != nil {
		fault = decide(request)
	}
	r.Header.Del("Authorization")
	p.inject(fault, w, r)
}
