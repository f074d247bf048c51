package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

func networkRules() ruleTable {
	const v1 = "networking.k8s.io/v1."
	return ruleTable{
		v1 + "Ingress":     {whole: ingress},
		v1 + "IngressSpec": {"ingressClassName": dnsSubdomain},
		v1 + "IngressTLS":  {"hosts": each(hostPattern), "secretName": dnsSubdomain},
		v1 + "IngressRule": {"host": ruleHost},
		v1 + "IngressBackend": {
			"resource": func(n *node) {
				requires("kind", "name")(n)
				pathSegment(n.at("kind"))
				pathSegment(n.at("name"))
				if group := n.at("apiGroup"); group.set() {
					dnsSubdomain(group)
				}
			},
			whole: exactlyOne("service", "resource"),
		},
		v1 + "HTTPIngressPath":       {whole: ingressPath},
		v1 + "IngressServiceBackend": {"name": serviceName, whole: backendPort},
		v1 + "ServiceBackendPort":    {"name": portName, "number": portNumber},
		v1 + "IngressClass":          {whole: requires("spec")},
		v1 + "IngressClassSpec":      {"controller": all(domainAndPath, atMostBytes(250)), whole: requires("controller")},
		v1 + "IngressClassParametersReference": {
			"apiGroup": dnsSubdomain, "kind": pathSegment, "name": pathSegment, "namespace": dnsLabel,
			"scope": oneOf("Cluster", "Namespace"), whole: parametersScope,
		},
		v1 + "NetworkPolicySpec": {"policyTypes": atMostItems(2)},
		v1 + "NetworkPolicyPeer": {whole: peer},
		v1 + "NetworkPolicyPort": {"port": portNumberOrName, "endPort": portRange},
		v1 + "IPBlock":           {"cidr": cidr, "except": each(exception)},
	}
}

func ingress(obj *node) {
	spec := obj.at("spec")
	if !spec.at("defaultBackend").set() {
		spec.at("rules").requireWhen("unless there is a defaultBackend")
	}
	class, annotation := spec.at("ingressClassName"), obj.at("metadata", "annotations", "kubernetes.io/ingress.class")
	if class.set() && annotation.set() && class.str() != annotation.str() {
		annotation.errorf(ruleConflict, "%s differs from spec.ingressClassName (%s); remove the annotation", annotation, class)
	}
}

func hostPattern(n *node) {
	validate := validation.IsDNS1123Subdomain
	if strings.Contains(n.str(), "*") {
		validate = validation.IsWildcardDNS1123Subdomain
	}
	n.matches(validate, ruleName, "a host name in lower case with no scheme or port, such as shop.example.com or *.example.com")
}

func ruleHost(n *node) {
	hostPattern(n)
	if netutils.ParseIPSloppy(n.str()) != nil {
		n.errorf(ruleName, "%s is an address; use a host name, or leave host out to match any", n)
	}
}

func ingressPath(n *node) {
	path := n.at("path")
	if kind := n.at("pathType").str(); kind != "Exact" && kind != "Prefix" {
		unlessEmpty(absolutePath)(path)
		return
	}
	path.require()
	absolutePath(path)
	for _, part := range []string{"//", "/./", "/../", "%2f", "%2F"} {
		if strings.Contains(path.str(), part) {
			path.errorf(ruleValue, "%s has %q; write the path in its plain form", path, part)
		}
	}
	if strings.HasSuffix(path.str(), "/.") || strings.HasSuffix(path.str(), "/..") {
		path.errorf(ruleValue, "%s ends with a dot segment; write the path in its plain form", path)
	}
}

func backendPort(service *node) {
	port := service.at("port")
	switch named, numbered := !port.at("name").empty(), !port.at("number").empty(); {
	case named && numbered:
		port.errorf(ruleConflict, "name and number exclude each other; keep one")
	case !named && !numbered:
		port.errorf(ruleRequired, "the port's name or number is required; add one")
	}
}

func peer(n *node) {
	if len(n.fields()) == 0 {
		n.errorf(ruleRequired, "one of podSelector, namespaceSelector and ipBlock is required; add it")
	}
	if len(n.chosen([]string{"podSelector", "namespaceSelector"})) > 0 && n.at("ipBlock").set() {
		n.errorf(ruleConflict, `ipBlock excludes the selectors; give it an item of its own, starting with "- "`)
	}
}

func portRange(end *node) {
	if start := end.parent.at("port"); start.int() == 0 {
		end.forbidWhen("unless port is a number")
	} else {
		between(start.int(), 65535)(end)
	}
}

func exception(n *node) {
	cidr(n)
	block := n.parent.parent.at("cidr")
	_, outer, outerErr := netutils.ParseCIDRSloppy(block.str())
	_, inner, innerErr := netutils.ParseCIDRSloppy(n.str())
	if outerErr != nil || innerErr != nil {
		return
	}
	outerBits, _ := outer.Mask.Size()
	if innerBits, _ := inner.Mask.Size(); !outer.Contains(inner.IP) || innerBits <= outerBits {
		n.errorf(ruleRange, "%s is not a part of %s; use a smaller range inside it", n, block)
	}
}

func parametersScope(ref *node) {
	if ref.at("scope").str() == "Namespace" {
		ref.at("namespace").requireWhen("when the scope is Namespace")
	} else {
		ref.at("namespace").forbidWhen("unless the scope is Namespace")
	}
}
