package rules

import (
	"cmp"
	"strings"

	"k8s.io/apiserver/pkg/util/shufflesharding"
)

func flowControlRules() ruleTable {
	const v1 = "flowcontrol.apiserver.k8s.io/v1."
	verbs := all(wildcardAlone, each(oneOf("*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy")))
	return ruleTable{
		v1 + "FlowSchemaSpec":                      {"matchingPrecedence": matchingPrecedence},
		v1 + "FlowDistinguisherMethod":             {"type": oneOf("ByUser", "ByNamespace")},
		v1 + "PriorityLevelConfigurationReference": {"name": dnsSubdomain},
		v1 + "PolicyRulesWithSubjects":             {whole: atLeastOne("resourceRules", "nonResourceRules")},
		v1 + "Subject": {
			"kind": oneOf("ServiceAccount", "User", "Group"),
			whole:  union("kind", map[string]string{"ServiceAccount": "serviceAccount", "User": "user", "Group": "group"}),
		},
		v1 + "ServiceAccountSubject": {"name": orWildcard(dnsSubdomain), "namespace": dnsLabel},
		v1 + "NonResourcePolicyRule": {"verbs": verbs, "nonResourceURLs": all(wildcardAlone, each(orWildcard(urlPattern)))},
		v1 + "ResourcePolicyRule": {
			"verbs": verbs, "apiGroups": wildcardAlone, "resources": wildcardAlone,
			"namespaces": all(wildcardAlone, each(orWildcard(dnsLabel))),
			whole: func(rule *node) {
				if !rule.at("clusterScope").isTrue() {
					rule.at("namespaces").requireWhen("unless clusterScope is true")
				}
			},
		},

		v1 + "PriorityLevelConfigurationSpec":   {"type": oneOf("Limited", "Exempt"), whole: priorityLevel},
		v1 + "ExemptPriorityLevelConfiguration": {"nominalConcurrencyShares": nonNegative, "lendablePercent": between(0, 100)},
		v1 + "LimitedPriorityLevelConfiguration": {
			"nominalConcurrencyShares": nonNegative, "lendablePercent": between(0, 100), "borrowingLimitPercent": nonNegative,
		},
		v1 + "LimitResponse":        {"type": oneOf("Queue", "Reject"), whole: union("type", map[string]string{"Queue": "queuing"})},
		v1 + "QueuingConfiguration": {"queues": between(1, 10_000_000), "handSize": positive, "queueLengthLimit": positive, whole: handSize},
	}
}

// isExempt picks out the flow schema and the priority level that Kubernetes keeps for its own requests.
func isExempt(n *node) bool { return n.id.Name == "exempt" }

func matchingPrecedence(n *node) {
	if !isExempt(n) {
		between(2, 10_000)(n)
	}
}

func urlPattern(n *node) {
	absolutePath(n)
	if stem := strings.TrimSuffix(n.str(), "/*"); strings.ContainsAny(stem, " *") || strings.Contains(n.str(), "//") {
		n.errorf(ruleValue, "%s is not valid here; use a path with no spaces or '//', and at most a '/*' at its end", n)
	}
}

func priorityLevel(spec *node) {
	if kind := spec.at("type"); isExempt(spec) != (kind.str() == "Exempt") {
		kind.errorf(ruleValue, `the type is Exempt for the level named "exempt", and Limited for every other; change it`)
	}
	union("type", map[string]string{"Limited": "limited"})(spec)
	if spec.at("type").str() == "Limited" {
		spec.at("exempt").forbidWhen("when type is Limited")
	}
}

func handSize(queuing *node) {
	queues, hand := cmp.Or(queuing.at("queues").int(), 64), cmp.Or(queuing.at("handSize").int(), 8)
	if queues < 0 || hand < 0 {
		return
	}
	if hand > queues || shufflesharding.RequiredEntropyBits(int(queues), int(hand)) > shufflesharding.MaxHashBits {
		queuing.at("handSize").errorf(ruleRange, "a hand of %d cannot be dealt from %d queues; lower handSize", hand, queues)
	}
}
