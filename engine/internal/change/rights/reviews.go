package rights

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// reviewer asks the server about the user, and asks each question once.
type reviewer struct {
	client   kube.Objects
	denials  parallel.Memo[Right, bool]
	ruleSets parallel.Memo[string, object.JSON]
}

// review returns the status of a review, or nil if the server does not answer it.
func (r *reviewer) review(ctx context.Context, group, kind string, spec map[string]any) object.JSON {
	resource := &kube.Resource{Group: group, Version: "v1", Kind: kind, Plural: strings.ToLower(kind) + "s"}
	body := map[string]any{"apiVersion": resource.APIVersion(), "kind": kind}
	if spec != nil {
		body["spec"] = spec
	}
	// A review stores nothing. As a dry run, it also looks like no write in an audit log.
	reply, _ := r.client.Create(ctx, kube.Target{Resource: resource}, object.Encode(body), kube.WriteOptions{DryRun: true})
	return reply.Object.Field("status")
}

// denies reports whether the server says for certain that the user lacks a right.
func (r *reviewer) denies(ctx context.Context, right Right) bool {
	return r.denials.Get(right, func() bool {
		// A request for a Namespace counts as one in that namespace.
		if right.Group == "" && right.Resource == kube.Namespaces.Plural {
			right.Namespace = right.Name
		}
		status := r.review(ctx, "authorization.k8s.io", "SelfSubjectAccessReview", map[string]any{"resourceAttributes": map[string]string{
			"namespace": right.Namespace, "group": right.Group, "resource": right.Resource, "name": right.Name, "verb": right.Verb,
		}})
		return status != nil && !status.Query("allowed").Bool()
	})
}

// noNamespace is a name that no namespace can have. The rules that hold there are those that hold in the whole cluster.
const noNamespace = "kx.no-namespace"

// rules returns the RBAC rules that the user holds in a namespace, or without one in the whole cluster.
func (r *reviewer) rules(ctx context.Context, namespace string) (held []rbacv1.PolicyRule, answered bool) {
	status := r.ruleSets.Get(namespace, func() object.JSON {
		return r.review(ctx, "authorization.k8s.io", "SelfSubjectRulesReview", map[string]any{"namespace": cmp.Or(namespace, noNamespace)})
	})
	var lists struct{ ResourceRules, NonResourceRules []rbacv1.PolicyRule }
	err := json.Unmarshal(status, &lists)
	return append(lists.ResourceRules, lists.NonResourceRules...), err == nil
}

// identity is who the server takes the user for.
type identity struct {
	Username string
	Groups   []string
}

// user is zero on a server before Kubernetes 1.28, which does not say.
func (r *reviewer) user(ctx context.Context) (user identity) {
	_ = json.Unmarshal(r.review(ctx, "authentication.k8s.io", "SelfSubjectReview", nil).Field("userInfo"), &user)
	return user
}

// is reports whether a subject of a binding in the given namespace means the user.
func (u identity) is(subject rbacv1.Subject, namespace string) bool {
	switch subject.Kind {
	case rbacv1.GroupKind:
		return slices.Contains(u.Groups, subject.Name)
	case rbacv1.ServiceAccountKind:
		return u.Username == "system:serviceaccount:"+cmp.Or(subject.Namespace, namespace)+":"+subject.Name
	}
	return u.Username == subject.Name
}
