// Package rules holds what the API server checks in one object: its schema, and the rules that no schema has.
package rules

import (
	"cmp"
	"encoding/json"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/expression"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Doubt is the severity, under Options.Live, of what would be an error unless the cluster knows more than this
// binary. The caller must settle it.
const Doubt manifest.Severity = "doubt"

// Options says which server a Validator stands in for.
type Options struct {
	// KubeMinor is the minor version of Kubernetes 1. Zero means schema.Newest.
	KubeMinor int
	// Live says that there is a cluster, which may know more than this binary. Its discovery decides which kinds
	// exist, and an unknown field or enum value of a built-in kind is a Doubt.
	Live bool
}

// Validator checks one object at a time. It builds schemas as objects need them, and is safe for concurrent use.
type Validator struct {
	*tables
	options Options
	minor   int
	// expressions compiles the CEL of webhooks and admission policies.
	expressions *expression.Environment

	mu          sync.RWMutex
	definitions map[groupKind]*definition
}

// tables holds what is the same for every input and version.
type tables struct {
	rules   ruleTable
	gates   gateTable
	catalog schema.Catalog
}

var sharedTables = sync.OnceValue(func() *tables { return &tables{rules: newRuleTable(), gates: newGateTable()} })

type groupKind struct{ group, kind string }

// NewValidator returns a Validator that knows the CRDs among the objects. Where two define one kind, the first wins.
func NewValidator(objects []*manifest.Object, options Options) *Validator {
	v := &Validator{
		options:     options,
		minor:       min(max(cmp.Or(options.KubeMinor, schema.Newest), schema.Oldest), schema.Newest),
		tables:      sharedTables(),
		definitions: map[groupKind]*definition{},
	}
	v.expressions = expression.EnvironmentOf(v.minor)
	for _, o := range objects {
		if IsCRD(o.Ref()) {
			spec := o.Body().Get("spec")
			v.define(groupKind{spec.Get("group").Text(), spec.Get("names", "kind").Text()}, o.Map)
		}
	}
	return v
}

// Minor is the minor version of Kubernetes 1 whose rules apply.
func (v *Validator) Minor() int { return v.minor }

// Expressions returns the compiler for the CEL of admission policies.
func (v *Validator) Expressions() *expression.Environment { return v.expressions }

// Resource gives a kind's name in URLs, and its scope. Where neither Kubernetes nor a CRD defines it, both are guesses.
func (v *Validator) Resource(ref object.Ref) (plural string, namespaced, known bool) {
	id := ref.ID()
	if crd := v.definition(id); crd != nil {
		return crd.spec().plural, crd.spec().namespaced, true
	}
	guess, _ := meta.UnsafeGuessKindToResource(runtimeschema.GroupVersionKind{Kind: id.Kind}) // right for every built-in kind
	namespaced, known = kinds.Namespaced(id.Group, id.Kind)
	return guess.Resource, namespaced || !known, known
}

// IsCRD reports whether an object is a CRD in the version that servers take.
func IsCRD(ref object.Ref) bool {
	return ref.APIVersion == "apiextensions.k8s.io/v1" && ref.Kind == "CustomResourceDefinition"
}

// AddCRD adds a CRD that was read from a cluster, unless its kind is defined already.
func (v *Validator) AddCRD(body map[string]any) {
	spec := detached(body).at("spec")
	v.define(groupKind{spec.at("group").str(), spec.at("names", "kind").str()}, func() map[string]any { return body })
}

func (v *Validator) define(kind groupKind, body func() map[string]any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.definitions[kind] == nil {
		v.definitions[kind] = newDefinition(body)
	}
}

func (v *Validator) definition(id object.ID) *definition {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.definitions[groupKind{id.Group, id.Kind}]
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
func (v *Validator) verdict() manifest.Severity {
	if v.options.Live && v.options.KubeMinor > schema.Newest {
		return Doubt
	}
	return manifest.Error
}

// unknown is the severity of a field or a value that this binary has not heard of.
func (v *Validator) unknown() manifest.Severity {
	if v.options.Live {
		return Doubt
	}
	return manifest.Error
}
