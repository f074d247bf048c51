package transforms

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// mergeTypes holds the groups that have lists with merge keys outside metadata and status.
var mergeTypes = sync.OnceValues(func() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme,
		admissionv1.AddToScheme, autoscalingv2.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
})

func strategicMerge(body, patch object.JSON) (_ object.JSON, err error) {
	if patch.Field("$patch").Is("delete") {
		return nil, nil
	}
	defer func() {
		if recover() != nil { // the library asserts types that a malformed patch need not have
			err = errors.New("the patch does not have the shape of the object")
		}
	}()
	meta, err := patchMetaFor(body.Field("apiVersion").Text(), body.Field("kind").Text())
	if err != nil {
		return nil, err
	}
	original, _ := body.Decode().(map[string]any)
	changes, _ := patch.Decode().(map[string]any)
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(original, changes, meta)
	if err != nil {
		if _, key, ok := strings.Cut(err.Error(), "does not contain declared merge key: "); ok {
			return nil, fmt.Errorf("an element of a list lacks %q, by which that list is merged", key)
		}
		return nil, err
	}
	result, err := object.Marshal(merged)
	if directive := []byte(`"$patch":`); bytes.Contains(result, directive) && !bytes.Contains(body, directive) {
		return nil, errors.New("$patch stands in a list that has no merge key; use a patch of type json")
	}
	return result.OrderLike(patch).OrderLike(body), err
}

func patchMetaFor(apiVersion, kind string) (strategicpatch.LookupPatchMeta, error) {
	scheme, err := mergeTypes()
	if err != nil {
		return nil, err
	}
	var typed runtime.Object = &metav1.PartialObjectMetadata{}
	for _, version := range []string{"v1", "v2"} { // merge keys are the same in every version
		if known, err := scheme.New(schema.GroupVersionKind{Group: kinds.Group(apiVersion), Version: version, Kind: kind}); err == nil {
			typed = known
		}
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
	return lenientMeta{meta}, err
}

// lenientMeta treats the fields that the types lack, those of custom resources included, as a merge patch does.
type lenientMeta struct {
	known strategicpatch.LookupPatchMeta
}

func (m lenientMeta) Name() string { return "object" }

func (m lenientMeta) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return m.lookup(strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct, key)
}

func (m lenientMeta) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return m.lookup(strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice, key)
}

type metaLookup func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)

func (m lenientMeta) lookup(find metaLookup, key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if m.known != nil {
		if inner, meta, err := find(m.known, key); err == nil {
			return lenientMeta{inner}, meta, nil
		}
	}
	return lenientMeta{}, strategicpatch.PatchMeta{}, nil
}
