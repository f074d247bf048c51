package rules

import (
	netutils "k8s.io/utils/net"
)

func endpointRules() ruleTable {
	const v1 = "discovery.k8s.io/v1."
	hints := all(atMostItems(8), keyedBy("name"))
	return ruleTable{
		"v1.EndpointSubset":  {"ports": namedIfSeveral, whole: atLeastOne("addresses", "notReadyAddresses")},
		"v1.EndpointAddress": {"ip": routableIP, "hostname": dnsLabel, "nodeName": dnsSubdomain},
		"v1.EndpointPort":    {"name": dnsLabel, "port": portNumber, "appProtocol": labelKey},

		v1 + "EndpointSlice": {"endpoints": atMostItems(1000), "ports": keyedBy("name")},
		v1 + "Endpoint":      {"addresses": all(atMostItems(100), each(sliceAddress)), "hostname": dnsLabel, "nodeName": dnsSubdomain},
		v1 + "EndpointPort":  {"name": unlessEmpty(dnsLabel), "appProtocol": labelKey},
		v1 + "EndpointHints": {"forZones": hints, "forNodes": hints},
		v1 + "ForZone":       {"name": labelValue},
		v1 + "ForNode":       {"name": dnsSubdomain},
	}
}

func namedIfSeveral(ports *node) {
	if names := ports.pluck("name"); len(names) > 1 {
		for _, name := range names {
			name.requireWhen("when there are several ports")
		}
	}
}

func sliceAddress(n *node) {
	switch family := n.root.at("addressType").str(); family {
	case "FQDN":
		domainName(n)
	case "IPv4", "IPv6":
		routableIP(n)
		inFamily(n, family)
		if family == "IPv6" {
			since(33, canonicalIP)(n)
		}
	}
}

func inFamily(address *node, family string) {
	if "IPv"+string(netutils.IPFamilyOfString(address.str())) != family {
		address.errorf(ruleConflict, "%s is not an %s address; change it, or the family", address, family)
	}
}
