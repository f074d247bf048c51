package controlplane

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// StateAnnotation on a pod template, a Service or a claim tells the stand-in not to make it ready.
const StateAnnotation = "stand-in.kx.test/state"

// Values of StateAnnotation.
const (
	// StatePending leaves a pod in ImagePullBackOff, a LoadBalancer without an address and a claim unbound.
	StatePending = "pending"
	// StateFailed makes a pod exit with status 1: for good in a Job, in CrashLoopBackOff elsewhere.
	StateFailed = "failed"
)

const standInManager = "stand-in"

type (
	fields = reconcile.Fields
	object = unstructured.Unstructured
)

// standIn plays the kubelet, the cloud's load balancers and its volume provisioner. It runs no container.
type standIn struct {
	client    dynamic.Interface
	loops     []*reconcile.Loop
	holds     sync.Map // *string, a prefix of namespace/name
	addresses atomic.Uint32
	stop      func()
}

// statusFunc returns the status that an object should be given, or nil to leave it.
type statusFunc func(context.Context, *object) (fields, error)

func core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}

func startStandIn(ctx context.Context, client dynamic.Interface, controllers bool) (*standIn, error) {
	node := &object{Object: fields{"apiVersion": "v1", "kind": "Node"}}
	node.SetName("stand-in")
	node.SetLabels(map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/hostname": "stand-in"})
	if _, err := client.Resource(core("nodes")).Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	s := &standIn{client: client}
	s.manage(core("pods"), s.podStatus)
	s.manage(core("services"), s.serviceStatus)
	s.manage(core("persistentvolumeclaims"), s.claimStatus)
	if !controllers {
		s.manageWorkloads()
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, loop := range s.loops {
		running.Go(func() { loop.Run(ctx) })
	}
	s.stop = func() {
		cancel()
		running.Wait()
	}
	return s, nil
}

func (s *standIn) manage(resource schema.GroupVersionResource, wanted statusFunc) {
	s.loops = append(s.loops, reconcile.New(s.client, resource, func(ctx context.Context, o *object) error {
		status, err := wanted(ctx, o)
		if status == nil {
			return err
		}
		return reconcile.Patch(ctx, s.client.Resource(resource), o, standInManager, fields{"status": status}, "status")
	}))
}

// Hold treats the pods, Services and claims in a namespace whose names start with prefix as StatePending, until
// release is called. A workload's pods start with its name. Whatever is ready already stays so.
func (cp *ControlPlane) Hold(namespace, prefix string) (release func()) {
	key := namespace + "/" + prefix
	cp.standIn.holds.Store(&key, nil)
	return func() {
		cp.standIn.holds.Delete(&key)
		for _, loop := range cp.standIn.loops {
			loop.Revisit()
		}
	}
}

// state reads StateAnnotation from the metadata under path, unless the object is held.
func (s *standIn) state(o *object, path ...string) string {
	for prefix := range s.holds.Range {
		if strings.HasPrefix(o.GetNamespace()+"/"+o.GetName(), *prefix.(*string)) {
			return StatePending
		}
	}
	return reconcile.String(o, append(path, "metadata", "annotations", StateAnnotation)...)
}
