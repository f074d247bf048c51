package admission

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// request is the creation of one object.
type request struct {
	// Attributes lacks the object, which takes time to default and is not needed for matching.
	admission.Attributes
	obj    *manifest.Object
	labels labels.Set
	// defaulted is the object as policies see it.
	defaulted func() *unstructured.Unstructured
	// namespace is nil for a cluster-scoped object, and where the input lacks the Namespace.
	namespace *namespace
	// doubt says why the server may see another object than kx does. It is empty where kx knows of no reason.
	doubt func() string
}

func (c *Controller) newRequest(o *manifest.Object, body map[string]any) *request {
	ref := o.Ref()
	plural, namespaced, known := c.validator.Resource(ref)
	r := &request{obj: o}
	r.labels, _, _ = unstructured.NestedStringMap(body, "metadata", "labels")
	name := ""
	if namespaced {
		name = c.namespaceOf(o.ID())
		r.namespace = c.namespaces[name]
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	r.Attributes = creation(kind, plural, name, ref.Name)
	if isNamespace(r) {
		r.Attributes, r.labels = creation(kind, plural, ref.Name, ref.Name), withNameLabel(r.labels, ref.Name)
	}
	r.defaulted = sync.OnceValue(func() *unstructured.Unstructured {
		u := &unstructured.Unstructured{Object: c.validator.WithDefaults(ref, body)}
		u.SetNamespace(name)
		if isNamespace(r) {
			u.SetLabels(r.labels)
		}
		return u
	})
	r.doubt = sync.OnceValue(func() string {
		if _, ok := o.Annotation(annotation.MutationKey); ok {
			return "apply fills in some of its fields"
		}
		if !known {
			return "its CRD, with any defaults, is not in the input"
		}
		return c.mutatorOf(r)
	})
	return r
}

func creation(kind schema.GroupVersionKind, plural, namespace, name string) admission.Attributes {
	options := &metav1.CreateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "CreateOptions"}}
	return admission.NewAttributesRecord(nil, nil, kind, namespace, name, kind.GroupVersion().WithResource(plural), "",
		admission.Create, options, false, &user.DefaultInfo{Name: "kx", Groups: []string{user.AllAuthenticated}})
}

func isNamespace(r *request) bool { return r.GetKind().Group == "" && r.GetKind().Kind == "Namespace" }

// verdict words a finding. A refusal only warns where there is a doubt, and then says which.
func (r *request) verdict(rule string, refused bool, path fieldpath.Path, message, doubt string, grounds ...*manifest.Object) Verdict {
	severity := manifest.Warning
	doubt = cmp.Or(doubt, r.doubt())
	if doubt != "" {
		message = fmt.Sprintf("%s (the server may decide otherwise, since %s)", message, doubt)
	} else if refused {
		severity = manifest.Error
	}
	return Verdict{Finding: r.obj.Finding(severity, rule, path, message), Grounds: grounds}
}

// matches reports whether a policy's or a binding's criteria select the request, and why that may be in doubt.
func (r *request) matches(criteria *admissionv1.MatchResources) (matches bool, doubt string) {
	if criteria == nil {
		return true, ""
	}
	if len(criteria.ResourceRules) > 0 && !slices.ContainsFunc(criteria.ResourceRules, r.matchesRule) {
		exact := criteria.MatchPolicy != nil && *criteria.MatchPolicy == admissionv1.Exact
		if exact || !slices.ContainsFunc(criteria.ResourceRules, r.matchesInAnotherVersion) {
			return false, ""
		}
		doubt = "the policy is for another version of the kind"
	}
	switch {
	case slices.ContainsFunc(criteria.ExcludeResourceRules, r.matchesRule) || !selects(criteria.ObjectSelector, r.labels):
		return false, ""
	case isNamespace(r):
		return selects(criteria.NamespaceSelector, r.labels), doubt
	case r.namespace != nil:
		return selects(criteria.NamespaceSelector, r.namespace.Labels), doubt
	case r.GetNamespace() == "" || criteria.NamespaceSelector == nil:
		return true, doubt
	}
	return r.matchesUnknownNamespace(criteria.NamespaceSelector, doubt)
}

// matchesUnknownNamespace goes by the one label that is known of a Namespace outside the input, which is its name.
func (r *request) matchesUnknownNamespace(selector *metav1.LabelSelector, doubt string) (bool, string) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false, ""
	}
	requirements, _ := parsed.Requirements()
	known := labels.Set(withNameLabel(nil, r.GetNamespace()))
	for _, requirement := range requirements {
		if !known.Has(requirement.Key()) {
			doubt = r.namespaceDoubt()
		} else if !requirement.Matches(known) {
			return false, ""
		}
	}
	return true, doubt
}

func (r *request) namespaceDoubt() string {
	return "the Namespace " + r.GetNamespace() + " is not in the input"
}

func (r *request) matchesRule(rule admissionv1.NamedRuleWithOperations) bool {
	matcher := rules.Matcher{Rule: rule.RuleWithOperations, Attr: r}
	return matcher.Matches() && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, r.GetName()))
}

func (r *request) matchesInAnotherVersion(rule admissionv1.NamedRuleWithOperations) bool {
	rule.APIVersions = []string{"*"}
	return r.matchesRule(rule)
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
