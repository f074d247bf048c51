package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

type ref struct{ APIVersion, Kind, Namespace, Name string }

func (r ref) String() string { return r.Kind + " " + r.Name }

// cluster reads and removes the objects that either tool has named for one chart.
type cluster struct {
	cp      *controlplane.ControlPlane
	home    string
	tracked map[string]ref
}

func newCluster(cp *controlplane.ControlPlane, namespace string) *cluster {
	return &cluster{cp: cp, home: namespace, tracked: map[string]ref{}}
}

func (c *cluster) track(refs []ref) {
	for _, r := range refs {
		c.tracked[r.String()] = r
	}
}

// parse reads manifests, and tracks their objects.
func (c *cluster) parse(manifests string) (snapshot, error) {
	objects := snapshot{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var o unstructured.Unstructured
		if err := decoder.Decode(&o.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		items := []unstructured.Unstructured{o}
		if list, err := o.ToList(); o.IsList() && err == nil {
			items = list.Items
		}
		for _, o := range items {
			if r := (ref{o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()}); r.Name != "" {
				c.track([]ref{r})
				objects[r.String()] = fieldsOf(o.Object)
			}
		}
	}
}

// each visits the tracked objects that exist.
func (c *cluster) each(ctx context.Context, visit func(ref, dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	groups, err := restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(c.cp.Config()))
	if err != nil {
		return err
	}
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	for _, r := range c.tracked {
		kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			continue // the kind is not served, so there is no such object
		}
		var client dynamic.ResourceInterface = c.cp.Client().Resource(mapping.Resource)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			client = c.cp.Client().Resource(mapping.Resource).Namespace(cmp.Or(r.Namespace, c.home))
		}
		live, err := client.Get(ctx, r.Name, metav1.GetOptions{})
		if err == nil {
			err = visit(r, client, live)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (c *cluster) snapshot(ctx context.Context) (snapshot, error) {
	objects := snapshot{}
	return objects, c.each(ctx, func(r ref, _ dynamic.ResourceInterface, live *unstructured.Unstructured) error {
		// Helm does not wait for a hook that it deletes to be gone.
		if live.GetDeletionTimestamp() == nil || live.GetAnnotations()["helm.sh/hook"] == "" {
			objects[r.String()] = fieldsOf(live.Object)
		}
		return nil
	})
}

// clear removes the tracked objects, and waits until they are gone.
func (c *cluster) clear(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		gone := true
		err := c.each(ctx, func(r ref, client dynamic.ResourceInterface, live *unstructured.Unstructured) error {
			// A webhook of the chart may refuse until it is gone itself, so the next round tries again.
			if gone = false; live.GetDeletionTimestamp() == nil {
				_ = client.Delete(ctx, r.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
			} else if r.Kind != "CustomResourceDefinition" {
				_, _ = client.Patch(ctx, r.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			}
			return nil
		})
		return gone, err
	})
}

func (c *cluster) createNamespace(ctx context.Context) error {
	namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": c.home}}}
	_, err := c.cp.Client().Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Create(ctx, namespace, metav1.CreateOptions{})
	return err
}

func (c *cluster) secrets() dynamic.ResourceInterface {
	return c.cp.Client().Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).Namespace(c.home)
}

// retireHelm deletes Helm's record of the release, as the manual says to.
func (c *cluster) retireHelm(ctx context.Context) error {
	return c.secrets().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "owner=helm"})
}

// recordsOfKx names the Secrets in which kx keeps an inventory, revisions and generated values.
func (c *cluster) recordsOfKx(ctx context.Context) (names []string, _ error) {
	list, err := c.secrets().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, secret := range list.Items {
		if strings.HasPrefix(secret.GetName(), "kx-") {
			names = append(names, "Secret "+secret.GetName())
		}
	}
	return names, nil
}
