package guard

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// family is the ownership among the objects of one namespace, or of the whole cluster.
type family struct {
	// dependents has the objects that name an owner, by that owner's UID.
	dependents map[string][]*found
	// going has the UIDs of what the plan deletes, and of what the garbage collector then would.
	going    map[string]bool
	unlisted []string
}

// familyAround returns the ownership among all that could name the step's object as an owner.
func (g *Guard) familyAround(ctx context.Context, step *plan.Step) *family {
	return g.families.Get(step.Ref.Namespace, func() *family {
		objects, unlisted := g.listAll(ctx, Collections(g.api, step.Ref.Namespace))
		f := &family{dependents: map[string][]*found{}, going: map[string]bool{}, unlisted: plurals(unlisted)}
		if step.Ref.Namespace == "" {
			// Someone who may not look everywhere may still look where the installation is.
			nearby, _ := g.listAll(ctx, g.inOwnNamespaces(unlisted))
			objects = append(objects, nearby...)
		}
		for _, o := range objects {
			for _, owner := range o.owners {
				f.dependents[owner.uid] = append(f.dependents[owner.uid], o)
			}
		}
		var spread func(uid string)
		spread = func(uid string) {
			f.going[uid] = true
			for _, o := range f.dependents[uid] {
				if !f.going[o.uid] && !g.stays(o) && f.losesAllOwners(o, nil) {
					spread(o.uid)
				}
			}
		}
		for uid := range g.steps {
			if g.isDoomed(uid) {
				spread(uid)
			}
		}
		return f
	})
}

func (g *Guard) inOwnNamespaces(collections []kube.Target) (narrowed []kube.Target) {
	namespaces := map[string]bool{}
	for _, step := range g.plan.Steps {
		namespaces[step.Ref.Namespace] = true
	}
	for namespace := range namespaces {
		for _, collection := range collections {
			if namespace != "" && collection.Resource.Namespaced {
				narrowed = append(narrowed, kube.Target{Resource: collection.Resource, Namespace: namespace})
			}
		}
	}
	return narrowed
}

// losesAllOwners reports whether the garbage collector would take an object. One owner that stays is enough to hold it.
func (f *family) losesAllOwners(o *found, alsoGoing map[string]bool) bool {
	return !slices.ContainsFunc(o.owners, func(owner owner) bool { return !f.going[owner.uid] && !alsoGoing[owner.uid] })
}

// stays reports what must outlive its owners: what is kept, and the objects that the plan does not delete.
func (g *Guard) stays(o *found) bool {
	return g.isMarkedKeep(o) || g.steps[o.uid] != nil && !g.isDoomed(o.uid) || o.stored && !g.plan.EndsInstallation()
}

// descent walks from a deleted object down to all that it owns.
type descent struct {
	*subject
	*family
	fallout *Fallout
	visited map[string]bool
	// adopted reports what the successor of a StatefulSet takes over. It is nil for any other deletion.
	adopted func(*found) bool
	// sparesSecrets is true if data stays, and with it the Secrets that may open it.
	sparesSecrets bool
}

// from notes what goes with an object, and returns the deletions that leave the rest standing. The garbage collector
// takes all of an object's dependents or none, so where some must stay, kx orphans them all and deletes the others itself.
func (d *descent) from(target kube.Target, uid string) []Deletion {
	d.visited[uid] = true
	var below []Deletion
	spares := false
	for _, o := range d.dependents[uid] {
		switch {
		case d.visited[o.uid] || o.terminating || !d.losesAllOwners(o, d.visited):
			continue
		case d.stays(o) || d.adopted != nil && d.adopted(o):
			spares = true
			if !o.is("ControllerRevision.apps") {
				d.fallout.Spared = append(d.fallout.Spared, o.String())
			}
			continue
		case d.isDoomed(o.uid) || o.isDerived():
		case o.isData() && !d.mayDestroy(idOf(o)), d.sparesSecrets && o.is("Secret."):
			spares = true
			d.fallout.Spared, d.fallout.KeptData = append(d.fallout.Spared, o.String()), append(d.fallout.KeptData, keptEntry(o, d.Step))
			continue
		case o.isData():
			d.fallout.Data = append(d.fallout.Data, o.String())
		default:
			d.fallout.Children = append(d.fallout.Children, o.String())
		}
		deletions := d.from(o.target, o.uid)
		spares = spares || deletions[0].Orphan
		if !d.isDoomed(o.uid) { // the plan has a step for that
			below = append(below, deletions...)
		}
	}
	if !spares {
		below = nil
	}
	return append([]Deletion{{Target: target, UID: uid, Orphan: spares}}, below...)
}

func isStatefulSet(id object.ID) bool { return id.Group == "apps" && id.Kind == "StatefulSet" }

// adoptedBy returns the test for what a new StatefulSet takes over from the live one. It finds claims by their names. It
// can only use the pods if it selects them, and gives them the same volumes.
func adoptedBy(successor, live object.JSON) func(*found) bool {
	if successor == nil {
		return nil
	}
	var selector metav1.LabelSelector
	var podLabels labels.Set
	err := errors.Join(json.Unmarshal([]byte(successor.Query("spec.selector").Raw), &selector),
		json.Unmarshal([]byte(live.Query("spec.template.metadata.labels").Raw), &podLabels))
	matcher, invalid := metav1.LabelSelectorAsSelector(&selector)
	const volumes = "spec.volumeClaimTemplates.#.metadata.name"
	sameVolumes := slices.EqualFunc(successor.Query(volumes).Array(), live.Query(volumes).Array(), func(a, b gjson.Result) bool { return a.Str == b.Str })
	usesPods := err == nil && invalid == nil && matcher.Matches(podLabels) && sameVolumes
	return func(o *found) bool {
		return o.is("PersistentVolumeClaim.") && o.isData() || usesPods && o.is("Pod.", "ControllerRevision.apps")
	}
}
