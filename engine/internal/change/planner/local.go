package planner

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// checkLocally runs kx's own checks where the server cannot run its, and says how far they went.
func (v validator) checkLocally(ctx context.Context) string {
	if v.node.Definition == nil && !kinds.BuiltinGroup(v.Group) {
		v.liveSchemas.Get(v.Resource.Definition().Name, func() bool {
			if crd := v.bodies.Definition(ctx, v.Resource); crd != nil {
				v.checker.AddCRD(crd.Map())
			}
			return true
		})
	}
	checked, findings := v.checker.Check(v.node.Object, v.wanted.body)
	elsewhere := sync.OnceValue(func() error { return v.tryElsewhere(ctx) })
	for _, finding := range findings {
		placeholder := slices.ContainsFunc(v.wanted.unknown, func(path fieldpath.Path) bool { return path.String() == finding.Path })
		switch {
		case placeholder:
		case finding.Severity == manifest.Error:
			v.findings = append(v.findings, finding)
		case finding.Severity == lint.Doubt:
			finding.Severity = v.settleDoubt(finding, elsewhere)
			if finding.Severity != "" {
				v.findings = append(v.findings, finding)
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
func (v validator) tryElsewhere(ctx context.Context) error {
	target, body := v.Target(), fieldpath.Clone(v.wanted.body)
	if target.Resource.Namespaced {
		target.Namespace = "default"
		fieldpath.Put(body, fieldpath.Path{"metadata", "namespace"}, target.Namespace)
	}
	_, err := v.Server.Create(ctx, target, object.Encode(body), kube.WriteOptions{DryRun: true})
	return err
}

// settleDoubt returns the severity of something that this binary does not know: an error if the server refuses it too,
// none if the server takes it, and a warning if the server does not say.
func (v validator) settleDoubt(doubt manifest.Finding, tryElsewhere func() error) manifest.Severity {
	if !kinds.BuiltinGroup(v.Group) {
		// Of a custom resource only the metadata is in doubt, and its kind may not be served yet.
		if minor := v.Minor(); minor != 0 && minor <= schema.Newest {
			return manifest.Error
		}
		return manifest.Warning
	}
	switch rejection := tryElsewhere(); {
	case rejection == nil || apierrors.IsAlreadyExists(rejection):
		return ""
	case refusal.Is(rejection, refusal.UnknownField) && refusal.NamesKey(rejection, doubt.Path):
		return manifest.Error
	case refusal.Is(rejection, refusal.Invalid) && slices.ContainsFunc(refusal.Fields(rejection), func(field refusal.Field) bool {
		return field.Path != "" && fieldpath.Within(doubt.Path, field.Path)
	}):
		return manifest.Error
	}
	return manifest.Warning
}
