package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	HasStatus bool     `json:"hasStatus,omitempty"`
	Verbs     []string `json:"-"`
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

// NewAPI indexes resources.
func NewAPI(resources []*Resource, failed []string) *API {
	api := &API{Resources: resources, Failed: failed, byKind: map[[2]string][]*Resource{}}
	for _, resource := range resources {
		key := [2]string{resource.Group, resource.Kind}
		api.byKind[key] = append(api.byKind[key], resource)
	}
	return api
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

// Discover asks the server what it serves: in one round trip where it has aggregated discovery.
func (c *Client) Discover(ctx context.Context) (*API, error) {
	var core, named API
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.discover(ctx, "/api", &core) })
	group.Go(func() error { return c.discover(ctx, "/apis", &named) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return NewAPI(append(core.Resources, named.Resources...), append(core.Failed, named.Failed...)), nil
}

// discoveryDocument has the fields of the aggregated form (Items) and of the two older ones.
type discoveryDocument struct {
	Kind  string
	Items []struct {
		Metadata struct{ Name string }
		Versions []struct {
			Version, Freshness string
			Resources          []struct {
				Resource, Scope string
				ResponseKind    struct{ Kind string }
				Verbs           []string
				Subresources    []struct{ Subresource string }
			}
		}
	}
	Versions []string
	Groups   []metav1.APIGroup
}

func (c *Client) discover(ctx context.Context, root string, api *API) error {
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,"
	reply, err := c.do(ctx, request{method: http.MethodGet, path: root, accept: aggregated})
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("%s does not accept the credentials; log in again, or check the kubeconfig", c.Server())
	} else if err != nil {
		return err
	}
	var document discoveryDocument
	if err := json.Unmarshal(reply.Object, &document); err != nil {
		return fmt.Errorf("%s does not answer as a Kubernetes API server: %w", c.Server(), err)
	}
	for _, group := range document.Items {
		for _, version := range group.Versions {
			if version.Freshness == "Stale" {
				api.Failed = append(api.Failed, group.Metadata.Name+"/"+version.Version)
				continue
			}
			for _, r := range version.Resources {
				api.Resources = append(api.Resources, &Resource{
					Group: group.Metadata.Name, Version: version.Version, Kind: r.ResponseKind.Kind, Plural: r.Resource,
					Namespaced: r.Scope == "Namespaced", Verbs: r.Verbs,
					HasStatus: slices.Contains(r.Subresources, struct{ Subresource string }{"status"}),
				})
			}
		}
	}
	apiVersions := document.Versions
	for _, group := range document.Groups {
		for _, version := range group.Versions {
			apiVersions = append(apiVersions, version.GroupVersion)
		}
	}
	c.discoverEach(ctx, apiVersions, api)
	return ctx.Err()
}

func (c *Client) discoverEach(ctx context.Context, apiVersions []string, api *API) {
	resources, failures := make([][]*Resource, len(apiVersions)), make([]error, len(apiVersions))
	var pending sync.WaitGroup
	for i, apiVersion := range apiVersions {
		pending.Go(func() { resources[i], failures[i] = c.DiscoverVersion(ctx, apiVersion) })
	}
	pending.Wait()
	for i, apiVersion := range apiVersions {
		api.Resources = append(api.Resources, resources[i]...)
		if failures[i] != nil {
			api.Failed = append(api.Failed, apiVersion)
		}
	}
}

// addOnPatience bounds the discovery of a group that is not Kubernetes' own, so that a broken one holds up no run.
const addOnPatience = 5 * time.Second

// DiscoverVersion returns what one API version serves, which is nothing if the server does not know it.
func (c *Client) DiscoverVersion(ctx context.Context, apiVersion string) ([]*Resource, error) {
	group, version := kinds.Split(apiVersion)
	r := request{method: http.MethodGet, path: (&Resource{Group: group, Version: version}).prefix(), aggregated: !kinds.BuiltinGroup(group)}
	if r.aggregated {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, addOnPatience)
		defer cancel()
	}
	reply, err := c.do(ctx, r)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	var list metav1.APIResourceList
	if err := cmp.Or(err, json.Unmarshal(reply.Object, &list)); err != nil {
		return nil, err
	}
	var resources []*Resource
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			resources = append(resources, &Resource{
				Group: group, Version: version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced, Verbs: r.Verbs,
				HasStatus: slices.ContainsFunc(list.APIResources, func(s metav1.APIResource) bool { return s.Name == r.Name+"/status" }),
			})
		}
	}
	return resources, nil
}

// ServerVersion returns the server's version, such as v1.34.3.
func (c *Client) ServerVersion(ctx context.Context) (string, error) {
	reply, err := c.do(ctx, request{method: http.MethodGet, path: "/version"})
	return reply.Object.Query("gitVersion").Str, err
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
