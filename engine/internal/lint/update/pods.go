package update

import (
	"maps"
	"slices"
	"strings"
)

func job(c *change) {
	c.immutable("spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy")
	c.immutableOnceSet("spec.selector")
	// The server keeps the count that it once filled in.
	elastic := c.new("spec.completionMode") == "Indexed" && c.minor >= 27 && same(c.new("spec.completions"), c.new("spec.parallelism"))
	if !elastic {
		c.immutable("spec.completions")
	}
	// Until a suspended Job has started, a queue may still decide where its pods go.
	if c.old("spec.suspend") == true {
		c.disregard("spec.template.metadata", "labels", "annotations")
		c.disregard("spec.template.spec", "nodeSelector", "tolerations", "schedulingGates")
		disregardNodeAffinity(c, "spec.template.spec")
		if c.minor >= 36 {
			disregardInContainers(c, "spec.template.spec", "resources")
		}
	}
	disregardWhatTheServerUndoes(c, "spec.template.spec")
	c.immutable("spec.template")
}

func pod(c *change) {
	disregardInContainers(c, "spec", "image")
	isProfile := func(key string) bool {
		return strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/")
	}
	profiles := func(annotations any) map[string]any {
		profiles := maps.Clone(fields(annotations))
		maps.DeleteFunc(profiles, func(key string, _ any) bool { return !isProfile(key) })
		return profiles
	}
	if !maps.EqualFunc(profiles(c.old("metadata.annotations")), profiles(c.new("metadata.annotations")), same) {
		c.refuse("metadata.annotations", "must keep its AppArmor profiles")
	}
	const deadline = "spec.activeDeadlineSeconds"
	before, wasSet := c.old(deadline).(int64)
	if after, isSet := c.new(deadline).(int64); wasSet && (!isSet || after > before) {
		c.refuse(deadline, "can only shrink")
	}
	for _, toleration := range slices.Concat(items(c.old("spec.tolerations")), items(c.new("spec.tolerations"))) {
		delete(fields(toleration), "tolerationSeconds")
	}
	// Admission puts these two back.
	defaults := []any{
		map[string]any{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"},
		map[string]any{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"},
	}
	if !includes(append(defaults, items(c.new("spec.tolerations"))...), c.old("spec.tolerations")) {
		c.refuse("spec.tolerations", "can only gain items")
	}
	if !includes(c.old("spec.schedulingGates"), c.new("spec.schedulingGates")) {
		c.refuse("spec.schedulingGates", "can only lose items")
	}
	// While a gate holds a pod back, its choice of nodes may narrow.
	if !isEmpty(c.old("spec.schedulingGates")) {
		maps.DeleteFunc(fields(c.new("spec.nodeSelector")), func(key string, _ any) bool { return fields(c.old("spec.nodeSelector"))[key] == nil })
		if c.old("spec.nodeSelector") == nil {
			c.disregard("spec", "nodeSelector")
		}
		disregardNodeAffinity(c, "spec")
	}
	disregardWhatTheServerUndoes(c, "spec")
	c.immutableExcept("spec", "activeDeadlineSeconds", "tolerations", "schedulingGates")
}

func disregardWhatTheServerUndoes(c *change, podSpec string) {
	// Until 1.35 only an init container keeps its restartPolicy.
	if c.minor < 35 {
		for _, container := range slices.Concat(items(c.old(podSpec+".containers")), items(c.new(podSpec+".containers"))) {
			delete(fields(container), "restartPolicy")
		}
	}
	// The server has copied the account into a second field, from where it comes back.
	if isEmpty(get(c.writtenAfter, podSpec+".serviceAccountName")) && isEmpty(get(c.writtenAfter, podSpec+".serviceAccount")) {
		c.disregard(podSpec, "serviceAccountName", "serviceAccount")
	}
}

func disregardInContainers(c *change, podSpec, key string) {
	for _, list := range []string{podSpec + ".containers", podSpec + ".initContainers"} {
		for _, container := range slices.Concat(items(c.old(list)), items(c.new(list))) {
			delete(fields(container), key)
		}
	}
}

func disregardNodeAffinity(c *change, podSpec string) {
	c.disregard(podSpec+".affinity", "nodeAffinity")
	if len(fields(c.old(podSpec+".affinity")))+len(fields(c.new(podSpec+".affinity"))) == 0 {
		c.disregard(podSpec, "affinity")
	}
}
