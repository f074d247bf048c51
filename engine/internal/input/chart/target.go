package chart

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// target is where a release goes: its name and namespace, and the cluster as this run finds it. It asks the cluster each
// question once, so that all the renderings of a run see the same.
type target struct {
	*Definitions
	name, namespace string
	installation    installation.Ref
	access          project.SecretAccess
	// cluster is nil where there is none.
	cluster *Cluster
	served  capabilities
	stored  stored
	// earlier are the objects of the sources that come before this one.
	earlier []*manifest.Object
	// moved gives the key under which an object is installed, where transforms change the one that the chart gives it.
	moved map[string]string

	answers parallel.Memo[[2]string, answer]
	// live has each of the chart's objects that has been read, and nil for one that does not exist.
	live map[object.ID]object.JSON
}

func newTarget(ctx context.Context, s project.Source, chartName string, surroundings Surroundings) (t *target, err error) {
	t = &target{
		namespace: releaseNamespace(s, surroundings), installation: surroundings.Installation, access: surroundings.SecretAccess,
		live: map[object.ID]object.JSON{}, Definitions: cmp.Or(surroundings.Definitions, &Definitions{}),
	}
	if t.name, err = releaseName(s, chartName); err != nil {
		return nil, err
	}
	if surroundings.Cluster != nil {
		cluster, err := surroundings.Cluster()
		if err != nil {
			return nil, err
		}
		t.cluster = &cluster
		if s.Helm.CreateNamespace {
			// This saves Release.Namespace a round trip.
			go t.read(ctx, installation.Lookup{Resource: kube.Namespaces, Name: t.namespace})
		}
	}
	if t.served, err = capabilitiesOf(ctx, t.cluster, surroundings); err != nil {
		return nil, err
	}
	if t.remembers() {
		t.stored, err = recall(ctx, t, chartName)
	}
	if t.stored.memory != nil {
		t.moved = t.stored.memory.Moved
	}
	return t, err
}

// remembers reports whether the run has a place to keep the chart's memory.
func (t *target) remembers() bool { return t.cluster != nil && t.installation.Name != "" }

// identify returns the identity that the chart gives to one of its objects.
func (t *target) identify(o *manifest.Object) object.ID { return t.identifyIn(o, t.namespace) }

func (t *target) identifyIn(o *manifest.Object, namespace string) object.ID {
	id := o.ID()
	namespaced, known := kinds.Namespaced(id.Group, id.Kind)
	if !known && t.cluster != nil {
		namespaced, known = t.cluster.API.Scope(id.Group, id.Kind)
	}
	if known && !namespaced {
		id.Namespace = ""
	} else if id.Namespace == "" {
		id.Namespace = namespace
	}
	return id
}

// installedAs returns the identity that one of the chart's objects has after the transforms.
func (t *target) installedAs(id object.ID) object.ID {
	if key, moved := t.moved[fields.Key(id)]; moved {
		return fields.ParseKey(key)
	}
	return id
}

// find returns the object of that identity among a rendering's, or nil.
func (t *target) find(objects []*manifest.Object, id object.ID) *manifest.Object {
	if i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return t.identify(o) == id }); i >= 0 {
		return objects[i]
	}
	return nil
}

func (t *target) isMember(live object.JSON) bool {
	return t.installation.Name != "" && live.Label(installation.PartOfLabel) == t.installation.ID()
}

// isOwn reports whether a live object belongs to the installation, or to the Helm release that it may be adopting.
func (t *target) isOwn(live object.JSON) bool {
	return t.isMember(live) || live.Annotation(releaseNameMark) == t.name && live.Annotation(releaseNamespaceMark) == t.namespace
}

// isUnclaimed reports an object that kx applied and that no installation has: one that was kept, or applied without a name.
func isUnclaimed(live object.JSON) bool {
	return live.Label(installation.PartOfLabel) == "" && ownership.AppliedByKx(live)
}

type answer struct {
	found []object.JSON
	err   error
}

func (t *target) read(ctx context.Context, lookup installation.Lookup) answer {
	return t.answers.Get([2]string{lookup.Resource.Version, fields.Key(lookup.ID())}, func() answer {
		found, err := lookup.Read(ctx, t.cluster.Reader)
		return answer{found, err}
	})
}

// readLive returns those of the chart's objects that exist, by the identities that the chart gives them. The planner
// reports what the user may not read.
func (t *target) readLive(ctx context.Context, objects []*manifest.Object) (map[object.ID]object.JSON, error) {
	var ids []object.ID
	var wanted []*kube.Read
	for _, o := range objects {
		id := t.installedAs(t.identify(o))
		// A CRD is large, and has a generated value only for a conversion webhook.
		if id.Kind == kube.Definitions.Kind && o.Body().Get("spec", "conversion", "webhook").Unset() {
			continue
		}
		_, read := t.live[id]
		if resource := t.cluster.API.Find(o.Ref().APIVersion, id.Kind); resource != nil && id.Name != "" && !read {
			ids = append(ids, id)
			wanted = append(wanted, &kube.Read{Target: kube.Target{Resource: resource, Namespace: id.Namespace, Name: id.Name}})
		}
	}
	kube.ReadAll(ctx, t.cluster.Reader, "", wanted)
	for i, read := range wanted {
		if read.Err == nil {
			t.live[ids[i]] = read.Live
		} else if fields.IsSecret(ids[i]) && !apierrors.IsForbidden(read.Err) {
			return nil, fmt.Errorf("reading %s: %w", ids[i], read.Err)
		}
	}
	live := map[object.ID]object.JSON{}
	for _, o := range objects {
		id := t.identify(o)
		if found := t.live[t.installedAs(id)]; found != nil {
			live[id] = found
		}
	}
	return live, ctx.Err()
}

// wouldFind reports whether a rendering's lookups would have found one of the objects, had it been in the cluster already.
func (t *target) wouldFind(objects []*manifest.Object, in *revision) bool {
	return len(in.view.asked) > 0 && slices.ContainsFunc(objects, func(o *manifest.Object) bool {
		id := t.identifyIn(o, t.installation.Namespace)
		return in.view.shown[id] == nil && in.view.covers(id)
	})
}
