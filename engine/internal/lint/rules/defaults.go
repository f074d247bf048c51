package rules

import (
	"cmp"
	"maps"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
)

// WithDefaults returns a copy of a normalised body as the server shows it to admission policies: with its defaults,
// with quantities in their canonical form, without the fields behind a closed feature gate, and without the empty values
// that the server cannot tell from missing ones.
func (v *Validator) WithDefaults(ref object.Ref, body map[string]any) map[string]any {
	body = runtime.DeepCopyJSON(body)
	if t := v.catalog.Lookup(ref.APIVersion + "." + ref.Kind); t != nil {
		v.fill(t, body)
	} else if version := v.customVersion(ref); version != nil {
		if compiled, err := version.compiled(); err == nil {
			defaulting.Default(body, compiled.structural)
		}
	}
	return body
}

// tree is a struct of an object, as decoded from JSON.
type tree = map[string]any

func (v *Validator) fill(t *schema.Type, value any) any {
	switch t.Shape {
	case schema.Struct:
		if value, ok := value.(tree); ok {
			v.fillStruct(t, value)
		}
	case schema.List:
		items, _ := value.([]any)
		for i, item := range items {
			items[i] = v.fill(t.Elem, item)
		}
	case schema.Map:
		entries, _ := value.(tree)
		for key, entry := range entries {
			entries[key] = v.fill(t.Elem, entry)
		}
	case schema.Quantity:
		if quantity, ok := detached(value).quantity(); ok {
			return quantity.String()
		}
	}
	return value
}

func (v *Validator) fillStruct(t *schema.Type, s tree) {
	for key, g := range v.gates[t.Name] {
		if g.isOff(v.minor) {
			delete(s, key)
		}
	}
	for _, member := range t.Members {
		switch value, isSet := s[member.Name]; {
		case member.Pointer || !member.In(v.minor):
		case member.Type.Shape == schema.Struct && !isSet:
			s[member.Name] = tree{}
		case member.Type.Shape != schema.Struct && isSet && !member.Required && detached(value).empty():
			delete(s, member.Name)
		}
	}
	setMissing(s, fixedDefaults()[t.Name])
	derivedDefaults(t.Name, s)
	for key, value := range s {
		if member := t.Member(key); member != nil {
			s[key] = v.fill(member.Type, value)
		}
	}
}

func setMissing(s, defaults tree) {
	for key, value := range defaults {
		if s[key] == nil {
			s[key] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// fixedDefaults holds, by type, the defaults that depend on no other field.
var fixedDefaults = sync.OnceValue(func() map[string]tree {
	rbd := tree{"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}
	tcp, fileMode, one, history := tree{"protocol": "TCP"}, tree{"defaultMode": int64(0o644)}, int64(1), int64(10)
	rolling, autoscaler := tree{"type": "RollingUpdate"}, tree{"minReplicas": one}
	webhook := tree{
		"failurePolicy": "Fail", "matchPolicy": "Equivalent", "namespaceSelector": tree{}, "objectSelector": tree{}, "timeoutSeconds": int64(10),
	}
	return map[string]tree{
		"v1.PodSpec": {
			"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
			"securityContext": tree{}, "terminationGracePeriodSeconds": int64(30),
		},
		"v1.Container":                     {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"},
		"v1.Probe":                         {"timeoutSeconds": one, "periodSeconds": int64(10), "successThreshold": one, "failureThreshold": int64(3)},
		"v1.HTTPGetAction":                 {"path": "/", "scheme": "HTTP"},
		"v1.GRPCAction":                    {"service": ""},
		"v1.ObjectFieldSelector":           {"apiVersion": "v1"},
		"v1.ResourceFieldSelector":         {"divisor": "0"},
		"v1.HostPathVolumeSource":          {"type": ""},
		"v1.ServiceAccountTokenProjection": {"expirationSeconds": int64(3600)},

		"v1.ContainerPort": tcp, "v1.ServicePort": tcp, "v1.EndpointPort": tcp, "networking.k8s.io/v1.NetworkPolicyPort": tcp,
		"v1.SecretVolumeSource": fileMode, "v1.ConfigMapVolumeSource": fileMode,
		"v1.DownwardAPIVolumeSource": fileMode, "v1.ProjectedVolumeSource": fileMode,

		"v1.Secret":                      {"type": "Opaque"},
		"v1.ServiceSpec":                 {"type": "ClusterIP", "sessionAffinity": "None"},
		"v1.PersistentVolumeSpec":        {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
		"v1.PersistentVolumeClaimSpec":   {"volumeMode": "Filesystem"},
		"v1.ReplicationControllerSpec":   {"replicas": one},
		"storage.k8s.io/v1.StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},

		"apps/v1.DeploymentSpec":          {"replicas": one, "revisionHistoryLimit": history, "progressDeadlineSeconds": int64(600)},
		"apps/v1.DeploymentStrategy":      rolling,
		"apps/v1.RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
		"apps/v1.DaemonSetSpec":           {"revisionHistoryLimit": history},
		"apps/v1.DaemonSetUpdateStrategy": rolling,
		"apps/v1.RollingUpdateDaemonSet":  {"maxSurge": int64(0), "maxUnavailable": one},
		"apps/v1.ReplicaSetSpec":          {"replicas": one},
		"apps/v1.StatefulSetSpec": {
			"replicas": one, "revisionHistoryLimit": history, "podManagementPolicy": "OrderedReady", "serviceName": "",
			"persistentVolumeClaimRetentionPolicy": tree{},
		},
		"apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
		"apps/v1.RollingUpdateStatefulSetStrategy":                {"partition": int64(0)},
		"batch/v1.CronJobSpec": {
			"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": one,
		},
		"autoscaling/v1.HorizontalPodAutoscalerSpec": autoscaler,
		"autoscaling/v2.HorizontalPodAutoscalerSpec": autoscaler,

		"storage.k8s.io/v1.CSIDriverSpec": {
			"attachRequired": true, "podInfoOnMount": false, "storageCapacity": false, "requiresRepublish": false, "seLinuxMount": false,
			"preventPodSchedulingIfMissing": false, "fsGroupPolicy": "ReadWriteOnceWithFSType", "volumeLifecycleModes": []any{"Persistent"},
		},
		"v1.ISCSIVolumeSource":                                 {"iscsiInterface": "default"},
		"v1.ISCSIPersistentVolumeSource":                       {"iscsiInterface": "default"},
		"v1.AzureDiskVolumeSource":                             {"fsType": "ext4", "readOnly": false},
		"v1.RBDVolumeSource":                                   rbd,
		"v1.RBDPersistentVolumeSource":                         rbd,
		"v1.PersistentVolumeClaimVolumeSource":                 {"claimName": ""},
		"v1.PersistentVolumeClaim":                             {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},
		"discovery.k8s.io/v1.EndpointPort":                     {"name": "", "protocol": "TCP"},
		"networking.k8s.io/v1.IngressClassParametersReference": {"scope": "Cluster"},
		"flowcontrol.apiserver.k8s.io/v1.FlowSchemaSpec":       {"matchingPrecedence": int64(1000)},
		"apiregistration.k8s.io/v1.ServiceReference":           {"port": int64(443)},
		resourceV1 + "DeviceToleration":                        {"operator": "Equal"},

		rbacGroup + "/v1.RoleRef":            {"apiGroup": rbacGroup},
		"scheduling.k8s.io/v1.PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
		admissionV1 + "ValidatingWebhook":    webhook,
		admissionV1 + "MutatingWebhook":      webhook,
		admissionV1 + "RuleWithOperations":   {"scope": "*"},
		admissionV1 + "ServiceReference":     {"port": int64(443)},
	}
})

// derivedDefaults fills in the defaults that depend on other fields.
func derivedDefaults(typeName string, s tree) {
	n := detached(s)
	switch typeName {
	case "v1.Pod":
		podDefaults(n.at("spec"))
	case "v1.PodSpec":
		if account := cmp.Or(n.at("serviceAccountName").str(), n.at("serviceAccount").str()); account != "" {
			s["serviceAccountName"], s["serviceAccount"] = account, account
		}
	case "v1.Container":
		setMissing(s, tree{"imagePullPolicy": pullPolicy(n.at("image").str())})
	case "v1.Volume":
		if len(n.keysExcept("name")) == 0 {
			s["emptyDir"] = tree{}
		}
	case "v1.ServicePort":
		if n.at("targetPort").empty() {
			s["targetPort"] = s["port"]
		}
	case "v1.ServiceSpec":
		serviceDefaults(s)
	case "apps/v1.DeploymentStrategy", "apps/v1.DaemonSetUpdateStrategy":
		if s["type"] == "RollingUpdate" {
			setMissing(s, tree{"rollingUpdate": tree{}})
		}
	case "apps/v1.StatefulSetUpdateStrategy":
		if s["type"] == nil {
			setMissing(s, tree{"type": "RollingUpdate", "rollingUpdate": tree{}})
		}
	case resourceV1 + "ExactDeviceRequest", resourceV1 + "DeviceSubRequest":
		if s["allocationMode"] != "All" {
			setMissing(s, tree{"allocationMode": "ExactCount", "count": int64(1)})
		}
	case admissionV1 + "MutatingWebhook":
		setMissing(s, tree{"reinvocationPolicy": "Never"})
	case "batch/v1.Job":
		jobDefaults(n)
	case "networking.k8s.io/v1.NetworkPolicySpec":
		types := []any{"Ingress"}
		if n.has("egress") {
			types = append(types, "Egress")
		}
		setMissing(s, tree{"policyTypes": types})
	case rbacGroup + "/v1.Subject":
		if s["kind"] != "ServiceAccount" {
			setMissing(s, tree{"apiGroup": rbacGroup})
		}
	}
}

func pullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	if _, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":"); tag == "latest" || !hasTag && !hasDigest {
		return "Always"
	}
	return "IfNotPresent"
}

func podDefaults(pod *node) {
	if pod.fields() == nil {
		return
	}
	setMissing(pod.fields(), tree{"enableServiceLinks": true})
	if pod.at("serviceAccountName").empty() && pod.at("serviceAccount").empty() {
		pod.fields()["serviceAccountName"] = "default"
	}
	for _, container := range containersOf(pod) {
		if resources := container.at("resources"); resources.at("limits").fields() != nil {
			requests := maps.Clone(resources.at("limits").fields())
			maps.Copy(requests, resources.at("requests").fields())
			resources.fields()["requests"] = requests
		}
		for _, port := range container.at("ports").items() {
			if pod.at("hostNetwork").isTrue() && port.at("hostPort").empty() && port.has("containerPort") {
				port.fields()["hostPort"] = port.at("containerPort").value
			}
		}
	}
}

func serviceDefaults(spec tree) {
	if spec["type"] != "ExternalName" {
		setMissing(spec, tree{"internalTrafficPolicy": "Cluster"})
	}
	if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" || spec["type"] == "ClusterIP" && spec["externalIPs"] != nil {
		setMissing(spec, tree{"externalTrafficPolicy": "Cluster"})
	}
	if spec["type"] == "LoadBalancer" {
		setMissing(spec, tree{"allocateLoadBalancerNodePorts": true})
	}
	if spec["sessionAffinity"] == "ClientIP" {
		setMissing(spec, tree{"sessionAffinityConfig": tree{"clientIP": tree{"timeoutSeconds": int64(10800)}}})
	} else {
		delete(spec, "sessionAffinityConfig")
	}
}

func jobDefaults(job *node) {
	spec := job.at("spec")
	if spec.fields() == nil {
		return
	}
	defaults := tree{
		"parallelism": int64(1), "backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false,
		"manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
	}
	if !spec.has("parallelism") {
		defaults["completions"] = int64(1)
	}
	if spec.has("backoffLimitPerIndex") {
		defaults["backoffLimit"] = int64(1<<31 - 1)
	}
	if spec.has("podFailurePolicy") {
		defaults["podReplacementPolicy"] = "Failed"
	}
	setMissing(spec.fields(), defaults)
	if labels := spec.at("template", "metadata", "labels"); labels.set() && job.at("metadata", "labels").empty() && job.at("metadata").fields() != nil {
		job.at("metadata").fields()["labels"] = maps.Clone(labels.fields())
	}
}
