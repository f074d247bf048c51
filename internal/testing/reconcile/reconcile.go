// Package reconcile is the little of a controller framework that the test actors need.
package reconcile

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// Func brings one object to its wanted state. After an error it is called again shortly.
type Func func(ctx context.Context, object *unstructured.Unstructured) error

// Loop calls a Func for every object of one resource, whenever that object changes.
type Loop struct {
	store    cache.Store
	informer cache.Controller
	queue    workqueue.TypedDelayingInterface[string]
	do       Func
}

const (
	workers    = 4
	retryAfter = 100 * time.Millisecond
)

// New prepares a loop over a resource in all namespaces.
func New(client dynamic.Interface, resource schema.GroupVersionResource, do Func) *Loop {
	l := &Loop{do: do, queue: workqueue.NewTypedDelayingQueue[string]()}
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			l.queue.Add(key)
		}
	}
	l.store, l.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: listThenWatch{&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				return client.Resource(resource).List(ctx, o)
			},
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				return client.Resource(resource).Watch(ctx, o)
			},
		}},
		ObjectType: &unstructured.Unstructured{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	return l
}

// listThenWatch opts out of streaming lists, which older etcd releases cannot serve.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// Run works until ctx ends.
func (l *Loop) Run(ctx context.Context) {
	var group sync.WaitGroup
	for range workers {
		group.Go(func() { l.work(ctx) })
	}
	// Tests remove the kinds under a loop on purpose, so the informer's complaints go to a logger with no sink.
	l.informer.RunWithContext(klog.NewContext(ctx, klog.Logger{}))
	l.queue.ShutDown()
	group.Wait()
}

// Revisit calls the Func for every object again.
func (l *Loop) Revisit() {
	for _, key := range l.store.ListKeys() {
		l.queue.Add(key)
	}
}

// Has reports whether that very object still exists, as far as the loop has seen.
func (l *Loop) Has(object *unstructured.Unstructured) bool {
	current, exists, _ := l.store.Get(object)
	return exists && current.(*unstructured.Unstructured).GetUID() == object.GetUID()
}

func (l *Loop) work(ctx context.Context) {
	for {
		key, stopped := l.queue.Get()
		if stopped {
			return
		}
		if object, exists, _ := l.store.GetByKey(key); exists {
			if err := l.do(ctx, object.(*unstructured.Unstructured)); err != nil {
				l.queue.AddAfter(key, retryAfter)
			}
		}
		l.queue.Done(key)
	}
}

// Fields is a piece of an object.
type Fields = map[string]any

// Patch merges fields into an object, or into one of its subresources, unless it has changed since it was read.
func Patch(ctx context.Context, resource dynamic.NamespaceableResourceInterface, object *unstructured.Unstructured,
	manager string, fields Fields, subresource ...string) error {
	patch := unstructured.Unstructured{Object: fields}
	patch.SetResourceVersion(object.GetResourceVersion())
	data, err := json.Marshal(patch.Object)
	if err != nil {
		return err
	}
	_, err = resource.Namespace(object.GetNamespace()).Patch(ctx, object.GetName(), types.MergePatchType, data,
		metav1.PatchOptions{FieldManager: manager}, subresource...)
	return err
}

// String reads a string field, or "" where there is none.
func String(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

// Int reads an integer field, or 0 where there is none.
func Int(object *unstructured.Unstructured, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(object.Object, path...)
	return value
}

// List reads a copy of a list of objects.
func List(object *unstructured.Unstructured, path ...string) []Fields {
	items, _, _ := unstructured.NestedSlice(object.Object, path...)
	var list []Fields
	for _, item := range items {
		if fields, ok := item.(Fields); ok {
			list = append(list, fields)
		}
	}
	return list
}

// Condition is a status condition that has just taken that value.
func Condition(kind, status string) Fields {
	return Fields{"type": kind, "status": status, "lastTransitionTime": Now()}
}

// Now is the time as the API writes it.
func Now() string { return time.Now().UTC().Format(time.RFC3339) }
