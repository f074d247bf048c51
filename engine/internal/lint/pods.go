package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/internal/nearest"
)

func podRules() ruleTable {
	return ruleTable{
		"v1.Pod": {whole: requires("spec")},
		"v1.PodSpec": {
			"serviceAccountName": dnsSubdomain, "nodeName": dnsSubdomain, "priorityClassName": dnsSubdomain,
			"runtimeClassName": dnsSubdomain, "hostname": dnsLabel, "subdomain": dnsLabel, "nodeSelector": labelMap,
			"activeDeadlineSeconds": between(1, 1<<31-1),
			"ephemeralContainers":   func(n *node) { n.forbidWhen("in a manifest, only through kubectl debug") },
			whole:                   all(podContainers, podVolumes, hostPorts, podNamespaces, podDNS),
		},
		"v1.PodOS":             {"name": oneOf("linux", "windows")},
		"v1.PodReadinessGate":  {"conditionType": labelKey},
		"v1.PodSchedulingGate": {"name": labelKey},
		"v1.PodResourceClaim":  {"name": dnsLabel, "resourceClaimName": dnsSubdomain, "resourceClaimTemplateName": dnsSubdomain},
		"v1.HostAlias":         {"ip": ipAddress, "hostnames": each(dnsSubdomain)},
		"v1.PodDNSConfig": {
			"nameservers": all(atMostItems(3), each(ipAddress)),
			"searches":    all(atMostItems(32), each(searchDomain)),
		},
		"v1.PodDNSConfigOption": {whole: requires("name")},
		"v1.PodSecurityContext": {
			"runAsUser": unixID, "runAsGroup": unixID, "fsGroup": unixID, "supplementalGroups": each(unixID),
			"sysctls": func(n *node) { distinct("a sysctl", n.pluck("name")) },
		},
		"v1.Sysctl":          {"name": sysctlName},
		"v1.SeccompProfile":  {"localhostProfile": relativePath, whole: localProfile},
		"v1.AppArmorProfile": {whole: localProfile},
	}
}

func containersOf(pod *node) []*node {
	return slices.Concat(pod.at("containers").items(), pod.at("initContainers").items())
}

// refersTo checks that a name is one of those that the object defines elsewhere.
func refersTo(name *node, what string, defined []*node) {
	// A name that is not there may be the one that is malformed.
	if slices.ContainsFunc(defined, func(n *node) bool { return n.str() == name.str() || n.str() == "" && n.explained() }) {
		return
	}
	var names []string
	for _, n := range defined {
		names = append(names, n.str())
	}
	advice := "add it, or correct the name"
	if match, ok := nearest.Match(name.str(), names); ok {
		advice = "did you mean " + match + "?"
	}
	name.errorf(ruleReference, "there is no %s named %s; %s", what, name, advice)
}

func podContainers(pod *node) {
	distinct("a container's name", slices.Concat(pod.at("containers").pluck("name"), pod.at("initContainers").pluck("name")))
	for _, container := range pod.at("initContainers").items() {
		if container.at("restartPolicy").str() == "Always" {
			continue
		}
		for _, field := range []string{"lifecycle", "livenessProbe", "readinessProbe", "startupProbe"} {
			container.at(field).forbidWhen("in an init container without restartPolicy: Always")
		}
	}
	grace := pod.at("terminationGracePeriodSeconds").amountOr(30)
	for _, container := range containersOf(pod) {
		for _, hook := range container.at("lifecycle").entries() {
			if seconds := hook.at("sleep", "seconds"); seconds.int() > max(grace, 0) {
				seconds.errorf(ruleRange, "%s is longer than terminationGracePeriodSeconds (%d); raise that, or sleep less", seconds, grace)
			}
		}
		for _, claim := range container.at("resources", "claims").pluck("name") {
			refersTo(claim, "resource claim", pod.at("resourceClaims").pluck("name"))
		}
	}
}

func podVolumes(pod *node) {
	volumes := pod.at("volumes").pluck("name")
	if pod.id.Kind == "StatefulSet" {
		volumes = append(volumes, pod.parent.parent.at("volumeClaimTemplates").pluck("metadata", "name")...)
	}
	if pod.at("volumes").explained() {
		return
	}
	for _, container := range containersOf(pod) {
		for _, name := range slices.Concat(container.at("volumeMounts").pluck("name"), container.at("volumeDevices").pluck("name")) {
			refersTo(name, "volume", volumes)
		}
	}
}

func hostPorts(pod *node) {
	taken := map[string]bool{}
	for _, container := range pod.at("containers").items() {
		for _, port := range container.at("ports").items() {
			host := port.at("hostPort")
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

func podNamespaces(pod *node) {
	if share := pod.at("shareProcessNamespace"); share.isTrue() && pod.at("hostPID").isTrue() {
		share.forbidWhen("with hostPID")
	}
	if pod.at("hostUsers").value != false {
		return
	}
	for _, field := range []string{"hostPID", "hostIPC"} {
		if pod.at(field).isTrue() {
			pod.at(field).forbidWhen("when hostUsers is false")
		}
	}
}

func podDNS(pod *node) {
	if pod.at("dnsPolicy").str() == "None" {
		pod.at("dnsConfig", "nameservers").requireWhen("under dnsConfig when dnsPolicy is None")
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

func sysctlName(n *node) {
	plain := strings.NewReplacer("_", "-", "/", ".").Replace(n.str())
	if len(validation.IsDNS1123Subdomain(plain)) > 0 {
		n.errorf(ruleName, "%s is not the name of a sysctl; write one such as net.ipv4.tcp_syncookies", n)
	}
}

func localProfile(profile *node) {
	switch file := profile.at("localhostProfile"); profile.at("type").str() {
	case "Localhost":
		if !file.set() {
			file.requireWhen("when the type is Localhost")
		}
	case "RuntimeDefault", "Unconfined":
		file.forbidWhen("unless the type is Localhost")
	}
}

func schedulingRules() ruleTable {
	return ruleTable{
		"v1.Toleration":              {"key": labelKey, whole: toleration},
		"v1.PreferredSchedulingTerm": {"weight": between(1, 100)},
		"v1.WeightedPodAffinityTerm": {"weight": between(1, 100)},
		"v1.PodAffinityTerm":         {"topologyKey": labelKey, "namespaces": each(dnsLabel), "matchLabelKeys": each(labelKey), whole: labelKeysNeedSelector},
		"v1.TopologySpreadConstraint": {
			"maxSkew": positive, "minDomains": positive,
			whole: all(labelKeysNeedSelector, func(n *node) {
				if n.at("whenUnsatisfiable").str() == "ScheduleAnyway" {
					n.at("minDomains").forbidWhen("with ScheduleAnyway")
				}
			}),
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

func labelKeysNeedSelector(n *node) {
	if selector := n.at("labelSelector"); !n.at("matchLabelKeys").empty() && !selector.set() {
		selector.requireWhen("with matchLabelKeys")
	}
}

func priorityClass(class *node) {
	switch name := class.at("metadata", "name"); {
	case name.str() == "system-node-critical" || name.str() == "system-cluster-critical":
	case strings.HasPrefix(name.str(), "system-"):
		name.errorf(ruleName, "names that start with system- are Kubernetes' own; choose another")
	default:
		between(-1<<31, 1_000_000_000)(class.at("value"))
	}
}
