package planner

import (
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// checkLocally runs kx's own checks where the server cannot run its, and says how far they went.
func (p *planner) checkLocally(ctx context.Context, it *item, d desire) string {
	if it.node.Definition == nil && !kinds.BuiltinGroup(it.Group) {
		p.liveSchemas.Get(it.Resource.Definition().Name, func() bool {
			if crd := p.bodies.Definition(ctx, it.Resource); crd != nil {
				p.checker.AddCRD(crd.Map())
			}
			return true
		})
	}
	checked, findings := p.checker.Check(it.node.Object, d.body)
	elsewhere := sync.OnceValue(func() error { return p.tryElsewhere(ctx, it, d) })
	for _, finding := range findings {
		placeholder := slices.ContainsFunc(d.unknown, func(path fieldpath.Path) bool { return path.String() == finding.Path })
		switch {
		case placeholder:
		case finding.Severity == manifest.Error:
			it.findings = append(it.findings, finding)
		case finding.Severity == lint.Doubt:
			if finding.Severity = p.settleDoubt(it, finding, elsewhere); finding.Severity != "" {
				it.findings = append(it.findings, finding)
			}
		}
	}
	if checked {
		return plan.CheckedSchema
	}
	return plan.CheckedNone
}

// tryElsewhere has the server validate an object whose own namespace may not exist yet. Another namespace has other
// policies, so only what the server says of single fields counts.
func (p *planner) tryElsewhere(ctx context.Context, it *item, d desire) error {
	target, body := it.Target(), fieldpath.Clone(d.body)
	if target.Resource.Namespaced {
		target.Namespace = "default"
		fieldpath.Put(body, fieldpath.Path{"metadata", "namespace"}, target.Namespace)
	}
	_, err := p.Server.Create(ctx, target, object.Encode(body), kube.WriteOptions{DryRun: true})
	return err
}

// settleDoubt returns the severity of something that this binary does not know: an error if the server refuses it too,
// none if the server takes it, and a warning if the server does not say.
func (p *planner) settleDoubt(it *item, doubt manifest.Finding, tryElsewhere func() error) manifest.Severity {
	if !kinds.BuiltinGroup(it.Group) {
		// Of a custom resource only the metadata is in doubt, and its kind may not be served yet.
		if minor := p.Minor(); minor != 0 && minor <= schema.Newest {
			return manifest.Error
		}
		return manifest.Warning
	}
	switch refusal := tryElsewhere(); {
	case refusal == nil || apierrors.IsAlreadyExists(refusal):
		return ""
	case kube.IsUnknownField(refusal) && strings.Contains(refusal.Error(), lastKey(doubt.Path)+`"`):
		return manifest.Error
	case apierrors.IsInvalid(refusal) && !kube.IsDenied(refusal) && slices.ContainsFunc(kube.Causes(refusal),
		func(cause metav1.StatusCause) bool {
			return cause.Field != "" && fieldpath.Within(doubt.Path, cause.Field)
		}):
		return manifest.Error
	}
	return manifest.Warning
}
