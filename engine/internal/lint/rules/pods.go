package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func podRules() ruleTable {
	return ruleTable{
		"v1.Pod": {whole: all(requires("spec"), podAnnotations, gatedPodHasNoNode)},
		"v1.PodSpec": {
			"serviceAccountName": dnsSubdomain, "nodeName": dnsSubdomain, "priorityClassName": dnsSubdomain,
			"runtimeClassName": dnsSubdomain, "hostname": ownHostname, "subdomain": ownHostname, "nodeSelector": labelMap,
			"activeDeadlineSeconds": between(1, 1<<31-1),
			"ephemeralContainers":   forbidden("in a manifest, only through kubectl debug"),
			"serviceAccount":        olderAccountName, "overhead": overhead, "resources": podResources, "os": podOperatingSystem,
			"hostnameOverride": all(dnsSubdomain, atMostBytes(64), overridesHostname), "hostUsers": userNamespace,
			whole: podSpec,
		},
		"v1.PodOS":             {"name": oneOf("linux", "windows")},
		"v1.PodReadinessGate":  {"conditionType": labelKey},
		"v1.PodSchedulingGate": {"name": labelKey},
		"v1.PodResourceClaim": {
			"name": dnsLabel, "resourceClaimName": dnsSubdomain, "resourceClaimTemplateName": dnsSubdomain,
			whole: since(31, exactlyOne("resourceClaimName", "resourceClaimTemplateName")),
		},
		"v1.HostAlias": {"ip": ipAddress, "hostnames": each(dnsSubdomain)},
		"v1.PodDNSConfig": {
			"nameservers": all(atMostItems(3), each(ipAddress)),
			"searches":    all(atMostItems(32), each(searchDomain)),
		},
		"v1.PodDNSConfigOption": {whole: requires("name")},
	}
}

func containersOf(pod *node) []*node {
	return slices.Concat(pod.at("containers").items(), pod.at("initContainers").items())
}

// refersTo checks that a name is one of those that the object defines elsewhere.
func refersTo(what string, defined []*node) check {
	known := make(map[string]bool, len(defined))
	for _, n := range defined {
		if n.str() == "" && n.explained() {
			return func(*node) {} // the name that is looked for may be the one that is malformed
		}
		known[n.str()] = true
	}
	return func(name *node) {
		if known[name.str()] {
			return
		}
		advice := "add it, or correct the name"
		if match, ok := name.suggest(name.str(), func() []string { return slices.Collect(maps.Keys(known)) }); ok {
			advice = "did you mean " + match + "?"
		}
		name.errorf(ruleReference, "there is no %s named %s; %s", what, name, advice)
	}
}

func podSpec(pod *node) {
	containers := containersOf(pod)
	podContainers(pod, containers)
	podVolumes(pod, containers)
	hostProcess(pod, containers)
	hostPorts(pod)
	if pod.at("shareProcessNamespace").isTrue() && pod.at("hostPID").isTrue() {
		pod.at("shareProcessNamespace").forbidWhen("with hostPID")
	}
	if pod.at("dnsPolicy").str() == "None" {
		pod.at("dnsConfig", "nameservers").requireWhen("under dnsConfig when dnsPolicy is None")
	}
}

func podContainers(pod *node, containers []*node) {
	names := make([]*node, len(containers))
	for i, container := range containers {
		names[i] = container.at("name")
		if container.parent.key == "initContainers" && container.at("restartPolicy").str() != "Always" {
			container.forbidFields("in an init container without restartPolicy: Always", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
		}
		if container.has("lifecycle") {
			sleepsWithinGrace(container.at("lifecycle"), pod.at("terminationGracePeriodSeconds").amountOr(30))
		}
		if lookUp(container.value, "resources", "claims") != nil && !pod.drops("resourceClaims") {
			isClaim := refersTo("resource claim", pod.at("resourceClaims").pluck("name"))
			for _, claim := range container.at("resources", "claims").pluck("name") {
				isClaim(claim)
			}
		}
	}
	distinct("a container's name", names)
}

func sleepsWithinGrace(lifecycle *node, grace int64) {
	if grace < 0 && lifecycle.id.Kind == "Pod" {
		grace = 1 // as the server defaults it
	}
	for _, hook := range lifecycle.entries() {
		if seconds := hook.at("sleep", "seconds"); seconds.int() > max(grace, 0) {
			seconds.errorf(ruleRange, "%s is longer than terminationGracePeriodSeconds (%d); raise that, or sleep less", seconds, grace)
		}
	}
}

func hostPorts(pod *node) {
	taken := map[string]bool{}
	for _, container := range pod.at("containers").items() {
		for _, port := range container.at("ports").items() {
			host := port.at("hostPort")
			// A Pod on the host's network takes each container port as a host port.
			if host.empty() && pod.id.Kind == "Pod" && pod.at("hostNetwork").isTrue() {
				host = port.at("containerPort")
			}
			if host.empty() {
				continue
			}
			if inside := port.at("containerPort"); pod.at("hostNetwork").isTrue() && host.int() != inside.int() {
				host.errorf(ruleConflict, "with hostNetwork, hostPort must equal containerPort (%s); change or remove it", inside)
			}
			key := fmt.Sprint(port.at("hostIP").str(), "/", host.int(), "/", cmp.Or(port.at("protocol").str(), "TCP"))
			if taken[key] {
				host.errorf(ruleDuplicate, "%s is already used as a host port; choose another", host)
			}
			taken[key] = true
		}
	}
}

func userNamespace(hostUsers *node) {
	if hostUsers.isTrue() {
		return
	}
	const condition = "when hostUsers is false"
	pod := hostUsers.parent
	unlessEmpty(forbidden(condition))(pod.at("hostPID"))
	unlessEmpty(forbidden(condition))(pod.at("hostIPC"))
	if network := pod.at("hostNetwork"); network.isTrue() {
		network.needsGateFor("hostNetwork with hostUsers: false", gate{"UserNamespacesHostNetworkSupport", 0})
	}
	for _, container := range containersOf(pod) {
		since(34, unlessEmpty(forbidden(condition)))(container.at("volumeDevices"))
	}
}

// olderAccountName checks serviceAccount, which counts only where serviceAccountName is missing.
func olderAccountName(n *node) {
	if n.parent.at("serviceAccountName").empty() {
		dnsSubdomain(n)
	}
}

func overridesHostname(n *node) {
	for _, field := range []string{"hostNetwork", "setHostnameAsFQDN"} {
		if n.parent.at(field).isTrue() {
			n.forbidWhen("with " + field)
		}
	}
}

func gatedPodHasNoNode(obj *node) {
	if !obj.at("spec", "schedulingGates").empty() {
		obj.at("spec", "nodeName").forbidWhen("while the pod has schedulingGates")
	}
}

func searchDomain(n *node) {
	validate := validation.IsDNS1123Subdomain
	if n.minor >= 33 {
		validate = validation.IsDNS1123SubdomainWithUnderscore
	}
	if n.str() != "." && len(validate(strings.TrimSuffix(n.str(), "."))) > 0 {
		n.errorf(ruleName, "%s is not a domain; write one such as example.com", n)
	}
}

// ownHostname spares a StatefulSet, which gives its pods a host name and a subdomain of its own.
func ownHostname(n *node) {
	if n.id.Kind != "StatefulSet" {
		dnsLabel(n)
	}
}
