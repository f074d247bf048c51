package obstacle

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
)

// SetsRule reports whether a live object holds the rule by which the server refused another, or the webhook that it could not
// call. refused is that other object: its live state if it has one, and else its body.
func SetsRule(live, refused object.JSON, err error) bool {
	cause, sameNamespace := refusal.CauseOf(err), live.Namespace() == refused.Namespace()
	isLive := func(name string, found bool) bool { return found && name == live.Name() }
	switch strings.TrimSuffix(kindOf(live), ".admissionregistration.k8s.io") {
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		name, found := refusal.Webhook(err)
		return found && slices.ContainsFunc(live.Query("webhooks.#.name").Array(), func(webhook gjson.Result) bool { return webhook.Str == name })
	case "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy":
		return cause == refusal.Denied && isLive(refusal.Policy(err))
	case "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding":
		return cause == refusal.Denied && isLive(refusal.Binding(err))
	case "ResourceQuota":
		return sameNamespace && cause.Is(refusal.QuotaExceeded, refusal.QuotaNeedsAmounts) && isLive(refusal.Quota(err))
	case "LimitRange":
		return sameNamespace && cause == refusal.OutsideLimitRange
	case "StorageClass.storage.k8s.io":
		return cause == refusal.NoResize && refused.Query("spec.storageClassName").Str == live.Name()
	}
	return false
}

// Parameters names the object from which a policy binding takes its parameters. Without a namespace it may be in any.
func Parameters(binding object.JSON) (namespace, name string) {
	return binding.Query("spec.paramRef.namespace").Str, binding.Query("spec.paramRef.name").Str
}

// IsRival reports whether a webhook refused an object because it clashes with a live one of its kind, as an ingress
// controller does with two claims to one host. The webhook has to name the other object.
func IsRival(live, refused object.JSON, err error) bool {
	names := refusal.RivalNames(err)
	return slices.Contains(names, live.Name()) && kindOf(live) == kindOf(refused) &&
		(live.Namespace() == refused.Namespace() || slices.Contains(names, live.Namespace()))
}
