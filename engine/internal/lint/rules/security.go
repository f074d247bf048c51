package rules

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
)

func securityRules() ruleTable {
	return ruleTable{
		"v1.PodSecurityContext": {
			"runAsUser": unixID, "runAsGroup": unixID, "fsGroup": unixID, "supplementalGroups": each(unixID),
			"sysctls":             all(func(n *node) { distinct("a sysctl", n.pluck("name")) }, since(29, each(sysctlOfThePod))),
			"seLinuxChangePolicy": seLinuxChangePolicy,
		},
		"v1.SecurityContext": {"runAsUser": unixID, "runAsGroup": unixID, "procMount": procMount, whole: escalation},
		"v1.Sysctl":          {"name": sysctlName},
		"v1.SeccompProfile":  {"localhostProfile": relativePath, whole: localProfile},
		"v1.AppArmorProfile": {"localhostProfile": all(notEmpty, noPadding, atMostBytes(4095)), whole: localProfile},
		"v1.WindowsSecurityContextOptions": {
			"gmsaCredentialSpecName": dnsSubdomain, "gmsaCredentialSpec": all(notEmpty, atMostBytes(64<<10)), "runAsUserName": windowsUser,
		},
	}
}

// pod returns the pod spec that a node is in.
func (n *node) pod() *node {
	for n.parent != nil && (n.described == nil || n.described.Name != "v1.PodSpec") {
		n = n.parent
	}
	return n
}

func noPadding(n *node) {
	if n.str() != strings.TrimSpace(n.str()) {
		n.errorf(ruleValue, "%s has white space around it; remove that", n)
	}
}

func seLinuxChangePolicy(n *node) {
	oneOf("Recursive", "MountOption")(n)
	if n.str() == "MountOption" {
		n.needsGate(gate{"SELinuxMount", 37})
	}
}

func procMount(n *node) {
	if n.str() == "Unmasked" && n.pod().at("hostUsers").value != false {
		n.errorf(ruleConflict, "Unmasked needs a user namespace; set hostUsers to false")
	}
}

// sysctlOfThePod refuses a setting that would change the node, because the pod shares that namespace with it.
func sysctlOfThePod(sysctl *node) {
	name, pod := sysctl.at("name"), sysctl.pod()
	dotted := strings.ReplaceAll(name.str(), "/", ".")
	startsWith := func(prefix string) bool { return strings.HasPrefix(dotted, prefix) }
	if pod.at("hostNetwork").isTrue() && startsWith("net.") {
		name.errorf(ruleConflict, "%s would change the node's network; remove it, or hostNetwork", name)
	}
	if pod.at("hostIPC").isTrue() && slices.ContainsFunc([]string{"kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."}, startsWith) {
		name.errorf(ruleConflict, "%s would change the node's IPC; remove it, or hostIPC", name)
	}
}

// windowsAccount matches USER or DOMAIN\USER, where the domain is a NetBIOS or a DNS name.
var windowsAccount = sync.OnceValue(func() *regexp.Regexp {
	const (
		netBIOS = `[^\\/:*?"<>|.[:cntrl:]][^\\/:*?"<>|[:cntrl:]]{0,14}`
		dns     = `[[:alnum:]][[:alnum:].-]{0,254}`
		user    = `[^"/\\:;|=,+*?<>@\[\][:cntrl:]]{1,104}`
	)
	return regexp.MustCompile(`^((` + netBIOS + `|` + dns + `)\\)?` + user + `$`)
})

func windowsUser(n *node) {
	if !windowsAccount().MatchString(n.str()) || strings.Trim(n.str(), ". ") == "" {
		n.errorf(ruleName, `%s is not a Windows account; write USER or DOMAIN\USER`, n)
	}
}

func podOperatingSystem(os *node) {
	pod := os.parent
	contexts := []*node{pod.at("securityContext")}
	for _, container := range containersOf(pod) {
		contexts = append(contexts, container.at("securityContext"))
	}
	switch os.at("name").str() {
	case "linux":
		for _, context := range contexts {
			context.forbidFields("in a Linux pod", "windowsOptions")
		}
	case "windows":
		const condition = "in a Windows pod"
		for _, context := range contexts {
			context.forbidFields(condition, "appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup",
				"fsGroup", "fsGroupChangePolicy", "supplementalGroups", "supplementalGroupsPolicy", "seLinuxChangePolicy",
				"capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation", "procMount")
		}
		pod.forbidFields(condition, "hostUsers", "shareProcessNamespace", "resources")
		for _, n := range []*node{pod.at("hostPID"), pod.at("hostIPC"), pod.at("securityContext", "sysctls")} {
			unlessEmpty(forbidden(condition))(n)
		}
	}
}

// hostProcess checks that a pod's containers are all Windows host processes, or that none is.
func hostProcess(pod *node, containers []*node) {
	setting := func(owner *node) any { return lookUp(owner.value, "securityContext", "windowsOptions", "hostProcess") }
	ofPod, count := setting(pod), 0
	for _, container := range containers {
		own := setting(container)
		if own == true && ofPod == false || own == false && ofPod == true {
			container.at("securityContext", "windowsOptions", "hostProcess").errorf(ruleConflict, "the pod's hostProcess differs; make them agree")
		}
		if own == true || ofPod == true {
			count++
		}
	}
	if count > 0 && count < len(containers) {
		pod.at("containers").errorf(ruleConflict, "only some containers are host processes; set hostProcess for the whole pod")
	}
	if count > 0 {
		pod.at("hostNetwork").requireWhen("for host processes")
	}
}

// lookUp reads a nested value without the cost of a node for each step.
func lookUp(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// podAnnotations checks the annotations that the server reads on a pod or its template.
func podAnnotations(owner *node) {
	annotations, pod := owner.at("metadata", "annotations"), owner.at("spec")
	for key, value := range annotations.fields() {
		annotation := annotations.child(key, value)
		switch prefix, name, _ := strings.Cut(key, "/"); {
		case prefix == "container.apparmor.security.beta.kubernetes.io":
			appArmorAnnotation(annotation, pod, name)
		case prefix == "container.seccomp.security.alpha.kubernetes.io":
			seccompAnnotation(annotation, containerNamed(pod, name))
		case key == "seccomp.security.alpha.kubernetes.io/pod":
			seccompAnnotation(annotation, pod)
		case key == "controller.kubernetes.io/pod-deletion-cost":
			if _, err := strconv.ParseInt(annotation.str(), 10, 32); err != nil {
				annotation.errorf(ruleValue, "%s is not a cost; write a whole number in quotes", annotation)
			}
		case key == "kubernetes.io/config.mirror":
			pod.at("nodeName").requireWhen("in a mirror pod")
		}
	}
}

// containerNamed returns a node with no value if there is no such container.
func containerNamed(pod *node, name string) *node {
	for _, container := range containersOf(pod) {
		if container.at("name").str() == name {
			return container
		}
	}
	return pod.child("containers", nil)
}

func appArmorAnnotation(annotation, pod *node, name string) {
	container := containerNamed(pod, name)
	if !container.set() {
		annotation.errorf(ruleReference, "there is no container named %s; correct the key, or remove it", quote(name))
	}
	if !strings.HasPrefix(annotation.str(), "localhost/") {
		unlessEmpty(oneOf("runtime/default", "unconfined", "localhost/PROFILE"))(annotation)
	}
	profile := container.at("securityContext", "appArmorProfile")
	// In a Pod, the server copies the annotation to the container, where it overrides the pod's profile.
	if !profile.set() && pod.id.Kind != "Pod" {
		profile = pod.at("securityContext", "appArmorProfile")
	}
	agreesWithProfile(annotation, profile)
}

func seccompAnnotation(annotation, owner *node) {
	if file, isLocal := strings.CutPrefix(annotation.str(), "localhost/"); isLocal {
		relativePath(annotation.withValue(file))
	} else {
		oneOf("runtime/default", "docker/default", "unconfined", "localhost/PROFILE")(annotation)
	}
	agreesWithProfile(annotation, owner.at("securityContext", "seccompProfile"))
}

func agreesWithProfile(annotation, profile *node) {
	spellings := map[string][]string{
		"RuntimeDefault": {"runtime/default", "docker/default"},
		"Unconfined":     {"unconfined"},
		"Localhost":      {"localhost/" + profile.at("localhostProfile").str()},
	}[profile.at("type").str()]
	if spellings != nil && !slices.Contains(spellings, annotation.str()) {
		annotation.errorf(ruleConflict, "%s differs from %s; remove the annotation", annotation, profile.path())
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

func escalation(context *node) {
	allow := context.at("allowPrivilegeEscalation")
	if allow.value != false {
		return
	}
	admin := slices.ContainsFunc(context.at("capabilities", "add").items(), func(n *node) bool { return n.str() == "CAP_SYS_ADMIN" })
	if admin || context.at("privileged").isTrue() {
		allow.errorf(ruleConflict, "a container that is privileged or adds CAP_SYS_ADMIN can always escalate; remove one of the two")
	}
}
