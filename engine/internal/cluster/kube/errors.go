package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
)

// connectionError is a request that got no whole reply.
type connectionError struct {
	server string
	cause  error
	// abandoned is true where the caller stopped waiting for a server that has answered before. The server is not at fault.
	abandoned bool
}

func (e *connectionError) Error() string {
	if e.abandoned {
		return fmt.Sprintf("kx stopped waiting for a reply from the API server at %s: %v", e.server, e.cause)
	}
	return fmt.Sprintf("cannot reach the API server at %s: %v", e.server, e.cause)
}

func (e *connectionError) Unwrap() error { return e.cause }

func (c *Client) unanswered(ctx context.Context, cause error) error {
	return &connectionError{server: c.Server(), cause: cause, abandoned: ctx.Err() != nil && c.reached.Load()}
}

// MayHaveLanded reports whether a request was sent and its reply lost.
func MayHaveLanded(err error) bool {
	lost := (*connectionError)(nil)
	return errors.As(err, &lost)
}

func statusOf(err error) metav1.Status {
	if statusErr := (*apierrors.StatusError)(nil); errors.As(err, &statusErr) {
		return statusErr.ErrStatus
	}
	return metav1.Status{}
}

// transient reports whether the same request may succeed a moment later, with nothing in the cluster changed.
func (c *Client) transient(err error) bool {
	if MayHaveLanded(err) {
		return c.reached.Load() || !misconfigured(err)
	}
	return refusal.Transient(err)
}

// misconfigured reports a first contact that failed before any connection could be dropped: a wrong address, certificate
// or credential plugin is likelier then than a restart.
func misconfigured(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "read" && failed.Op != "write" {
		return true
	}
	return slices.ContainsFunc([]string{"tls: ", "x509: ", "getting credentials", "HTTP response to HTTPS", "TLS handshake timeout", "deadline exceeded"},
		func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
