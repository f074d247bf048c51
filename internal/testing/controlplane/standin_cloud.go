package controlplane

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/internal/testing/reconcile"
)

func (s *standIn) serviceStatus(_ context.Context, service *object) (fields, error) {
	if reconcile.String(service, "spec", "type") != "LoadBalancer" || s.state(service) != "" ||
		len(reconcile.List(service, "status", "loadBalancer", "ingress")) > 0 {
		return nil, nil
	}
	n := s.addresses.Add(1)
	return fields{"loadBalancer": fields{"ingress": []fields{{"ip": fmt.Sprintf("127.97.%d.%d", byte(n>>8), byte(n))}}}}, nil
}

var storageClasses = schema.GroupVersionResource{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"}

// claimStatus marks a claim bound, though no volume is made for it.
func (s *standIn) claimStatus(ctx context.Context, claim *object) (fields, error) {
	if reconcile.String(claim, "status", "phase") != "Pending" || s.state(claim) != "" {
		return nil, nil
	}
	if name := reconcile.String(claim, "spec", "storageClassName"); name != "" {
		class, err := s.client.Resource(storageClasses).Get(ctx, name, metav1.GetOptions{})
		if err == nil && reconcile.String(class, "volumeBindingMode") == "WaitForFirstConsumer" {
			err = s.findConsumer(ctx, claim)
		}
		if err != nil {
			return nil, err
		}
	}
	return fields{"phase": "Bound"}, nil
}

func (s *standIn) findConsumer(ctx context.Context, claim *object) error {
	pods, err := s.client.Resource(core("pods")).Namespace(claim.GetNamespace()).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		for _, volume := range reconcile.List(&pod, "spec", "volumes") {
			if reconcile.String(&object{Object: volume}, "persistentVolumeClaim", "claimName") == claim.GetName() {
				return nil
			}
		}
	}
	return errors.New("no pod uses the claim yet")
}
