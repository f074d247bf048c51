package rules

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func containerRules() ruleTable {
	return ruleTable{
		"v1.Container": {
			"name": dnsLabel, "image": image, "restartPolicy": containerRestartPolicy,
			"restartPolicyRules": all(atMostItems(20), func(n *node) { n.parent.at("restartPolicy").requireWhen("with " + n.key) }),
			"resizePolicy":       all(keyedBy("resourceName"), each(resizeCanRestart)),
			"ports":              func(n *node) { distinct("a port's name", n.pluck("name")) },
			"livenessProbe":      succeedsOnce, "startupProbe": succeedsOnce,
			"readinessProbe": func(n *node) { n.at("terminationGracePeriodSeconds").forbidWhen("in a readiness probe") },
			whole:            all(requires("image"), bidirectionalMounts),
		},
		"v1.ContainerPort":                   {"name": portName, "containerPort": portNumber, "hostPort": portNumber},
		"v1.ContainerResizePolicy":           {"resourceName": oneOf("cpu", "memory"), "restartPolicy": oneOf("NotRequired", "RestartContainer")},
		"v1.ContainerRestartRule":            {"action": restartAction, whole: present("exitCodes")},
		"v1.ContainerRestartRuleOnExitCodes": {"operator": oneOf("In", "NotIn"), "values": atMostItems(255)},
		"v1.FileKeySelector":                 {"key": variableName, "volumeName": dnsLabel, "path": noBacksteps},
		"v1.VolumeDevice":                    {"devicePath": noBacksteps},
		"v1.EnvVar":                          {"name": variableName, whole: atMostOne("value", "valueFrom")},
		"v1.EnvVarSource": {
			"fieldRef": podField("spec.nodeName", "spec.serviceAccountName", "spec.host",
				"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
			whole: exactlyOne("secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"),
		},
		"v1.EnvFromSource":         {"prefix": variableName, whole: exactlyOne("configMapRef", "secretRef")},
		"v1.ConfigMapEnvSource":    {"name": namePrefix, whole: requires("name")},
		"v1.SecretEnvSource":       {"name": namePrefix, whole: requires("name")},
		"v1.ConfigMapKeySelector":  {"name": dnsSubdomain, "key": dataKey, whole: requires("name")},
		"v1.SecretKeySelector":     {"name": dnsSubdomain, "key": dataKey, whole: requires("name")},
		"v1.ObjectFieldSelector":   {"apiVersion": oneOf("v1")},
		"v1.ResourceFieldSelector": {"resource": exposedResource, whole: divisor},
		"v1.Probe": {
			"initialDelaySeconds": nonNegative, "timeoutSeconds": nonNegative, "periodSeconds": nonNegative,
			"successThreshold": nonNegative, "failureThreshold": nonNegative, "terminationGracePeriodSeconds": positive,
			whole: exactlyOne("httpGet", "tcpSocket", "exec", "grpc"),
		},
		"v1.LifecycleHandler": {whole: exactlyOne("exec", "httpGet", "sleep", "tcpSocket")},
		"v1.ExecAction":       {whole: requires("command")},
		"v1.SleepAction":      {"seconds": nonNegative},
		"v1.HTTPGetAction":    {"port": portNumberOrName},
		"v1.TCPSocketAction":  {"port": portNumberOrName},
		"v1.GRPCAction":       {"port": portNumber},
		"v1.HTTPHeader": {"name": func(n *node) {
			n.matches(validation.IsHTTPHeaderName, ruleName, "letters, digits and '-'")
		}},
		"v1.VolumeMount": {
			"subPath": relativePath, "subPathExpr": relativePath, "recursiveReadOnly": recursiveReadOnly,
			whole: atMostOne("subPath", "subPathExpr"),
		},
	}
}

// image is strict for a Pod alone: the server takes a template with such an image, and then refuses its pods.
func image(n *node) {
	const message = "%s has white space around it; remove that"
	switch {
	case n.str() == strings.TrimSpace(n.str()):
	case n.id.Kind == "Pod":
		n.errorf(ruleValue, message, n)
	default:
		n.warnf(ruleValue, message, n)
	}
}

// namePrefix is dnsSubdomain for the places where the server lets a name end with a dash.
func namePrefix(n *node) {
	if len(validation.IsDNS1123Subdomain(asPrefix(n.str()))) > 0 {
		dnsSubdomain(n)
	}
}

func succeedsOnce(probe *node) {
	if threshold := probe.at("successThreshold"); threshold.int() > 1 {
		threshold.errorf(ruleRange, "a %s passes on its first success; remove successThreshold", probe.key)
	}
}

func recursiveReadOnly(n *node) {
	oneOf("Disabled", "IfPossible", "Enabled")(n)
	if n.str() == "Disabled" {
		return
	}
	if !n.parent.at("readOnly").isTrue() {
		n.forbidWhen("unless readOnly is true")
	}
	if cmp.Or(n.parent.at("mountPropagation").str(), "None") != "None" {
		n.forbidWhen("with mountPropagation")
	}
}

// containerRestartPolicy began as the mark of a sidecar, which is an init container with the policy Always.
func containerRestartPolicy(n *node) {
	switch isSidecar := n.str() == "Always" && n.parent.parent.key == "initContainers"; {
	case isSidecar:
	case n.minor < 34:
		n.errorf(ruleValue, "before Kubernetes 1.34, only an init container has a restartPolicy, and it is Always; remove this one")
	case restartRulesGate().isOff(n.minor):
		n.warnDropped(restartRulesGate())
	default:
		oneOf("Always", "OnFailure", "Never")(n)
	}
}

func restartAction(n *node) {
	oneOf("Restart", "RestartAllContainers")(n)
	if n.str() == "RestartAllContainers" {
		n.needsGate(gate{"RestartAllContainersOnContainerExits", 36})
	}
}

func resizeCanRestart(resize *node) {
	policy, container := resize.at("restartPolicy"), resize.parent.parent
	if policy.str() != "RestartContainer" {
		return
	}
	runsOnce := container.parent.key == "initContainers" && container.at("restartPolicy").str() != "Always"
	if resize.pod().at("restartPolicy").str() == "Never" || runsOnce && resize.minor >= 36 {
		policy.errorf(ruleConflict, "this container is never restarted; use NotRequired")
	}
}

func bidirectionalMounts(container *node) {
	for _, propagation := range container.at("volumeMounts").pluck("mountPropagation") {
		if propagation.str() == "Bidirectional" && !container.at("securityContext", "privileged").isTrue() {
			propagation.errorf(ruleConflict, "Bidirectional needs a privileged container; use HostToContainer, or set securityContext.privileged")
		}
	}
}

func variableName(n *node) {
	if n.minor >= 32 {
		n.matches(validation.IsRelaxedEnvVarName, ruleName, "printable ASCII with no '='")
	} else {
		n.matches(validation.IsEnvVarName, ruleName, "letters, digits, '_', '-' and '.', not starting with a digit")
	}
}

// podField checks a downward API reference. Variables and volumes each add some fields to the common ones.
func podField(more ...string) check {
	allowed := append([]string{"metadata.name", "metadata.namespace", "metadata.uid"}, more...)
	return func(ref *node) {
		path := ref.at("fieldPath")
		field, key, _ := strings.Cut(path.str(), "['")
		if (field != "metadata.labels" && field != "metadata.annotations") || !strings.HasSuffix(key, "']") {
			oneOf(slices.Concat(allowed, []string{"metadata.labels['KEY']", "metadata.annotations['KEY']"})...)(path)
		} else if key = strings.TrimSuffix(key, "']"); field == "metadata.labels" {
			labelKey(path.withValue(key))
		} else {
			anyCase(labelKey)(path.withValue(key))
		}
	}
}

func exposedResource(n *node) {
	if !strings.HasPrefix(n.str(), "limits.hugepages-") && !strings.HasPrefix(n.str(), "requests.hugepages-") {
		oneOf("limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")(n)
	}
}

func divisor(selector *node) {
	allowed := []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
	if strings.HasSuffix(selector.at("resource").str(), ".cpu") {
		allowed = []string{"1", "1m"}
	}
	n := selector.at("divisor")
	if quantity, ok := n.quantity(); ok && !quantity.IsZero() && !slices.Contains(allowed, quantity.String()) {
		n.errorf(ruleValue, "%s is not a unit of this resource; use %s", n, list(allowed, "or"))
	}
}
