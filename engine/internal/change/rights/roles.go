package rights

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Manifests returns Roles as a stream of YAML documents.
func Manifests(p *plan.Plan) []byte {
	var documents [][]byte
	for _, role := range Roles(p) {
		documents = append(documents, manifest.Emit(role))
	}
	return bytes.Join(documents, []byte("---\n"))
}

// Roles returns the least ClusterRole and Roles with which a user can make the plan and apply it. It leaves out a role that
// would be empty.
func Roles(p *plan.Plan) (roles []object.JSON) {
	needed := slices.Concat(toPlan(p), toRecord(p), toKeepHouse(p))
	newNamespaces := map[string]bool{}
	for _, step := range p.Steps {
		needed = append(needed, toWrite(p, step)...)
		if step.IsNamespace() && step.Action == plan.Create {
			newNamespaces[step.Ref.Name] = true
		}
	}
	for _, g := range grantsOf(p) {
		needed = append(needed, g.least()...)
	}
	for i, right := range needed {
		// No Role can exist before its namespace does.
		if newNamespaces[right.Namespace] || right.URL != "" {
			needed[i].Namespace = ""
		}
	}
	name, byNamespace := strings.TrimSuffix("kx-"+p.Installation.Name, "-"), rulesOf(withoutImplied(needed))
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		role := struct {
			APIVersion string            `json:"apiVersion"`
			Kind       string            `json:"kind"`
			Metadata   map[string]string `json:"metadata"`
			Rules      []rule            `json:"rules"`
		}{rbacv1.SchemeGroupVersion.String(), "Role", map[string]string{"name": name, "namespace": namespace}, byNamespace[namespace]}
		if namespace == "" {
			// Installations in two namespaces may share a name.
			role.Kind, role.Metadata = "ClusterRole", map[string]string{"name": name + "." + p.Installation.Namespace}
		}
		roles = append(roles, object.Encode(role))
	}
	return roles
}

// withoutImplied sorts rights, and drops each that a wider one implies.
func withoutImplied(rights []Right) []Right {
	rights = distinct(rights)
	held := map[Right]bool{}
	var patterns []Right
	for _, right := range rights {
		held[right] = true
		if strings.Contains(right.Group+right.Resource+right.Verb+right.URL, "*") {
			patterns = append(patterns, right)
		}
	}
	return slices.DeleteFunc(rights, func(right Right) bool {
		unnamed, everywhere, both := right, right, right
		unnamed.Name, everywhere.Namespace, both.Name, both.Namespace = "", "", "", ""
		return slices.ContainsFunc([]Right{unnamed, everywhere, both}, func(wider Right) bool { return wider != right && held[wider] }) ||
			slices.ContainsFunc(patterns, func(wider Right) bool {
				covers, _ := validation.Covers([]rbacv1.PolicyRule{wider.rule()}, []rbacv1.PolicyRule{right.rule()})
				return wider != right && covers && (wider.Namespace == "" || wider.Namespace == right.Namespace)
			})
	})
}

// rule is rbacv1.PolicyRule, with its fields in the order in which people write them.
type rule struct {
	Groups    []string `json:"apiGroups,omitempty"`
	Resources []string `json:"resources,omitempty"`
	Names     []string `json:"resourceNames,omitempty"`
	URLs      []string `json:"nonResourceURLs,omitempty"`
	Verbs     []string `json:"verbs"`
}

// rulesOf returns, by namespace, a rule for each resource and set of names.
func rulesOf(rights []Right) map[string][]rule {
	names := map[Right][]string{}
	for _, right := range rights {
		name := right.Name
		right.Name = ""
		names[right] = append(names[right], name)
	}
	rules := map[string][]rule{}
	for _, right := range slices.SortedFunc(maps.Keys(names), compareRights) {
		one := right.rule()
		next := rule{Groups: one.APIGroups, Resources: one.Resources, URLs: one.NonResourceURLs, Verbs: one.Verbs}
		if !slices.Contains(names[right], "") {
			next.Names = distinctNames(names[right])
		}
		same := slices.IndexFunc(rules[right.Namespace], func(other rule) bool {
			return cmp.Or(slices.Compare(other.Groups, next.Groups), slices.Compare(other.Resources, next.Resources),
				slices.Compare(other.Names, next.Names), slices.Compare(other.URLs, next.URLs)) == 0
		})
		if same < 0 {
			rules[right.Namespace] = append(rules[right.Namespace], next)
		} else {
			rules[right.Namespace][same].Verbs = append(rules[right.Namespace][same].Verbs, right.Verb)
		}
	}
	return rules
}

func distinctNames(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
