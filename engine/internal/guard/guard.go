// Package guard finds what a deletion would take along.
package guard

import (
	"context"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// Guard finds what deleting a Namespace or CRD would take along. Prune, delete and replace all ask it, when they plan
// and again just before they delete.
type Guard struct {
	plan   *plan.Plan
	client kube.Reader
	api    *kube.API
	// By UID: the installation's objects, those that the plan deletes anyway, and those that their manifests keep.
	members, doomed, kept map[string]bool
	doomedIDs             map[object.ID]bool
}

// New returns the guard of a plan.
func New(p *plan.Plan, client kube.Reader, api *kube.API) *Guard {
	g := &Guard{
		plan: p, client: client, api: api,
		members: map[string]bool{}, doomed: map[string]bool{}, kept: map[string]bool{}, doomedIDs: map[object.ID]bool{},
	}
	for _, step := range p.Steps {
		if step.Role != plan.RoleExternal && step.Live != nil {
			g.members[step.Live.UID()], g.kept[step.Live.UID()] = true, step.Options.Keep
			g.doomed[step.Live.UID()], g.doomedIDs[step.ID()] = step.Action == plan.Delete, step.Action == plan.Delete
		}
	}
	return g
}

// Contents is what a Namespace or CRD holds beyond what the plan deletes anyway.
type Contents struct {
	// Kept has the objects that must never be taken along, Others the rest, and Hidden what could not be listed.
	Kept, Others, Hidden []string
}

// Objection says why the container may not be deleted, or is empty.
func (c Contents) Objection(allowCascade bool) string {
	switch {
	case len(c.Kept) > 0:
		return "it holds " + phrase.Some(c.Kept) + ", which kx/keep protects"
	case allowCascade:
		return ""
	case len(c.Others) > 0:
		return "deleting it would take along " + phrase.Some(c.Others) + "; pass --allow-cascade to allow that, or annotate it with kx/keep"
	case len(c.Hidden) > 0:
		return "kx cannot see what deleting it would take along, since it cannot list " + phrase.Some(c.Hidden) +
			"; pass --allow-cascade to delete it all the same, or annotate it with kx/keep"
	}
	return ""
}

type content struct {
	resource *kube.Resource
	obj      object.JSON
}

// Inspect lists the contents of the step's Namespace or CRD.
func (g *Guard) Inspect(ctx context.Context, step *plan.Step) (Contents, error) {
	collections, hidden := g.collections(step)
	contents := Contents{Hidden: hidden}
	var found []content
	var mu sync.Mutex
	var lists sync.WaitGroup
	for _, collection := range collections {
		lists.Go(func() {
			objects, err := g.client.List(ctx, collection, kube.ListOptions{MetadataOnly: true})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				contents.Hidden = append(contents.Hidden, collection.Resource.Plural)
			}
			for _, obj := range objects {
				found = append(found, content{collection.Resource, obj})
			}
		})
	}
	lists.Wait()

	inside := map[string]bool{}
	for _, c := range found {
		inside[c.obj.UID()] = true
	}
	for _, c := range found {
		name := object.Ref{Kind: c.resource.Kind, Namespace: c.obj.Namespace(), Name: c.obj.Name()}.String()
		switch {
		case g.doomed[c.obj.UID()] || c.obj.Terminating():
		case g.kept[c.obj.UID()] || annotation.Kept(annotation.Of(c.obj)) && !c.copiedAnnotations():
			contents.Kept = append(contents.Kept, name)
		case !g.isCreatedAutomatically(c) && !g.isChild(ctx, c.obj, inside, 0):
			contents.Others = append(contents.Others, name)
		}
	}
	slices.Sort(contents.Kept)
	slices.Sort(contents.Others)
	slices.Sort(contents.Hidden)
	return contents, ctx.Err()
}

// copiedAnnotations reports a ReplicaSet, which has its Deployment's annotations as they once were.
func (c content) copiedAnnotations() bool {
	return c.resource.Kind == "ReplicaSet" && c.obj.Query("metadata.ownerReferences.0").Exists()
}

func (g *Guard) collections(step *plan.Step) (collections []kube.Target, hidden []string) {
	if step.IsDefinition() {
		served := kube.Defined(step.Live)
		if len(served) == 0 {
			return nil, []string{step.Ref.Name}
		}
		// The stored version can be listed even while a conversion webhook is down.
		stored := step.Live.Query("spec.versions.#(storage==true).name").Str
		i := slices.IndexFunc(served, func(r *kube.Resource) bool { return r.Version == stored })
		return []kube.Target{{Resource: served[max(i, 0)]}}, nil
	}
	for _, resource := range g.api.Resources {
		stores := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
		if resource.Namespaced && stores && resource.Kind != "Event" && resource == g.api.Preferred(resource.Group, resource.Kind) {
			collections = append(collections, kube.Target{Resource: resource, Namespace: step.Ref.Name})
		}
	}
	for _, apiVersion := range g.api.Failed {
		group, version := kinds.Split(apiVersion)
		if !g.doomedIDs[object.ID{Group: "apiregistration.k8s.io", Kind: "APIService", Name: version + "." + group}] {
			hidden = append(hidden, apiVersion)
		}
	}
	return collections, hidden
}

// isCreatedAutomatically reports what Kubernetes puts in every namespace or beside a Service, and the inventory itself.
func (g *Guard) isCreatedAutomatically(c content) bool {
	if g.plan.Destroy && g.plan.Named() && g.plan.Installation.Owns(c.obj) {
		return true
	}
	if c.resource.Group != "" {
		return false
	}
	switch name := c.obj.Name(); c.resource.Kind {
	case "ServiceAccount":
		return name == "default"
	case "ConfigMap":
		return name == "kube-root-ca.crt" || name == "openshift-service-ca.crt" || name == "istio-ca-root-cert"
	case "Endpoints":
		return g.doomedIDs[object.ID{Kind: "Service", Namespace: c.obj.Namespace(), Name: name}] ||
			c.obj.Label("endpoints.kubernetes.io/managed-by") != ""
	}
	return false
}

// isChild reports whether an object's owners lead to the installation, to something that is counted itself, or nowhere.
// The child of someone else's living object elsewhere is someone else's.
func (g *Guard) isChild(ctx context.Context, obj object.JSON, inside map[string]bool, depth int) bool {
	const maxDepth = 8
	return depth < maxDepth && slices.ContainsFunc(obj.Query("metadata.ownerReferences").Array(), func(ref gjson.Result) bool {
		uid := ref.Get("uid").Str
		if inside[uid] || g.members[uid] {
			return true
		}
		group := kinds.Group(ref.Get("apiVersion").Str)
		resource := g.api.Preferred(group, ref.Get("kind").Str)
		if resource == nil {
			return !g.api.GroupFailed(group)
		}
		owner, err := g.client.Get(ctx, kube.Target{Resource: resource, Namespace: obj.Namespace(), Name: ref.Get("name").Str})
		return err == nil && (owner.UID() != uid || owner.Terminating() || g.isChild(ctx, owner, inside, depth+1))
	})
}
