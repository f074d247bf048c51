package rules

import (
	"maps"
	"net/url"
	"strings"

	"github.com/kx-engine/kx/engine/internal/lint/expression"
)

const admissionV1 = "admissionregistration.k8s.io/v1."

// webhookRules are about the servers that requests are passed to.
func webhookRules() ruleTable {
	webhook := fieldRules{
		"name": webhookName, "timeoutSeconds": between(1, 30), "sideEffects": oneOf("None", "NoneOnDryRun"),
		"admissionReviewVersions": all(each(startsWithLetter), noRepeats, knownReviewVersion),
		"matchConditions":         atMostItems(64),
	}
	rule := fieldRules{
		"operations": wildcardAlone, "apiGroups": wildcardAlone, "apiVersions": all(wildcardAlone, each(notEmpty)),
		"resources": all(each(notEmpty), noCoveredResources), whole: requires("operations", "apiGroups", "apiVersions", "resources"),
	}
	namedRule := fieldRules{"resourceNames": all(each(pathSegment), noRepeats)}
	maps.Copy(namedRule, rule)
	return ruleTable{
		admissionV1 + "ValidatingWebhook":       webhook,
		admissionV1 + "MutatingWebhook":         webhook,
		admissionV1 + "RuleWithOperations":      rule,
		admissionV1 + "NamedRuleWithOperations": namedRule,
		admissionV1 + "WebhookClientConfig":     {"url": webhookURL, whole: exactlyOne("service", "url")},
		admissionV1 + "ServiceReference":        {"port": portNumber, "path": unlessEmpty(webhookPath)},
		admissionV1 + "MatchCondition":          {"name": labelKey, "expression": matchCondition},

		"apiregistration.k8s.io/v1.APIService":       {whole: apiService},
		"apiregistration.k8s.io/v1.ServiceReference": {"port": portNumber, whole: requires("name", "namespace")},
		"apiregistration.k8s.io/v1.APIServiceSpec": {
			"groupPriorityMinimum": between(1, 20000), "versionPriority": between(1, 1000),
			"group": dnsSubdomain, "version": startsWithLetter, whole: apiServiceTrust,
		},
	}
}

func webhookName(n *node) {
	dnsSubdomain(n)
	if strings.Count(n.str(), ".") < 2 {
		n.errorf(ruleName, "%s has fewer than three parts; use a name such as check.example.com", n)
	}
}

func webhookURL(n *node) {
	u, err := url.Parse(n.str())
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		n.errorf(ruleValue, "the server cannot call this URL; use https://HOST/PATH, with no user, query or fragment")
	}
}

func webhookPath(n *node) {
	absolutePath(n)
	if n.str() == "/" {
		return
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(n.str(), "/"), "/"), "/") {
		dnsSubdomain(n.withValue(segment))
	}
}

func knownReviewVersion(versions *node) {
	if !versions.contains("v1") && !versions.contains("v1beta1") {
		versions.errorf(ruleValue, "the server speaks none of these versions; add v1")
	}
}

// noCoveredResources refuses a resource that a wildcard in the same list covers. Like the server, it looks for most
// wildcards only among the earlier items.
func noCoveredResources(list *node) {
	resources, earlier := list.texts(), map[string]bool{}
	var lastPlain *node
	for i, item := range list.items() {
		resource, sub, hasSub := strings.Cut(resources[i], "/")
		if !hasSub {
			lastPlain = item
		} else if earlier[resource+"/*"] || earlier["*/"+sub] {
			item.errorf(ruleConflict, "an earlier wildcard covers %s; remove one of the two", item)
		}
		earlier[resources[i]] = true
	}
	if earlier["*/*"] && len(resources) > 1 || earlier["*"] && lastPlain.str() != "*" {
		list.errorf(ruleConflict, "a wildcard covers other resources of this list; remove it or them")
	}
}

func matchCondition(n *node) {
	n.compiles(func() error {
		return n.expressions.Check(expression.Source{Role: expression.Condition, Text: n.str()}, n.root.at("spec").has("paramKind"))
	})
}

// compiles reports the first thing that is wrong with an expression.
func (n *node) compiles(compile func() error) {
	if strings.TrimSpace(n.str()) == "" {
		n.errorf(ruleRequired, "the expression is empty; fill it in")
	} else if err := compile(); err != nil {
		problem, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "compilation failed: ERROR: <input>:"), "\n")
		n.errorf(ruleExpression, "the server cannot compile this expression: %s", problem)
	}
}

func apiService(obj *node) {
	spec, name := obj.at("spec"), obj.at("metadata", "name")
	spec.require()
	if want := spec.at("version").str() + "." + spec.at("group").str(); spec.set() && name.str() != want {
		name.errorf(ruleName, "an APIService is named after its version and group; use %s", quote(want))
	}
}

func apiServiceTrust(spec *node) {
	spec.at("version").require()
	if spec.at("version").str() != "v1" {
		spec.at("group").require()
	}
	bundle, skip := spec.at("caBundle"), spec.at("insecureSkipTLSVerify")
	switch {
	case !spec.has("service"):
		unlessEmpty(forbidden("without a service"))(bundle)
		unlessEmpty(forbidden("without a service"))(skip)
	case skip.isTrue():
		bundle.forbidWhen("with insecureSkipTLSVerify")
	}
}
