package risk

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// describeGain words what some rules allow and earlier ones did not, as in "get, list on pods, services; create on
// events". It is empty if that is nothing. The most dangerous part comes first, since a long text may be cut.
func describeGain(before, after []rbacv1.PolicyRule) string {
	_, gained := validation.Covers(before, after) // each has one verb and one resource
	verbsByTarget := map[string][]string{}
	for _, rule := range gained {
		target := targetOf(rule)
		verbsByTarget[target] = append(verbsByTarget[target], rule.Verbs...)
	}
	type clause struct {
		verbs   string
		targets []string
		danger  int
	}
	var clauses []clause
	for _, target := range slices.Sorted(maps.Keys(verbsByTarget)) {
		verbs := slices.Compact(slices.Sorted(slices.Values(verbsByTarget[target])))
		next := clause{verbs: commas(verbs), danger: dangerOf(target, verbs)}
		at := slices.IndexFunc(clauses, func(c clause) bool { return c.verbs == next.verbs && c.danger == next.danger })
		if at < 0 {
			at, clauses = len(clauses), append(clauses, next)
		}
		clauses[at].targets = append(clauses[at].targets, target)
	}
	slices.SortStableFunc(clauses, func(a, b clause) int { return cmp.Compare(b.danger, a.danger) })
	parts := make([]string, len(clauses))
	for i, c := range clauses {
		parts[i] = c.verbs + " on " + commas(c.targets)
	}
	return strings.Join(parts, "; ")
}

// targetOf names a rule's resource as kubectl does: deployments.apps/scale.
func targetOf(rule rbacv1.PolicyRule) string {
	if len(rule.NonResourceURLs) > 0 {
		return rule.NonResourceURLs[0]
	}
	target, subresource, _ := strings.Cut(rule.Resources[0], "/")
	if group := rule.APIGroups[0]; group != "" {
		target += "." + group
	}
	if subresource != "" {
		target += "/" + subresource
	}
	if len(rule.ResourceNames) > 0 {
		target += " (only " + rule.ResourceNames[0] + ")"
	}
	return target
}

// dangerOf ranks what can lead to other permissions above writing, and writing above reading.
func dangerOf(target string, verbs []string) int {
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(wanted, verb) })
	}
	resource, _, _ := strings.Cut(target, " ")
	switch {
	case strings.HasPrefix(resource, "*"), has("escalate", "bind", "impersonate"),
		slices.Contains([]string{"secrets", "pods/exec", "pods/attach", "nodes/proxy", "serviceaccounts/token"}, resource):
		return 2
	case has("*", "create", "update", "patch", "delete", "deletecollection"):
		return 1
	}
	return 0
}
