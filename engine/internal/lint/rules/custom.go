package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// definition is a CRD. Nothing of it is decoded or compiled until a custom resource needs it.
type definition struct {
	spec func() *definitionSpec
}

type definitionSpec struct {
	plural     string
	namespaced bool
	versions   map[string]*definitionVersion
}

type definitionVersion struct {
	*node
	compiled func() (*customSchema, error)
}

// customSchema holds what the server builds to serve one version.
type customSchema struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	cel        *cel.Validator // nil if there are no rules
}

func newDefinition(body func() map[string]any) *definition {
	return &definition{sync.OnceValue(func() *definitionSpec {
		spec := detached(body()).at("spec")
		d := &definitionSpec{spec.at("names", "plural").str(), spec.at("scope").str() != "Cluster", map[string]*definitionVersion{}}
		for _, version := range spec.at("versions").items() {
			build := func() (*customSchema, error) { return newCustomSchema(version.at("schema", "openAPIV3Schema").value) }
			d.versions[version.at("name").str()] = &definitionVersion{version, sync.OnceValues(build)}
		}
		return d
	})}
}

func newCustomSchema(openAPIV3Schema any) (*customSchema, error) {
	var external apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	if err := decode(openAPIV3Schema, &external); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	if errs := structuralschema.ValidateStructural(nil, structural); len(errs) > 0 {
		return nil, errs[0]
	}
	structural = structural.DeepCopy()
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &customSchema{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
}

// SchemaOf returns the openAPIV3Schema of a custom resource, for normalising it, or nil.
func (v *Validator) SchemaOf(ref object.Ref) map[string]any {
	if version := v.customVersion(ref); version != nil {
		return version.at("schema", "openAPIV3Schema").fields()
	}
	return nil
}

func (v *Validator) customVersion(ref object.Ref) *definitionVersion {
	if crd := v.definition(ref.ID()); crd != nil {
		return crd.spec().versions[versionOf(ref.APIVersion)]
	}
	return nil
}

func (n *node) checkCustom(crd *definition) bool {
	spec := crd.spec()
	version := n.servedVersion(spec)
	if version == nil {
		return true
	}
	metadata := n.at("metadata")
	metadata.walk(n.catalog.Lookup("meta.k8s.io/v1.ObjectMeta"))
	checkMetadata(metadata, spec.namespaced)
	v, err := version.compiled()
	if err != nil {
		n.at("kind").warnf(NotChecked, "not checked: the schema in its CRD is invalid (%v); correct that first", err)
		return false
	}
	// Pruning and defaulting change the object, as they do in the server.
	stored := runtime.DeepCopyJSON(n.fields())
	n.prune(stored, v.structural)
	defaulting.Default(stored, v.structural)
	if version.at("subresources", "status").set() {
		delete(stored, "status")
	}
	defaulted := &node{Report: n.Report, value: stored, index: -1}
	defaulted.validate(v)
	if replicas := version.at("subresources", "scale", "specReplicasPath"); replicas.set() {
		nonNegative(defaulted.resolve(replicas.str()))
	}
	return true
}

func (n *node) servedVersion(spec *definitionSpec) *definitionVersion {
	name, apiVersion := versionOf(n.obj.Ref().APIVersion), n.at("apiVersion")
	version := spec.versions[name]
	if version != nil && version.at("served").isTrue() {
		if version.at("deprecated").isTrue() {
			apiVersion.warnf(ruleDeprecated, "its CRD deprecates %s: %s", name, cmp.Or(version.at("deprecationWarning").str(), "move to a newer version"))
		}
		return version
	}
	served := slices.DeleteFunc(slices.Sorted(maps.Keys(spec.versions)), func(name string) bool {
		return !spec.versions[name].at("served").isTrue()
	})
	apiVersion.add(manifest.Error, ruleNotServed, "the CRD of %s does not serve %s; use %s", n.id.Kind, name,
		cmp.Or(list(served, "or"), "a CRD that does"))
	return nil
}

// prune reports and removes the fields that the schema does not have, which server-side apply refuses.
func (n *node) prune(obj map[string]any, s *structuralschema.Structural) {
	unknown := pruning.PruneWithOptions(obj, s, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, s)
	err, embedded := objectmeta.CoerceWithOptions(nil, obj, s, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		n.resolve(err.Field).malformed(manifest.Error, ruleType, "%s", err.Detail)
	}
	for _, path := range slices.Concat(unknown, embedded) {
		field, advice := n.resolve(path), "its CRD does not define it, so remove it or update the CRD"
		if match, ok := n.suggest(field.key, func() []string { return propertiesAt(s, field.parent.path()) }); ok {
			advice = "did you mean " + match + "?"
			if meant := field.parent.at(match); !meant.set() {
				meant.mark(true)
			}
		}
		field.add(manifest.Error, ruleUnknownField, "unknown field %s; %s", quote(field.key), advice)
	}
}

func propertiesAt(s *structuralschema.Structural, path fieldpath.Path) []string {
	for _, step := range path {
		key, isKey := step.(string)
		if property, ok := s.Properties[key]; ok && isKey {
			s = &property
		} else if s.AdditionalProperties != nil {
			s = s.AdditionalProperties.Structural
		} else {
			s = s.Items
		}
		if s == nil {
			return nil
		}
	}
	return slices.Collect(maps.Keys(s.Properties))
}

func (n *node) validate(v *customSchema) {
	ctx := context.Background()
	errs := slices.Concat(
		validation.ValidateCustomResource(nil, n.value, v.openAPI),
		objectmeta.Validate(ctx, nil, n.value, v.structural, false),
		listtype.ValidateListSetsAndMaps(nil, v.structural, n.fields()),
	)
	blocked := false
	for _, e := range errs {
		rule, blocksCEL := classify(e.Type)
		blocked = blocked || blocksCEL
		if at := n.resolve(e.Field); !n.reported[at.path().String()] {
			at.add(manifest.Error, rule, "%s", at.describe(e))
		}
	}
	if v.cel == nil || blocked {
		return
	}
	errs, _ = v.cel.Validate(ctx, nil, v.structural, n.value, nil, celconfig.RuntimeCELCostBudget)
	for _, e := range errs {
		n.resolve(e.Field).add(manifest.Error, ruleCEL, "%s", strings.TrimSpace(cmp.Or(e.Detail, e.Type.String())))
	}
}

// classify gives an error's rule, and whether the server would skip CEL rules because they cannot rely on the schema.
func classify(kind field.ErrorType) (rule string, blocksCEL bool) {
	switch kind {
	case field.ErrorTypeRequired:
		return ruleRequired, true
	case field.ErrorTypeNotSupported:
		return ruleEnum, true
	case field.ErrorTypeTypeInvalid:
		return ruleType, true
	case field.ErrorTypeTooLong, field.ErrorTypeTooMany:
		return ruleRange, true
	case field.ErrorTypeDuplicate:
		return ruleDuplicate, false
	}
	return ruleValue, false
}
