package refusal

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func answer(code int32, message string) error {
	return fmt.Errorf("writing: %w", &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}})
}

func invalid(value any, paths ...string) error {
	var problems field.ErrorList
	for _, path := range paths {
		problems = append(problems, field.Invalid(field.NewPath(path), value, "must be something else"))
	}
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Thing"}, "a", problems)
}

const (
	denial    = `admission webhook "check.example.com" denied the request: `
	untyped   = "failed to create typed patch object (shop/web; /v1, Kind=Service): "
	fullQuota = `configmaps "a" is forbidden: exceeded quota: full, requested: count/configmaps=1, used: count/configmaps=2, limited: count/configmaps=2`
)

func TestCauseOf(t *testing.T) {
	conflict := apierrors.NewApplyConflict([]metav1.StatusCause{
		{Type: metav1.CauseTypeFieldManagerConflict, Field: ".data.a", Message: `conflict with "kubectl-edit" using v1`},
	}, "Apply failed with 1 conflict")
	for _, c := range []struct {
		err       error
		want      Cause
		transient bool
	}{
		{nil, None, false},
		{errors.New("denied the request"), None, false},
		{answer(403, `pods is forbidden: User "a" cannot create resource "pods"`), MissingRight, false},
		{answer(404, `pods "a" not found`), Other, false},
		{answer(503, "shutting down"), Other, true},
		{answer(429, "too many requests"), Other, true},
		{answer(501, "not implemented"), Other, false},
		{answer(429, "storage is (re)initializing"), StorageStarting, true},
		{answer(500, untyped+".spec.prts: field not declared in schema"), UnknownField, false},
		{answer(500, untyped+".spec.ports: expected list"), SchemaMismatch, false},
		{answer(500, "failed to prune fields: request to convert CR to an invalid group/version: x.io/v1alpha1"), DroppedVersion, false},
		{answer(500, `Internal error occurred: failed calling webhook "a.b": connection refused`), WebhookDown, false},
		{answer(500, "etcdserver: request is too large"), TooLarge, false},
		{answer(500, denial+"failed calling webhook"), Denied, false},
		{answer(422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: exceeded quota: q"), Denied, false},
		{answer(403, fullQuota), QuotaExceeded, false},
		{answer(403, "failed quota: q: must specify cpu"), QuotaNeedsAmounts, false},
		{answer(403, "status unknown for quota: q"), QuotaBusy, true},
		{answer(409, `Operation cannot be fulfilled on resourcequotas "q": the object has been modified`), QuotaBusy, true},
		{answer(409, `Operation cannot be fulfilled on secrets "a": the object has been modified`), Modified, false},
		{apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop"), NamespaceMissing, false},
		{conflict, FieldConflict, false},
		// A user's value is no verdict.
		{invalid("failed calling webhook", "spec.a"), Invalid, false},
		{invalid("x denied the request", "spec.a"), Invalid, false},
	} {
		assert.Equal(t, c.want, CauseOf(c.err), "%v", c.err)
		assert.Equal(t, c.transient, Transient(c.err), "%v", c.err)
	}
	assert.Equal(t, []Conflict{{Manager: "kubectl-edit", Field: "data.a"}}, Conflicts(conflict))
}

func TestRefusalIsOnlyAboutAFieldThatItNames(t *testing.T) {
	id, address := fieldpath.Path{"data", "id"}, fieldpath.Path{"spec", "clusterIP"}
	port := fieldpath.Path{"spec", "ports", 0, "port"}
	for _, c := range []struct {
		err  error
		path fieldpath.Path
		want bool
	}{
		{answer(403, fullQuota), id, false},
		{answer(403, fullQuota), fieldpath.Path{"data", "quota"}, false},
		{answer(403, `cannot patch resource "configmaps"`), fieldpath.Path{"data", "resource"}, false},
		{answer(400, denial+"it is invalid"), id, false},
		{answer(400, denial+"id must be a number"), id, true},
		{answer(400, denial+"no"), fieldpath.Path{"data", "check"}, false},
		{invalid("x", "data[id]"), id, true},
		{invalid("x", "data[tls.crt]"), fieldpath.Path{"data", "tls.crt"}, true},
		{invalid("x", "spec.provider"), id, false},
		{invalid("x", "spec.id"), id, false},
		{invalid("x", "data[id]", "metadata.name"), id, false},
		{invalid("x", "data"), id, false},
		{invalid("x", "spec.clusterIPs[0]"), address, true},
		{invalid("x", "spec.ports[0].port"), port, true},
		{invalid("x", "spec.ports[1].port"), port, false},
		{invalid("x", "spec.template"), fieldpath.Path{"spec", "template", "spec", "hostname"}, true},
		{invalid("x", "spec.template.spec.restartPolicy"), fieldpath.Path{"spec", "template", "spec", "hostname"}, false},
		{answer(500, untyped+`.spec.ports[port="x",protocol="TCP"].port: expected numeric`), port, true},
		{answer(500, untyped+"errors:\n  .spec.clusterIP: expected string\n  .spec.type: expected string"), address, false},
		{answer(500, untyped+".spec.clusterIP: field not declared in schema"), address, false},
		{answer(400, "illegal base64 data at input byte 4"), id, true},
	} {
		assert.Equal(t, c.want, OnlyAbout(c.err, []fieldpath.Path{c.path}), "%v, of %s", c.err, c.path)
		assert.False(t, OnlyAbout(c.err, nil), "%v", c.err)
	}
}

func TestImmutableParentAllowsTheFieldsThatItLists(t *testing.T) {
	spec := Field{Path: "spec", Message: "updates to statefulset spec for fields other than 'replicas' and 'template' are forbidden"}
	assert.True(t, spec.Forbids("spec.serviceName"))
	assert.False(t, spec.Forbids("spec.template.spec.containers[0].image"))
	assert.False(t, spec.Forbids("metadata.labels.a"))
}

func TestOnlyTheServersOwnWordsMeanImmutable(t *testing.T) {
	immutable := func(cause *field.Error) (fields []string) {
		for _, found := range ImmutableFields(apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", field.ErrorList{cause})) {
			fields = append(fields, found.Path)
		}
		return fields
	}
	path := field.NewPath("spec")
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, map[string]any{"a": []int{1}}, "field is immutable")))
	assert.Equal(t, []string{"spec"}, immutable(field.Invalid(path, "x", "cannot change roleRef")))
	assert.Equal(t, []string{"spec"}, immutable(field.Forbidden(path, "updates to statefulset spec for fields other than 'replicas' are forbidden")))
	assert.Empty(t, immutable(field.Invalid(path, "immutable: Web", "must be lower case")))
	assert.Empty(t, immutable(field.Invalid(path, map[string]any{"immutable": true}, "selector does not match")))
	assert.Empty(t, immutable(field.NotSupported(path, "immutable", []string{"Always"})))
	assert.Empty(t, immutable(field.Duplicate(path, "immutable")))
	for rule, forbidsChange := range map[string]bool{
		"self == oldSelf":                         true,
		"oldSelf==self":                           true,
		"self.zone == oldSelf.zone":               true,
		"oldSelf == '' || self == oldSelf":        true,
		"has(self.zone) == has(oldSelf.zone)":     true,
		"!has(oldSelf.zone) || has(self.zone)":    true,
		"self >= oldSelf":                         false,
		"self.min == self.max":                    false,
		"self.previous == oldSelf.current":        false,
		"!has(oldSelf.zone) || has(self.regions)": false,
		"self.immutable != true":                  false,
	} {
		assert.Equal(t, forbidsChange, immutable(field.Invalid(path, "b", "failed rule: "+rule)) != nil, rule)
	}
}
