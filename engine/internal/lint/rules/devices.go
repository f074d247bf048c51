package rules

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"

	"github.com/Masterminds/semver/v3"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apiserver/pkg/cel/environment"
	devicecel "k8s.io/dynamic-resource-allocation/cel"
)

const resourceV1 = "resource.k8s.io/v1."

// claimRules are about asking for devices, with dynamic resource allocation.
func claimRules() ruleTable {
	selectors := atMostItems(resourcev1.DeviceSelectorsMaxSize)
	configs := atMostItems(resourcev1.DeviceConfigMaxSize)
	requestNames := all(atMostItems(resourcev1.DeviceRequestsMaxSize), noRepeats)
	request := fieldRules{
		"deviceClassName": dnsSubdomain, "selectors": selectors, "count": positive, whole: countUnlessAll,
	}
	subrequest := fieldRules{"name": dnsLabel}
	maps.Copy(subrequest, request)
	return ruleTable{
		resourceV1 + "ResourceClaimTemplateSpec": {"metadata": onlyLabelsAndAnnotations},
		resourceV1 + "DeviceClaim": {
			"requests":    all(atMostItems(resourcev1.DeviceRequestsMaxSize), keyedBy("name")),
			"constraints": atMostItems(resourcev1.DeviceConstraintsMaxSize), "config": configs, whole: requestReferences,
		},
		resourceV1 + "DeviceRequest": {
			"name": dnsLabel, "firstAvailable": all(atMostItems(resourcev1.FirstAvailableDeviceRequestMaxSize), keyedBy("name")),
			whole: exactlyOne("exactly", "firstAvailable"),
		},
		resourceV1 + "ExactDeviceRequest": request,
		resourceV1 + "DeviceSubRequest":   subrequest,
		resourceV1 + "DeviceSelector":     {whole: present("cel")},
		resourceV1 + "CELDeviceSelector":  {"expression": all(atMostBytes(resourcev1.CELSelectorExpressionMaxLength), deviceExpression)},
		resourceV1 + "DeviceConstraint": {
			"requests": requestNames, "matchAttribute": attributeWithDomain, "distinctAttribute": attributeWithDomain,
			whole: atLeastOne("matchAttribute", "distinctAttribute"),
		},
		resourceV1 + "DeviceToleration":          {"key": labelKey, "value": labelValue, whole: noValueWithExists},
		resourceV1 + "DeviceClaimConfiguration":  {"requests": requestNames, whole: present("opaque")},
		resourceV1 + "DeviceClassConfiguration":  {whole: present("opaque")},
		resourceV1 + "OpaqueDeviceConfiguration": {"driver": driverName, "parameters": driverParameters},
		resourceV1 + "DeviceClassSpec":           {"selectors": selectors, "config": configs, "extendedResourceName": extendedResource},
	}
}

func countUnlessAll(request *node) {
	if count := request.at("count"); request.at("allocationMode").str() == "All" && !count.empty() {
		count.forbidWhen("when allocationMode is All")
	}
}

func requestReferences(claim *node) {
	var names []*node
	for _, request := range claim.at("requests").items() {
		names = append(names, request.at("name"))
		for _, name := range request.at("firstAvailable").pluck("name") {
			names = append(names, name.withValue(request.at("name").str()+"/"+name.str()))
		}
	}
	isRequest := refersTo("request", names)
	for _, used := range slices.Concat(claim.at("constraints").pluck("requests"), claim.at("config").pluck("requests")) {
		each(isRequest)(used)
	}
}

func deviceExpression(n *node) {
	n.compiles(func() error {
		compiler := devicecel.GetCompiler(devicecel.Features{EnableConsumableCapacity: true, EnableListTypeAttributes: false})
		result := compiler.CompileCELExpression(n.str(), devicecel.Options{EnvType: new(environment.NewExpressions)})
		if result.Error != nil {
			return result.Error
		}
		if result.MaxCost > resourcev1.CELSelectorExpressionMaxCost {
			return errors.New("it could take too long to run")
		}
		return nil
	})
}

func attributeName(n *node) {
	domain, name, hasDomain := strings.Cut(n.str(), "/")
	if hasDomain {
		driverName(n.withValue(domain))
	} else {
		name = domain
	}
	atMostBytes(resourcev1.DeviceMaxIDLength)(n.withValue(name))
	n.withValue(name).matches(content.IsCIdentifier, ruleName, "letters, digits and '_', not starting with a digit")
}

func attributeWithDomain(n *node) {
	attributeName(n)
	if !strings.Contains(n.str(), "/") {
		n.errorf(ruleName, "%s has no domain; put one before it, such as gpu.example.com/", n)
	}
}

func noValueWithExists(toleration *node) {
	if toleration.at("operator").str() == "Exists" {
		toleration.at("value").forbidWhen("with the operator Exists")
	}
}

func driverParameters(n *node) {
	if n.fields() == nil {
		n.errorf(ruleType, "%s is not a map; write it as key: value pairs", n)
	} else if size := len(object.Encode(n.fields())); size > resourcev1.OpaqueParametersMaxLength {
		n.errorf(ruleRange, "the parameters take %d bytes; use at most %d", size, resourcev1.OpaqueParametersMaxLength)
	}
}

func extendedResource(n *node) {
	labelKey(n)
	if !isExtended(n.str()) || strings.HasPrefix(n.str(), "requests.") {
		n.errorf(ruleName, "%s is not an extended resource; use a name with a domain, such as example.com/gpu", n)
	}
}

// deviceRules are about the devices that drivers publish.
func deviceRules() ruleTable {
	conditions := all(atMostItems(resourcev1.BindingConditionsMaxSize), each(labelKey), noRepeats)
	counters := all(notEmpty, eachKey(dnsLabel), atMostEntries(resourcev1.ResourceSliceMaxCountersPerCounterSet))
	attributeValue := atMostBytes(resourcev1.DeviceAttributeMaxValueLength)
	return ruleTable{
		resourceV1 + "ResourceSliceSpec": {
			"driver": driverName, "nodeName": dnsSubdomain, "allNodes": trueOrMissing, "perDeviceNodeSelection": trueOrMissing,
			"nodeSelector":   func(n *node) { atMostItems(1)(n.at("nodeSelectorTerms")) },
			"devices":        all(atMostItems(resourcev1.ResourceSliceMaxDevices), keyedBy("name")),
			"sharedCounters": all(atMostItems(resourcev1.ResourceSliceMaxCounterSets), keyedBy("name")),
			whole:            all(exactlyOne("nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"), atMostOne("devices", "sharedCounters")),
		},
		resourceV1 + "ResourcePool": {"name": poolName, "generation": nonNegative, "resourceSliceCount": positive},
		resourceV1 + "CounterSet":   {"name": dnsLabel, "counters": counters},
		resourceV1 + "Device": {
			"name": dnsLabel, "nodeName": dnsSubdomain, "allNodes": trueOrMissing,
			"attributes": eachKey(attributeName), "capacity": eachKey(attributeName),
			"taints":            atMostItems(resourcev1.DeviceTaintsMaxLength),
			"consumesCounters":  all(atMostItems(resourcev1.ResourceSliceMaxDeviceCounterConsumptionsPerDevice), keyedBy("counterSet")),
			"bindingConditions": conditions, "bindingFailureConditions": conditions,
			whole: all(deviceSize, since(36, all(deviceNodes, deviceBinding, deviceSharing))),
		},
		resourceV1 + "DeviceAttribute": {
			"string": attributeValue, "version": all(attributeValue, semanticVersion),
			whole: exactlyOne("bool", "int", "string", "version", "bools", "ints", "strings", "versions"),
		},
		resourceV1 + "CapacityRequestPolicy":    {whole: all(atMostOne("validValues", "validRange"), capacityPolicy)},
		resourceV1 + "DeviceCounterConsumption": {"counterSet": dnsLabel, "counters": counters},
		resourceV1 + "DeviceTaint":              {"key": labelKey, "value": labelValue},
		resourceV1 + "DeviceTaintSelector":      {"driver": driverName, "pool": poolName, "device": dnsLabel},
	}
}

func trueOrMissing(n *node) {
	if !n.isTrue() {
		n.errorf(ruleValue, "%s is true or left out; remove it", n.key)
	}
}

func poolName(n *node) {
	atMostBytes(resourcev1.PoolNameMaxLength)(n)
	for part := range strings.SplitSeq(n.str(), "/") {
		dnsSubdomain(n.withValue(part))
	}
}

func semanticVersion(n *node) {
	if _, err := semver.StrictNewVersion(n.str()); err != nil {
		n.errorf(ruleValue, "%s is not a semantic version; write one such as 1.2.0", n)
	}
}

func deviceSize(device *node) {
	const limit = resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice
	if count := len(device.at("attributes").fields()) + len(device.at("capacity").fields()); count > limit {
		device.errorf(ruleRange, "%d attributes and capacities are too many; keep at most %d", count, limit)
	}
}

func deviceNodes(device *node) {
	fields := []string{"nodeName", "nodeSelector", "allNodes"}
	if device.root.at("spec", "perDeviceNodeSelection").isTrue() {
		exactlyOne(fields...)(device)
	} else {
		device.forbidFields("unless the slice has perDeviceNodeSelection", fields...)
	}
}

func deviceBinding(device *node) {
	success, failure := device.at("bindingConditions"), device.at("bindingFailureConditions")
	if !success.empty() || !failure.empty() {
		success.requireWhen("with bindingFailureConditions")
		failure.requireWhen("with bindingConditions")
	}
	for _, condition := range failure.items() {
		if success.contains(condition.str()) {
			condition.errorf(ruleConflict, "%s is among bindingConditions too; keep one", condition)
		}
	}
}

func deviceSharing(device *node) {
	if !device.at("allowMultipleAllocations").isTrue() {
		for _, capacity := range device.at("capacity").entries() {
			capacity.at("requestPolicy").forbidWhen("unless allowMultipleAllocations is true")
		}
	}
}

func capacityPolicy(policy *node) {
	choices, fallback, capacity := policy.at("validValues").items(), policy.at("default"), policy.parent.at("value")
	if len(choices) == 0 && !policy.has("validRange") {
		return
	}
	present("default")(policy)
	if len(choices) > 0 {
		ascending(append(choices, capacity)...)
		noRepeats(policy.at("validValues"))
		if !slices.ContainsFunc(choices, func(choice *node) bool { return compareQuantities(choice, fallback) == 0 }) {
			fallback.errorf(ruleValue, "%s is not among validValues; use one of them", fallback)
		}
		return
	}
	ascending(policy.at("validRange", "min"), fallback, policy.at("validRange", "max"), capacity)
	positiveQuantity(policy.at("validRange", "step"))
}
