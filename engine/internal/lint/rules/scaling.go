package rules

import (
	"strings"
)

func scalingRules() ruleTable {
	const v2 = "autoscaling/v2."
	reference := fieldRules{"kind": pathSegment, "name": pathSegment, "apiVersion": since(34, atMostOneSlash)}
	budget := fieldRules{"minAvailable": countOrShare, "maxUnavailable": countOrShare, whole: atMostOne("minAvailable", "maxUnavailable")}
	perPod := func(source *node) { exactlyOne("averageUtilization", "averageValue")(source.at("target")) }
	return ruleTable{
		"autoscaling/v1.HorizontalPodAutoscalerSpec": {"targetCPUUtilizationPercentage": positive, whole: autoscaler},
		"autoscaling/v1.CrossVersionObjectReference": reference,
		v2 + "HorizontalPodAutoscalerSpec":           {whole: autoscaler},
		v2 + "CrossVersionObjectReference":           reference,
		v2 + "MetricSpec": {
			"type": oneOf("Resource", "ContainerResource", "Pods", "Object", "External"),
			whole:  metric,
		},
		v2 + "ResourceMetricSource":          {whole: perPod},
		v2 + "ContainerResourceMetricSource": {"name": containerResourceName, "container": dnsLabel, whole: perPod},
		v2 + "PodsMetricSource":              {"target": requires("averageValue")},
		v2 + "ExternalMetricSource":          {"target": exactlyOne("value", "averageValue")},
		v2 + "ObjectMetricSource": {"target": func(target *node) {
			if !target.at("value").set() {
				target.at("averageValue").requireWhen("unless there is a value")
			}
		}},
		v2 + "MetricIdentifier": {"name": pathSegment},
		v2 + "MetricTarget": {
			"type": oneOf("Utilization", "Value", "AverageValue"), "averageUtilization": positive,
			"value": positiveQuantity, "averageValue": positiveQuantity,
		},
		v2 + "HPAScalingRules": {
			"stabilizationWindowSeconds": between(0, 3600), "selectPolicy": oneOf("Max", "Min", "Disabled"),
			"tolerance": nonNegativeQuantity, whole: scalingPolicies,
		},
		v2 + "HPAScalingPolicy": {"type": oneOf("Pods", "Percent"), "value": positive, "periodSeconds": between(1, 1800)},

		"policy/v1.PodDisruptionBudgetSpec":      budget,
		"policy/v1beta1.PodDisruptionBudgetSpec": budget,
	}
}

func autoscaler(spec *node) {
	low, high := spec.at("minReplicas"), spec.at("maxReplicas")
	positive(high)
	if low.int() > high.int() && !high.explained() {
		low.errorf(ruleRange, "%s is above maxReplicas (%s); lower it, or raise that", low, high)
	}
	if low.set() {
		atLeast(lowestMinimum(spec))(low)
	}
	if target := spec.at("scaleTargetRef"); spec.minor >= 34 && target.set() && target.at("kind").str() != "ReplicationController" {
		if version := target.at("apiVersion"); strings.Index(version.str(), "/") < 1 {
			version.errorf(ruleRequired, "the target's group and version are required; add them, such as apiVersion: apps/v1")
		}
	}
}

// lowestMinimum allows scaling to zero where a metric outlives the pods. Before 1.37 that needs a feature gate.
func lowestMinimum(spec *node) int64 {
	for _, kind := range spec.at("metrics").pluck("type") {
		if kind.str() == "Object" || kind.str() == "External" {
			if low := spec.at("minReplicas"); low.int() == 0 && !low.explained() && spec.minor < 37 {
				low.warnf(ruleRange, "scaling to zero needs the feature gate HPAScaleToZero; check that the cluster has it, or use 1")
			}
			return 0
		}
	}
	return 1
}

// scalingPolicies allows policies to be left out, which gives the default ones, but not to be an empty list.
func scalingPolicies(rules *node) {
	if policies := rules.at("policies"); policies.set() && policies.empty() {
		policies.errorf(ruleRequired, "the list is empty; add a policy, or remove the list")
	}
}

func metric(n *node) {
	kind := n.at("type")
	if kind.str() == "" || kind.explained() {
		return
	}
	n.at(strings.ToLower(kind.str()[:1]) + kind.str()[1:]).requireWhen("when the type is " + kind.str())
	atMostOne(n.keysExcept("type")...)(n)
}

func atMostOneSlash(n *node) {
	if strings.Count(n.str(), "/") > 1 {
		n.errorf(ruleValue, "%s is not an API version; write a group and a version, such as apps/v1", n)
	}
}
