package kube

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Resource is where one version of a kind is served. Saved plans hold it.
type Resource struct {
	Group      string `json:"group,omitempty"`
	Version    string `json:"version"`
	Kind       string `json:"kind"`
	Plural     string `json:"plural"`
	Namespaced bool   `json:"namespaced,omitempty"`
	// HasStatus is true where status is a subresource, and so not the manifest's to set.
	HasStatus bool `json:"hasStatus,omitempty"`
	// Verbs is nil unless the resource comes from discovery.
	Verbs []string `json:"-"`
}

// APIVersion returns the value of apiVersion in the resource's objects.
func (r *Resource) APIVersion() string { return strings.TrimPrefix(r.Group+"/"+r.Version, "/") }

func (r *Resource) prefix() string {
	if r.Group == "" {
		return "/api/" + r.Version
	}
	return "/apis/" + r.APIVersion()
}

// The resources that kx itself uses, which every supported server has.
var (
	Namespaces     = &Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces", HasStatus: true}
	Secrets        = &Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true}
	Pods           = &Resource{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true}
	Events         = &Resource{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}
	Leases         = &Resource{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease", Plural: "leases", Namespaced: true}
	StorageClasses = &Resource{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
	Autoscalers    = &Resource{
		Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers", Namespaced: true,
	}
	APIServices = &Resource{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Plural: "apiservices"}
	Definitions = &Resource{
		Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
	}
)

// API is what a server serves.
type API struct {
	// Resources has each group's preferred version first.
	Resources []*Resource
	// Failed has the API versions whose discovery failed. What they serve is unknown, not absent.
	Failed []string

	byKind map[[2]string][]*Resource
}

// NewAPI indexes resources. Where two of one version share a kind, the index has the one that stores its objects.
func NewAPI(resources []*Resource, failed []string) *API {
	api := &API{Resources: resources, Failed: failed, byKind: map[[2]string][]*Resource{}}
	for _, resource := range resources {
		key := [2]string{resource.Group, resource.Kind}
		versions := api.byKind[key]
		switch twin := slices.IndexFunc(versions, func(other *Resource) bool { return other.Version == resource.Version }); {
		case twin < 0:
			api.byKind[key] = append(versions, resource)
		case resource.fitness() > versions[twin].fitness():
			versions[twin] = resource
		}
	}
	return api
}

// fitness ranks resources that share a kind, as OpenShift's templates and its create-only processedtemplates do: by the
// verbs that kx needs, and then by whether the name is the kind's own plural.
func (r *Resource) fitness() int {
	score := 0
	for _, verb := range []string{"get", "list", "patch", "delete"} {
		if r.Verbs == nil || slices.Contains(r.Verbs, verb) {
			score += 2
		}
	}
	if plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: r.Kind}); plural.Resource == r.Plural {
		score++
	}
	return score
}

// Versions returns the versions in which a kind is served, the preferred one first.
func (a *API) Versions(group, kind string) []*Resource { return a.byKind[[2]string{group, kind}] }

// Preferred returns a kind in its preferred version, or nil.
func (a *API) Preferred(group, kind string) *Resource {
	if versions := a.Versions(group, kind); len(versions) > 0 {
		return versions[0]
	}
	return nil
}

// Find returns one version of a kind, or nil.
func (a *API) Find(apiVersion, kind string) *Resource {
	group, version := kinds.Split(apiVersion)
	for _, resource := range a.Versions(group, kind) {
		if resource.Version == version {
			return resource
		}
	}
	return nil
}

// GroupFailed reports whether discovery failed for some version of a group.
func (a *API) GroupFailed(group string) bool {
	return slices.ContainsFunc(a.Failed, func(apiVersion string) bool { return kinds.Group(apiVersion) == group })
}

// APIVersions lists what is served as Helm spells it: each group/version, and each group/version/Kind.
func (a *API) APIVersions() []string {
	set := map[string]bool{}
	for _, resource := range a.Resources {
		set[resource.APIVersion()], set[resource.APIVersion()+"/"+resource.Kind] = true, true
	}
	return slices.Sorted(maps.Keys(set))
}

// Defined returns the resources that a CRD defines.
func Defined(crd object.JSON) []*Resource {
	spec := crd.Query("spec")
	names := spec.Get("names")
	group, namespaced := spec.Get("group").Str, spec.Get("scope").Str != "Cluster"
	var resources []*Resource
	for _, version := range spec.Get("versions").Array() {
		if version.Get("served").Bool() {
			resources = append(resources, &Resource{
				Group: group, Version: version.Get("name").Str, Kind: names.Get("kind").Str, Plural: names.Get("plural").Str,
				Namespaced: namespaced, HasStatus: version.Get("subresources.status").IsObject(),
			})
		}
	}
	return resources
}

// Definition addresses the CRD of a custom resource.
func (r *Resource) Definition() Target {
	return Target{Resource: Definitions, Name: r.Plural + "." + r.Group}
}

// Scope reports whether a kind is namespaced, and whether it is served at all.
func (a *API) Scope(group, kind string) (namespaced, known bool) {
	resource := a.Preferred(group, kind)
	return resource != nil && resource.Namespaced, resource != nil
}
