package admission

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var identifiers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z_]\w*`) })

// doubt says what an expression reads that only the server knows. It goes by the words in the expression and in its
// variables, so it may doubt too much, but not too little.
func (p *policy) doubt(r *request, text string) string {
	words := identifiers().FindAllString(text, -1)
	for _, variable := range slices.Backward(p.Variables) {
		if slices.Contains(words, variable.Name) {
			words = append(words, identifiers().FindAllString(variable.Expression, -1)...)
		}
	}
	for _, word := range words {
		switch {
		case word == "userInfo" || word == "authorizer":
			return "the policy asks who applies"
		case word == "namespaceObject" && r.namespace == nil && r.GetNamespace() != "" && !isNamespace(r):
			return r.namespaceDoubt()
		case r.isFilledByServer(word):
			return "the server may fill in " + word
		}
	}
	return ""
}

// missingVolumeDoubt covers the volume with a token that the server adds to most Pods.
func (r *request) missingVolumeDoubt(err error) string {
	if r.GetKind().Kind == "Pod" && strings.Contains(err.Error(), "no such key: volume") {
		return "the server may add a volume for the ServiceAccount's token"
	}
	return ""
}

func (r *request) isFilledByServer(field string) bool {
	mayHaveLimitRange := r.namespace == nil || r.namespace.hasLimitRange
	return slices.Contains(ServerFields(r.GetKind().Kind), field) || field == "resources" && r.GetKind().Kind == "Pod" && mayHaveLimitRange
}

// ServerFields names the fields of a kind that the server may fill in, and rules.Validator.WithDefaults does not.
func ServerFields(kind string) []string {
	const ofEveryKind = "uid resourceVersion creationTimestamp generation managedFields status "
	return strings.Fields(ofEveryKind + map[string]string{
		"Pod":                        "priority priorityClassName preemptionPolicy tolerations overhead nodeSelector imagePullSecrets projected",
		"Service":                    "clusterIP clusterIPs ipFamilies ipFamilyPolicy nodePort healthCheckNodePort",
		"Namespace":                  "finalizers",
		"PersistentVolume":           "finalizers",
		"PersistentVolumeClaim":      "finalizers storageClassName dataSource dataSourceRef",
		"VolumeAttributesClass":      "finalizers",
		"ServiceCIDR":                "finalizers",
		"Ingress":                    "ingressClassName",
		"Job":                        "selector",
		"ReplicationController":      "selector labels",
		"StatefulSet":                "maxUnavailable",
		"HorizontalPodAutoscaler":    "metrics behavior",
		"LimitRange":                 "default defaultRequest",
		"CustomResourceDefinition":   "singular listKind conversion",
		"CertificateSigningRequest":  "username groups extra",
		"PriorityLevelConfiguration": "limited exempt",
		"ResourceSlice":              "timeAdded",
		"DeviceTaintRule":            "timeAdded",
	}[kind])
}
