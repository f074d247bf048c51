package rights

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

func step(t *testing.T, action plan.Action, resource *kube.Resource, namespace, name, body string) *plan.Step {
	encoded, err := yaml.YAMLToJSON([]byte("{" + body + "}"))
	assert.NoError(t, err)
	return &plan.Step{
		Role: plan.RoleObject, Action: action, Resource: resource, Group: resource.Group, Body: encoded,
		Ref: object.Ref{Kind: resource.Kind, Namespace: namespace, Name: name},
	}
}

var bindings = &kube.Resource{Group: roles.Group, Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true}

func TestRightsInANewNamespaceGoIntoTheClusterRole(t *testing.T) {
	p := &plan.Plan{Installation: installation.Ref{Namespace: "shop"}, Steps: []*plan.Step{
		step(t, plan.Create, kube.Namespaces, "", "new", ""),
		step(t, plan.Create, kube.Pods, "new", "a", ""),
		step(t, plan.Update, kube.Pods, "shop", "a", ""),
		step(t, plan.Delete, kube.Pods, "shop", "b", ""),
	}}
	printed := Roles(p)
	assert.Len(t, printed, 2)
	assert.JSONEq(t, `[
		{"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["new"], "verbs": ["create", "get", "patch"]},
		{"apiGroups": [""], "resources": ["pods"], "resourceNames": ["a"], "verbs": ["create", "get", "patch"]}]`, string(printed[0].Field("rules")))
	assert.Equal(t, "shop", printed[1].Namespace())
	assert.JSONEq(t, `[{"apiGroups": [""], "resources": ["pods"], "resourceNames": ["b"], "verbs": ["delete", "get"]}]`, string(printed[1].Field("rules")))
}

func TestWiderRightsImplyNarrowerOnes(t *testing.T) {
	narrow := Right{Namespace: "shop", Resource: "pods", Name: "a", Verb: "get"}
	for wider, implies := range map[Right]bool{
		{Namespace: "shop", Resource: "pods", Verb: "get"}:           true,
		{Resource: "pods", Name: "a", Verb: "get"}:                   true,
		{Group: "*", Resource: "*", Verb: "*"}:                       true,
		{Namespace: "other", Resource: "*", Verb: "get"}:             false,
		{Namespace: "shop", Resource: "pods", Verb: "list"}:          false,
		{Namespace: "shop", Resource: "*", Name: "b", Verb: "get"}:   false,
		{Namespace: "shop", Group: "apps", Resource: "*", Verb: "*"}: false,
	} {
		assert.Equal(t, implies, len(withoutImplied([]Right{narrow, wider})) == 1, "%+v", wider)
	}
}

func TestRightThatThePlanGivesTheUserIsNotMissing(t *testing.T) {
	pods, secrets := Right{Namespace: "shop", Resource: "pods", Verb: "create"}, Right{Namespace: "shop", Resource: "secrets", Verb: "create"}
	elsewhere := Right{Namespace: "other", Resource: "pods", Verb: "create"}
	user := identity{Username: "system:serviceaccount:shop:ci", Groups: []string{"deployers"}}
	for subject, want := range map[string][]Right{
		"kind: ServiceAccount, name: ci":                   {secrets, elsewhere},
		"kind: Group, name: deployers":                     {secrets, elsewhere},
		"kind: ServiceAccount, name: ci, namespace: other": {pods, secrets, elsewhere},
		"kind: User, name: ci":                             {pods, secrets, elsewhere},
	} {
		p := &plan.Plan{Steps: []*plan.Step{
			step(t, plan.Create, roles, "shop", "maker", `rules: [{apiGroups: [""], resources: [pods], verbs: [create]}]`),
			step(t, plan.Create, bindings, "shop", "maker", "roleRef: {kind: Role, name: maker}, subjects: [{"+subject+"}]"),
		}}
		assert.Equal(t, want, withoutSelfGranted([]Right{pods, secrets, elsewhere}, grantsOf(p), user), subject)
	}
}
