package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kx-engine/kx/engine/internal/lint/expression"
)

// policyRules are about admission policies and their bindings as objects. The package admission puts them to work.
func policyRules() ruleTable {
	return ruleTable{
		admissionV1 + "ValidatingAdmissionPolicy": {whole: present("spec")},
		admissionV1 + "ValidatingAdmissionPolicySpec": {
			"matchConditions": atMostItems(64), "auditAnnotations": all(atMostItems(20), keyedBy("key")),
			whole: all(policyMatches, atLeastOne("validations", "auditAnnotations"), policyExpressions),
		},
		admissionV1 + "Validation":                           {"message": oneLine, "reason": oneOf("Forbidden", "Invalid", "RequestEntityTooLarge")},
		admissionV1 + "Variable":                             {"name": celIdentifier},
		admissionV1 + "AuditAnnotation":                      {"key": auditKey, "valueExpression": atMostBytes(5 << 10)},
		admissionV1 + "ParamKind":                            {"apiVersion": groupVersion, "kind": anyCase(startsWithLetter), whole: requires("apiVersion", "kind")},
		admissionV1 + "ValidatingAdmissionPolicyBindingSpec": {"policyName": dnsSubdomain, "validationActions": denyOrWarn},
		admissionV1 + "ParamRef": {
			"name": pathSegment, "parameterNotFoundAction": oneOf("Deny", "Allow"),
			whole: all(exactlyOne("name", "selector"), requires("parameterNotFoundAction")),
		},

		admissionV1 + "MutatingAdmissionPolicy": {whole: present("spec")},
		admissionV1 + "MutatingAdmissionPolicySpec": {
			"matchConditions": atMostItems(64), "matchConstraints": noDeletes,
			whole: all(policyMatches, requires("mutations", "reinvocationPolicy"), policyExpressions),
		},
		admissionV1 + "Mutation": {
			whole: union("patchType", map[string]string{"JSONPatch": "jsonPatch", "ApplyConfiguration": "applyConfiguration"}),
		},
		admissionV1 + "MutatingAdmissionPolicyBinding": {whole: present("spec")},
		admissionV1 + "MutatingAdmissionPolicyBindingSpec": {
			"policyName": dnsSubdomain, "matchResources": noDeletes, whole: requires("policyName"),
		},
	}
}

func policyMatches(spec *node) {
	spec.at("matchConstraints").require()
	spec.at("matchConstraints", "resourceRules").require()
}

// policyExpressions compiles the variables in their order, and then the expressions that may use them.
func policyExpressions(spec *node) {
	hasParams := spec.has("paramKind")
	compile := func(source expression.Source) error { return spec.expressions.Check(source, hasParams) }
	if !spec.at("variables").empty() || spec.has("mutations") {
		policy, err := spec.expressions.NewPolicy(hasParams)
		if err != nil {
			spec.warnf(NotChecked, "the expressions are not checked: %v", err)
			return
		}
		compile = policy.Check
	}
	check := func(role expression.Role, text *node) {
		text.compiles(func() error {
			return compile(expression.Source{Role: role, Text: text.str(), Name: text.parent.at("name").str()})
		})
	}
	for _, text := range spec.at("variables").pluck("expression") {
		check(expression.Variable, text)
	}
	for _, validation := range spec.at("validations").items() {
		check(expression.Condition, validation.at("expression"))
		if message := validation.at("messageExpression"); !message.empty() {
			check(expression.Message, message)
		}
	}
	for _, text := range spec.at("auditAnnotations").pluck("valueExpression") {
		check(expression.AuditValue, text)
	}
	for _, mutation := range spec.at("mutations").items() {
		if mutation.has("jsonPatch") {
			check(expression.JSONPatch, mutation.at("jsonPatch", "expression"))
		}
		if mutation.has("applyConfiguration") {
			check(expression.ApplyConfiguration, mutation.at("applyConfiguration", "expression"))
		}
	}
}

func oneLine(n *node) {
	if text := strings.TrimSpace(n.str()); text == "" || strings.ContainsAny(text, "\r\n") {
		n.errorf(ruleValue, "a message is one line of text; write it so, or remove it")
	}
}

func celIdentifier(n *node) {
	const reserved = "as break const continue else false for function if import in let loop namespace null package return true var void while"
	n.matches(content.IsCIdentifier, ruleName, "letters, digits and '_', not starting with a digit")
	if slices.Contains(strings.Fields(reserved), n.str()) {
		n.errorf(ruleName, "%s is a reserved word of CEL; choose another name", n)
	}
}

// auditKey checks the key as the audit log has it, after the policy's name.
func auditKey(n *node) { labelKey(n.withValue(n.root.at("metadata", "name").str() + "/" + n.str())) }

func groupVersion(n *node) {
	group, version, hasGroup := strings.Cut(n.str(), "/")
	if !hasGroup {
		group, version = "", group
	}
	unlessEmpty(dnsSubdomain)(n.withValue(group))
	startsWithLetter(n.withValue(version))
}

func denyOrWarn(actions *node) {
	if actions.contains("Deny") && actions.contains("Warn") {
		actions.errorf(ruleConflict, "Deny and Warn exclude each other; keep one")
	}
}

func noDeletes(match *node) {
	for _, operations := range match.at("resourceRules").pluck("operations") {
		if operations.contains("DELETE") {
			operations.errorf(ruleValue, "a deletion cannot be mutated; remove DELETE")
		}
	}
}
