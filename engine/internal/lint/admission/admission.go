// Package admission stands in for the two parts of the API server's admission that an input can configure by itself:
// Pod Security, and ValidatingAdmissionPolicies.
package admission

import (
	"cmp"
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	podsecurity "k8s.io/pod-security-admission/policy"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/internal/object"
)

// Verdict is what admission has against an object.
type Verdict struct {
	manifest.Finding
	// Grounds are the objects of the input that it rests on: a Namespace, or a policy, its binding and its parameters.
	Grounds []*manifest.Object
	// OnlyOfItsPods is true where the server would store the object, and refuse the pods that it makes.
	OnlyOfItsPods bool
}

// Controller judges objects by the rest of their input. It is safe for concurrent use.
type Controller struct {
	validator        *rules.Validator
	defaultNamespace string
	namespaces       map[string]*namespace
	podSecurity      func() (podsecurity.Evaluator, error)
	bindings         []*binding
	mutators         []mutator
}

// namespace is a Namespace of the input.
type namespace struct {
	corev1.Namespace
	source *manifest.Object
	// secured is true if its labels ask for more than the privileged level, to enforce or to warn.
	secured bool
	// hasLimitRange is true if the input gives it one, which fills in the resources of pods.
	hasLimitRange bool
}

// New returns a Controller for an input. defaultNamespace is that of the objects which name none.
func New(objects []*manifest.Object, defaultNamespace string, validator *rules.Validator) *Controller {
	c := &Controller{validator: validator, defaultNamespace: defaultNamespace, namespaces: map[string]*namespace{}}
	c.podSecurity = sync.OnceValues(c.newPodSecurity)
	for _, o := range objects {
		if id := o.ID(); id.Group == "" && id.Kind == "Namespace" {
			ns := &namespace{source: o}
			if decode(o.JSON(), &ns.Namespace) {
				ns.Labels = withNameLabel(ns.Labels, id.Name)
				ns.secured = isSecured(ns.Labels)
				c.namespaces[id.Name] = ns
			}
		}
	}
	c.bindings = c.readBindings(objects)
	if len(c.bindings) > 0 || len(c.namespaces) > 0 {
		c.readMutators(objects)
	}
	return c
}

// decode reports whether an object has the right shape. Lint's other rules say what is wrong with one that has not.
func decode(data []byte, into any) bool {
	return json.Unmarshal(data, into) == nil
}

// withNameLabel adds the label that the server gives every Namespace.
func withNameLabel(labels map[string]string, name string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, labels)
	all[corev1.LabelMetadataName] = name
	return all
}

func (c *Controller) namespaceOf(id object.ID) string {
	return cmp.Or(id.Namespace, c.defaultNamespace)
}

// Concerns is a cheap test of whether Review could have anything to say about an object.
func (c *Controller) Concerns(o *manifest.Object) bool {
	ns := c.namespaces[c.namespaceOf(o.ID())]
	return len(c.bindings) > 0 || ns != nil && ns.secured
}

// Review judges the creation of an object, whose normalised body it leaves as it is.
func (c *Controller) Review(ctx context.Context, o *manifest.Object, body map[string]any) []Verdict {
	if !c.Concerns(o) {
		return nil
	}
	r := c.newRequest(o, body)
	verdicts := append(c.reviewPodSecurity(r), c.missingParameters(o)...)
	for _, b := range c.bindings {
		verdicts = append(verdicts, b.review(ctx, r)...)
	}
	return verdicts
}
