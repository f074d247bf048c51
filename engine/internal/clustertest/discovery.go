package clustertest

import (
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// resources are the kinds that the cluster serves. Widget needs no CRD.
var resources = []*kube.Resource{
	{Version: "v1", Kind: "Namespace", Plural: "namespaces"},
	{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true},
	{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true},
	{Version: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true},
	{Version: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", Namespaced: true},
	{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true},
	{Version: "v1", Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true},
	{Group: "apps", Version: "v1", Kind: "StatefulSet", Plural: "statefulsets", Namespaced: true},
	{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease", Plural: "leases", Namespaced: true},
	{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions"},
	{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Plural: "apiservices"},
	{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true},
}

// targetOf reads a request's path. The resource is nil if none is served there.
func targetOf(path string) (target kube.Target) {
	_, rest, _ := strings.Cut(path, "/v1/")
	parts := strings.Split(rest, "/")
	if len(parts) > 2 {
		target.Namespace, parts = parts[1], parts[2:]
	}
	if i := slices.IndexFunc(resources, func(r *kube.Resource) bool { return r.Plural == parts[0] }); i >= 0 {
		target.Resource, target.Name = resources[i], strings.Join(parts[1:], "/")
	}
	return target
}

// discovery returns what the server says of itself at a path, or nil.
func (c *Cluster) discovery(path string) any {
	if path == "/version" {
		return map[string]string{"gitVersion": "v1.34.0"}
	} else if path != "/api" && path != "/apis" {
		return nil
	}
	list := apidiscoveryv2.APIGroupDiscoveryList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupDiscoveryList"}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range resources {
		if (r.Group == "") != (path == "/api") || r.Kind == c.hiddenKind {
			continue
		}
		served := apidiscoveryv2.APIResourceDiscovery{
			Resource: r.Plural, ResponseKind: &metav1.GroupVersionKind{Kind: r.Kind}, Scope: apidiscoveryv2.ScopeCluster,
			Verbs: []string{"get", "list", "create", "update", "patch", "delete"},
		}
		if r.Namespaced {
			served.Scope = apidiscoveryv2.ScopeNamespace
		}
		list.Items = append(list.Items, apidiscoveryv2.APIGroupDiscovery{
			ObjectMeta: metav1.ObjectMeta{Name: r.Group},
			Versions:   []apidiscoveryv2.APIVersionDiscovery{{Version: r.Version, Resources: []apidiscoveryv2.APIResourceDiscovery{served}}},
		})
	}
	return list
}
