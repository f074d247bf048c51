package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func TestOnlyTheServersOwnWordsMeanImmutable(t *testing.T) {
	immutable := func(cause *field.Error) []string {
		return ImmutableFields(apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", field.ErrorList{cause}))
	}
	path := field.NewPath("spec")
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, map[string]any{"a": []int{1}}, "field is immutable")))
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, "x", "cannot change roleRef")))
	assert.Equal(t, []string{"spec"}, immutable(field.Forbidden(path, "updates to statefulset spec for fields other than 'replicas' are forbidden")))
	assert.Empty(t, immutable(field.Invalid(path, "immutable: Web", "must be lower case")))
	assert.Empty(t, immutable(field.Invalid(path, map[string]any{"immutable": true}, "selector does not match")))
	assert.Empty(t, immutable(field.NotSupported(path, "immutable", []string{"Always"})))
	assert.Empty(t, immutable(field.Duplicate(path, "immutable")))
}

func TestEncodeSurvivesTheServersYAMLReader(t *testing.T) {
	body := map[string]any{"text": "del\x7f nel\u0085 c1\u0090 bom\ufeff \uffff \u2028 <&> 😀 \x00"}
	var read map[string]any
	assert.NoError(t, yaml.Unmarshal(Encode(body), &read))
	assert.Equal(t, body, read)
}
