package ssa

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// CheckReplacement has the server validate a body as a new object while the live one still stands. A create finds the
// name taken only after validation and admission have passed.
func CheckReplacement(ctx context.Context, client kube.Objects, target kube.Target, body, live object.JSON) error {
	// Only an apply checks the keys of lists.
	if _, err := client.Apply(ctx, target, body, kube.WriteOptions{DryRun: true, Force: true}); kube.IsSchemaError(err) {
		return err
	}
	_, err := client.Create(ctx, target, withoutHeldAddresses(body, live), kube.WriteOptions{DryRun: true})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// withoutHeldAddresses drops the address and ports that the live Service holds, and so will free.
func withoutHeldAddresses(body, live object.JSON) object.JSON {
	if body.Query("kind").Str != "Service" || body.Query("apiVersion").Str != "v1" {
		return body
	}
	service := body.Map()
	if address := body.Query("spec.clusterIP").Str; address != "None" && address == live.Query("spec.clusterIP").Str {
		fieldpath.Remove(service, fieldpath.Path{"spec", "clusterIP"}, fieldpath.Path{"spec", "clusterIPs"})
	}
	for i, port := range body.Query("spec.ports").Array() {
		if live.Query(fmt.Sprintf("spec.ports.#(nodePort==%d)", port.Get("nodePort").Int())).Exists() {
			fieldpath.Remove(service, fieldpath.Path{"spec", "ports", i, "nodePort"})
		}
	}
	return object.Encode(service)
}
