package rules

import (
	"cmp"
	"net"
	"regexp"
	"strings"
	"sync"
)

// driverRules are about the volumes of particular storage systems. Most have one type for pods, and one for
// PersistentVolumes.
func driverRules() ruleTable {
	partition := fieldRules{"partition": between(0, 255)}
	iscsi := fieldRules{"iqn": iscsiName, "initiatorName": iscsiName, "lun": between(0, 255), whole: iscsiSecret}
	flex := fieldRules{"options": eachKey(notKubernetesOwn)}
	scaleIO := fieldRules{whole: requires("volumeName")}
	storageOS := func(secretFields ...string) fieldRules {
		return fieldRules{"volumeName": dnsLabel, "volumeNamespace": dnsLabel, "secretRef": requires(secretFields...), whole: requires("volumeName")}
	}
	secret := all(requires("name", "namespace"), func(ref *node) {
		dnsSubdomain(ref.at("name"))
		dnsLabel(ref.at("namespace"))
	})
	return ruleTable{
		"v1.NFSVolumeSource":                  {"path": absolutePath},
		"v1.GitRepoVolumeSource":              {"directory": relativePath},
		"v1.GCEPersistentDiskVolumeSource":    partition,
		"v1.AWSElasticBlockStoreVolumeSource": partition,
		"v1.ISCSIVolumeSource":                iscsi,
		"v1.ISCSIPersistentVolumeSource":      iscsi,
		"v1.FlexVolumeSource":                 flex,
		"v1.FlexPersistentVolumeSource":       flex,
		"v1.ScaleIOVolumeSource":              scaleIO,
		"v1.ScaleIOPersistentVolumeSource":    scaleIO,
		"v1.StorageOSVolumeSource":            storageOS("name"),
		"v1.StorageOSPersistentVolumeSource":  storageOS("name", "namespace"),
		"v1.CinderVolumeSource":               {"secretRef": requires("name")},
		"v1.CinderPersistentVolumeSource":     {"secretRef": requires("name", "namespace")},
		"v1.GlusterfsPersistentVolumeSource":  {"endpointsNamespace": dnsLabel},
		"v1.AzureFilePersistentVolumeSource":  {"secretNamespace": notEmpty},
		"v1.AzureDiskVolumeSource":            {"diskURI": azureDiskURI},
		"v1.FCVolumeSource":                   {whole: all(exactlyOne("targetWWNs", "wwids"), fibreChannelUnit)},
		"v1.FlockerVolumeSource":              {"datasetName": noSlash, whole: exactlyOne("datasetName", "datasetUUID")},
		"v1.QuobyteVolumeSource":              {"registry": hostsAndPorts, "tenant": atMostBytes(64)},
		"v1.CSIVolumeSource": {
			"driver": driverName, "nodePublishSecretRef": all(requires("name"), func(ref *node) { dnsSubdomain(ref.at("name")) }),
		},
		"v1.CSIPersistentVolumeSource": {
			"driver": driverName, "controllerPublishSecretRef": secret, "controllerExpandSecretRef": secret,
			"nodePublishSecretRef": secret, "nodeExpandSecretRef": secret,
		},
	}
}

var iscsiFormats = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(iqn\.\d{4}-\d\d\.[[:alnum:].-]+:[^\s,;*&$|]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$`)
})

func iscsiName(n *node) {
	if !iscsiFormats().MatchString(n.str()) {
		n.errorf(ruleName, "%s is not an iSCSI name; write one such as iqn.2001-04.com.example:storage", n)
	}
}

func iscsiSecret(source *node) {
	secret := source.at("secretRef")
	if !secret.set() && (source.at("chapAuthDiscovery").isTrue() || source.at("chapAuthSession").isTrue()) {
		secret.requireWhen("with CHAP")
	}
	if source.id.Kind == "PersistentVolume" {
		secret.ifSet(requires("name"))
	}
}

func notKubernetesOwn(key *node) {
	domain, _, _ := strings.Cut("."+strings.ToLower(key.str()), "/")
	if strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io") {
		key.errorf(ruleKey, "%s is in a domain of Kubernetes' own; choose another key", key)
	}
}

func azureDiskURI(n *node) {
	kind, prefix := cmp.Or(n.parent.at("kind").str(), "Shared"), "https://"
	if kind == "Managed" {
		prefix = "/subscriptions/"
	}
	if !strings.HasPrefix(n.str(), prefix) {
		n.errorf(ruleValue, "%s is not the URI of a %s disk; start it with %s", n, kind, prefix)
	}
}

func fibreChannelUnit(source *node) {
	if !source.at("targetWWNs").empty() {
		present("lun")(source)
		between(0, 255)(source.at("lun"))
	}
}

func noSlash(n *node) {
	if strings.Contains(n.str(), "/") {
		n.errorf(ruleName, "%s has a '/'; choose a name without one", n)
	}
}

func hostsAndPorts(n *node) {
	for address := range strings.SplitSeq(n.str(), ",") {
		if _, _, err := net.SplitHostPort(address); err != nil {
			n.errorf(ruleValue, "%s is not valid here; use HOST:PORT, or several with commas between", n)
		}
	}
}
