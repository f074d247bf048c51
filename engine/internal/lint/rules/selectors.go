package rules

import (
	"slices"
)

func selectorRules() ruleTable {
	return ruleTable{
		"meta.k8s.io/v1.LabelSelector": {"matchLabels": exceptForMetrics(labelMap)},
		"meta.k8s.io/v1.LabelSelectorRequirement": {
			"key":      exceptForMetrics(labelKey),
			"operator": exceptForMetrics(oneOf("In", "NotIn", "Exists", "DoesNotExist")),
			"values":   exceptForMetrics(each(labelValue)),
			whole:      exceptForMetrics(operands),
		},
		"v1.NodeSelectorRequirement": {"key": labelKey, whole: operands},
		"v1.NodeSelector": {"nodeSelectorTerms": since(33, each(func(term *node) {
			for _, values := range term.at("matchExpressions").pluck("values") {
				each(labelValue)(values)
			}
		}))},
		"v1.NodeSelectorTerm": {"matchFields": each(func(n *node) {
			oneOf("metadata.name")(n.at("key"))
			oneOf("In", "NotIn")(n.at("operator"))
			all(atMostItems(1), each(dnsSubdomain))(n.at("values"))
		})},
	}
}

// exceptForMetrics spares an autoscaler's selectors, which the server passes on unread.
func exceptForMetrics(check check) check {
	return func(n *node) {
		if n.id.Group != "autoscaling" {
			check(n)
		}
	}
}

func operands(requirement *node) {
	values := requirement.at("values")
	switch operator := requirement.at("operator").str(); operator {
	case "In", "NotIn":
		values.requireWhen("with the operator " + operator)
	case "Gt", "Lt":
		values.requireWhen("with the operator " + operator)
		atMostItems(1)(values)
	case "Exists", "DoesNotExist":
		if !values.empty() {
			values.forbidWhen("with the operator " + operator)
		}
	}
}

// selectsTemplate checks that a workload's selector picks the pods that it makes.
func selectsTemplate(spec *node) {
	selector, labels := spec.at("selector"), spec.at("template", "metadata", "labels")
	if !selector.set() || labels.explained() {
		return
	}
	if spec.id.Kind != "Job" && selector.at("matchLabels").empty() && selector.at("matchExpressions").empty() {
		selector.errorf(ruleSelector, "the selector is empty; list the template's labels under matchLabels")
	}
	hasLabels(selector.at("matchLabels"), labels)
	for _, requirement := range selector.at("matchExpressions").items() {
		if !satisfies(labels.at(requirement.at("key").str()), requirement) && !requirement.at("values").explained() {
			requirement.errorf(ruleSelector, "the pod template's labels do not meet this requirement; make them agree")
		}
	}
}

func hasLabels(wanted, labels *node) {
	for _, want := range wanted.entries() {
		switch label := labels.at(want.key); {
		case !label.set():
			want.errorf(ruleSelector, "the pod template has no label %s; add it under template.metadata.labels", quote(want.key))
		case label.text() != want.text():
			want.errorf(ruleSelector, "the selector wants %s, but the pod template has %s; make them agree", want, label)
		}
	}
}

func satisfies(label, requirement *node) bool {
	listed := label.set() && slices.ContainsFunc(requirement.at("values").items(), func(value *node) bool {
		return value.str() == label.str()
	})
	switch requirement.at("operator").str() {
	case "In":
		return listed
	case "NotIn":
		return !listed
	case "Exists":
		return label.set()
	case "DoesNotExist":
		return !label.set()
	}
	return true
}
