package risk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// accessObject has the fields of both roles and bindings.
type accessObject struct {
	Rules           []rbacv1.PolicyRule
	AggregationRule *rbacv1.AggregationRule
	RoleRef         rbacv1.RoleRef
	Subjects        []rbacv1.Subject
}

func decodeAccess(obj object.JSON) (decoded accessObject) {
	_ = json.Unmarshal(obj, &decoded) // a field of the wrong type stays empty, and the server refuses the object
	return decoded
}

// grant is a role that a subject holds, in one namespace or, with none, in the whole cluster.
type grant struct {
	role      object.ID
	namespace string
}

// access is the roles and bindings on one side of a plan.
type access struct {
	roles  map[object.ID]accessObject
	grants map[string][]grant // by subject
	bound  map[object.ID]bool
}

func newAccess(changes []change, side func(change) object.JSON) access {
	a := access{map[object.ID]accessObject{}, map[string][]grant{}, map[object.ID]bool{}}
	for _, c := range changes {
		if c.Group != rbacv1.GroupName || side(c) == nil {
			continue
		}
		decoded := decodeAccess(side(c))
		if c.is(rbacv1.GroupName, "Role", "ClusterRole") {
			a.roles[c.ID()] = decoded
		}
		for _, subject := range subjectsOf(c, decoded) {
			g := grantOf(c, decoded)
			a.grants[subject], a.bound[g.role] = append(a.grants[subject], g), true
		}
	}
	return a
}

func grantOf(c change, binding accessObject) grant {
	role := object.ID{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
	if role.Kind == "Role" {
		role.Namespace = c.Ref.Namespace
	}
	if c.Ref.Kind == "ClusterRoleBinding" {
		return grant{role: role}
	}
	// A comparison without a cluster leaves the namespace open, which must not read as the whole cluster.
	return grant{role, cmp.Or(c.Ref.Namespace, "default")}
}

func subjectsOf(c change, binding accessObject) (names []string) {
	for _, subject := range binding.Subjects {
		ref := object.Ref{Kind: subject.Kind, Name: subject.Name}
		if subject.Kind == rbacv1.ServiceAccountKind {
			ref.Namespace = cmp.Or(subject.Namespace, c.Ref.Namespace)
		}
		names = append(names, ref.String())
	}
	return names
}

// held returns the rules that a subject has wherever a grant applies, and whether it has that very role there.
func (a access) held(subject string, g grant) (rules []rbacv1.PolicyRule, sameRole bool) {
	for _, other := range a.grants[subject] {
		if other.namespace == "" || other.namespace == g.namespace {
			rules, sameRole = append(rules, a.roles[other.role].Rules...), sameRole || other.role == g.role
		}
	}
	return rules, sameRole
}

// permissions compares what roles allow, so that rules which are only reordered, split or renamed are no gain.
type permissions struct{ before, after access }

func newPermissions(changes []change) permissions {
	return permissions{newAccess(changes, change.before), newAccess(changes, change.after)}
}

func (p permissions) gained(c change) []string {
	switch {
	case c.Action == plan.Delete:
		return nil
	case c.is(rbacv1.GroupName, "Role", "ClusterRole"):
		return slices.Concat(p.gainedByRole(c), gainedByAggregation(c))
	case c.is(rbacv1.GroupName, "RoleBinding", "ClusterRoleBinding"):
		return p.gainedByBinding(c)
	}
	return nil
}

func (p permissions) gainedByRole(c change) []string {
	old, existed := p.before.roles[c.ID()]
	gained := describeGain(old.Rules, p.after.roles[c.ID()].Rules)
	switch {
	case gained == "":
		return nil
	case existed:
		return []string{"gains " + gained}
	case p.after.bound[c.ID()] && !p.before.bound[c.ID()]:
		return nil // its bindings say who gains what
	}
	return []string{"allows " + gained}
}

// gainedByAggregation covers the rules that Kubernetes copies from one ClusterRole into another, by label.
func gainedByAggregation(c change) (messages []string) {
	targets := func(role object.JSON) (names []string) {
		for key, value := range role.Get("metadata", "labels").Members() {
			if _, target, found := strings.Cut(key.Text(), "aggregate-to-"); found && value.Is("true") {
				names = append(names, target)
			}
		}
		return names
	}
	selectors := func(role object.JSON) (list []string) {
		for _, selector := range role.Get("aggregationRule", "clusterRoleSelectors").Elements() {
			list = append(list, string(selector.Sorted()))
		}
		return list
	}
	if joined := without(targets(c.after()), targets(c.before())); len(joined) > 0 {
		messages = append(messages, "passes its rules on to the aggregated role "+commas(joined))
	}
	if added := without(selectors(c.after()), selectors(c.before())); len(added) > 0 {
		messages = append(messages, "gains the rules of every ClusterRole that matches "+commas(added))
	}
	return messages
}

func (p permissions) gainedByBinding(c change) (messages []string) {
	binding := decodeAccess(c.after())
	g := grantOf(c, binding)
	role, known := p.after.roles[g.role]
	subjectsByGain := map[string][]string{}
	for _, subject := range subjectsOf(c, binding) {
		rules, sameRole := p.before.held(subject, g)
		gained := describeGain(rules, role.Rules)
		if !known || role.AggregationRule != nil {
			gained = "all that the role allows"
		}
		// What a role gains is said of the role, and not again of each subject that had it.
		if gained != "" && !sameRole {
			subjectsByGain[gained] = append(subjectsByGain[gained], subject)
		}
	}
	where := "in the whole cluster"
	if g.namespace != "" {
		where = "in its namespace"
	}
	for _, gained := range slices.Sorted(maps.Keys(subjectsByGain)) {
		messages = append(messages, fmt.Sprintf("gives %s %s to %s %s: %s", g.role.Kind, g.role.Name, phrase.Some(subjectsByGain[gained]), where, gained))
	}
	return messages
}
