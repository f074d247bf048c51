package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// RuleNoObjects marks a source that is empty.
const RuleNoObjects = "no-objects"

const (
	ruleMissingName = "missing-name"
	ruleRepeated    = "repeated-object"
	ruleDuplicate   = "duplicate-object"
	ruleTooLarge    = "object-too-large"
)

func (r *run) withoutLocalConfig(objects []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		value, _ := o.Annotation("config.kubernetes.io/local-config")
		if value == "true" {
			r.bundle.edits = append(r.bundle.edits, edit{step: "local-config", before: o})
		}
		return value == "true"
	})
}

// setMetadata is an edit that kx makes itself.
func (r *run) setMetadata(step string, o *manifest.Object, field, value string) *manifest.Object {
	// Neither can fail: metadata is a mapping or unset, and the value is a string.
	body, _ := o.Body().Set(object.Quote(value), "metadata", field)
	edited, _ := o.Edit(step, body)
	r.bundle.edits = append(r.bundle.edits, edit{step, o, edited})
	return edited
}

// inReleaseNamespace does what helm does on install, though not in its output.
func (r *run) inReleaseNamespace(objects []*manifest.Object, namespace string) []*manifest.Object {
	scopes := builtin.ScopesOf(viewOf(objects))
	for i, o := range objects {
		if id := o.ID(); id.Namespace == "" && scopes.Namespaced(id.Group, id.Kind) {
			objects[i] = r.setMetadata("helm", o, "namespace", namespace)
		}
	}
	return objects
}

// settle gives every object a name, and every identity one object.
func (r *run) settle(objects []*manifest.Object) []*manifest.Object {
	scopes := builtin.ScopesOf(viewOf(objects))
	seen := make(map[object.ID]*manifest.Object, len(objects))
	settled := objects[:0]
	for _, o := range objects {
		o = r.named(o)
		if o != nil {
			settled = append(settled, o)
		}
	}
	objects = r.bundle.SetHooksAside(settled, func(o *manifest.Object) object.ID { return r.settledID(o, scopes) })
	settled = objects[:0]
	for _, o := range objects {
		id := r.settledID(o, scopes)
		if first := seen[id]; first != nil {
			r.record(manifest.Findings{r.repeat(first, o)})
			continue
		}
		seen[id], settled = o, append(settled, o)
		r.checkSize(o)
	}
	return settled
}

func (r *run) named(o *manifest.Object) *manifest.Object {
	if o.Ref().Name != "" {
		return o
	}
	prefix := o.Metadata().Field("generateName").Text()
	if prefix == "" {
		r.record(manifest.Findings{o.Errorf(ruleMissingName, fieldpath.Path{"metadata", "name"}, "the object has no name; set metadata.name or metadata.generateName")})
		return nil
	}
	// 63 characters suit every kind: a Job's name also serves as a label.
	const hashLength, maxName = 10, 63
	sum := sha256.Sum256(o.Body().Sorted())
	o = r.setMetadata("generate-name", o, "name", prefix[:min(len(prefix), maxName-hashLength)]+hex.EncodeToString(sum[:])[:hashLength])
	r.record(manifest.Findings{o.Infof("name-generated", fieldpath.Path{"metadata", "generateName"}, "kx named the object after its content, since apply needs a name")})
	return o
}

func (r *run) repeat(first, second *manifest.Object) manifest.Finding {
	// Both are in the same namespace, though one may leave it unsaid.
	changes := object.Diff(first.Body().Delete("metadata", "namespace"), second.Body().Delete("metadata", "namespace"))
	if len(changes) == 0 {
		return second.Warnf(ruleRepeated, nil, "the same object is at %s, so this duplicate is left out", first.Position())
	}
	// Helm installs the first CRD of a name in a chart's crds folders, and skips the others.
	if r.bundle.Charts[first.Source()] && first.Source() == second.Source() && second.Ref().Kind == "CustomResourceDefinition" &&
		slices.Contains(strings.Split(filepath.ToSlash(second.Position().File), "/"), "crds") {
		return second.Warnf(ruleRepeated, nil, "the chart has this CRD at %s too, with a different %s; that one is used",
			first.Position(), fieldpath.Path(changes[0].Path))
	}
	return second.Errorf(ruleDuplicate, nil, "a duplicate of the object at %s, with a different %s; remove or rename one",
		first.Position(), fieldpath.Path(changes[0].Path))
}

// The API server refuses a larger request, and etcd by default a larger value.
const (
	maxRequest = 3 << 20
	maxStored  = 1536 << 10
)

// checkSize is sure about storage only for custom resources, which are kept as JSON. Built-in kinds are kept in a
// denser form.
func (r *run) checkSize(o *manifest.Object) {
	size := len(o.JSON())
	switch {
	case size > maxRequest:
		r.bundle.Findings = append(r.bundle.Findings, o.Errorf(ruleTooLarge, nil,
			"the object is too large: %d bytes, and the API server's limit is 3 MiB; split it", size))
	case size > maxStored && !kinds.BuiltinGroup(o.ID().Group):
		r.bundle.Findings = append(r.bundle.Findings, o.Errorf(ruleTooLarge, nil,
			"the object is too large: %d bytes, and etcd's limit is 1.5 MiB; split it, or turn this rule off if your cluster allows more", size))
	}
}
