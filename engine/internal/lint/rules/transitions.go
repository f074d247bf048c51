package rules

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kx-engine/kx/internal/object"
)

// BrokenTransitions returns the errors of the CEL rules that compare a custom resource with its earlier self, oldSelf.
// Both bodies must be normalised, and of the version that ref names.
func (v *Validator) BrokenTransitions(ref object.Ref, before, after map[string]any) field.ErrorList {
	version := v.customVersion(ref)
	if version == nil {
		return nil
	}
	compiled, err := version.compiled()
	if err != nil || compiled.cel == nil {
		return nil
	}
	stored := func(body map[string]any) map[string]any {
		body = runtime.DeepCopyJSON(body)
		pruning.Prune(body, compiled.structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(body, compiled.structural)
		defaulting.Default(body, compiled.structural)
		return body
	}
	before, after = stored(before), stored(after)
	errs, _ := compiled.cel.Validate(context.Background(), nil, compiled.structural, after, before, celconfig.RuntimeCELCostBudget)
	if len(errs) == 0 {
		return nil
	}
	// What also fails where nothing changes is wrong with the object, or reads a status that only a cluster has.
	unchanged, _ := compiled.cel.Validate(context.Background(), nil, compiled.structural, after, after, celconfig.RuntimeCELCostBudget)
	return slices.DeleteFunc(errs, func(e *field.Error) bool {
		return slices.ContainsFunc(unchanged, func(other *field.Error) bool { return other.Field == e.Field && other.Detail == e.Detail })
	})
}
