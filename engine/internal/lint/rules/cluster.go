package rules

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
)

// clusterRules are about the objects that run the cluster itself, which few manifests have.
func clusterRules() ruleTable {
	const certificates = "certificates.k8s.io/v1."
	return ruleTable{
		"v1.NamespaceSpec": {"finalizers": each(finalizer)},
		"v1.Namespace":     {"metadata": podSecurityLabels},
		"v1.NodeSpec":      {"taints": keyedBy("key", "effect"), whole: podRanges},
		"v1.Taint":         {"key": labelKey, "value": labelValue},
		"v1.Event":         {whole: olderEvent},

		"node.k8s.io/v1.RuntimeClass": {"handler": dnsLabel},
		"node.k8s.io/v1.Scheduling":   {"nodeSelector": labelMap, "tolerations": keyedBy("key", "operator", "value", "effect")},

		"apps/v1.ControllerRevision": {"revision": nonNegative},
		"coordination.k8s.io/v1.LeaseSpec": {
			"leaseDurationSeconds": positive, "leaseTransitions": nonNegative, "strategy": orWithDomain(oneOf("OldestEmulationVersion")),
			"acquireTime": microseconds, "renewTime": microseconds,
		},
		"events.k8s.io/v1.Event": {
			"eventTime": microseconds, "type": oneOf("Normal", "Warning"), "reportingController": labelKey,
			"reportingInstance": atMostBytes(128), "action": atMostBytes(128), "reason": atMostBytes(128), "note": atMostBytes(1024),
			whole: all(requires("type", "reportingController", "reportingInstance", "action", "reason"), noDeprecatedEventFields),
		},
		"events.k8s.io/v1.EventSeries": {"count": atLeast(2), "lastObservedTime": microseconds},

		"networking.k8s.io/v1.IPAddress":       {whole: present("spec")},
		"networking.k8s.io/v1.ParentReference": {"group": dnsSubdomain, "resource": pathSegment, "name": pathSegment, "namespace": pathSegment},
		"networking.k8s.io/v1.ServiceCIDR":     {whole: present("spec")},
		"networking.k8s.io/v1.ServiceCIDRSpec": {"cidrs": all(each(canonicalCIDR), onePerFamily), whole: requires("cidrs")},

		certificates + "CertificateSigningRequestSpec": {
			"request": signingRequest, "signerName": all(signerName, notLegacySigner), "expirationSeconds": atLeast(600),
			"usages": noRepeats, whole: requires("usages"),
		},
		certificates + "ClusterTrustBundle":     {whole: trustBundleName},
		certificates + "ClusterTrustBundleSpec": {"signerName": signerName, "trustBundle": trustBundle},

		"storagemigration.k8s.io/v1.StorageVersionMigration": {whole: present("spec")},
	}
}

// podSecurityLabels checks the labels that Pod Security Admission reads, which refuses a Namespace with a wrong one.
func podSecurityLabels(metadata *node) {
	for _, mode := range []string{"enforce", "audit", "warn"} {
		key := "pod-security.kubernetes.io/" + mode
		metadata.at("labels", key).ifSet(since(23, oneOf("privileged", "baseline", "restricted")))
		metadata.at("labels", key+"-version").ifSet(since(23, func(version *node) {
			if _, err := podsecurity.ParseVersion(version.str()); err != nil {
				version.errorf(ruleValue, "%s is not a version; write latest, or one such as v1.34", version)
			}
		}))
	}
}

// podRanges reads podCIDRs only where it agrees with the older podCIDR, which otherwise wins.
func podRanges(spec *node) {
	first, ranges := spec.at("podCIDR"), spec.at("podCIDRs").items()
	if first.empty() || len(ranges) > 0 && ranges[0].str() == first.str() {
		each(cidr)(spec.at("podCIDRs"))
		onePerFamily(spec.at("podCIDRs"))
	}
	unlessEmpty(cidr)(first)
}

func olderEvent(event *node) {
	own, subject := event.id.Namespace, event.at("involvedObject", "namespace")
	if event.has("eventTime") {
		requires("reportingComponent", "reportingInstance", "action", "reason")(event)
		return
	}
	unlessEmpty(dnsLabel)(subject)
	if own != "" && own != cmp.Or(subject.str(), "default") {
		subject.errorf(ruleConflict, "an Event is kept in the namespace of its object; make them agree")
	}
}

func noDeprecatedEventFields(event *node) {
	for _, field := range []string{"deprecatedCount", "deprecatedFirstTimestamp", "deprecatedLastTimestamp", "deprecatedSource"} {
		unlessEmpty(forbidden("in a new Event"))(event.at(field))
	}
}

func microseconds(n *node) {
	if _, err := time.Parse(metav1.RFC3339Micro, n.str()); err != nil {
		n.errorf(ruleType, "%s is not a time with microseconds, such as 2030-01-31T12:00:00.000000Z", n)
	}
}

func signerName(n *node) {
	domain, path, _ := strings.Cut(n.str(), "/")
	if path == "" || strings.Contains(path, "/") {
		n.errorf(ruleName, "%s is not a signer; write a domain and a name, such as example.com/signer", n)
	}
	domainName(n.withValue(domain))
	for part := range strings.SplitSeq(path, ".") {
		dnsSubdomain(n.withValue(part))
	}
}

func notLegacySigner(n *node) {
	if n.str() == "kubernetes.io/legacy-unknown" {
		n.errorf(ruleValue, "this API does not take the legacy signer; name another")
	}
}

func signingRequest(n *node) {
	if block, _ := pem.Decode(n.decoded()); block != nil && block.Type == "CERTIFICATE REQUEST" {
		if request, err := x509.ParseCertificateRequest(block.Bytes); err == nil && request.CheckSignature() == nil {
			return
		}
	}
	n.errorf(ruleValue, "the value is not a signed certificate request; use base64 of a PEM block of type CERTIFICATE REQUEST")
}

func trustBundle(n *node) {
	block, rest := pem.Decode([]byte(n.str()))
	if block == nil {
		n.errorf(ruleValue, "the bundle holds no certificate; add one in PEM form")
	}
	for ; block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err != nil || block.Type != "CERTIFICATE" || !certificate.IsCA {
			n.errorf(ruleValue, "the bundle holds something other than the certificate of an authority; remove that")
		}
	}
}

// trustBundleName checks that a signer's bundle is named after the signer, with ':' for '/'.
func trustBundleName(bundle *node) {
	name, prefix := bundle.at("metadata", "name"), ""
	if signer := bundle.at("spec", "signerName").str(); signer != "" {
		prefix = strings.ReplaceAll(signer, "/", ":") + ":"
	}
	rest, ok := strings.CutPrefix(name.str(), prefix)
	if !ok {
		name.errorf(ruleName, "a signer's bundle is named after the signer; start the name with %s", quote(prefix))
	}
	dnsSubdomain(name.withValue(rest))
}
