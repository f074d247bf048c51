package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

type cluster = clustertest.Cluster

var (
	object = clustertest.Manifest

	stays   = object("ConfigMap/stays", "data: {k: one}")
	old     = object("ConfigMap/old", "data: {k: one}")
	changed = object("ConfigMap/old", "data: {k: two}")
	shop    = object("Namespace/shop", "")
	claim   = object("PersistentVolumeClaim/data", claimSpec)
)

const (
	keep           = `metadata: {annotations: {kx/keep: "true"}}`
	inventoryLabel = "metadata: {labels: {kx/inventory: x}}"
	replaceAlways  = "metadata: {annotations: {kx/replace: always}}"
	claimSpec      = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

// describe lists a plan's writes, and the members that it leaves in the inventory untouched.
func describe(made *plan.Plan) string {
	var lines []string
	for _, step := range made.Steps {
		action := string(step.Action)
		if step.Role == plan.RoleRemoval && step.Action == plan.Update {
			action = "release"
		}
		if step.Writes() || step.Action == plan.Keep {
			lines = append(lines, fmt.Sprintf("%s %s/%s", action, step.Ref.Kind, step.Ref.Name))
		}
	}
	for _, entry := range made.Retained {
		lines = append(lines, fmt.Sprintf("retain %s/%s", entry.Kind, entry.Name))
	}
	return strings.Join(lines, ", ")
}

// refuseChanges makes the data of the ConfigMap "old" immutable.
func refuseChanges(c *cluster) {
	c.Intercept(func(r clustertest.Request) error {
		if r.String() == "write ConfigMap/old" && r.IsPatch() {
			return apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, r.Name, field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable")})
		}
		return nil
	})
}

func TestDecisions(t *testing.T) {
	edit := func(name, fields string) func(*cluster) { return func(c *cluster) { c.Edit(name, fields) } }
	widget := object("Widget/w", "spec: {size: 1}")
	definition := `spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`
	for name, test := range map[string]struct {
		// before runs on the empty cluster, and after once installed is there.
		before, after    func(*cluster)
		installed, input []string
		options          plan.Options
		// Either the plan's description, or words of the refusal. warning has words of a warning.
		want, refusal, warning string
	}{
		"a new object":                      {input: []string{old}, want: "create ConfigMap/old"},
		"no change":                         {installed: []string{old}, input: []string{old}},
		"a changed field":                   {installed: []string{old}, input: []string{changed}, want: "update ConfigMap/old"},
		"another's extra field":             {installed: []string{old}, after: edit("ConfigMap/old", "data: {theirs: x}"), input: []string{old}},
		"a member that is gone":             {installed: []string{old}, after: func(c *cluster) { c.Remove("ConfigMap/old") }, input: []string{old}, want: "create ConfigMap/old"},
		"a field of another's":              {installed: []string{old}, after: edit("ConfigMap/old", "data: {k: theirs}"), input: []string{old}, refusal: "outsider"},
		"the same, forced":                  {installed: []string{old}, after: edit("ConfigMap/old", "data: {k: theirs}"), input: []string{old}, options: plan.Options{ForceConflicts: true}, want: "update ConfigMap/old"},
		"the inventory as input":            {input: []string{object("Secret/kx-app", "")}, refusal: "inventory, history or lease"},
		"the lock as input":                 {input: []string{object("Lease/kx-app", "")}, refusal: "inventory, history or lease"},
		"an input marked as an inventory":   {input: []string{object("Secret/s", inventoryLabel)}, refusal: "inventory, history or lease"},
		"an input over another's inventory": {after: edit("Secret/s", inventoryLabel), input: []string{object("Secret/s", "")}, refusal: "inventory, history or lease"},
		"an object of another ApplySet": {
			after: edit("ConfigMap/old", "metadata: {labels: {applyset.kubernetes.io/part-of: other}}"), input: []string{old}, refusal: "PlanOptions.Adopt",
		},

		"a prune":                  {installed: []string{old}, want: "delete ConfigMap/old"},
		"no pruning":               {installed: []string{old}, options: plan.Options{NoPrune: true}, want: "retain ConfigMap/old"},
		"a prune of what is gone":  {installed: []string{old}, after: func(c *cluster) { c.Remove("ConfigMap/old") }},
		"a prune of what is kept":  {installed: []string{old}, after: edit("ConfigMap/old", keep), want: "release ConfigMap/old"},
		"a member without a label": {installed: []string{old}, after: edit("ConfigMap/old", "metadata: {labels: null}"), warning: "no longer marked"},
		"a member made anew": {installed: []string{old}, warning: "created it anew", after: func(c *cluster) {
			copied := c.Get("ConfigMap/old")
			c.Remove("ConfigMap/old")
			c.Edit("ConfigMap/old", fmt.Sprintf("metadata: {labels: %s, managedFields: %s}", copied.Query("metadata.labels").Raw, copied.Query("metadata.managedFields").Raw))
		}},
		"a member that another controls": {installed: []string{old}, want: "release ConfigMap/old", after: func(c *cluster) {
			c.Edit("Widget/boss", "")
			c.Own("ConfigMap/old", "Widget/boss")
		}},
		"a member that became an inventory": {installed: []string{old}, after: edit("ConfigMap/old", inventoryLabel), warning: "inventory"},
		"a member that cannot be read": {
			installed: []string{widget}, after: func(c *cluster) { c.Forbid("get Widget") }, refusal: "forbidden",
		},
		"a built-in kind that discovery lacks": {
			installed: []string{object("ServiceAccount/a", "")}, after: func(c *cluster) { c.HideKind("ServiceAccount") },
			want: "retain ServiceAccount/a", warning: "does not list its kind",
		},
		"a kind that only its CRD knows": {
			before: edit("CustomResourceDefinition/widgets.example.com", definition), installed: []string{widget},
			after: func(c *cluster) { c.HideKind("Widget") }, want: "delete Widget/w",
		},
		"a kind whose CRD serves no version": {
			before:    edit("CustomResourceDefinition/widgets.example.com", strings.Replace(definition, "served: true", "served: false", 1)),
			installed: []string{widget}, after: func(c *cluster) { c.HideKind("Widget") }, want: "retain Widget/w", warning: "serves no version",
		},
		"a kind whose CRD cannot be looked for": {
			installed: []string{widget}, after: func(c *cluster) { c.HideKind("Widget"); c.Forbid("list CustomResourceDefinition") },
			want: "retain Widget/w", warning: "cannot see whether its CRD exists",
		},
		"a kind that has no CRD any more": {installed: []string{widget}, after: func(c *cluster) { c.HideKind("Widget") }},

		"an empty namespace":              {installed: []string{shop}, want: "delete Namespace/shop"},
		"a namespace that was there":      {before: edit("Namespace/shop", ""), installed: []string{shop}, want: "release Namespace/shop"},
		"a namespace of Kubernetes' own":  {installed: []string{object("Namespace/kube-public", "")}, want: "release Namespace/kube-public"},
		"a namespace with another's work": {installed: []string{shop}, after: edit("ConfigMap/shop/theirs", ""), refusal: "PlanOptions.AllowCascade"},
		"the same, allowed":               {installed: []string{shop}, after: edit("ConfigMap/shop/theirs", ""), options: plan.Options{AllowCascade: true}, want: "delete Namespace/shop"},
		"a namespace with what is kept": {
			installed: []string{shop}, after: edit("ConfigMap/shop/theirs", keep), options: plan.Options{AllowCascade: true}, want: "release Namespace/shop",
		},
		"a namespace that is still needed": {
			installed: []string{shop, object("ConfigMap/shop/a", "")}, input: []string{object("ConfigMap/shop/a", "")},
			options: plan.Options{AllowCascade: true}, want: "retain Namespace/shop",
		},
		"an owner of data": {
			installed: []string{old}, after: func(c *cluster) { c.Own("PersistentVolumeClaim/data", "ConfigMap/old") },
			want: "keep PersistentVolumeClaim/data, delete ConfigMap/old",
		},
		"a namespace with a member that is not pruned now": {
			installed: []string{shop, object("ServiceAccount/shop/a", "")}, after: func(c *cluster) { c.HideKind("ServiceAccount") },
			options: plan.Options{AllowCascade: true}, want: "retain ServiceAccount/a, retain Namespace/shop",
		},
		"a CRD that is still needed": {
			installed: []string{object("CustomResourceDefinition/widgets.example.com", definition)}, input: []string{widget},
			options: plan.Options{AllowCascade: true}, want: "create Widget/w, retain CustomResourceDefinition/widgets.example.com",
		},
		"a CRD with --keep-crds": {
			installed: []string{object("CustomResourceDefinition/widgets.example.com", definition)}, options: plan.Options{KeepCRDs: true},
			want: "release CustomResourceDefinition/widgets.example.com",
		},
		"a kind whose APIService does not list it": {
			before: edit("APIService/v1.example.com", "spec: {service: {name: backend}}"), installed: []string{widget},
			after: func(c *cluster) { c.HideKind("Widget") }, want: "retain Widget/w", warning: "APIService",
		},
		"an immutable field": {installed: []string{old}, after: refuseChanges, input: []string{changed}, refusal: "PlanOptions.ReplaceImmutable"},
		"an immutable field, and leave to replace": {
			installed: []string{old}, after: refuseChanges, input: []string{changed}, options: plan.Options{ReplaceImmutable: true}, want: "replace ConfigMap/old",
		},
		"an immutable field of what is kept": {
			installed: []string{old}, after: func(c *cluster) { c.Edit("ConfigMap/old", keep); refuseChanges(c) }, input: []string{changed},
			options: plan.Options{ReplaceImmutable: true}, refusal: "kx/keep forbids",
		},
		"replacing a claim": {
			installed: []string{claim}, input: []string{object("PersistentVolumeClaim/data", replaceAlways+", "+claimSpec)}, refusal: "may destroy its data",
		},
		"replacing the inventory's namespace": {
			input: []string{object("Namespace/default", replaceAlways)}, options: plan.Options{AllowCascade: true}, refusal: "holds the inventory",
		},
		"a claim that leaves the input": {installed: []string{claim}, want: "keep PersistentVolumeClaim/data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.New(t)
			if test.before != nil {
				test.before(c)
			}
			c.Install(append(test.installed, stays)...)
			if test.after != nil {
				test.after(c)
			}
			made, err := c.Plan(test.options, append(test.input, stays)...)
			assert.Empty(t, c.TakeWrites(), "planning writes nothing")
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, describe(made))
			assert.Contains(t, fmt.Sprint(made.Findings), test.warning)
		})
	}
}

func TestAServerWithoutStrictValidationIsRefused(t *testing.T) {
	bundle := clustertest.New(t).Bundle(old)
	_, err := planner.Make(t.Context(), planner.Cluster{Version: "v1.24.17-eks-1"}, bundle, "", plan.Options{})
	require.ErrorContains(t, err, "1.25 or later")
	_, err = planner.Make(t.Context(), planner.Cluster{Version: "v1.25.0"}, bundle, "", plan.Options{})
	require.NoError(t, err)
}
