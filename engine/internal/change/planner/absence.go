package planner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// resolveUnserved settles what has become of the members whose kind discovery does not list. Discovery lags, as just
// after the API server has started, so only the lack of a CRD and of an APIService proves that they are gone.
func (p *planner) resolveUnserved(ctx context.Context, items []*item) {
	definitions := sync.OnceValues(func() ([]object.JSON, error) {
		return p.Server.List(ctx, kube.Target{Resource: kube.Definitions}, kube.ListOptions{MetadataOnly: true})
	})
	type finding struct {
		resource *kube.Resource
		doubt    error
	}
	byKind := map[[2]string]finding{}
	for _, it := range items {
		if it.Role != plan.RoleRemoval || it.Resource != nil {
			continue
		}
		key := [2]string{it.Ref.APIVersion, it.Ref.Kind}
		found, known := byKind[key]
		if !known {
			found.resource, found.doubt = p.findKind(ctx, it.Ref, definitions)
			byKind[key] = found
		}
		if it.unreadable = found.doubt; found.resource != nil {
			it.Bind(found.resource, p.Installation.Namespace)
		}
	}
}

var apiServices = &kube.Resource{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Plural: "apiservices"}

// findKind returns where a kind is served after all, or why that is unknown. With neither, the kind is gone.
func (p *planner) findKind(ctx context.Context, ref object.Ref, definitions func() ([]object.JSON, error)) (*kube.Resource, error) {
	group, version := kinds.Split(ref.APIVersion)
	if p.API.GroupFailed(group) {
		return nil, errors.New("discovery of its group failed")
	}
	if life, builtin := kinds.Lifecycle(ref.APIVersion, ref.Kind); builtin {
		if life.Removed != 0 && p.Minor() >= life.Removed && life.Replacement == "" {
			return nil, nil
		}
		return nil, errors.New("the API server does not list its kind at the moment")
	}
	all, err := definitions()
	if err != nil {
		return nil, fmt.Errorf("its kind is not served, and kx cannot see whether its CRD exists (%w)", err)
	}
	for _, listed := range all {
		if _, itsGroup, _ := strings.Cut(listed.Name(), "."); itsGroup != group {
			continue
		}
		crd, err := p.Server.Get(ctx, kube.Target{Resource: kube.Definitions, Name: listed.Name()})
		switch {
		case err != nil:
			return nil, err
		case crd.Query("spec.names.kind").Str != ref.Kind:
		case len(kube.Defined(crd)) == 0:
			return nil, fmt.Errorf("its CRD %s serves no version", crd.Name())
		default:
			return kube.Defined(crd)[0], nil
		}
	}
	service, err := p.Server.Get(ctx, kube.Target{Resource: apiServices, Name: version + "." + group})
	if err == nil && service.Query("spec.service").IsObject() {
		err = fmt.Errorf("APIService %s does not list its kind at the moment", service.Name())
	}
	return nil, err
}

// retainUnreadable keeps a member in the inventory for as long as kx cannot tell whether it exists.
func (p *planner) retainUnreadable(it *item) {
	switch {
	case p.Options.ForcePrune && it.Resource == nil:
		it.warn("unreadable", "kx forgets it, though it may still exist: %v", it.unreadable)
	case p.Destroy:
		// Going on would remove the backend that is needed to delete it.
		it.fail("unreadable", nil, "it cannot be deleted while %v; repair that first, or try again", it.unreadable)
	default:
		it.warn("unreadable", "it is no longer in the input, but is not pruned now: %v", it.unreadable)
		p.Retained = append(p.Retained, it.Entry)
	}
}
