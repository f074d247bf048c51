package rules

import "strings"

func schedulingRules() ruleTable {
	return ruleTable{
		"v1.Toleration":              {"key": labelKey, whole: toleration},
		"v1.PreferredSchedulingTerm": {"weight": between(1, 100)},
		"v1.WeightedPodAffinityTerm": {"weight": between(1, 100)},
		"v1.PodAffinityTerm": {
			"topologyKey": labelKey, "namespaces": each(dnsLabel),
			"matchLabelKeys": labelKeys, "mismatchLabelKeys": all(labelKeys, notAmongMatchKeys),
		},
		"v1.TopologySpreadConstraint": {
			"maxSkew": positive, "minDomains": positive, "matchLabelKeys": labelKeys,
			whole: func(n *node) {
				if n.at("whenUnsatisfiable").str() == "ScheduleAnyway" {
					n.at("minDomains").forbidWhen("with ScheduleAnyway")
				}
			},
		},
		"scheduling.k8s.io/v1.PriorityClass": {whole: priorityClass},
	}
}

func toleration(n *node) {
	switch operator := n.at("operator"); operator.str() {
	case "Exists":
		n.at("value").forbidWhen("with the operator Exists")
	case "", "Equal":
		labelValue(n.at("value"))
		n.at("key").requireWhen("unless the operator is Exists")
	}
	if effect := n.at("effect"); effect.str() != "NoExecute" && !effect.explained() {
		n.at("tolerationSeconds").forbidWhen("unless the effect is NoExecute")
	}
}

// labelKeys checks the keys whose values in the pod's own labels narrow a selector.
func labelKeys(keys *node) {
	each(labelKey)(keys)
	if selector := keys.parent.at("labelSelector"); !selector.set() {
		selector.requireWhen("with " + keys.key)
	}
}

func notAmongMatchKeys(keys *node) {
	for _, key := range keys.items() {
		if keys.parent.at("matchLabelKeys").contains(key.str()) {
			key.errorf(ruleConflict, "%s is among matchLabelKeys too; keep one", key)
		}
	}
}

func priorityClass(class *node) {
	switch name := class.at("metadata", "name"); {
	case name.str() == "system-node-critical":
		between(2_000_001_000, 2_000_001_000)(class.at("value"))
	case name.str() == "system-cluster-critical":
		between(2_000_000_000, 2_000_000_000)(class.at("value"))
	case strings.HasPrefix(name.str(), "system-"):
		name.errorf(ruleName, "names that start with system- are Kubernetes' own; choose another")
	default:
		between(-1<<31, 1_000_000_000)(class.at("value"))
	}
}
