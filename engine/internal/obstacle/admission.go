package obstacle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/kube"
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

// IsParameter reports whether a policy binding takes its parameters from a live object.
func IsParameter(live, binding object.JSON) bool {
	ref := binding.Query("spec.paramRef")
	namespace := ref.Get("namespace").Str
	return ref.Get("name").Str == live.Name() && (namespace == "" || namespace == live.Namespace())
}

var (
	clashWords = regexp.MustCompile(`(?i)already|conflict|duplicate|in use|overlap|taken`)
	nameLike   = regexp.MustCompile(`[a-z0-9]([a-z0-9.-]*[a-z0-9])?`)
)

// IsRival reports whether a webhook refused an object because it clashes with a live one of its kind, as an ingress
// controller does with two claims to one host. The webhook has to name the other object.
func IsRival(live, refused object.JSON, refusal error) bool {
	_, verdict, denied := strings.Cut(refusal.Error(), "denied the request")
	return denied && kindOf(live) == kindOf(refused) && clashWords.MatchString(verdict) &&
		slices.Contains(nameLike.FindAllString(verdict, -1), live.Name()) &&
		(live.Namespace() == refused.Namespace() || strings.Contains(verdict, live.Namespace()))
}
