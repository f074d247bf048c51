package guard

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// inspectContents notes what a Namespace or CRD holds.
func (s *subject) inspectContents(owners *family, fallout *Fallout) {
	collections, unknown := s.collectionsIn(s.Step, s.Live)
	contents, unlisted := s.listAll(s.ctx, collections)
	fallout.Unlisted = append(unknown, plurals(unlisted)...)
	fallout.Blind = len(fallout.Unlisted) > 0

	inside := map[string]bool{}
	for _, o := range contents {
		inside[o.uid] = true
	}
	for _, o := range contents {
		isVolume := o.isData() && !o.is("Secret.")
		switch {
		case s.deleted[idOf(o)] && s.isDoomed(o.uid) || o.terminating:
		case s.isMarkedKeep(o):
			fallout.MarkedKeep = append(fallout.MarkedKeep, o.String())
		case isVolume && s.mayDestroy(idOf(o)):
			fallout.Data = append(fallout.Data, o.String())
		case isVolume:
			fallout.KeptData = append(fallout.KeptData, keptEntry(o, s.Step))
		case !s.isCreatedAutomatically(o) && !s.isChild(s.ctx, o, inside, 0):
			fallout.Others = append(fallout.Others, o.String())
		}
	}
	if !s.IsDefinition() {
		return
	}
	// The server deletes a CRD's objects itself, so kx has no way to spare what they own.
	var below Fallout
	walk := descent{subject: s, family: owners, fallout: &below, visited: map[string]bool{}}
	for _, o := range contents {
		if !s.deleted[idOf(o)] {
			walk.from(o.target, o.uid)
		}
	}
	fallout.KeptData, fallout.Data = append(fallout.KeptData, below.KeptData...), append(fallout.Data, below.Data...)
	fallout.Children = append(fallout.Children, below.Children...)
	for _, name := range below.Spared {
		if !slices.ContainsFunc(below.KeptData, func(kept installation.Entry) bool { return kept.Ref().String() == name }) {
			fallout.MarkedKeep = append(fallout.MarkedKeep, name)
		}
	}
}

func idOf(o *found) object.ID {
	return object.ID{Group: o.target.Resource.Group, Kind: o.target.Resource.Kind, Namespace: o.target.Namespace, Name: o.target.Name}
}

// collectionsIn returns where a container's contents are, and names the API versions of which that is unknown.
func (g *Guard) collectionsIn(step *plan.Step, live object.JSON) (collections []kube.Target, unknown []string) {
	if step.IsDefinition() {
		served := kube.Defined(live)
		// One that has never served a version has never held an object.
		if len(served) == 0 && live.Query("metadata.generation").Int() == 1 {
			return nil, nil
		} else if len(served) == 0 {
			return nil, []string{step.Ref.Name}
		}
		// The stored version can be listed even while a conversion webhook is down.
		stored := live.Query("spec.versions.#(storage==true).name").Str
		i := slices.IndexFunc(served, func(r *kube.Resource) bool { return r.Version == stored })
		return []kube.Target{{Resource: served[max(i, 0)]}}, nil
	}
	for _, apiVersion := range g.api.Failed {
		group, version := kinds.Split(apiVersion)
		if !g.deleted[object.ID{Group: "apiregistration.k8s.io", Kind: "APIService", Name: version + "." + group}] {
			unknown = append(unknown, apiVersion)
		}
	}
	return Collections(g.api, step.Ref.Name), unknown
}

// isCreatedAutomatically reports what Kubernetes puts in every namespace or beside a Service, and what kx stores itself.
func (g *Guard) isCreatedAutomatically(o *found) bool {
	switch name := o.target.Name; {
	case o.is("ServiceAccount."):
		return name == "default"
	case o.is("ConfigMap."):
		return name == "kube-root-ca.crt" || name == "openshift-service-ca.crt" || name == "istio-ca-root-cert"
	case o.is("Endpoints."):
		return o.managed || g.deleted[object.ID{Kind: "Service", Namespace: o.target.Namespace, Name: name}]
	}
	return o.stored && (g.plan.EndsInstallation() || o.target.Namespace != g.plan.Installation.Namespace) || g.isOwnHook(o) || o.ownTest
}

// isOwnHook reports a hook that an uninstalled chart leaves behind.
func (g *Guard) isOwnHook(o *found) bool {
	return o.hook && (g.steps[o.uid] != nil || slices.ContainsFunc(g.plan.Steps, func(step *plan.Step) bool {
		return step.IsDeleteHook() && step.ID() == idOf(o)
	}))
}

// isChild reports whether an object's owners lead to what the plan deletes, to something that is counted itself, or
// nowhere. The child of an object that stays is not the container's to take.
func (g *Guard) isChild(ctx context.Context, o *found, inside map[string]bool, depth int) bool {
	const maxDepth = 8
	return depth < maxDepth && slices.ContainsFunc(o.owners, func(owner owner) bool {
		if inside[owner.uid] || g.isDoomed(owner.uid) {
			return true
		}
		resource := g.api.Preferred(owner.group, owner.kind)
		if resource == nil {
			return !g.api.GroupFailed(owner.group)
		}
		live, err := g.client.Get(ctx, kube.Target{Resource: resource, Namespace: o.target.Namespace, Name: owner.name})
		return err == nil && (live.UID() != owner.uid || live.Terminating() || g.isChild(ctx, g.remember(resource, live), inside, depth+1))
	})
}
