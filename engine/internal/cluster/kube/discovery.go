package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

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

// discover reads /api or /apis, in the aggregated form or the older one.
func (c *Client) discover(ctx context.Context, root string, api *API) error {
	const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,"
	var aggregated apidiscoveryv2.APIGroupDiscoveryList // v2beta1 has the same fields
	var core metav1.APIVersions
	var named metav1.APIGroupList
	documents := map[string]any{"APIGroupDiscoveryList": &aggregated, "APIVersions": &core, "APIGroupList": &named}
	_, err := c.do(ctx, request{method: http.MethodGet, path: root, accept: accept, check: func(body object.JSON, err error) error {
		if err != nil {
			return distrustNotFound(err)
		}
		// Every server has groups under both roots.
		if document := documents[body.Query("kind").Str]; document == nil || json.Unmarshal(body, document) != nil ||
			len(aggregated.Items)+len(core.Versions)+len(named.Groups) == 0 {
			return unexpected("the API groups under "+root, body)
		}
		return nil
	}})
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s does not accept the credentials; log in again, or check the kubeconfig", c.Server())
	case IsUnproven(err):
		return fmt.Errorf("%s does not answer as a Kubernetes API server: %w", c.Server(), err)
	case err != nil:
		return err
	}
	for _, group := range aggregated.Items {
		api.addGroup(group)
	}
	apiVersions := core.Versions
	for _, group := range named.Groups {
		for _, version := range group.Versions {
			apiVersions = append(apiVersions, version.GroupVersion)
		}
	}
	c.discoverEach(ctx, apiVersions, api)
	return ctx.Err()
}

// distrustNotFound makes a 404 unproven, for a path that names no object.
func distrustNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return &unprovenError{message: err.Error()}
	}
	return err
}

func (a *API) addGroup(group apidiscoveryv2.APIGroupDiscovery) {
	isStatus := func(s apidiscoveryv2.APISubresourceDiscovery) bool { return s.Subresource == "status" }
	for _, version := range group.Versions {
		if version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
			a.Failed = append(a.Failed, strings.TrimPrefix(group.Name+"/"+version.Version, "/"))
			continue
		}
		for _, r := range version.Resources {
			// An entry without a kind only carries subresources.
			if r.ResponseKind != nil && r.ResponseKind.Kind != "" {
				a.Resources = append(a.Resources, &Resource{
					Group: group.Name, Version: version.Version, Kind: r.ResponseKind.Kind, Plural: r.Resource,
					Namespaced: r.Scope == apidiscoveryv2.ScopeNamespace, Verbs: append([]string{}, r.Verbs...),
					HasStatus: slices.ContainsFunc(r.Subresources, isStatus),
				})
			}
		}
	}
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

// DiscoverVersion returns what one API version serves. A 404 is unproven, since a server that is starting sends one too.
func (c *Client) DiscoverVersion(ctx context.Context, apiVersion string) ([]*Resource, error) {
	group, version := kinds.Split(apiVersion)
	r := request{method: http.MethodGet, path: (&Resource{Group: group, Version: version}).prefix(), aggregated: !kinds.BuiltinGroup(group)}
	if r.aggregated {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, addOnPatience)
		defer cancel()
	}
	var list metav1.APIResourceList
	r.check = func(body object.JSON, err error) error {
		if err == nil && (json.Unmarshal(body, &list) != nil || list.GroupVersion != apiVersion) {
			return unexpected("the resources of "+apiVersion, body)
		}
		return err
	}
	if _, err := c.do(ctx, r); err != nil {
		return nil, distrustNotFound(err)
	}
	var resources []*Resource
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			resources = append(resources, &Resource{
				Group: group, Version: version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced, Verbs: append([]string{}, r.Verbs...),
				HasStatus: slices.ContainsFunc(list.APIResources, func(s metav1.APIResource) bool { return s.Name == r.Name+"/status" }),
			})
		}
	}
	return resources, nil
}

// ServerVersion returns the server's version, such as v1.34.3.
func (c *Client) ServerVersion(ctx context.Context) (string, error) {
	reply, err := c.do(ctx, request{method: http.MethodGet, path: "/version"})
	version := reply.Object.Query("gitVersion").Str
	if err == nil && version == "" {
		err = unexpected("the server's version", reply.Object)
	}
	return version, distrustNotFound(err)
}
