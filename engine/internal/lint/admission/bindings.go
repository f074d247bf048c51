package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

const rulePolicy = "admission-policy"

// binding is a ValidatingAdmissionPolicyBinding of the input whose policy is there too.
type binding struct {
	admissionv1.ValidatingAdmissionPolicyBindingSpec
	source *manifest.Object
	policy *policy
	// candidates are the objects of the input that have the kind of the policy's parameters.
	candidates []*parameter
}

// parameter is an object that a policy can read as params.
type parameter struct {
	source    *manifest.Object
	namespace string // empty if it is cluster-scoped
	defaulted func() *unstructured.Unstructured
}

func (c *Controller) readBindings(objects []*manifest.Object) (bindings []*binding) {
	policies := map[string]*policy{}
	for _, o := range objects {
		switch id := o.ID(); {
		case id.Group != admissionv1.GroupName:
		case id.Kind == "ValidatingAdmissionPolicy":
			policies[id.Name] = c.readPolicy(o)
		case id.Kind == "ValidatingAdmissionPolicyBinding":
			var decoded admissionv1.ValidatingAdmissionPolicyBinding
			// One that only audits changes nothing for the person who applies.
			if decode(o.JSON(), &decoded) && slices.ContainsFunc(decoded.Spec.ValidationActions, isSeen) {
				bindings = append(bindings, &binding{ValidatingAdmissionPolicyBindingSpec: decoded.Spec, source: o})
			}
		}
	}
	bindings = slices.DeleteFunc(bindings, func(b *binding) bool { return policies[b.PolicyName] == nil })
	byKind := map[admissionv1.ParamKind][]*parameter{}
	for _, b := range bindings {
		b.policy = policies[b.PolicyName]
		if b.hasParameters() {
			kind := *b.policy.ParamKind
			if _, ok := byKind[kind]; !ok {
				byKind[kind] = c.parametersOfKind(objects, kind)
			}
			b.candidates = byKind[kind]
		}
	}
	return bindings
}

func isSeen(action admissionv1.ValidationAction) bool { return action != admissionv1.Audit }

func (b *binding) hasParameters() bool { return b.policy.ParamKind != nil && b.ParamRef != nil }

func (c *Controller) parametersOfKind(objects []*manifest.Object, kind admissionv1.ParamKind) (parameters []*parameter) {
	for _, o := range objects {
		if id := o.ID(); id.Kind != kind.Kind || id.Group != kinds.Group(kind.APIVersion) {
			continue
		}
		p := &parameter{source: o}
		if _, namespaced, _ := c.validator.Resource(o.Ref()); namespaced {
			p.namespace = c.namespaceOf(o.ID())
		}
		p.defaulted = sync.OnceValue(func() *unstructured.Unstructured {
			body := o.Map()
			ssa.Normalize(body, c.validator.SchemaOf(o.Ref()))
			u := &unstructured.Unstructured{Object: c.validator.WithDefaults(o.Ref(), body)}
			u.SetNamespace(p.namespace)
			return u
		})
		parameters = append(parameters, p)
	}
	return parameters
}

// anyNamespace stands for the namespace of whichever object is judged.
const anyNamespace = "*"

// parameters returns what the binding picks for an object in a namespace.
func (b *binding) parameters(namespace string) (picked []*parameter) {
	namespace = cmp.Or(b.ParamRef.Namespace, namespace)
	for _, p := range b.candidates {
		if p.namespace != "" && p.namespace != namespace && namespace != anyNamespace {
			continue
		}
		if p.source.ID().Name == b.ParamRef.Name || b.ParamRef.Selector != nil && selects(b.ParamRef.Selector, p.defaulted().GetLabels()) {
			picked = append(picked, p)
		}
	}
	return picked
}

// missingParameters warns once, on a binding, that kx cannot try its policy at all.
func (c *Controller) missingParameters(o *manifest.Object) []Verdict {
	if o.ID().Kind != "ValidatingAdmissionPolicyBinding" {
		return nil
	}
	for _, b := range c.bindings {
		if b.source == o && b.hasParameters() && len(b.parameters(anyNamespace)) == 0 {
			return []Verdict{{Finding: o.Warnf(rulePolicy, fieldpath.Path{"spec", "paramRef"},
				"the policy %s is not checked, since the %s with its parameters is not in the input; add it, or make sure that the cluster has it",
				b.PolicyName, b.policy.ParamKind.Kind), Grounds: []*manifest.Object{o}}}
		}
	}
	return nil
}

// isExempt picks out the kinds that the server puts to no policy, so that a policy cannot lock itself in.
func isExempt(id object.ID) bool {
	return id.Group == admissionv1.GroupName && strings.Contains(id.Kind, "AdmissionPolicy")
}

func (b *binding) review(ctx context.Context, r *request) (verdicts []Verdict) {
	matches, doubt := r.matches(b.policy.MatchConstraints)
	if !matches || isExempt(r.obj.ID()) {
		return nil
	}
	bound, bindingDoubt := r.matches(b.MatchResources)
	if !bound {
		return nil
	}
	denies := slices.Contains(b.ValidationActions, admissionv1.Deny)
	report := func(f failure, more ...*manifest.Object) {
		grounds := append(more, b.policy.source, b.source)
		if r.namespace != nil {
			grounds = append(grounds, r.namespace.source)
		}
		verb := "warns of"
		if denies {
			verb = "denies"
		}
		message := fmt.Sprintf("the policy %s, bound by %s, %s this object: %s", b.PolicyName, b.source.ID().Name, verb, f.message)
		verdicts = append(verdicts, r.verdict(rulePolicy, denies, nil, message, cmp.Or(doubt, bindingDoubt, f.doubt), grounds...))
	}
	if !b.hasParameters() {
		for _, f := range b.policy.run(ctx, r, nil) {
			report(f)
		}
		return verdicts
	}
	picked := b.parameters(r.GetNamespace())
	for _, p := range picked {
		for _, f := range b.policy.run(ctx, r, p) {
			report(f, p.source)
		}
	}
	needed := b.ParamRef.ParameterNotFoundAction != nil && *b.ParamRef.ParameterNotFoundAction == admissionv1.DenyAction
	if len(picked) == 0 && needed && len(b.parameters(anyNamespace)) > 0 {
		for _, f := range b.policy.broken("it has no parameters in this namespace", "the cluster may have them") {
			report(f)
		}
	}
	return verdicts
}
