package actors

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/reconcile"
)

const (
	operatorManager = "mesh-operator"
	// workTime is how long setting up or tearing down a Mesh takes: enough that a client which does not wait gets ahead.
	workTime = 300 * time.Millisecond
)

var (
	crds            = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	serviceAccounts = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
)

// operator is the image kx.test/operator, which takes --group=GROUP. It installs the kind Mesh in GROUP. It gives each
// Mesh the finalizer GROUP/teardown, installs the kind AccessPolicy in security.GROUP, and marks the Mesh HEALTHY.
// It writes as its ServiceAccount, so it can do nothing once that account or its roles are gone.
type operator struct {
	admin, client      dynamic.Interface
	namespace, account string
	meshes             schema.GroupVersionResource
}

func runOperator(ctx context.Context, cp *controlplane.ControlPlane, deployment *object, args map[string]string) {
	o := operator{
		admin:     cp.Client(),
		namespace: deployment.GetNamespace(),
		account:   reconcile.String(deployment, "spec", "template", "spec", "serviceAccountName"),
		meshes:    schema.GroupVersionResource{Group: args["group"], Version: "v1", Resource: "meshes"},
	}
	o.client = dynamic.NewForConfigOrDie(cp.User("system:serviceaccount:" + o.namespace + ":" + o.account))
	served := func() bool {
		_, err := o.admin.Resource(o.meshes).List(ctx, metav1.ListOptions{})
		return err == nil
	}
	if until(ctx, func() bool { return o.install(ctx, "Mesh", o.meshes) == nil }) && until(ctx, served) {
		reconcile.New(o.admin, o.meshes, o.reconcile).Run(ctx)
	}
}

func (o operator) reconcile(ctx context.Context, mesh *object) error {
	finalizer := o.meshes.Group + "/teardown"
	finalizers := mesh.GetFinalizers()
	held := slices.Contains(finalizers, finalizer)
	deleted := mesh.GetDeletionTimestamp() != nil
	switch {
	case deleted && held:
		if err := pause(ctx, workTime); err != nil {
			return err
		}
		rest := slices.DeleteFunc(finalizers, func(f string) bool { return f == finalizer })
		return o.patch(ctx, mesh, fields{"metadata": fields{"finalizers": rest}})
	case deleted:
		return nil
	case !held:
		return o.patch(ctx, mesh, fields{"metadata": fields{"finalizers": append(finalizers, finalizer)}})
	case reconcile.Int(mesh, "status", "observedGeneration") != mesh.GetGeneration():
		return o.setStatus(ctx, mesh, "RECONCILING", "False")
	case reconcile.String(mesh, "status", "status") != "HEALTHY":
		return o.bringUp(ctx, mesh)
	}
	return nil
}

func (o operator) bringUp(ctx context.Context, mesh *object) error {
	if err := pause(ctx, workTime); err != nil {
		return err
	}
	policies := schema.GroupVersionResource{Group: "security." + o.meshes.Group, Version: "v1", Resource: "accesspolicies"}
	if err := o.install(ctx, "AccessPolicy", policies); err != nil {
		return err
	}
	return o.setStatus(ctx, mesh, "HEALTHY", "True")
}

func (o operator) setStatus(ctx context.Context, mesh *object, status, ready string) error {
	return o.patch(ctx, mesh, fields{"status": fields{
		"status": status, "observedGeneration": mesh.GetGeneration(), "conditions": []fields{reconcile.Condition("Ready", ready)},
	}}, "status")
}

func (o operator) patch(ctx context.Context, mesh *object, patch fields, subresource ...string) error {
	// A certificate outlives its account; the token of a real pod would not.
	if _, err := o.admin.Resource(serviceAccounts).Namespace(o.namespace).Get(ctx, o.account, metav1.GetOptions{}); err != nil {
		return err
	}
	return reconcile.Patch(ctx, o.client.Resource(o.meshes), mesh, operatorManager, patch, subresource...)
}

// install creates a namespaced kind, unless it is there already.
func (o operator) install(ctx context.Context, kind string, resource schema.GroupVersionResource) error {
	name := resource.GroupResource().String()
	if _, err := o.admin.Resource(crds).Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	anything := fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	_, err := o.client.Resource(crds).Create(ctx, &object{Object: fields{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": fields{"name": name},
		"spec": fields{
			"group": resource.Group, "scope": "Namespaced",
			"names": fields{"kind": kind, "plural": resource.Resource},
			"versions": []any{fields{
				"name": resource.Version, "served": true, "storage": true, "subresources": fields{"status": fields{}},
				"schema": fields{"openAPIV3Schema": fields{"type": "object", "properties": fields{"spec": anything, "status": anything}}},
			}},
		},
	}}, metav1.CreateOptions{FieldManager: operatorManager})
	return err
}
