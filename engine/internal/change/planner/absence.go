package planner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// resolveUnserved settles what has become of the members whose kind discovery does not list. Discovery lags, as just
// after the API server has started, so only the lack of a CRD and of an APIService proves that they are gone.
func (o *observation) resolveUnserved(ctx context.Context, items []*item) {
	definitions := sync.OnceValues(func() ([]object.JSON, error) {
		return o.Server.List(ctx, kube.Target{Resource: kube.Definitions}, kube.ListOptions{MetadataOnly: true})
	})
	type finding struct {
		resource *kube.Resource
		doubt    error
	}
	byKind := map[[2]string]finding{}
	for _, it := range items {
		if it.Resource != nil {
			continue
		}
		key := [2]string{it.Ref.APIVersion, it.Ref.Kind}
		found, known := byKind[key]
		if !known {
			found.resource, found.doubt = o.findKind(ctx, it.Ref, definitions)
			byKind[key] = found
		}
		it.unreadable = found.doubt
		if found.resource != nil {
			it.Bind(found.resource, o.Installation.Namespace)
		}
	}
}

var apiServices = &kube.Resource{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Plural: "apiservices"}

// findKind returns where a kind is served after all, or why that is unknown. With neither, the kind is gone.
func (o *observation) findKind(ctx context.Context, ref object.Ref, definitions func() ([]object.JSON, error)) (*kube.Resource, error) {
	group, version := kinds.Split(ref.APIVersion)
	if o.API.GroupFailed(group) {
		return nil, errors.New("discovery of its group failed")
	}
	if life, builtin := kinds.Lifecycle(ref.APIVersion, ref.Kind); builtin {
		if life.Removed != 0 && o.Minor() >= life.Removed && life.Replacement == "" {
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
		crd, err := o.Server.Get(ctx, kube.Target{Resource: kube.Definitions, Name: listed.Name()})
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
	service, err := o.Server.Get(ctx, kube.Target{Resource: apiServices, Name: version + "." + group})
	if err == nil && service.Query("spec.service").IsObject() {
		err = fmt.Errorf("APIService %s does not list its kind at the moment", service.Name())
	}
	return nil, err
}
