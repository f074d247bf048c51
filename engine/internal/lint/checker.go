// Package lint gives the API server's verdict on objects without asking one.
package lint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Doubt is the severity, under CheckerOptions.Live, of what would be an error unless the cluster knows more than this
// binary. The caller must settle it.
const Doubt manifest.Severity = "doubt"

// CheckerOptions says which server a Checker stands in for.
type CheckerOptions struct {
	// KubeMinor is the minor version of Kubernetes 1. Zero means schema.Newest.
	KubeMinor int
	// Live says that there is a cluster, which may know more than this binary. Its discovery decides which kinds
	// exist, and an unknown field or enum value of a built-in kind is a Doubt.
	Live bool
	// Off lists the rules that are turned off for every object.
	Off []string
}

// Checker checks one object at a time. It builds schemas as objects need them, and is safe for concurrent use.
type Checker struct {
	options CheckerOptions
	minor   int
	rules   ruleTable
	catalog schema.Catalog

	mu          sync.RWMutex
	definitions map[groupKind]*definition
}

type groupKind struct{ group, kind string }

// NewChecker returns a Checker that knows the CRDs among the objects. Where two define one kind, the first wins.
func NewChecker(objects []*manifest.Object, options CheckerOptions) *Checker {
	c := &Checker{
		options:     options,
		minor:       min(max(cmp.Or(options.KubeMinor, schema.Newest), schema.Oldest), schema.Newest),
		rules:       newRuleTable(),
		definitions: map[groupKind]*definition{},
	}
	for _, o := range objects {
		if IsCRD(o.Ref()) {
			spec := o.Body().Get("spec")
			c.define(groupKind{spec.Get("group").Text(), spec.Get("names", "kind").Text()}, o.Map)
		}
	}
	return c
}

// IsCRD reports whether an object is a CRD in the version that servers take.
func IsCRD(ref object.Ref) bool {
	return ref.APIVersion == "apiextensions.k8s.io/v1" && ref.Kind == "CustomResourceDefinition"
}

// AddCRD adds a CRD that was read from a cluster, unless its kind is defined already.
func (c *Checker) AddCRD(body map[string]any) {
	spec := detached(body).at("spec")
	c.define(groupKind{spec.at("group").str(), spec.at("names", "kind").str()}, func() map[string]any { return body })
}

func (c *Checker) define(kind groupKind, body func() map[string]any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.definitions[kind] == nil {
		c.definitions[kind] = newDefinition(body)
	}
}

func (c *Checker) definition(id object.ID) *definition {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.definitions[groupKind{id.Group, id.Kind}]
}

// Check checks an object's normalised body, which it leaves as it is. It reports whether it had a schema for it.
func (c *Checker) Check(o *manifest.Object, body map[string]any) (checked bool, _ manifest.Findings) {
	root := c.rootOf(o, body)
	return root.check(), root.findings()
}

func (c *Checker) rootOf(o *manifest.Object, body map[string]any) *node {
	return &node{report: &report{Checker: c, obj: o, id: o.ID()}, value: body, index: -1}
}

func (n *node) check() (checked bool) {
	if life, builtin := kinds.Lifecycle(n.obj.Ref().APIVersion, n.id.Kind); builtin {
		return n.checkBuiltin(life)
	}
	if crd := n.definition(n.id); crd != nil {
		return n.checkCustom(crd)
	}
	return !n.options.Live && n.checkUnknownKind()
}

// maxFindings bounds one object's findings, since placing each takes a pass over its source.
const maxFindings = 500

// findings places the remarks whose rules are on. If there are too many, errors come first.
func (r *report) findings() manifest.Findings {
	remarks := slices.DeleteFunc(r.remarks, func(m remark) bool { return r.ignores(r.obj, m.rule) })
	if len(remarks) > maxFindings {
		slices.SortFunc(remarks, func(a, b remark) int {
			return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(a.path.String(), b.path.String()))
		})
		next := remarks[maxFindings]
		remarks = append(remarks[:maxFindings], remark{severity: next.severity, rule: next.rule,
			message: fmt.Sprintf("%d more findings on this object are not shown; mend the others first", len(remarks)-maxFindings)})
	}
	var findings manifest.Findings
	for _, m := range remarks {
		findings = append(findings, r.obj.Finding(m.severity, m.rule, m.path, m.message))
	}
	slices.SortFunc(findings, compareFindings)
	return findings
}

func (n *node) checkBuiltin(life kinds.Life) bool {
	ref := n.obj.Ref()
	if !n.options.Live && !n.checkLifecycle(life) {
		return true
	}
	t := n.catalog.Lookup(ref.APIVersion + "." + ref.Kind)
	if t == nil {
		return false
	}
	n.walk(t)
	if IsCRD(ref) {
		n.checkCRD()
	}
	namespaced, _ := kinds.Namespaced(n.id.Group, n.id.Kind)
	checkMetadata(n.at("metadata"), namespaced)
	n.checkStoredSize()
	return true
}

// checkStoredSize covers built-in kinds between etcd's default limit and the limit on a request, which the pipeline
// enforces. A dry run does not notice them.
func (n *node) checkStoredSize() {
	const storeLimit, requestLimit = 1536 << 10, 3 << 20
	if size := len(n.obj.JSON()); size <= storeLimit || size > requestLimit || n.id.Kind == "Secret" || n.id.Kind == "ConfigMap" {
		return
	}
	size := textSize(n.value) // what protobuf needs at the least
	if IsCRD(n.obj.Ref()) {
		data, _ := json.Marshal(n.value) // it came from JSON
		size = len(data)
	}
	if size > storeLimit {
		n.add(manifest.Error, ruleObjectSize, "the object takes at least %d bytes, and etcd stores at most 1.5 MiB by default; make it smaller", size)
	}
}

func textSize(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			size += textSize(item)
		}
	case map[string]any:
		for _, field := range value {
			size += textSize(field)
		}
	}
	return size
}

// verdict is the severity of a broken rule. A server newer than this binary may have relaxed it.
func (c *Checker) verdict() manifest.Severity {
	if c.options.Live && c.options.KubeMinor > schema.Newest {
		return Doubt
	}
	return manifest.Error
}

// unknown is the severity of a field or a value that this binary has not heard of.
func (c *Checker) unknown() manifest.Severity {
	if c.options.Live {
		return Doubt
	}
	return manifest.Error
}

func (c *Checker) ignores(o *manifest.Object, rule string) bool {
	return slices.Contains(c.options.Off, rule) || slices.Contains(annotation.IgnoredRules(o), rule)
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
