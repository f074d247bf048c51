package lint

import (
	"net/url"
	"strings"
)

const rbacGroup = "rbac.authorization.k8s.io"

// accessRules are about who may do what: roles and bindings, and the servers that requests are passed to.
func accessRules() ruleTable {
	const rbac, admission = rbacGroup + "/v1.", "admissionregistration.k8s.io/v1."
	webhook := fieldRules{
		"name": webhookName, "timeoutSeconds": between(1, 30), "sideEffects": oneOf("None", "NoneOnDryRun"),
		"rules": each(requires("operations", "apiGroups", "apiVersions", "resources")),
	}
	return ruleTable{
		rbac + "PolicyRule":                    {whole: policyRule},
		rbac + "AggregationRule":               {whole: requires("clusterRoleSelectors")},
		rbac + "RoleRef":                       {"apiGroup": oneOf(rbacGroup), "kind": roleKind, "name": pathSegment},
		rbac + "Subject":                       {"kind": oneOf("ServiceAccount", "User", "Group"), whole: subject},
		admission + "ValidatingWebhook":        webhook,
		admission + "MutatingWebhook":          webhook,
		admission + "WebhookClientConfig":      {"url": webhookURL, whole: exactlyOne("service", "url")},
		"apiregistration.k8s.io/v1.APIService": {whole: apiService},
		"apiregistration.k8s.io/v1.APIServiceSpec": {
			"groupPriorityMinimum": between(1, 20000), "versionPriority": between(1, 1000), "service": requires("name", "namespace"),
		},
		admission + "ServiceReference": {"port": portNumber, "path": unlessEmpty(absolutePath)},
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

func apiService(obj *node) {
	spec, name := obj.at("spec"), obj.at("metadata", "name")
	spec.require()
	if want := spec.at("version").str() + "." + spec.at("group").str(); spec.set() && name.str() != want {
		name.errorf(ruleName, "an APIService is named after its version and group; use %s", quote(want))
	}
}

func webhookName(n *node) {
	if dnsSubdomain(n); strings.Count(n.str(), ".") < 2 {
		n.errorf(ruleName, "%s has fewer than three parts; use a name such as check.example.com", n)
	}
}

func webhookURL(n *node) {
	u, err := url.Parse(n.str())
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		n.errorf(ruleValue, "the server cannot call this URL; use https://HOST/PATH, with no user, query or fragment")
	}
}
