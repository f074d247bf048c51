package kinds

import "strings"

// PodSpecPath leads from the top of a built-in workload to its pod spec. It is nil for any other kind.
func PodSpecPath(group, kind string) []string {
	switch (key{group, kind}) {
	case key{"", "Pod"}:
		return []string{"spec"}
	case key{"", "PodTemplate"}:
		return []string{"template", "spec"}
	case key{"batch", "CronJob"}:
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	case key{"", "ReplicationController"}, key{"batch", "Job"},
		key{"apps", "Deployment"}, key{"apps", "DaemonSet"}, key{"apps", "ReplicaSet"}, key{"apps", "StatefulSet"},
		key{"extensions", "Deployment"}, key{"extensions", "DaemonSet"}, key{"extensions", "ReplicaSet"}:
		return []string{"spec", "template", "spec"}
	}
	return nil
}

// EveryItem is the step of a path that stands for all the items of a list.
const EveryItem = "#"

// Reference is a place in a pod spec that names an object of the pod's namespace.
type Reference struct {
	Kind string
	Path []string
}

// ConfigReferences are the places that name the ConfigMaps and Secrets whose content reaches a pod's containers.
var ConfigReferences = []Reference{
	reference("ConfigMap", "containers.#.env.#.valueFrom.configMapKeyRef.name"),
	reference("ConfigMap", "containers.#.envFrom.#.configMapRef.name"),
	reference("ConfigMap", "initContainers.#.env.#.valueFrom.configMapKeyRef.name"),
	reference("ConfigMap", "initContainers.#.envFrom.#.configMapRef.name"),
	reference("ConfigMap", "volumes.#.configMap.name"),
	reference("ConfigMap", "volumes.#.projected.sources.#.configMap.name"),
	reference("Secret", "containers.#.env.#.valueFrom.secretKeyRef.name"),
	reference("Secret", "containers.#.envFrom.#.secretRef.name"),
	reference("Secret", "initContainers.#.env.#.valueFrom.secretKeyRef.name"),
	reference("Secret", "initContainers.#.envFrom.#.secretRef.name"),
	reference("Secret", "volumes.#.secret.secretName"),
	reference("Secret", "volumes.#.projected.sources.#.secret.name"),
}

// NeededReferences adds the pull secrets, which a pod needs but never sees.
var NeededReferences = append([]Reference{reference("Secret", "imagePullSecrets.#.name")}, ConfigReferences...)

func reference(kind, path string) Reference { return Reference{kind, strings.Split(path, ".")} }
