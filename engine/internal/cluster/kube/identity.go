package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Identity tells clusters apart: by the UID of kube-system where the user may read it, else by address.
type Identity struct {
	Server string `json:"server"`
	UID    string `json:"uid,omitempty"`
}

// Identify asks which cluster this is.
func (c *Client) Identify(ctx context.Context) (Identity, error) {
	system, err := c.Get(ctx, Target{Resource: Namespaces, Name: "kube-system"})
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		err = nil
	}
	return Identity{Server: c.Server(), UID: system.UID()}, err
}
