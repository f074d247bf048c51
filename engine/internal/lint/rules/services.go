package rules

import (
	"cmp"
	"strings"

	netutils "k8s.io/utils/net"
)

func serviceRules() ruleTable {
	return ruleTable{
		"v1.Service": {whole: all(requires("spec"), serviceAnnotations)},
		"v1.ServiceSpec": {
			"selector": labelMap, "clusterIP": clusterIP, "clusterIPs": all(atMostItems(2), each(clusterIP)),
			"externalIPs": each(routableIP), "loadBalancerClass": labelKey, "healthCheckNodePort": nodePort,
			"trafficDistribution":      oneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
			"ipFamilies":               all(each(oneOf("IPv4", "IPv6")), func(n *node) { distinct("a family", n.items()) }),
			"loadBalancerSourceRanges": each(sourceRange),
			whole:                      all(servicePorts, serviceType, serviceAddresses, sessionAffinity),
		},
		"v1.ServicePort": {
			"name": dnsLabel, "port": portNumber, "targetPort": portNumberOrName, "nodePort": nodePort, "appProtocol": labelKey,
		},
	}
}

func clusterIP(n *node) {
	if n.str() != "None" && netutils.ParseIPSloppy(n.str()) == nil {
		n.errorf(ruleValue, "%s is not an IP address; give one, or None for a headless Service", n)
	} else if n.str() != "None" {
		ipAddress(n)
	}
}

func sourceRange(n *node) { cidr(n.withValue(strings.TrimSpace(n.str()))) }

// nodePort only warns about the range, which each cluster sets for itself.
func nodePort(n *node) {
	portNumber(n)
	if (n.int() < 30000 || n.int() > 32767) && !n.explained() {
		n.warnf(ruleRange, "%s is outside 30000 to 32767, the range of node ports in most clusters; choose one in it", n)
	}
}

func isHeadless(spec *node) bool {
	addresses := spec.at("clusterIPs").items()
	return spec.at("clusterIP").str() == "None" || len(addresses) > 0 && addresses[0].str() == "None"
}

func servicePorts(spec *node) {
	ports := spec.at("ports")
	if !isHeadless(spec) && spec.at("type").str() != "ExternalName" && !spec.at("clusterIP").explained() {
		ports.requireWhen("unless clusterIP is None")
	}
	distinct("a port's name", ports.pluck("name"))
	namedIfSeveral(ports)
	nodePorts := map[string][]*node{}
	for _, port := range ports.items() {
		protocol := cmp.Or(port.at("protocol").str(), "TCP")
		nodePorts[protocol] = append(nodePorts[protocol], port.at("nodePort"))
	}
	for _, numbers := range nodePorts {
		distinct("a node port", numbers)
	}
}

func serviceType(spec *node) {
	if spec.at("type").explained() {
		return
	}
	kind := cmp.Or(spec.at("type").str(), "ClusterIP")
	forbid := func(nodes ...*node) {
		for _, n := range nodes {
			if !n.empty() {
				n.forbidWhen("in a Service of type " + kind)
			}
		}
	}
	switch kind {
	case "ClusterIP":
		forbid(spec.at("ports").pluck("nodePort")...)
		if spec.at("externalIPs").empty() {
			forbid(spec.at("externalTrafficPolicy"))
		}
	case "ExternalName":
		forbid(spec.at("clusterIP"), spec.at("clusterIPs"), spec.at("ipFamilies"), spec.at("ipFamilyPolicy"), spec.at("externalTrafficPolicy"))
		name := spec.at("externalName")
		name.requireWhen("in a Service of type ExternalName")
		dnsSubdomain(spec.child(name.key, strings.TrimSuffix(name.str(), ".")))
	default:
		if isHeadless(spec) {
			spec.at("clusterIP").errorf(ruleConflict, "a Service of type %s cannot be headless; remove clusterIP, or the type", kind)
		}
	}
	if kind != "LoadBalancer" {
		forbid(spec.at("loadBalancerSourceRanges"), spec.at("loadBalancerClass"))
		spec.at("allocateLoadBalancerNodePorts").forbidWhen("in a Service of type " + kind)
	}
	if port := spec.at("healthCheckNodePort"); !port.empty() && (kind != "LoadBalancer" || spec.at("externalTrafficPolicy").str() != "Local") {
		port.forbidWhen("unless the type is LoadBalancer and externalTrafficPolicy is Local")
	}
}

func sessionAffinity(spec *node) {
	if timeout := spec.at("sessionAffinityConfig", "clientIP", "timeoutSeconds"); timeout.set() && spec.at("sessionAffinity").str() == "ClientIP" {
		between(1, 86400)(timeout)
	}
}

// serviceAddresses checks that the cluster IPs agree with each other, with their families and with the policy.
func serviceAddresses(spec *node) {
	first, addresses, families := spec.at("clusterIP"), spec.at("clusterIPs").items(), spec.at("ipFamilies").texts()
	if len(addresses) > 0 && addresses[0].str() != first.str() {
		first.errorf(ruleConflict, "clusterIP must be the first of clusterIPs; make them agree")
	}
	if policy := spec.at("ipFamilyPolicy"); max(len(addresses), len(families)) > 1 && cmp.Or(policy.str(), "SingleStack") == "SingleStack" {
		if policy.set() || !isHeadless(spec) || !spec.at("selector").empty() {
			policy.errorf(ruleConflict, "two IP families need a dual stack; set ipFamilyPolicy to PreferDualStack or RequireDualStack")
		}
	}
	if isHeadless(spec) {
		atMostItems(1)(spec.at("clusterIPs"))
		return
	}
	onePerFamily(spec.at("clusterIPs"))
	if len(addresses) == 0 && !first.empty() {
		addresses = []*node{first}
	}
	for i := range min(len(addresses), len(families)) {
		inFamily(addresses[i], families[i])
	}
}

func serviceAnnotations(service *node) {
	annotations, spec := service.at("metadata", "annotations"), service.at("spec")
	mode, hints := annotations.at("service.kubernetes.io/topology-mode"), annotations.at("service.kubernetes.io/topology-aware-hints")
	if mode.set() && hints.set() && mode.str() != hints.str() && service.minor >= 27 {
		hints.errorf(ruleConflict, "%s differs from the annotation %s; remove this one", hints, mode.key)
	}
	ranges := annotations.at("service.beta.kubernetes.io/load-balancer-source-ranges")
	if strings.TrimSpace(ranges.str()) == "" || !spec.at("loadBalancerSourceRanges").empty() {
		return
	}
	if spec.at("type").str() != "LoadBalancer" {
		ranges.forbidWhen("unless the type is LoadBalancer")
	}
	for part := range strings.SplitSeq(ranges.str(), ",") {
		sourceRange(ranges.withValue(part))
	}
}
