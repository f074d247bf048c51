package main

import (
	"encoding/json"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

var resources = map[string]schema.GroupVersionResource{
	"Namespace":      {Version: "v1", Resource: "namespaces"},
	"ServiceAccount": {Version: "v1", Resource: "serviceaccounts"},
	"ConfigMap":      {Version: "v1", Resource: "configmaps"},
	"Service":        {Version: "v1", Resource: "services"},
	"Deployment":     {Group: "apps", Version: "v1", Resource: "deployments"},
}

// bareApplies is the least that a first apply can do: one request an object, 32 in flight, the Namespaces first.
func (b *bench) bareApplies(documents []string) installer {
	return func(config *rest.Config) (sample, error) {
		client, err := dynamic.NewForConfig(config)
		if err != nil {
			return sample{}, err
		}
		objects := make([]unstructured.Unstructured, len(documents))
		for i, document := range documents {
			if err := yaml.Unmarshal([]byte(document), &objects[i]); err != nil {
				return sample{}, err
			}
		}
		start := time.Now()
		for _, batch := range [][]unstructured.Unstructured{objects[:namespaces], objects[namespaces:]} {
			var group errgroup.Group
			group.SetLimit(32)
			for _, o := range batch {
				group.Go(func() error {
					_, err := client.Resource(resources[o.GetKind()]).Namespace(o.GetNamespace()).
						Apply(b.ctx, o.GetName(), &o, metav1.ApplyOptions{FieldManager: "bench"})
					return err
				})
			}
			if err := group.Wait(); err != nil {
				return sample{}, err
			}
		}
		return sample{wall: time.Since(start)}, nil
	}
}

// bareLists is the least that a run with no change can do: one list of metadata for each kind, all at once.
func (b *bench) bareLists(config *rest.Config) (sample, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	var group errgroup.Group
	for _, resource := range resources {
		group.Go(func() error {
			_, err := client.Resource(resource).List(b.ctx, metav1.ListOptions{})
			return err
		})
	}
	err = group.Wait()
	return sample{wall: time.Since(start)}, err
}

func (b *bench) digestCluster(cp *controlplane.ControlPlane) (string, error) {
	objects, err := b.listCluster(cp)
	return digest(objects), err
}

// listCluster returns the workload's live objects, without each tool's own marks and the addresses that the server chose.
func (b *bench) listCluster(cp *controlplane.ControlPlane) ([]string, error) {
	var objects []string
	for kind, resource := range resources {
		list, err := cp.Client().Resource(resource).List(b.ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			if !strings.HasPrefix(o.GetNamespace()+o.GetName(), namespacePrefix) {
				continue
			}
			unstructured.RemoveNestedField(o.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(o.Object, "spec", "clusterIPs")
			content, err := json.Marshal([]any{kind, o.GetNamespace(), o.GetName(), o.Object["spec"], o.Object["data"]})
			if err != nil {
				return nil, err
			}
			objects = append(objects, string(content))
		}
	}
	return objects, nil
}
