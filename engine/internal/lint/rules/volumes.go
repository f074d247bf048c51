package rules

import (
	"slices"
	"strings"
)

func volumeRules() ruleTable {
	return ruleTable{
		"v1.Volume":                  {"name": dnsLabel, whole: oneSource},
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
		"v1.EphemeralVolumeSource":         {whole: requires("volumeClaimTemplate")},
		"v1.ProjectedVolumeSource":         {"defaultMode": fileMode, "sources": projectedPaths},
		"v1.VolumeProjection":              {whole: func(n *node) { atMostOne(n.keysExcept()...)(n) }},
		"v1.ConfigMapProjection":           {whole: requires("name")},
		"v1.SecretProjection":              {whole: requires("name")},
		"v1.ServiceAccountTokenProjection": {"expirationSeconds": tokenLifetime, "path": since(29, fileInVolume)},
		"v1.ClusterTrustBundleProjection": {
			"name": notEmpty, "signerName": signerName, "path": fileInVolume, whole: all(exactlyOne("name", "signerName"), atMostOne("name", "labelSelector")),
		},
		"v1.PodCertificateProjection": {
			"signerName": signerName, "maxExpirationSeconds": between(3600, 91*24*3600), "userAnnotations": eachKey(anyCase(domainAndPath)),
			"keyType":              oneOf("RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"),
			"credentialBundlePath": fileInVolume, "keyPath": fileInVolume, "certificateChainPath": fileInVolume,
			whole: atLeastOne("credentialBundlePath", "keyPath", "certificateChainPath"),
		},
		"v1.ImageVolumeSource": {whole: func(n *node) {
			if n.id.Kind == "Pod" || n.minor >= 37 {
				n.at("reference").require()
			}
		}},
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
	relativePath(n)
	if strings.HasPrefix(n.str(), "..") {
		n.errorf(ruleValue, "%s starts with '..'; choose another name", n)
	}
}

func projectedPaths(sources *node) {
	var paths []*node
	for _, source := range sources.items() {
		for _, projection := range source.entries() {
			paths = append(paths, projection.at("items").pluck("path")...)
			if sources.minor >= 37 && projection.key != "serviceAccountToken" {
				paths = append(paths, projection.at("path"), projection.at("credentialBundlePath"), projection.at("keyPath"), projection.at("certificateChainPath"))
			}
		}
	}
	distinct("a path in this volume", paths)
}

// podVolumes checks what the containers make of the pod's volumes.
func podVolumes(pod *node, containers []*node) {
	volumes := pod.at("volumes").items()
	names, byName := pod.at("volumes").pluck("name"), map[string]*node{}
	for i, volume := range volumes {
		byName[names[i].str()] = volume
	}
	if pod.id.Kind == "StatefulSet" {
		for _, name := range pod.parent.parent.at("volumeClaimTemplates").pluck("metadata", "name") {
			names = append(names, name)
			delete(byName, name.str())
		}
	}
	if pod.at("volumes").explained() {
		return
	}
	isVolume := refersTo("volume", names)
	for _, container := range containers {
		for _, name := range container.at("volumeMounts").pluck("name") {
			isVolume(name)
		}
		if container.has("volumeDevices") {
			blockDevices(container, isVolume, byName)
		}
		variables, _ := container.fields()["env"].([]any)
		for i, variable := range variables {
			if lookUp(variable, "valueFrom", "fileKeyRef") != nil && pod.minor >= 35 {
				name := container.at("env").item(i, variable).at("valueFrom", "fileKeyRef", "volumeName")
				isVolume(name)
				if byName[name.str()] != nil && len(byName[name.str()].keysExcept("name", "emptyDir")) > 0 {
					name.errorf(ruleReference, "variables are read only from an emptyDir, and %s is none; name another volume", name)
				}
			}
		}
	}
}

func blockDevices(container *node, isVolume check, volumes map[string]*node) {
	mounted, paths := map[string]bool{}, map[string]bool{}
	for _, mount := range container.at("volumeMounts").items() {
		mounted[mount.at("name").str()], paths[mount.at("mountPath").str()] = true, true
	}
	distinct("a device", container.at("volumeDevices").pluck("name"))
	for _, device := range container.at("volumeDevices").items() {
		name, path := device.at("name"), device.at("devicePath")
		isVolume(name)
		if volume := volumes[name.str()]; volume != nil && !volume.has("persistentVolumeClaim") && !volume.has("ephemeral") {
			name.errorf(ruleReference, "only a claim can be a block device, and %s is none; mount it instead", name)
		}
		if mounted[name.str()] {
			name.errorf(ruleConflict, "%s is mounted too; use it as a device or as a mount", name)
		}
		if paths[path.str()] {
			path.errorf(ruleDuplicate, "%s is already used as a mount's path; choose another", path)
		}
	}
}

// oneSource lets a volume have no source, which makes it an emptyDir.
func oneSource(volume *node) {
	sources := volume.keysExcept("name")
	atMostOne(sources...)(volume)
	volume.keepsOneOf(sources)
}
