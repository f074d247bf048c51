package units

import (
	"path"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/schema/crds"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// cluster is the objects that one cluster has so far. A nil cluster has none.
type cluster struct {
	members []member
	places  map[object.ID]int
	// apis has each "group/version" and "group/version/Kind" of a custom resource that it defines or holds.
	apis map[string]bool
	// defined has the groups of its CRDs.
	defined map[string]bool
	byKind  map[groupKind][]int
	// rivals pairs a member with each other form of it that another owner delivers.
	rivals [][2]member
}

// member is an object with the part that delivers it.
type member struct {
	object *manifest.Object
	part   *part
}

func newCluster() *cluster {
	return &cluster{places: map[object.ID]int{}, apis: map[string]bool{}, defined: map[string]bool{}, byKind: map[groupKind][]int{}}
}

// identity is an object's ID without the namespace that kustomize may have given to a kind that has none.
func identity(id object.ID) object.ID {
	if namespaced, known := kinds.Namespaced(id.Group, id.Kind); known && !namespaced {
		id.Namespace = ""
	}
	return id
}

// add keeps the first of two objects with one name, but for two cases. A controller overwrites the objects of the entry
// point, which were applied by hand, and Argo CD takes the last of an Application's sources.
func (c *cluster) add(m member) {
	id := identity(m.object.ID())
	if at, taken := c.places[id]; taken {
		if earlier := c.members[at].part; earlier.Delivery == nil || m.part.Delivery != nil && earlier.slot.owner == m.part.slot.owner {
			c.members[at] = m
		} else if m.part.Delivery != nil && !object.Equal(c.members[at].object.Body(), m.object.Body()) {
			c.rivals = append(c.rivals, [2]member{c.members[at], m})
		}
		return
	}
	kind := groupKind{id.Group, id.Kind}
	c.places[id], c.byKind[kind] = len(c.members), append(c.byKind[kind], len(c.members))
	c.members = append(c.members, m)
	if ref := m.object.Ref(); isCustom(id.Group) && m.part.chart == nil { // a chart may have made it only because it was told of the API
		c.serve(ref.APIVersion, ref.Kind)
	} else if ref.Kind == "CustomResourceDefinition" {
		for _, api := range m.part.survey.definedBy(m.object) {
			c.serve(api.APIVersion, api.Kind)
			c.defined[groupOf(api.APIVersion)] = true
		}
	}
}

func (c *cluster) serve(apiVersion, kind string) {
	c.apis[apiVersion], c.apis[apiVersion+"/"+kind] = true, true
}

// definedBy returns the kinds that a CRD serves. A large one is read once, however often its cluster is put together.
func (s *survey) definedBy(crd *manifest.Object) []object.Ref {
	return s.definitions.Get(crd, func() (served []object.Ref) {
		spec := crd.Body().Get("spec")
		for _, version := range spec.Get("versions").Elements() {
			if string(version.Get("served")) == "true" {
				served = append(served, object.Ref{APIVersion: spec.Get("group").Text() + "/" + version.Get("name").Text(), Kind: spec.Get("names", "kind").Text()})
			}
		}
		return served
	})
}

func isCustom(group string) bool { return strings.Contains(group, ".") && !kinds.BuiltinGroup(group) }

// find returns the member with an ID, which is zero if there is none.
func (c *cluster) find(id object.ID) member {
	if c == nil {
		return member{}
	}
	if at, found := c.places[id]; found {
		return c.members[at]
	}
	return member{}
}

func (c *cluster) all(group, kind string) (members []member) {
	if c == nil {
		return nil
	}
	for _, at := range c.byKind[groupKind{group, kind}] {
		members = append(members, c.members[at])
	}
	return members
}

// serving returns the cluster's APIs in the groups that a chart asks about. Where its objects use a version of a group whose
// CRDs come from elsewhere, it has every kind of that version that is asked for or built in.
func (c *cluster) serving(asked []string) (apis []string) {
	if c == nil || len(asked) == 0 {
		return nil
	}
	for api := range c.apis {
		group := groupOf(api)
		if !slices.ContainsFunc(asked, func(other string) bool { return groupOf(other) == group }) {
			continue
		}
		apis = append(apis, api)
		if c.defined[group] || path.Dir(api) != group {
			continue
		}
		for _, other := range asked {
			if path.Dir(other) == api {
				apis = append(apis, other)
			}
		}
		for _, kind := range crds.Kinds(group) {
			if crds.Serves(crds.Builtin(group, kind), path.Base(api)) {
				apis = append(apis, api+"/"+kind)
			}
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
