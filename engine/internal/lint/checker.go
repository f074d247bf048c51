// Package lint gives the API server's verdict on objects without asking one.
package lint

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/admission"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/internal/object"
)

// Doubt is the severity, under CheckerOptions.Live, of what would be an error unless the cluster knows more than this
// binary. The caller must settle it.
const Doubt = rules.Doubt

// CheckerOptions says which server a Checker stands in for.
type CheckerOptions struct {
	// KubeMinor is the minor version of Kubernetes 1. Zero means schema.Newest.
	KubeMinor int
	// Live says that there is a cluster, which may know more than this binary. Its discovery decides which kinds
	// exist, and an unknown field or enum value of a built-in kind is a Doubt.
	Live bool
	// Off lists the rules that are turned off for every object.
	Off []string
	// Namespace is that of the objects which name none. Empty means "default".
	Namespace string
}

// Checker checks one object at a time, and leaves out the findings that are turned off. It is safe for concurrent use.
type Checker struct {
	*rules.Validator
	admission func() *admission.Controller
	off       []string
	namespace string
}

// NewChecker returns a Checker that knows the CRDs, Namespaces and admission policies among the objects. Where two
// CRDs define one kind, the first wins.
func NewChecker(objects []*manifest.Object, options CheckerOptions) *Checker {
	c := &Checker{
		Validator: rules.NewValidator(objects, rules.Options{KubeMinor: options.KubeMinor, Live: options.Live}),
		off:       options.Off,
		namespace: cmp.Or(options.Namespace, "default"),
	}
	c.admission = sync.OnceValue(func() *admission.Controller { return admission.New(objects, c.namespace, c.Validator) })
	return c
}

// IsCRD reports whether an object is a CRD in the version that servers take.
func IsCRD(ref object.Ref) bool { return rules.IsCRD(ref) }

// Check checks an object's normalised body, which it leaves as it is. It reports whether it had a schema for it.
func (c *Checker) Check(o *manifest.Object, body map[string]any) (checked bool, _ manifest.Findings) {
	report := c.NewReport(o, body)
	defer report.Close()
	checked = report.Check()
	findings, _ := report.Findings(c.turnedOff(o))
	slices.SortFunc(findings, compareFindings)
	return checked, findings
}

// Admit returns what the input's own Pod Security labels and admission policies have against creating an object.
func (c *Checker) Admit(ctx context.Context, o *manifest.Object) []admission.Verdict {
	if !c.admission().Concerns(o) {
		return nil
	}
	body, isOff := o.Map(), c.turnedOff(o)
	ssa.Normalize(body, c.SchemaOf(o.Ref()))
	return slices.DeleteFunc(c.admission().Review(ctx, o, body), func(v admission.Verdict) bool { return isOff(v.Rule) })
}

// turnedOff returns a test for the rules that the project or the object turns off.
func (c *Checker) turnedOff(o *manifest.Object) func(rule string) bool {
	return func(rule string) bool {
		return slices.Contains(c.off, rule) || slices.Contains(annotation.IgnoredRules(o), rule)
	}
}

func compareFindings(a, b manifest.Finding) int {
	return cmp.Or(
		cmp.Compare(a.Position.File, b.Position.File),
		cmp.Compare(a.Position.Line, b.Position.Line),
		cmp.Compare(a.Position.Column, b.Position.Column),
		cmp.Compare(a.Path, b.Path),
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message),
	)
}
