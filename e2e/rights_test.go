package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

// printedRoles returns what kx plan -o rbac prints. A ClusterRole has no namespace.
func (s *scene) printedRoles() (roles []rbacv1.Role) {
	for text := range strings.SplitSeq(s.kx("plan", "-o", "rbac").ok().stdout, "\n---\n") {
		var role rbacv1.Role
		require.NoError(s, yaml.UnmarshalStrict([]byte(text), &role))
		roles = append(roles, role)
	}
	return roles
}

// holdOnly makes kx act as a new user who has these roles and no others.
func (s *scene) holdOnly(roles []rbacv1.Role) {
	for _, role := range roles {
		role.Name = s.ns
		s.create(string(must(yaml.Marshal(role))))
		bound := binding(role.Kind, "$NS", "{kind: User, name: $NS}")
		if role.Namespace != "" {
			bound = in(role.Namespace, bound)
		}
		s.create(bound)
	}
	// The server learns of roles and bindings in the order of their creation, so the last of each sort stands for the others.
	for _, kind := range []string{"Role", "ClusterRole"} {
		marker := "$NS-" + strings.ToLower(kind)
		s.create(role(kind, marker, `""`, strings.ToLower(kind)+"markers", "get"), binding(kind, marker, "{kind: User, name: $NS}"))
	}
	s.eventually("the user's rights", func() bool {
		rules := s.kubectl("auth", "can-i", "--list", "-n", "$NS", "--as", "$NS").stdout
		return strings.Contains(rules, "\nrolemarkers") && strings.Contains(rules, "\nclusterrolemarkers")
	})
}

func TestPrintedRightsSufficeAndAreLeast(t *testing.T) {
	t.Parallel()
	sharedSlots.take(t)
	reader := []string{role("Role", "reader", `""`, "pods", "get, list"), binding("Role", "reader", "{kind: User, name: someone}")}
	for name, prepare := range map[string]func(*scene){
		"install": func(s *scene) {
			viewer := with(binding("Role", "viewer", "{kind: User, name: someone}"), "roleRef: {kind: ClusterRole, name: $NS-wide}")
			s.create(role("ClusterRole", "$NS-wide", `""`, "nodes", "get"))
			s.manifests(append(reader, viewer, namespace("$NS-x"), in("$NS-x", secret("db", "k: v")),
				widgetCRD(), widget("w", "size: 1"), deployment("web"))...)
		},
		"upgrade": func(s *scene) {
			replaced := func(value string) string {
				return annotated(secret("replaced", "k: "+value), "kx/replace", "on-change")
			}
			s.install(configMap("same"), configMap("changed", "k: one"), serviceAccount("pruned"), replaced("one"))
			s.manifests(configMap("same"), configMap("changed", "k: two"), replaced("two"), service("new", "ClusterIP"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var count int
			t.Run("with every rule", func(t *testing.T) {
				s := onShared(t)
				prepare(s)
				roles := s.printedRoles()
				for _, role := range roles {
					count += len(role.Rules)
				}
				s.holdOnly(roles)
				s.apply("--as", "$NS").omits("warning")
				s.settled()
			})
			require.NotZero(t, count)
			for n := range count {
				t.Run(fmt.Sprint("without rule ", n), func(t *testing.T) {
					s := onShared(t)
					prepare(s)
					roles := s.printedRoles()
					t.Log(removeRule(roles, n))
					s.holdOnly(roles)
					// With no answer to its questions, kx goes ahead, so it is the server that refuses.
					s.proxied().Intercept(func(r proxy.Request) proxy.Fault {
						if strings.Contains(r.Path, "/selfsubjectaccessreviews") {
							return proxy.Forbid
						}
						return proxy.Pass
					})
					s.tryApply("--as", "$NS").fails("forbidden").omits("lacks these rights")
				})
			}
		})
	}
}

// removeRule takes the nth of all the roles' rules away, and returns it.
func removeRule(roles []rbacv1.Role, n int) (removed rbacv1.PolicyRule) {
	for i, role := range roles {
		if n >= 0 && n < len(role.Rules) {
			removed = role.Rules[n]
			roles[i].Rules = append(role.Rules[:n:n], role.Rules[n+1:]...)
		}
		n -= len(role.Rules)
	}
	return removed
}

func TestAllMissingRightsAreListedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	// In a namespace that exists, the dry runs fail. In a new one there are none.
	for _, namespaceName := range []string{"$NS", "$NS-x"} {
		t.Run(namespaceName, func(t *testing.T) {
			s := onShared(t)
			s.holdOnly([]rbacv1.Role{{TypeMeta: clusterRoleType, Rules: []rbacv1.PolicyRule{
				{APIGroups: []string{"", rbac, "apiextensions.k8s.io"}, Verbs: []string{"get", "create", "update", "patch"},
					Resources: []string{"namespaces", "configmaps", "secrets", "roles", "customresourcedefinitions"}},
				{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get"}},
			}}})
			s.manifests(namespace("$NS-x"), widgetCRD(), in(namespaceName, configMap("allowed")), in(namespaceName, deployment("web")),
				in(namespaceName, widget("w", "size: 1")), in(namespaceName, role("Role", "deleter", `""`, "pods", "get, delete")))
			requests := s.proxied()
			s.tryApply("--as", "$NS").fails("create, patch deployments.apps (web)", "create, patch widgets.", "leases.coordination.k8s.io", "delete pods").
				omits("configmaps", "get pods")
			assert.Empty(t, proxy.Writes(requests.Take()))
		})
	}
}

var clusterRoleType = metav1.TypeMeta{APIVersion: rbac + "/v1", Kind: "ClusterRole"}
