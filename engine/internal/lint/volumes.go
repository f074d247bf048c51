package lint

import (
	"slices"
	"strings"
)

func volumeRules() ruleTable {
	return ruleTable{
		"v1.Volume":                  {"name": dnsLabel, whole: func(n *node) { atMostOne(n.keysExcept("name")...)(n) }},
		"v1.ConfigMapVolumeSource":   {"defaultMode": fileMode, whole: requires("name")},
		"v1.SecretVolumeSource":      {"defaultMode": fileMode, whole: requires("secretName")},
		"v1.DownwardAPIVolumeSource": {"defaultMode": fileMode},
		"v1.KeyToPath":               {"mode": fileMode, "path": fileInVolume},
		"v1.DownwardAPIVolumeFile": {
			"mode": fileMode, "path": fileInVolume, "fieldRef": podField("metadata.labels", "metadata.annotations"),
			"resourceFieldRef": requires("containerName"),
			whole:              exactlyOne("fieldRef", "resourceFieldRef"),
		},
		"v1.EmptyDirVolumeSource":          {"sizeLimit": nonNegativeQuantity},
		"v1.HostPathVolumeSource":          {"path": noBacksteps},
		"v1.NFSVolumeSource":               {"path": absolutePath},
		"v1.CSIVolumeSource":               {"driver": driverName},
		"v1.EphemeralVolumeSource":         {whole: requires("volumeClaimTemplate")},
		"v1.ProjectedVolumeSource":         {"defaultMode": fileMode, "sources": projectedPaths},
		"v1.VolumeProjection":              {whole: func(n *node) { atMostOne(n.keysExcept()...)(n) }},
		"v1.ConfigMapProjection":           {whole: requires("name")},
		"v1.SecretProjection":              {whole: requires("name")},
		"v1.ServiceAccountTokenProjection": {"expirationSeconds": between(600, 1<<32)},
	}
}

// replacedByClaim reports whether a StatefulSet's claim template takes the volume's place, so that no rule applies to it.
func replacedByClaim(volume *node) bool {
	if volume.id.Kind != "StatefulSet" {
		return false
	}
	spec := volume.parent.parent.parent.parent
	return slices.ContainsFunc(spec.at("volumeClaimTemplates").pluck("metadata", "name"), func(name *node) bool {
		return name.str() == volume.at("name").str()
	})
}

func fileMode(n *node) {
	if n.int() < 0 || n.int() > 0o777 {
		n.errorf(ruleRange, "%s is not a file mode; write it in octal with a leading zero, from 0000 to 0777", n)
	}
}

func fileInVolume(n *node) {
	if relativePath(n); strings.HasPrefix(n.str(), "..") {
		n.errorf(ruleValue, "%s starts with '..'; choose another name", n)
	}
}

func driverName(n *node) {
	dnsSubdomain(n.parent.child(n.key, strings.ToLower(n.str())))
}

func projectedPaths(sources *node) {
	var paths []*node
	for _, source := range sources.items() {
		for _, projection := range source.entries() {
			paths = append(paths, projection.at("items").pluck("path")...)
		}
	}
	distinct("a path in this volume", paths)
}

func storageRules() ruleTable {
	return ruleTable{
		"v1.PersistentVolumeClaim":     {whole: requires("spec")},
		"v1.PersistentVolumeClaimSpec": {whole: claim},
		"v1.PersistentVolume":          {whole: requires("spec")},
		"v1.PersistentVolumeSpec":      {"storageClassName": dnsSubdomain, whole: all(accessModes, persistentVolume)},
		"v1.VolumeNodeAffinity":        {whole: requires("required")},
		"v1.LocalVolumeSource":         {"path": noBacksteps},
		"v1.CSIPersistentVolumeSource": {"driver": driverName},
		"storage.k8s.io/v1.StorageClass": {
			"provisioner":   func(n *node) { labelKey(n.parent.child(n.key, strings.ToLower(n.str()))) },
			"reclaimPolicy": unlessEmpty(oneOf("Delete", "Retain")),
		},
	}
}

func claim(spec *node) {
	accessModes(spec)
	unlessEmpty(dnsSubdomain)(spec.at("storageClassName"))
	size(spec.at("resources", "requests", "storage"))
	// The server drops a dataSource of any other kind.
	if kind := spec.at("dataSource", "kind").str(); kind == "VolumeSnapshot" || kind == "PersistentVolumeClaim" {
		spec.at("dataSource", "name").require()
	}
}

func size(storage *node) {
	if positiveQuantity(storage); !storage.set() {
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

func persistentVolume(spec *node) {
	size(spec.at("capacity", "storage"))
	sources := spec.keysExcept("accessModes", "capacity", "claimRef", "mountOptions", "nodeAffinity",
		"persistentVolumeReclaimPolicy", "storageClassName", "volumeAttributesClassName", "volumeMode")
	if atMostOne(sources...)(spec); len(sources) == 0 {
		spec.errorf(ruleRequired, "the volume has no source; add one, such as csi, nfs or local")
	}
	if spec.at("local").set() {
		spec.at("nodeAffinity").requireWhen("for a local volume")
	}
}
