package guard

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// found is what the guard remembers of a listed object.
type found struct {
	target kube.Target
	uid    string
	owners []owner
	// stored marks the installation's inventory, history and lock; managed marks Endpoints that a controller keeps.
	markedKeep, terminating, stored, managed, hook, ownTest bool
}

type owner struct {
	group, kind, name, uid string
	controls               bool
}

func (o *found) String() string {
	return object.ID{Kind: o.target.Resource.Kind, Namespace: o.target.Namespace, Name: o.target.Name}.String()
}

func (o *found) is(kinds ...string) bool {
	return slices.Contains(kinds, o.target.Resource.Kind+"."+o.target.Resource.Group)
}

// isDerived reports what a controller makes from its owner, and would make again. Such an object may carry a copy of its
// owner's annotations as they once were.
func (o *found) isDerived() bool {
	return len(o.owners) > 0 && o.is("Pod.", "ReplicaSet.apps", "ControllerRevision.apps", "EndpointSlice.discovery.k8s.io", "Endpoints.")
}

// isData reports, among the objects that go with another, those that nothing brings back.
func (o *found) isData() bool {
	controller := slices.IndexFunc(o.owners, func(owner owner) bool { return owner.controls })
	switch {
	case o.is("PersistentVolumeClaim."):
		ephemeral := controller >= 0 && o.owners[controller].kind == "Pod" && strings.HasPrefix(o.target.Name, o.owners[controller].name+"-")
		return !ephemeral
	case o.is("Secret."):
		return controller < 0
	}
	return o.is(dataKinds...) || o.is("Namespace.", "CustomResourceDefinition.apiextensions.k8s.io")
}

func isHook(obj object.JSON) bool { return obj.Annotation(annotation.HookKey) != "" }

type listing struct {
	objects []*found
	err     error
}

// isOwnTest recognises what a chart's test leaves behind when kx runs it.
func isOwnTest(obj object.JSON) bool {
	hook := annotation.HookOf(obj)
	return hook != nil && hook.IsTest() && obj.Label(installation.PartOfLabel) == "" && ownership.AppliedByKx(obj)
}

// addOnPatience bounds the listing of a kind that is not Kubernetes' own, whose conversion webhook may be down.
const addOnPatience = 15 * time.Second

func (g *Guard) list(ctx context.Context, collection kube.Target) listing {
	return g.lists.Get(collection, func() listing {
		if !kinds.BuiltinGroup(collection.Resource.Group) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, addOnPatience)
			defer cancel()
		}
		objects, err := g.client.List(ctx, collection, kube.ListOptions{MetadataOnly: true})
		result := listing{err: err}
		for _, obj := range objects {
			result.objects = append(result.objects, g.remember(collection.Resource, obj))
		}
		return result
	})
}

func (g *Guard) remember(resource *kube.Resource, obj object.JSON) *found {
	o := &found{
		target: kube.Target{Resource: resource, Namespace: obj.Namespace(), Name: obj.Name()}, uid: obj.UID(),
		markedKeep: annotation.Kept(annotation.Of(obj)), terminating: obj.Terminating(), hook: isHook(obj), ownTest: isOwnTest(obj),
		stored: g.plan.Named() && g.plan.Installation.Owns(obj), managed: obj.Label("endpoints.kubernetes.io/managed-by") != "",
	}
	for _, ref := range obj.Query("metadata.ownerReferences").Array() {
		o.owners = append(o.owners, owner{
			kinds.Group(ref.Get("apiVersion").Str), ref.Get("kind").Str, ref.Get("name").Str, ref.Get("uid").Str, ref.Get("controller").Bool(),
		})
	}
	return o
}

// listAll lists collections side by side, and names those that it could not.
func (g *Guard) listAll(ctx context.Context, collections []kube.Target) (objects []*found, unlisted []kube.Target) {
	listings := make([]listing, len(collections))
	var requests sync.WaitGroup
	for i, collection := range collections {
		requests.Go(func() { listings[i] = g.list(ctx, collection) })
	}
	requests.Wait()
	for i, listed := range listings {
		objects = append(objects, listed.objects...)
		if listed.err != nil {
			unlisted = append(unlisted, collections[i])
		}
	}
	return objects, unlisted
}

// Collections returns all that stores objects in a namespace, or without one in the whole cluster, but for Events.
func Collections(api *kube.API, namespace string) (collections []kube.Target) {
	for _, resource := range api.Resources {
		stores := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
		if stores && (resource.Namespaced || namespace == "") && resource.Kind != "Event" && resource == api.Preferred(resource.Group, resource.Kind) {
			collections = append(collections, kube.Target{Resource: resource, Namespace: namespace})
		}
	}
	return collections
}

func plurals(collections []kube.Target) (names []string) {
	for _, collection := range collections {
		names = append(names, collection.Resource.Plural)
	}
	return names
}
