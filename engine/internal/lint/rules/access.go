package rules

const rbacGroup = "rbac.authorization.k8s.io"

// accessRules are about who may do what.
func accessRules() ruleTable {
	const rbac = rbacGroup + "/v1."
	return ruleTable{
		rbac + "PolicyRule":      {whole: policyRule},
		rbac + "AggregationRule": {whole: requires("clusterRoleSelectors")},
		rbac + "RoleRef":         {"apiGroup": oneOf(rbacGroup), "kind": roleKind, "name": pathSegment},
		rbac + "Subject":         {"kind": oneOf("ServiceAccount", "User", "Group"), whole: subject},
	}
}

func policyRule(rule *node) {
	urls := rule.at("nonResourceURLs")
	switch {
	case urls.empty():
		rule.at("apiGroups").requireWhen(`([""] is the core group)`)
		rule.at("resources").require()
	case rule.id.Kind == "Role":
		urls.forbidWhen("in a Role, only in a ClusterRole")
	case !rule.at("apiGroups").empty() || !rule.at("resources").empty() || !rule.at("resourceNames").empty():
		urls.errorf(ruleConflict, "a rule is about URLs or about resources; split it in two")
	}
}

func roleKind(n *node) {
	if n.id.Kind == "ClusterRoleBinding" && n.str() == "Role" {
		n.errorf(ruleValue, "a ClusterRoleBinding cannot grant a Role; use a ClusterRole, or a RoleBinding")
	}
	oneOf("Role", "ClusterRole")(n)
}

func subject(n *node) {
	switch n.at("kind").str() {
	case "ServiceAccount":
		dnsSubdomain(n.at("name"))
		n.at("apiGroup").forbidWhen("for a ServiceAccount")
		if n.id.Kind == "ClusterRoleBinding" {
			n.at("namespace").requireWhen("for a ServiceAccount in a ClusterRoleBinding")
		}
	case "User", "Group":
		unlessEmpty(oneOf(rbacGroup))(n.at("apiGroup"))
	}
}
