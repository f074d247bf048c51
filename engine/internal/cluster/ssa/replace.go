package ssa

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/obstacle"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// CheckReplacement has the server validate a body as a new object while the live one still stands. A create finds the
// name taken only after validation and admission have passed.
func CheckReplacement(ctx context.Context, client kube.Objects, target kube.Target, body, live object.JSON) error {
	// Only an apply checks the keys of lists.
	if _, err := client.Apply(ctx, target, body, kube.WriteOptions{DryRun: true, Force: true}); refusal.CauseOf(err).AboutSchema() {
		return err
	}
	_, err := client.Create(ctx, target, WithoutHeldAddresses(body, live), kube.WriteOptions{DryRun: true})
	// Quotas are the last check before that, and they count the new object on top of the live one.
	if shortage := obstacle.ShortageOf(err); apierrors.IsAlreadyExists(err) || shortage != nil && shortage.Relieve(target.Resource, live) && shortage.Met() {
		return nil
	}
	return err
}

const twinSuffix = "kxdryrun"

// Twin returns what a body would make as a new object, by a dry run under a name that is free. It is nil if the server
// refuses that.
func Twin(ctx context.Context, client kube.Objects, target kube.Target, body, live object.JSON) object.JSON {
	twin := WithoutHeldAddresses(body, live).Map()
	target.Name = target.Name[:max(1, len(target.Name)-len(twinSuffix))] + twinSuffix
	fieldpath.Put(twin, fieldpath.Path{"metadata", "name"}, target.Name)
	reply, _ := client.Apply(ctx, target, object.Encode(twin), kube.WriteOptions{DryRun: true})
	return reply.Object
}

// WithoutHeldAddresses drops from a Service the address and ports that a live one holds, and so will free.
func WithoutHeldAddresses(body, live object.JSON) object.JSON {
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
	if body.Query("spec.healthCheckNodePort").Int() == live.Query("spec.healthCheckNodePort").Int() {
		fieldpath.Remove(service, fieldpath.Path{"spec", "healthCheckNodePort"})
	}
	return object.Encode(service)
}
