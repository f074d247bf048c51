package lint

import (
	"cmp"
	"strings"

	netutils "k8s.io/utils/net"
)

func serviceRules() ruleTable {
	return ruleTable{
		"v1.Service": {whole: requires("spec")},
		"v1.ServiceSpec": {
			"selector": labelMap, "clusterIP": clusterIP, "clusterIPs": all(atMostItems(2), each(clusterIP)),
			"externalIPs": each(externalIP), "loadBalancerClass": labelKey,
			"trafficDistribution":      oneOf("PreferClose", "PreferSameZone", "PreferSameNode"),
			"ipFamilies":               all(each(oneOf("IPv4", "IPv6")), func(n *node) { distinct("a family", n.items()) }),
			"loadBalancerSourceRanges": each(sourceRange),
			whole:                      all(servicePorts, serviceType, sessionAffinity),
		},
		"v1.ServicePort": {
			"name": dnsLabel, "port": portNumber, "targetPort": portNumberOrName, "nodePort": nodePort, "appProtocol": labelKey,
		},
		"v1.EndpointAddress": {"ip": ipAddress},
		"v1.EndpointPort":    {"name": dnsLabel, "port": portNumber},
	}
}

func clusterIP(n *node) {
	if n.str() != "None" && netutils.ParseIPSloppy(n.str()) == nil {
		n.errorf(ruleValue, "%s is not an IP address; give one, or None for a headless Service", n)
	}
}

func externalIP(n *node) {
	ipAddress(n)
	if ip := netutils.ParseIPSloppy(n.str()); ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() {
		n.errorf(ruleValue, "%s cannot be reached from elsewhere; use a routable address", n)
	}
}

func sourceRange(n *node) {
	trimmed := *n
	trimmed.value = strings.TrimSpace(n.str())
	cidr(&trimmed)
}

// nodePort only warns about the range, which each cluster sets for itself.
func nodePort(n *node) {
	if portNumber(n); (n.int() < 30000 || n.int() > 32767) && !n.explained() {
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
	names := ports.pluck("name")
	distinct("a port's name", names)
	nodePorts := map[string][]*node{}
	for i, port := range ports.items() {
		if len(names) > 1 {
			names[i].requireWhen("when there are several ports")
		}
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
