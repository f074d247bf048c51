package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object"
)

func TestOnlyADroppedFirstConnectionIsRetried(t *testing.T) {
	client, err := New(&rest.Config{Host: "https://cluster.invalid"})
	require.NoError(t, err)
	for cause, want := range map[error]bool{
		io.ErrUnexpectedEOF: true,
		errors.New("http2: client connection force closed via ClientConn.Close"): true,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}:                        true,
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}:                      false,
		&tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}:     false,
		errors.New("getting credentials: exec: executable login not found"):      false,
	} {
		assert.Equal(t, want, client.transient(&connectionError{cause: cause}), "%v", cause)
	}
}

func TestRefusalThatIsCutShortIsAskedForAgain(t *testing.T) {
	const refusal = `{"kind": "Status", "message": "field is immutable"}`
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(refusal)))
		w.WriteHeader(http.StatusUnprocessableEntity)
		if requests.Add(1) > 1 {
			_, _ = io.WriteString(w, refusal)
		}
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	_, err = client.Get(t.Context(), Target{Resource: Namespaces, Name: "a"})
	assert.EqualError(t, err, "field is immutable")
}

func TestCallerThatStopsWaitingDoesNotBlameTheServer(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/namespaces/slow" {
			stop()
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	_, err = client.Get(ctx, Target{Resource: Namespaces, Name: "quick"})
	require.ErrorContains(t, err, "403")
	_, err = client.Get(ctx, Target{Resource: Namespaces, Name: "slow"})
	assert.ErrorContains(t, err, "kx stopped waiting")
	assert.True(t, MayHaveLanded(err))
}

func TestEncodeSurvivesTheServersYAMLReader(t *testing.T) {
	body := map[string]any{"text": "del\x7f nel\u0085 c1\u0090 bom\ufeff \uffff \u2028 <&> 😀 \x00"}
	var read map[string]any
	assert.NoError(t, yaml.Unmarshal(object.Encode(body), &read))
	assert.Equal(t, body, read)
}
