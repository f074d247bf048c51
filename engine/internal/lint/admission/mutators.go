package admission

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// mutator is a webhook or a policy of the input that may change an object before it is judged. kx runs neither.
type mutator struct {
	source   *manifest.Object
	criteria *admissionv1.MatchResources
}

func (c *Controller) readMutators(objects []*manifest.Object) {
	for _, o := range objects {
		switch id := o.ID(); id.Group + "/" + id.Kind {
		case "/LimitRange":
			if ns := c.namespaces[c.namespaceOf(id)]; ns != nil {
				ns.hasLimitRange = true
			}
		case admissionv1.GroupName + "/MutatingAdmissionPolicy":
			var policy admissionv1.MutatingAdmissionPolicy
			if decode(o.JSON(), &policy) {
				c.mutators = append(c.mutators, mutator{o, policy.Spec.MatchConstraints})
			}
		case admissionv1.GroupName + "/MutatingWebhookConfiguration":
			var configuration admissionv1.MutatingWebhookConfiguration
			if decode(o.JSON(), &configuration) {
				c.addWebhooks(o, configuration.Webhooks)
			}
		}
	}
}

func (c *Controller) addWebhooks(source *manifest.Object, webhooks []admissionv1.MutatingWebhook) {
	for _, webhook := range webhooks {
		criteria := &admissionv1.MatchResources{
			NamespaceSelector: webhook.NamespaceSelector, ObjectSelector: webhook.ObjectSelector, MatchPolicy: webhook.MatchPolicy,
		}
		for _, rule := range webhook.Rules {
			criteria.ResourceRules = append(criteria.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
		}
		if len(webhook.Rules) > 0 {
			c.mutators = append(c.mutators, mutator{source, criteria})
		}
	}
}

// mutatorOf words the doubt that something may change the object first. It is empty if nothing in the input would.
func (c *Controller) mutatorOf(r *request) string {
	for _, m := range c.mutators {
		if matches, _ := r.matches(m.criteria); matches {
			return m.source.ID().Kind + " " + m.source.ID().Name + " may change the object first"
		}
	}
	return ""
}
