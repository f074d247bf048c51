package rules

import (
	"fmt"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
)

// gate is a feature gate, and the first minor version that has it on by default. That is 0 if none has yet.
type gate struct {
	name    string
	onSince int
}

func (g gate) isOff(minor int) bool { return g.onSince == 0 || minor < g.onSince }

// gateTable holds, by the name of their type, the fields and enum values that need a feature gate.
type gateTable map[string]map[string]gate

func newGateTable() gateTable {
	const resource = "resource.k8s.io/v1."
	type members = map[string]gate
	var (
		fileOwners     = gate{"AtomicWriteVolumeUserFields", 0}
		attributeClass = gate{"VolumeAttributesClass", 34}
		devices        = gate{"DynamicResourceAllocation", 34}
		affinityKeys   = gate{"MatchLabelKeysInPodAffinity", 31}
		comparisons    = gate{"TaintTolerationComparisonOperators", 0}
		election       = gate{"CoordinatedLeaderElection", 0}
		taints         = gate{"DRADeviceTaints", 36}
		capacity       = gate{"DRAConsumableCapacity", 36}
		partitions     = gate{"DRAPartitionableDevices", 36}
		binding        = gate{"DRADeviceBindingConditions", 36}
		lists          = gate{"DRAListTypeAttributes", 0}
		allocatable    = gate{"DRANodeAllocatableResources", 0}
		workloads      = gate{"GenericWorkload", 0}
	)
	user, defaultUser := members{"user": fileOwners}, members{"defaultUser": fileOwners}
	request := members{"capacity": capacity, "derivedAttributes": {"DRADerivedAttributes", 0}}
	return gateTable{
		"v1.PodSpec": {
			"hostnameOverride": {"HostnameOverride", 35}, "resources": {"PodLevelResources", 34}, "resourceClaims": devices,
			"hostUsers": {"UserNamespacesSupport", 33}, "schedulingGroup": workloads, "workloadRef": workloads,
			"evictionResponders": {"EvictionRequestAPI", 0},
		},
		"v1.PodSecurityContext": {
			"supplementalGroupsPolicy": {"SupplementalGroupsPolicy", 33}, "seLinuxChangePolicy": {"SELinuxChangePolicy", 33},
		},
		"v1.PodAffinityTerm":      {"matchLabelKeys": affinityKeys, "mismatchLabelKeys": affinityKeys},
		"v1.TolerationOperator":   {"Lt": comparisons, "Gt": comparisons},
		"v1.Container":            {"resizePolicy": {"InPlacePodVerticalScaling", 33}, "restartPolicyRules": restartRulesGate()},
		"v1.ResourceRequirements": {"claims": devices},
		"v1.SecurityContext":      {"procMount": {"ProcMountType", 33}},
		"v1.EnvVarSource":         {"fileKeyRef": {"EnvFiles", 35}},
		"v1.Lifecycle":            {"stopSignal": {"ContainerStopSignals", 0}},
		"v1.GRPCAction":           {"mode": {"GRPCContainerProbeTLS", 0}},
		"v1.HTTPGetAction":        {"protocol": {"H2CContainerProbe", 0}},

		"v1.Volume":               {"image": {"ImageVolume", 35}},
		"v1.VolumeMount":          {"recursiveReadOnly": {"RecursiveReadOnlyMounts", 31}, "bindMountOptions": {"VolumeBindMountOptions", 0}},
		"v1.VolumeProjection":     {"clusterTrustBundle": {"ClusterTrustBundleProjection", 37}, "podCertificate": {"PodCertificateRequest", 37}},
		"v1.EmptyDirVolumeSource": {"mode": {"EmptyDirVolumeMode", 0}},

		"v1.KeyToPath": user, "v1.DownwardAPIVolumeFile": user, "v1.ServiceAccountTokenProjection": user,
		"v1.ClusterTrustBundleProjection": user, "v1.PodCertificateProjection": user,
		"v1.ConfigMapVolumeSource": defaultUser, "v1.SecretVolumeSource": defaultUser,
		"v1.DownwardAPIVolumeSource": defaultUser, "v1.ProjectedVolumeSource": defaultUser,

		"v1.PersistentVolumeSpec":      {"volumeAttributesClassName": attributeClass},
		"v1.PersistentVolumeClaimSpec": {"volumeAttributesClassName": attributeClass},
		"v1.TypedObjectReference":      {"namespace": {"CrossNamespaceVolumeDataSource", 0}},
		"storage.k8s.io/v1.CSIDriverSpec": {
			"nodeAllocatableUpdatePeriodSeconds": {"MutableCSINodeAllocatableCount", 35}, "preventPodSchedulingIfMissing": {"VolumeLimitScaling", 37},
		},

		"v1.NodeSpec": {"podPreemptionPolicy": {"InPlacePodVerticalScalingSchedulerPreemption", 0}},
		"apps/v1.RollingUpdateStatefulSetStrategy": {"maxUnavailable": {"MaxUnavailableStatefulSet", 37}},
		"apps/v1.StatefulSetUpdateStrategyType":    {"Recreate": {"StatefulSetRecreateStrategy", 0}},
		"autoscaling/v2.HPAScalingRules":           {"tolerance": {"HPAConfigurableTolerance", 35}},
		"batch/v1.JobSpec":                         {"managedBy": {"JobManagedBy", 32}, "scheduling": {"WorkloadWithJob", 0}},
		"coordination.k8s.io/v1.LeaseSpec":         {"strategy": election, "preferredHolder": election},
		"discovery.k8s.io/v1.EndpointHints":        {"forNodes": {"PreferSameTrafficDistribution", 34}},

		resource + "ExactDeviceRequest":       request,
		resource + "DeviceSubRequest":         request,
		resource + "DeviceConstraint":         {"distinctAttribute": capacity},
		resource + "DeviceClassSpec":          {"extendedResourceName": {"DRAExtendedResource", 36}},
		resource + "DeviceCapacity":           {"requestPolicy": capacity},
		resource + "DeviceAttribute":          {"bools": lists, "ints": lists, "strings": lists, "versions": lists},
		resource + "DeviceCounterConsumption": {"compatibilityGroups": {"DRADeviceCompatibilityGroups", 0}},
		resource + "ResourceSliceSpec": {
			"sharedCounters": partitions, "perDeviceNodeSelection": partitions,
			"partitionTypeAttribute": {"DRAPartitionableDevicesType", 0}, "skipNodeOperations": {"DRAOptionalNodeOperations", 0},
		},
		resource + "Device": {
			"taints": taints, "allowMultipleAllocations": capacity,
			"consumesCounters": partitions, "nodeName": partitions, "nodeSelector": partitions, "allNodes": partitions,
			"bindsToNode": binding, "bindingConditions": binding, "bindingFailureConditions": binding,
			"nodeAllocatableResources": allocatable, "nodeAllocatableResourceMappings": allocatable,
		},
	}
}

func restartRulesGate() gate { return gate{"ContainerRestartRules", 35} }

// closedGate returns the gate that keeps a default cluster of the target version from using a member of a type.
func (v *Validator) closedGate(t *schema.Type, member string) (gate, bool) {
	if t == nil {
		return gate{}, false
	}
	g, gated := v.gates[t.Name][member]
	return g, gated && g.isOff(v.minor)
}

// drops reports whether a default cluster drops this field of the struct.
func (n *node) drops(field string) bool {
	_, closed := n.closedGate(n.described, field)
	return closed
}

func (n *node) describeGate(g gate) string {
	return fmt.Sprintf("the feature gate %s, which Kubernetes 1.%d has off by default", g.name, n.minor)
}

func (n *node) warnDropped(g gate) {
	n.warnf(ruleGate, "the server drops %s without %s; check that the cluster has it on", n.key, n.describeGate(g))
}

// needsGate reports a value that the server refuses while a gate is off.
func (n *node) needsGate(g gate) { n.needsGateFor(n.String(), g) }

func (n *node) needsGateFor(what string, g gate) {
	if g.isOff(n.minor) && !n.explained() {
		n.mark(false)
		n.add(n.unknown(), ruleGate, "%s needs %s; change it, or turn this rule off if the cluster has the gate on", what, n.describeGate(g))
	}
}

// withoutVerdict runs checks on a part that the server decodes and then drops, so that what they find only warns.
func (n *node) withoutVerdict(check func()) {
	was := n.unread
	n.unread = true
	check()
	n.unread = was
}

// keepsOneOf reports a struct that needs one of some fields, where the server drops the only one that it has.
func (n *node) keepsOneOf(chosen []string) {
	if len(chosen) != 1 {
		return
	}
	if g, closed := n.closedGate(n.described, chosen[0]); closed {
		n.needsGateFor(chosen[0], g)
	}
}
