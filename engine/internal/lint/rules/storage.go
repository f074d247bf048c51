package rules

import (
	"fmt"
	"path"
	"slices"
)

func storageRules() ruleTable {
	const v1 = "storage.k8s.io/v1."
	parameters := all(atMostEntries(512), eachKey(notEmpty))
	return ruleTable{
		"v1.PersistentVolumeClaim":         {whole: requires("spec")},
		"v1.PersistentVolumeClaimTemplate": {"metadata": onlyLabelsAndAnnotations},
		"v1.PersistentVolumeClaimSpec":     {"volumeAttributesClassName": unlessEmpty(dnsSubdomain), whole: all(claim, dataSources)},
		"v1.PersistentVolume":              {whole: requires("spec")},
		"v1.PersistentVolumeSpec": {
			"storageClassName":          dnsSubdomain,
			"volumeAttributesClassName": all(dnsSubdomain, func(n *node) { n.parent.at("csi").requireWhen("with " + n.key) }),
			whole:                       all(accessModes, persistentVolume),
		},
		"v1.VolumeNodeAffinity":               {whole: requires("required")},
		"v1.LocalVolumeSource":                {"path": noBacksteps},
		"v1.TopologySelectorTerm":             {"matchLabelExpressions": keyedBy("key"), whole: requires("matchLabelExpressions")},
		"v1.TopologySelectorLabelRequirement": {"key": labelKey, "values": noRepeats},

		v1 + "StorageClass": {
			"provisioner": anyCase(labelKey), "parameters": parameters, "reclaimPolicy": unlessEmpty(oneOf("Delete", "Retain")),
			"allowedTopologies": func(n *node) {
				distinctBy("the same requirements", n.items(), func(term *node) string { return fmt.Sprint(term.at("matchLabelExpressions").value) })
			},
		},
		v1 + "VolumeAttributesClass": {"driverName": anyCase(labelKey), "parameters": parameters, whole: requires("parameters")},
		v1 + "CSIDriverSpec": {
			"fsGroupPolicy": oneOf("ReadWriteOnceWithFSType", "File", "None"), "tokenRequests": keyedBy("audience"),
			"volumeLifecycleModes": each(oneOf("Persistent", "Ephemeral")), "nodeAllocatableUpdatePeriodSeconds": atLeast(10),
			"serviceAccountTokenInSecrets": func(n *node) { n.parent.at("tokenRequests").requireWhen("with " + n.key) },
		},
		v1 + "TokenRequest":           {"expirationSeconds": tokenLifetime},
		v1 + "CSINodeDriver":          {"name": driverName, "nodeID": atMostBytes(256), "topologyKeys": all(each(labelKey), noRepeats)},
		v1 + "VolumeNodeResources":    {"count": nonNegative},
		v1 + "CSIStorageCapacity":     {"storageClassName": dnsSubdomain, "capacity": nonNegativeQuantity},
		v1 + "VolumeAttachmentSpec":   {"attacher": driverName, "nodeName": dnsSubdomain},
		v1 + "VolumeAttachmentSource": {"persistentVolumeName": dnsSubdomain, whole: exactlyOne("persistentVolumeName", "inlineVolumeSpec")},
	}
}

func tokenLifetime(n *node) { between(600, 1<<32)(n) }

func claim(spec *node) {
	accessModes(spec)
	unlessEmpty(dnsSubdomain)(spec.at("storageClassName"))
	size(spec.at("resources", "requests", "storage"))
}

func dataSources(spec *node) {
	source, ref := spec.at("dataSource"), spec.at("dataSourceRef")
	if !ref.at("namespace").empty() {
		return // without the feature gate, the server drops the whole reference
	}
	identity := func(n *node) string { return n.at("apiGroup").str() + "/" + n.at("kind").str() }
	isKnown := identity(source) == "/PersistentVolumeClaim" || identity(source) == "snapshot.storage.k8s.io/VolumeSnapshot"
	// From a claim, though not from a template, the server drops a lone dataSource of any other kind.
	if source.set() && (isKnown || ref.set() || spec.id.Kind != "PersistentVolumeClaim") {
		dataSource(source)
	}
	ref.ifSet(dataSource)
	if source.set() && ref.set() && (identity(source) != identity(ref) || source.at("name").str() != ref.at("name").str()) {
		source.errorf(ruleConflict, "dataSource differs from dataSourceRef; keep one")
	}
}

func dataSource(source *node) {
	requires("kind", "name")(source)
	if source.at("kind").str() != "PersistentVolumeClaim" {
		source.at("apiGroup").requireWhen("unless the kind is PersistentVolumeClaim")
	}
	unlessEmpty(dnsSubdomain)(source.at("apiGroup"))
}

func persistentVolume(spec *node) {
	if spec.key == "inlineVolumeSpec" {
		inlineVolume(spec)
	} else {
		size(spec.at("capacity", "storage"))
		eachKey(oneOf("storage"))(spec.at("capacity"))
	}
	sources := spec.keysExcept("accessModes", "capacity", "claimRef", "mountOptions", "nodeAffinity",
		"persistentVolumeReclaimPolicy", "storageClassName", "volumeAttributesClassName", "volumeMode")
	if spec.at("flexVolume").set() && slices.ContainsFunc(spec.chosen(sources), toleratesFlexVolume) {
		spec.at("flexVolume").warnf(ruleConflict, "the volume has a second source, and a node can mount only one; keep one")
		sources = slices.DeleteFunc(sources, func(source string) bool { return source == "flexVolume" })
	}
	atMostOne(sources...)(spec)
	if len(sources) == 0 {
		spec.errorf(ruleRequired, "the volume has no source; add one, such as csi, nfs or local")
	}
	if spec.at("local").set() {
		spec.at("nodeAffinity").requireWhen("for a local volume")
	}
	if policy := spec.at("persistentVolumeReclaimPolicy"); policy.str() == "Recycle" && path.Clean(spec.at("hostPath", "path").str()) == "/" {
		policy.errorf(ruleConflict, "Recycle would empty the node's whole disk; use Retain")
	}
}

// The server counts sources in a fixed order, and does not ask whether one came before flexVolume.
func toleratesFlexVolume(source string) bool {
	return slices.Contains([]string{"hostPath", "gcePersistentDisk", "awsElasticBlockStore", "glusterfs", "flocker", "nfs",
		"rbd", "quobyte", "cephfs", "iscsi", "cinder", "fc"}, source)
}

func inlineVolume(spec *node) {
	present("csi")(spec)
	spec.forbidFields("in an inline volume", "claimRef", "nodeAffinity", "storageClassName")
	unlessEmpty(forbidden("in an inline volume"))(spec.at("capacity"))
	unlessEmpty(oneOf("Retain"))(spec.at("persistentVolumeReclaimPolicy"))
	unlessEmpty(oneOf("Filesystem"))(spec.at("volumeMode"))
}

func size(storage *node) {
	positiveQuantity(storage)
	if !storage.set() {
		storage.errorf(ruleRequired, "the size is required; add it, such as storage: 10Gi")
	}
}

func accessModes(spec *node) {
	modes := spec.at("accessModes")
	modes.require()
	exclusive := func(mode *node) bool { return mode.str() == "ReadWriteOncePod" }
	if items := modes.items(); slices.ContainsFunc(items, exclusive) && len(slices.DeleteFunc(items, exclusive)) > 0 {
		modes.errorf(ruleConflict, "ReadWriteOncePod excludes the other modes; keep it or them")
	}
}
