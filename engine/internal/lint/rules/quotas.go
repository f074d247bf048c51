package rules

import (
	"maps"
	"slices"
	"strings"
)

func quotaRules() ruleTable {
	return ruleTable{
		"v1.ResourceQuotaSpec":                 {"hard": quotas, whole: quotaScopes},
		"v1.ScopedResourceSelectorRequirement": {whole: all(scopeOperator, operands)},
		"v1.LimitRangeSpec":                    {"limits": keyedBy("type")},
		"v1.LimitRangeItem":                    {"type": orWithDomain(oneOf("Pod", "Container", "PersistentVolumeClaim")), whole: limitRange},
	}
}

// orWithDomain lets through a name of someone else's, such as example.com/gpu.
func orWithDomain(check check) check {
	return func(n *node) {
		if strings.Contains(n.str(), "/") {
			labelKey(n)
		} else {
			check(n)
		}
	}
}

func computeQuotas() []string {
	return []string{"cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}
}

func countQuotas() []string {
	return []string{"pods", "resourcequotas", "services", "services.nodeports", "services.loadbalancers",
		"replicationcontrollers", "secrets", "configmaps", "persistentvolumeclaims"}
}

func standardQuotas() []string {
	storage := []string{"ephemeral-storage", "requests.storage", "requests.ephemeral-storage", "limits.ephemeral-storage"}
	return slices.Concat(computeQuotas(), storage, countQuotas())
}

func isHugePageQuota(name string) bool { return isHugePages(strings.TrimPrefix(name, "requests.")) }

func quotas(hard *node) {
	for _, quota := range hard.entries() {
		nonNegativeQuantity(quota)
		if !isHugePageQuota(quota.key) {
			orWithDomain(oneOf(append(standardQuotas(), "count/RESOURCE.GROUP")...))(quota.asKey())
		}
		if slices.Contains(countQuotas(), quota.key) || isExtended(quota.key) && !strings.HasPrefix(quota.key, "requests.") {
			wholeQuantity(quota)
		}
	}
}

func quotaScopes(spec *node) {
	opposites := map[string]string{"NotBestEffort": "BestEffort", "NotTerminating": "Terminating"}
	for _, scopes := range [][]*node{spec.at("scopes").items(), spec.at("scopeSelector", "matchExpressions").pluck("scopeName")} {
		named := map[string]bool{}
		for _, scope := range scopes {
			named[scope.str()] = true
		}
		for _, scope := range scopes {
			if opposite, ok := opposites[scope.str()]; ok && named[opposite] {
				scope.errorf(ruleConflict, "%s and %s exclude each other; keep one", scope.str(), opposite)
			}
			for _, quota := range spec.at("hard").entries() {
				if !scope.explained() && !scopeCovers(scope.str(), quota.key) {
					quota.errorf(ruleConflict, "%s cannot be limited in the scope %s; give it a quota of its own", quota.key, scope.str())
				}
			}
		}
	}
}

func scopeCovers(scope, quota string) bool {
	switch {
	case !slices.Contains(standardQuotas(), quota) && !isHugePageQuota(quota):
		return true
	case scope == "VolumeAttributesClass":
		return quota == "persistentvolumeclaims" || quota == "requests.storage"
	}
	return quota == "pods" || scope != "BestEffort" && slices.Contains(computeQuotas(), quota)
}

func scopeOperator(requirement *node) {
	if scope := requirement.at("scopeName"); scope.str() != "PriorityClass" && scope.str() != "VolumeAttributesClass" && !scope.explained() {
		if operator := requirement.at("operator"); operator.str() != "Exists" {
			operator.errorf(ruleValue, "the scope %s has no values; use the operator Exists", scope.str())
		}
	}
}

func limitRange(item *node) {
	kind, names := item.at("type").str(), map[string]bool{}
	for _, bound := range []string{"min", "max", "default", "defaultRequest", "maxLimitRequestRatio"} {
		for _, entry := range item.at(bound).entries() {
			names[entry.key] = true
			if kind == "Pod" || kind == "Container" {
				containerResourceName(entry.asKey())
			} else if !isHugePageQuota(entry.key) {
				orWithDomain(oneOf(append(standardQuotas(), "storage")...))(entry.asKey())
			}
		}
	}
	switch kind {
	case "Pod":
		unlessEmpty(forbidden("when the type is Pod"))(item.at("default"))
		unlessEmpty(forbidden("when the type is Pod"))(item.at("defaultRequest"))
	case "PersistentVolumeClaim":
		if !item.at("min").has("storage") && !item.at("max").has("storage") {
			item.errorf(ruleRequired, "a limit on claims needs min.storage or max.storage; add one")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		limitsOfResource(item, name)
	}
}

func limitsOfResource(item *node, name string) {
	low, high, request, limit := item.at("min", name), item.at("max", name), item.at("defaultRequest", name), item.at("default", name)
	ascending(low, request, limit, high)
	if item.at("type").str() == "Container" && !limit.set() {
		limit = high
	}
	if !canOvercommit(name) && compareQuantities(request, limit) != 0 {
		request.errorf(ruleConflict, "%s cannot be overcommitted; make the default request equal the default limit", name)
	}
	ratio := item.at("maxLimitRequestRatio", name)
	if factor, ok := ratio.quantity(); ok {
		least, hasLeast := low.quantity()
		most, hasMost := high.quantity()
		if factor.MilliValue() < 1000 {
			ratio.errorf(ruleRange, "%s is too small; use 1 or more", ratio)
		} else if hasLeast && hasMost && float64(factor.MilliValue())/1000 > float64(most.MilliValue())/float64(least.MilliValue()) {
			ratio.errorf(ruleRange, "%s is more than max divided by min; lower it", ratio)
		}
	}
}
