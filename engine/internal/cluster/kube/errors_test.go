package kube

import (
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object"
)

func TestOnlyTheServersOwnWordsMeanImmutable(t *testing.T) {
	immutable := func(cause *field.Error) (fields []string) {
		for _, found := range ImmutableFields(apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", field.ErrorList{cause})) {
			fields = append(fields, found.Field)
		}
		return fields
	}
	path := field.NewPath("spec")
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, map[string]any{"a": []int{1}}, "field is immutable")))
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, "x", "cannot change roleRef")))
	assert.Equal(t, []string{"spec"}, immutable(field.Forbidden(path, "updates to statefulset spec for fields other than 'replicas' are forbidden")))
	assert.Empty(t, immutable(field.Invalid(path, "immutable: Web", "must be lower case")))
	assert.Empty(t, immutable(field.Invalid(path, map[string]any{"immutable": true}, "selector does not match")))
	assert.Empty(t, immutable(field.NotSupported(path, "immutable", []string{"Always"})))
	assert.Empty(t, immutable(field.Duplicate(path, "immutable")))
	for rule, forbidsChange := range map[string]bool{
		"self == oldSelf":                         true,
		"oldSelf==self":                           true,
		"self.zone == oldSelf.zone":               true,
		"oldSelf == '' || self == oldSelf":        true,
		"has(self.zone) == has(oldSelf.zone)":     true,
		"!has(oldSelf.zone) || has(self.zone)":    true,
		"self >= oldSelf":                         false,
		"self.min == self.max":                    false,
		"self.previous == oldSelf.current":        false,
		"!has(oldSelf.zone) || has(self.regions)": false,
		"self.immutable != true":                  false,
	} {
		assert.Equal(t, forbidsChange, immutable(field.Invalid(path, "b", "failed rule: "+rule)) != nil, rule)
	}
}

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

func TestEncodeSurvivesTheServersYAMLReader(t *testing.T) {
	body := map[string]any{"text": "del\x7f nel\u0085 c1\u0090 bom\ufeff \uffff \u2028 <&> 😀 \x00"}
	var read map[string]any
	assert.NoError(t, yaml.Unmarshal(object.Encode(body), &read))
	assert.Equal(t, body, read)
}
