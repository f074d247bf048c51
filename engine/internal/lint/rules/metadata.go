package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/internal/object/kinds"
)

// checkMetadata checks an object's own metadata. The server is more lenient with that of a template.
func checkMetadata(metadata *node, namespaced bool) {
	metadata.at("name").require()
	nameCheck(metadata.Report)(metadata.at("name"))
	// For these two kinds, newer servers look only at the name that comes of the prefix.
	onlyName := metadata.id.Kind == "ReplicationController" || metadata.id.Kind == "DeviceClass"
	if prefix := metadata.at("generateName"); !prefix.empty() && (!onlyName || metadata.minor < 35) {
		nameCheck(metadata.Report)(prefix.withValue(asPrefix(prefix.str())))
	}
	if namespaced {
		unlessEmpty(dnsLabel)(metadata.at("namespace"))
	}
	labelsAndAnnotations(metadata)
	each(finalizer)(metadata.at("finalizers"))
	if finalizers := metadata.at("finalizers"); finalizers.contains("orphan") && finalizers.contains("foregroundDeletion") {
		finalizers.errorf(ruleConflict, "orphan and foregroundDeletion exclude each other; keep one")
	}
	for _, version := range metadata.at("ownerReferences").pluck("apiVersion") {
		atMostOneSlash(version)
	}
	controllers := slices.DeleteFunc(metadata.at("ownerReferences").pluck("controller"), (*node).empty)
	if len(controllers) > 1 {
		controllers[1].errorf(ruleConflict, "an object has at most one controller; keep one")
	}
}

func nameCheck(r *Report) check {
	switch group, kind := r.id.Group, r.id.Kind; group + "/" + kind {
	case "/Namespace", "apps/StatefulSet":
		return dnsLabel
	case "/Service":
		return serviceName
	case "networking.k8s.io/IPAddress":
		return canonicalIP
	case "/Event", "coordination.k8s.io/LeaseCandidate":
		return pathSegment
	default:
		strict := []string{"", "apps", "batch", "autoscaling", "networking.k8s.io", "storage.k8s.io", "scheduling.k8s.io",
			"admissionregistration.k8s.io", "discovery.k8s.io", "node.k8s.io", "coordination.k8s.io",
			"resource.k8s.io", "flowcontrol.apiserver.k8s.io", "events.k8s.io", "storagemigration.k8s.io"}
		if slices.Contains(strict, group) || !kinds.BuiltinGroup(group) {
			return dnsSubdomain
		}
		return pathSegment
	}
}

func serviceName(n *node) {
	dnsLabel(n)
	switch {
	case len(validation.IsDNS1035Label(n.str())) == 0 || n.explained():
	case n.minor < 36:
		n.errorf(ruleName, "%s is not valid here; start a Service's name with a letter", n)
	default:
		n.warnf(ruleName, "%s starts with a digit, which Kubernetes before 1.36 refuses in a Service's name", n)
	}
}

func labelsAndAnnotations(metadata *node) {
	labelMap(metadata.at("labels"))
	annotations, size := metadata.at("annotations"), 0
	for key, value := range annotations.fields() {
		if len(content.IsLabelKey(strings.ToLower(key))) > 0 {
			annotations.child(key, key).errorf(ruleKey, "%s is not valid as a key; use at most 63 letters, digits, '-', '_' and '.'%s, "+
				"after an optional prefix such as example.com/", quote(key), alphanumericEnds)
		}
		text, _ := value.(string)
		size += len(key) + len(text)
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		annotations.errorf(AnnotationsTooLarge, "the annotations hold %d bytes, and the limit is 256 KiB; move the largest into a ConfigMap", size)
	}
}

func finalizer(n *node) {
	labelKey(n)
	insistsOnDomain := []string{"", "apps", "batch", "autoscaling", "networking.k8s.io", "rbac.authorization.k8s.io", "storage.k8s.io",
		"scheduling.k8s.io", "discovery.k8s.io", "resource.k8s.io", "flowcontrol.apiserver.k8s.io", "certificates.k8s.io", "events.k8s.io"}
	if n.id.Group == "" && n.id.Kind == "Event" {
		return
	}
	standard := []string{"kubernetes", "orphan", "foregroundDeletion"}
	if slices.Contains(insistsOnDomain, n.id.Group) && !strings.Contains(n.str(), "/") && !slices.Contains(standard, n.str()) {
		n.errorf(ruleName, "the finalizer %s has no domain; put one before it, such as example.com/", n)
	}
}

// asPrefix makes a name of a prefix, which unlike a name may end with a dash.
func asPrefix(prefix string) string {
	if len(prefix) > 1 && strings.HasSuffix(prefix, "-") {
		return prefix[:len(prefix)-2] + "a"
	}
	return prefix
}
