package rights

import (
	"encoding/json"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// grant is a role or binding that the plan writes. Kubernetes lets a user write one only if they hold every right that it
// gives, or else the special verb escalate or bind.
type grant struct {
	step *plan.Step
	// role is the role itself, or the one that the binding refers to.
	role kube.Target
	// rules are the role's. known is false where the plan does not settle them.
	rules []rbacv1.PolicyRule
	known bool
	// special is the right that serves in place of the rules.
	special  Right
	subjects []rbacv1.Subject
}

// accessObject has the fields of both roles and bindings.
type accessObject struct {
	Rules           []rbacv1.PolicyRule
	AggregationRule *rbacv1.AggregationRule
	RoleRef         rbacv1.RoleRef
	Subjects        []rbacv1.Subject
}

func decodeAccess(obj []byte) (decoded accessObject) {
	_ = json.Unmarshal(obj, &decoded) // a field of the wrong type stays empty, and the server refuses the object
	return decoded
}

func roleTarget(kind, namespace, name string) kube.Target {
	if kind == "Role" {
		return kube.Target{Resource: roles, Namespace: namespace, Name: name}
	}
	return kube.Target{Resource: clusterRoles, Name: name}
}

var (
	roles        = &kube.Resource{Group: rbacv1.GroupName, Version: "v1", Kind: "Role", Plural: "roles", Namespaced: true}
	clusterRoles = &kube.Resource{Group: rbacv1.GroupName, Version: "v1", Kind: "ClusterRole", Plural: "clusterroles"}
)

func grantsOf(p *plan.Plan) (grants []grant) {
	bodies := map[object.ID]json.RawMessage{}
	for _, step := range p.Steps {
		if step.Group == rbacv1.GroupName && step.Role == plan.RoleObject {
			bodies[step.ID()] = step.Body
		}
	}
	for _, step := range p.Steps {
		if step.Group != rbacv1.GroupName || !step.Writes() || step.Action == plan.Delete {
			continue
		}
		// The server also checks an update that changes only a label, as when kx lets go of the object.
		written := decodeAccess(step.Body)
		if step.Role == plan.RoleRemoval {
			written = decodeAccess(step.Live)
		}
		g, role, verb := grant{step: step, known: true, subjects: written.Subjects}, written, "escalate"
		g.role = roleTarget(step.Ref.Kind, step.Ref.Namespace, step.Ref.Name)
		if step.Ref.Kind == "RoleBinding" || step.Ref.Kind == "ClusterRoleBinding" {
			g.role, verb = roleTarget(written.RoleRef.Kind, step.Ref.Namespace, written.RoleRef.Name), "bind"
			body, inPlan := bodies[object.ID{Group: rbacv1.GroupName, Kind: g.role.Resource.Kind, Namespace: g.role.Namespace, Name: g.role.Name}]
			role, g.known = decodeAccess(body), inPlan
		}
		if g.role.Name == "" {
			continue // a saved plan has no live object to read the reference from
		}
		g.rules, g.known = role.Rules, g.known && role.AggregationRule == nil
		g.special = Right{Namespace: step.Ref.Namespace, Group: rbacv1.GroupName, Resource: g.role.Resource.Plural, Name: g.role.Name, Verb: verb}
		grants = append(grants, g)
	}
	return grants
}

// least returns the rights that let a user write the grant. Where the rules are known, holding them is less than the special
// verb, with which the user could give anyone anything.
func (g grant) least() []Right {
	if !g.known {
		return []Right{g.special}
	}
	return rightsIn(g.step.Ref.Namespace, g.rules)
}

func rightsIn(namespace string, rules []rbacv1.PolicyRule) (rights []Right) {
	first := func(list []string) string { return append(list, "")[0] }
	for _, rule := range rules {
		for _, part := range validation.BreakdownRule(rule) {
			rights = append(rights, Right{
				Namespace: namespace, Group: first(part.APIGroups), Resource: first(part.Resources), Name: first(part.ResourceNames),
				Verb: first(part.Verbs), URL: first(part.NonResourceURLs),
			})
		}
	}
	return rights
}

func (r Right) rule() rbacv1.PolicyRule {
	if r.URL != "" {
		return rbacv1.PolicyRule{NonResourceURLs: []string{r.URL}, Verbs: []string{r.Verb}}
	}
	rule := rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: []string{r.Verb}}
	if r.Name != "" {
		rule.ResourceNames = []string{r.Name}
	}
	return rule
}
