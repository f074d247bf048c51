package obstacle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// SetsRule reports whether a live object holds the rule by which the server refused another, or the webhook that it could not
// call. refused is that other object: its live state if it has one, and else its body.
func SetsRule(live, refused object.JSON, refusal error) bool {
	message, name := refusal.Error(), live.Name()
	sameNamespace := live.Namespace() == refused.Namespace()
	switch strings.TrimSuffix(kindOf(live), ".admissionregistration.k8s.io") {
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		return slices.ContainsFunc(live.Query("webhooks.#.name").Array(), func(webhook gjson.Result) bool {
			return strings.Contains(message, fmt.Sprintf("webhook %q", webhook.Str))
		})
	case "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy":
		return kube.IsDenied(refusal) && strings.Contains(strings.ToLower(message), "policy '"+name+"'")
	case "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding":
		return kube.IsDenied(refusal) && strings.Contains(message, "with binding '"+name+"'")
	case "ResourceQuota":
		return sameNamespace && kube.LimitedBy(refusal) == "ResourceQuota" &&
			(strings.Contains(message, " quota: "+name+",") || strings.Contains(message, " quota: "+name+":"))
	case "LimitRange":
		return sameNamespace && kube.LimitedBy(refusal) == "LimitRange"
	case "StorageClass.storage.k8s.io":
		return refused.Query("spec.storageClassName").Str == name && strings.Contains(message, "must support resize")
	}
	return false
}

// Parameters names the object from which a policy binding takes its parameters. Without a namespace it may be in any.
func Parameters(binding object.JSON) (namespace, name string) {
	return binding.Query("spec.paramRef.namespace").Str, binding.Query("spec.paramRef.name").Str
}

var (
	clashWords = regexp.MustCompile(`(?i)already|conflict|duplicate|in use|overlap|taken`)
	nameLike   = regexp.MustCompile(`[a-z0-9]([a-z0-9.-]*[a-z0-9])?`)
)

// RivalNames returns the words that may name an object, if a webhook's refusal speaks of a clash.
func RivalNames(refusal error) []string {
	if _, verdict, _ := strings.Cut(refusal.Error(), "denied the request"); clashWords.MatchString(verdict) {
		return nameLike.FindAllString(verdict, -1)
	}
	return nil
}

// IsRival reports whether a webhook refused an object because it clashes with a live one of its kind, as an ingress
// controller does with two claims to one host. The webhook has to name the other object.
func IsRival(live, refused object.JSON, refusal error) bool {
	names := RivalNames(refusal)
	return slices.Contains(names, live.Name()) && kindOf(live) == kindOf(refused) &&
		(live.Namespace() == refused.Namespace() || slices.Contains(names, live.Namespace()))
}
