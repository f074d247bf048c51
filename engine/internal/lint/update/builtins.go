package update

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

func immutable(fields ...string) func(*change) {
	return func(c *change) { c.immutable(fields...) }
}

// builtins has a check for each built-in kind, as "group/Kind", that has fields which cannot change freely.
var builtins = map[string]func(*change){
	"/ConfigMap":             sealedData,
	"/Node":                  node,
	"/PersistentVolume":      volume,
	"/PersistentVolumeClaim": claim,
	"/Pod":                   pod,
	"/ResourceQuota":         quota,
	"/Secret":                func(c *change) { c.immutable("type"); sealedData(c) },
	"/Service":               service,

	"apiextensions.k8s.io/CustomResourceDefinition": definition,
	"apps/ControllerRevision":                       immutable("data"),
	"apps/DaemonSet":                                immutable("spec.selector"),
	"apps/Deployment":                               immutable("spec.selector"),
	"apps/ReplicaSet":                               immutable("spec.selector"),
	"apps/StatefulSet":                              statefulSet,
	"batch/Job":                                     job,
	"certificates.k8s.io/ClusterTrustBundle":        immutable("spec.signerName"),
	"certificates.k8s.io/PodCertificateRequest":     immutable("spec"),
	"coordination.k8s.io/LeaseCandidate":            immutable("spec.leaseName"),
	"discovery.k8s.io/EndpointSlice":                immutable("addressType"),
	"events.k8s.io/Event":                           func(c *change) { c.immutableExcept("", "apiVersion", "metadata", "series") },
	"networking.k8s.io/IPAddress":                   immutable("spec.parentRef"),
	"networking.k8s.io/IngressClass":                immutable("spec.controller"),
	"networking.k8s.io/ServiceCIDR":                 serviceCIDR,
	"node.k8s.io/RuntimeClass":                      immutable("handler"),
	"rbac.authorization.k8s.io/ClusterRoleBinding":  immutable("roleRef"),
	"rbac.authorization.k8s.io/RoleBinding":         immutable("roleRef"),
	"resource.k8s.io/ResourceClaim":                 immutable("spec"),
	"resource.k8s.io/ResourceClaimTemplate":         immutable("spec"),
	"resource.k8s.io/ResourceSlice":                 immutable("spec.driver", "spec.nodeName", "spec.pool.name"),
	"scheduling.k8s.io/PriorityClass":               immutable("value", "preemptionPolicy"),
	"storage.k8s.io/CSIDriver":                      csiDriver,
	"storage.k8s.io/CSINode":                        csiNode,
	"storage.k8s.io/CSIStorageCapacity":             immutable("nodeTopology", "storageClassName"),
	"storage.k8s.io/StorageClass":                   immutable("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
	"storage.k8s.io/VolumeAttachment":               immutable("spec"),
	"storage.k8s.io/VolumeAttributesClass":          immutable("driverName", "parameters"),
}

// sealedData is for a ConfigMap or a Secret, which can declare itself immutable.
func sealedData(c *change) {
	if c.old("immutable") == true {
		c.immutable("immutable", "data", "binaryData")
	}
}

func node(c *change) {
	// The older, single field wins where the two disagree.
	ranges := func(side map[string]any) any {
		first, list := get(side, "spec.podCIDR"), items(get(side, "spec.podCIDRs"))
		if first != nil && (len(list) == 0 || list[0] != first) {
			return []any{first}
		}
		return get(side, "spec.podCIDRs")
	}
	// Where a manifest drops the one field that it had, the server's copy in the other stays.
	before, after, hadBoth := ranges(c.before), ranges(c.after), c.old("spec.podCIDR") != nil && c.old("spec.podCIDRs") != nil
	if !isEmpty(before) && (hadBoth || !isEmpty(after)) && !same(before, after) {
		c.refuse("spec.podCIDRs", "is immutable")
	}
	c.immutableOnceSet("spec.providerID")
	c.immutable("spec.externalID")
}

func statefulSet(c *change) {
	// The server keeps no type for a claim's template.
	for _, claim := range slices.Concat(items(c.old("spec.volumeClaimTemplates")), items(c.new("spec.volumeClaimTemplates"))) {
		delete(fields(claim), "apiVersion")
		delete(fields(claim), "kind")
	}
	c.immutable("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates")
}

func quota(c *change) {
	if !includes(c.old("spec.scopes"), c.new("spec.scopes")) || !includes(c.new("spec.scopes"), c.old("spec.scopes")) {
		c.immutable("spec.scopes")
	}
}

func service(c *change) {
	if c.old("spec.type") == "ExternalName" || c.new("spec.type") == "ExternalName" {
		return
	}
	address := func(side map[string]any) any {
		if list := items(get(side, "spec.clusterIPs")); len(list) > 0 {
			return list[0]
		}
		return get(side, "spec.clusterIP")
	}
	before, after := address(c.before), address(c.after)
	// A first address may be the one that the server chose, but that is never "None".
	if !isEmpty(after) && before != after && (!isEmpty(before) || after == "None") {
		c.refuse("spec.clusterIP", "is immutable")
	}
	families, newFamilies := items(c.old("spec.ipFamilies")), items(c.new("spec.ipFamilies"))
	if len(families) > 0 && len(newFamilies) > 0 && families[0] != newFamilies[0] && before != "None" {
		c.refuse("spec.ipFamilies", "must keep its first family")
	}
	if c.old("spec.type") == "LoadBalancer" && c.new("spec.type") == "LoadBalancer" {
		c.immutable("spec.loadBalancerClass")
		c.immutableIfGiven("spec.healthCheckNodePort")
	}
}

// claim takes a claim to be bound. Until then its size cannot change either.
func claim(c *change) {
	const size = "spec.resources.requests.storage"
	before, errBefore := resource.ParseQuantity(fmt.Sprint(c.old(size)))
	after, errAfter := resource.ParseQuantity(fmt.Sprint(c.new(size)))
	if errBefore == nil && errAfter == nil && after.Cmp(before) < 0 {
		c.refuse(size, "cannot shrink")
	}
	c.disregard("spec.resources.requests", "storage")
	// The server copies each of these two fields into the other, and keeps the copy when a manifest drops the original.
	source := func(side map[string]any) any {
		if ref := get(side, "spec.dataSourceRef"); ref != nil {
			return ref
		}
		return get(side, "spec.dataSource")
	}
	isElsewhere := func(written map[string]any) bool { return !isEmpty(get(written, "spec.dataSourceRef.namespace")) }
	moved := source(c.before) != nil && isElsewhere(c.writtenBefore) != isElsewhere(c.writtenAfter)
	if source(c.after) != nil && (moved || !same(source(c.before), source(c.after))) {
		c.refuse("spec.dataSource", "is immutable")
	}
	c.immutableExcept("spec", "dataSource", "dataSourceRef", "volumeName", "storageClassName", "volumeAttributesClassName")
	c.immutableOnceSet("spec.volumeName")
	// A first class may be the default one that the server filled in.
	if c.old("spec.storageClassName") != nil && c.old("spec.storageClassName") != c.new("spec.storageClassName") {
		c.refuse("spec.storageClassName", "is immutable")
	}
}

func volume(c *change) {
	if c.old("spec.csi.controllerExpandSecretRef") == nil {
		c.disregard("spec.csi", "controllerExpandSecretRef")
	}
	c.immutableExcept("spec", "accessModes", "capacity", "claimRef", "mountOptions", "nodeAffinity", "persistentVolumeReclaimPolicy",
		"storageClassName", "volumeAttributesClassName")
	c.immutableOnceSet("spec.nodeAffinity")
	if c.old("spec.volumeAttributesClassName") != nil && c.new("spec.volumeAttributesClassName") == nil {
		c.refuse("spec.volumeAttributesClassName", "cannot be removed")
	}
}

func definition(c *change) {
	c.immutable("spec.group", "spec.scope", "spec.names.plural", "spec.names.kind")
	for _, version := range items(c.old("spec.versions")) {
		name := get(version, "name")
		if get(version, "storage") == true && !slices.ContainsFunc(items(c.new("spec.versions")), func(v any) bool { return get(v, "name") == name }) {
			c.refusals = append(c.refusals, Refusal{Field: "spec.versions", Reason: fmt.Sprintf("must keep %v, in which objects are stored", name), Remedy: None})
		}
	}
}

func serviceCIDR(c *change) {
	before, after := items(c.old("spec.cidrs")), items(c.new("spec.cidrs"))
	if len(after) < len(before) || !same(before, after[:len(before)]) {
		c.refuse("spec.cidrs", "can only gain a second range")
	}
}

func csiDriver(c *change) {
	c.immutable("spec.attachRequired", "spec.volumeLifecycleModes")
	if c.minor < 29 {
		c.immutable("spec.fsGroupPolicy", "spec.podInfoOnMount")
	}
}

func csiNode(c *change) {
	for _, before := range items(c.old("spec.drivers")) {
		for i, after := range items(c.new("spec.drivers")) {
			differs := func(key string) bool { return !same(get(before, key), get(after, key)) }
			if !differs("name") && (differs("nodeID") || differs("topologyKeys") || c.minor < 35 && differs("allocatable")) {
				c.refuse(fmt.Sprintf("spec.drivers[%d]", i), "is immutable")
			}
		}
	}
}
