package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// openDefinition has no status subresource, so that an object is created with its status.
const openDefinition = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
	"metadata": {"name": "%[1]s.%[2]s", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
	"spec": {"group": %[2]q, "scope": "Namespaced", "names": {"plural": %[1]q, "kind": %[3]q}, "versions": [{"name": "v1", "served": true,
		"storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func (f fixture) resource() schema.GroupVersionResource {
	kind := f.object.GroupVersionKind()
	return kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "-fixtures")
}

func load(ctx context.Context, cp *controlplane.ControlPlane, fixtures []fixture) error {
	definitions := cp.Client().Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	defined := map[schema.GroupVersionResource]bool{}
	for _, f := range fixtures {
		resource := f.resource()
		if defined[resource] {
			continue
		}
		defined[resource] = true
		var crd unstructured.Unstructured
		if err := crd.UnmarshalJSON(fmt.Appendf(nil, openDefinition, resource.Resource, resource.Group, f.object.GetKind())); err != nil {
			return err
		}
		if _, err := definitions.Create(ctx, &crd, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
	}
	untilServed := wait.Backoff{Duration: 200 * time.Millisecond, Steps: 300}
	for _, f := range fixtures {
		err := retry.OnError(untilServed, apierrors.IsNotFound, func() error {
			_, err := cp.Client().Resource(f.resource()).Namespace(f.object.GetNamespace()).Create(ctx, f.object, metav1.CreateOptions{})
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return nil
}

// verdict is an entry of what kx status prints.
type verdict struct{ Name, State, Message string }

// judge returns kx's verdicts by the objects' names.
func judge(ctx context.Context, program, kubeconfig string, fixtures []fixture) (map[string]verdict, error) {
	var manifests bytes.Buffer
	for _, f := range fixtures {
		fmt.Fprintf(&manifests, "---\n{apiVersion: %q, kind: %q, metadata: {name: %s, namespace: %s}}\n",
			f.object.GetAPIVersion(), f.object.GetKind(), f.object.GetName(), f.object.GetNamespace())
	}
	status := exec.CommandContext(ctx, program, "status", "--kubeconfig", kubeconfig, "-f", "-", "-o", "json")
	status.Stdin, status.Stderr = &manifests, os.Stderr
	output, err := status.Output()
	if err != nil {
		return nil, fmt.Errorf("%s status: %w", program, err)
	}
	var printed struct{ Objects []verdict }
	if err := json.Unmarshal(output, &printed); err != nil {
		return nil, err
	}
	verdicts := map[string]verdict{}
	for _, v := range printed.Objects {
		if v.State != "missing" {
			verdicts[v.Name] = v
		}
	}
	if len(verdicts) != len(fixtures) {
		return nil, fmt.Errorf("%s found %d of the %d objects", program, len(verdicts), len(fixtures))
	}
	return verdicts, nil
}
