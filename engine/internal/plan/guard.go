package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/kinds"
)

// Guard finds what deleting a Namespace or CRD would take along. Prune, delete and replace all ask it, when they plan
// and again just before they delete.
type Guard struct {
	plan   *Plan
	client *cluster.Client
	api    *cluster.API
	// By UID: the installation's objects, those that the plan deletes anyway, and those that their manifests keep.
	members, doomed, kept map[string]bool
	doomedIDs             map[manifest.ID]bool
}

// NewGuard returns the guard of a plan.
func NewGuard(p *Plan, client *cluster.Client, api *cluster.API) *Guard {
	g := &Guard{
		plan: p, client: client, api: api,
		members: map[string]bool{}, doomed: map[string]bool{}, kept: map[string]bool{}, doomedIDs: map[manifest.ID]bool{},
	}
	for _, step := range p.Steps {
		if step.Role != RoleExternal && step.Live != nil {
			g.members[step.Live.UID()], g.kept[step.Live.UID()] = true, step.Options.Keep
			g.doomed[step.Live.UID()], g.doomedIDs[step.ID()] = step.Action == Delete, step.Action == Delete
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
		return "it holds " + some(c.Kept) + ", which kx/keep protects"
	case allowCascade:
		return ""
	case len(c.Others) > 0:
		return "deleting it would take along " + some(c.Others) + "; pass --allow-cascade to allow that, or annotate it with kx/keep"
	case len(c.Hidden) > 0:
		return "kx cannot see what deleting it would take along, since it cannot list " + some(c.Hidden) +
			"; pass --allow-cascade to delete it all the same, or annotate it with kx/keep"
	}
	return ""
}

type content struct {
	resource *cluster.Resource
	object   cluster.Object
}

// Inspect lists the contents of the step's Namespace or CRD.
func (g *Guard) Inspect(ctx context.Context, step *Step) (Contents, error) {
	collections, hidden := g.collections(step)
	contents := Contents{Hidden: hidden}
	var found []content
	var mu sync.Mutex
	var lists sync.WaitGroup
	for _, collection := range collections {
		lists.Go(func() {
			objects, err := g.client.List(ctx, collection, cluster.ListOptions{MetadataOnly: true})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				contents.Hidden = append(contents.Hidden, collection.Resource.Plural)
			}
			for _, object := range objects {
				found = append(found, content{collection.Resource, object})
			}
		})
	}
	lists.Wait()

	inside := map[string]bool{}
	for _, c := range found {
		inside[c.object.UID()] = true
	}
	for _, c := range found {
		name := manifest.Ref{Kind: c.resource.Kind, Namespace: c.object.Namespace(), Name: c.object.Name()}.String()
		switch {
		case g.doomed[c.object.UID()] || c.object.Terminating():
		case g.kept[c.object.UID()] || annotation.Kept(annotation.Of(c.object)) && !c.copiedAnnotations():
			contents.Kept = append(contents.Kept, name)
		case !g.isFurniture(c) && !g.isChild(ctx, c.object, inside, 0):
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
	return c.resource.Kind == "ReplicaSet" && c.object.Field("metadata.ownerReferences.0").Exists()
}

func (g *Guard) collections(step *Step) (collections []cluster.Target, hidden []string) {
	if step.IsDefinition() {
		served := cluster.Defined(step.Live)
		if len(served) == 0 {
			return nil, []string{step.Ref.Name}
		}
		// The stored version can be listed even while a conversion webhook is down.
		stored := step.Live.Field("spec.versions.#(storage==true).name").Str
		i := slices.IndexFunc(served, func(r *cluster.Resource) bool { return r.Version == stored })
		return []cluster.Target{{Resource: served[max(i, 0)]}}, nil
	}
	for _, resource := range g.api.Resources {
		stores := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
		if resource.Namespaced && stores && resource.Kind != "Event" && resource == g.api.Preferred(resource.Group, resource.Kind) {
			collections = append(collections, cluster.Target{Resource: resource, Namespace: step.Ref.Name})
		}
	}
	for _, apiVersion := range g.api.Failed {
		group, version := kinds.Split(apiVersion)
		if !g.doomedIDs[manifest.ID{Group: "apiregistration.k8s.io", Kind: "APIService", Name: version + "." + group}] {
			hidden = append(hidden, apiVersion)
		}
	}
	return collections, hidden
}

// isFurniture reports what Kubernetes puts in every namespace or beside a Service, and the inventory itself.
func (g *Guard) isFurniture(c content) bool {
	if g.plan.Destroy && g.plan.Named() && g.plan.Installation.Owns(c.object) {
		return true
	}
	if c.resource.Group != "" {
		return false
	}
	switch name := c.object.Name(); c.resource.Kind {
	case "ServiceAccount":
		return name == "default"
	case "ConfigMap":
		return name == "kube-root-ca.crt" || name == "openshift-service-ca.crt" || name == "istio-ca-root-cert"
	case "Endpoints":
		return g.doomedIDs[manifest.ID{Kind: "Service", Namespace: c.object.Namespace(), Name: name}] ||
			c.object.Label("endpoints.kubernetes.io/managed-by") != ""
	}
	return false
}

// isChild reports whether an object's owners lead to the installation, to something that is counted itself, or nowhere.
// The child of someone else's living object elsewhere is someone else's.
func (g *Guard) isChild(ctx context.Context, object cluster.Object, inside map[string]bool, depth int) bool {
	const maxDepth = 8
	return depth < maxDepth && slices.ContainsFunc(object.Field("metadata.ownerReferences").Array(), func(ref gjson.Result) bool {
		uid := ref.Get("uid").Str
		if inside[uid] || g.members[uid] {
			return true
		}
		group := kinds.Group(ref.Get("apiVersion").Str)
		resource := g.api.Preferred(group, ref.Get("kind").Str)
		if resource == nil {
			return !g.api.GroupFailed(group)
		}
		owner, err := g.client.Get(ctx, cluster.Target{Resource: resource, Namespace: object.Namespace(), Name: ref.Get("name").Str})
		return err == nil && (owner.UID() != uid || owner.Terminating() || g.isChild(ctx, owner, inside, depth+1))
	})
}

// guardAll calls out each deletion or replacement of a Namespace, CRD or claim, and refuses those that go too far.
func (p *planner) guardAll(ctx context.Context) error {
	guard := NewGuard(p.Plan, p.Client, p.API)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers())
	needed := map[*item]string{}
	for _, it := range p.items {
		if it.IsContainer() && it.Action == Delete {
			needed[it] = p.stillNeeded(it)
		}
	}
	for _, it := range p.items {
		switch {
		case it.Action != Delete && it.Action != Replace:
		case it.IsClaim():
			it.because("its data may be lost")
			if it.Action == Replace && !p.Options.AllowCascade {
				it.fail("cascade", nil, "replacing a claim may destroy its data; pass --allow-cascade to allow that")
			}
		case needed[it] != "":
			it.warn("not-removed", "it is no longer in the input, but is not pruned while it holds %s", needed[it])
			p.Retained = append(p.Retained, it.Entry)
			it.Action, it.Reason, it.Entry = Unchanged, "not pruned: it holds "+needed[it], inventory.Entry{}
		case it.Action == Replace && it.Step == p.Home():
			it.fail("cascade", nil, "it holds the inventory, so kx cannot replace it")
		case it.IsContainer():
			group.Go(func() error { return p.guardContainer(ctx, guard, it) })
		}
	}
	return group.Wait()
}

// stillNeeded names something of the installation that stays, and lives in the container.
func (p *planner) stillNeeded(container *item) string {
	if !p.Destroy && container.Step == p.Home() {
		return "the inventory"
	}
	_, group, _ := strings.Cut(container.Ref.Name, ".")
	kind := container.Live.Field("spec.names.kind").Str
	holds := func(ref manifest.Ref) bool {
		if container.IsNamespace() {
			return ref.Namespace == container.Ref.Name
		}
		return ref.Kind == kind && ref.ID().Group == group
	}
	for _, it := range p.items {
		if it.Role == RoleObject && holds(it.Ref) {
			return it.Ref.String()
		}
	}
	for _, entry := range p.Retained {
		if holds(entry.Ref()) {
			return entry.Ref().String()
		}
	}
	return ""
}

func (p *planner) guardContainer(ctx context.Context, guard *Guard, it *item) error {
	if it.Live.Terminating() {
		return nil
	}
	contents, err := guard.Inspect(ctx, it.Step)
	if err != nil {
		return fmt.Errorf("listing what %s holds: %w", it.Ref, err)
	}
	switch objection := contents.Objection(p.Options.AllowCascade); {
	case len(contents.Kept) > 0 && it.Action == Delete:
		it.warn("not-removed", "it is not deleted: %s", objection)
		p.release(it, objection)
	case objection != "":
		it.fail("cascade", nil, "%s", objection)
	case len(contents.Others) > 0:
		it.because("takes along %s", some(contents.Others))
	case it.IsNamespace():
		it.because("everything in the namespace goes with it")
	default:
		it.because("every object of its kind goes with it")
	}
	return nil
}
