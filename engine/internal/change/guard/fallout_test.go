package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/object"
)

type cluster = clustertest.Cluster

const (
	keep       = `metadata: {annotations: {kx/keep: "true"}}`
	owner      = "ConfigMap/owner"
	claim      = "PersistentVolumeClaim/data"
	service    = "APIService/v1.example.com"
	database   = "StatefulSet/db"
	definition = "CustomResourceDefinition/widgets.example.com"
)

func statefulSet(app string) string {
	return fmt.Sprintf(`spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
		selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}}}`, app)
}

// describe gives a fallout in one line, with only the parts that are not empty.
func describe(f guard.Fallout) string {
	var parts, requests []string
	for _, deletion := range f.Deletions {
		requests = append(requests, deletion.Target.Name)
		if deletion.Orphan {
			requests[len(requests)-1] += " (orphaning)"
		}
	}
	labels := []string{"spared", "guarded", "children", "deletes"}
	for i, names := range [][]string{f.Spared, slices.Concat(f.Data, f.Others), f.Children, requests} {
		if len(names) > 0 {
			parts = append(parts, labels[i]+": "+strings.Join(names, ", "))
		}
	}
	if f.Blind {
		parts = append(parts, "blind")
	}
	return strings.ReplaceAll(strings.Join(parts, "; "), "default/", "")
}

func TestFallout(t *testing.T) {
	running := func(c *cluster) {
		c.Own(claim, database)
		c.Own("Pod/db-0", database)
	}
	for name, test := range map[string]struct {
		deleted, successor string
		// alsoDeleted is another deletion of the plan, and failed an API version that discovery could not read.
		alsoDeleted, failed string
		arrange             func(*cluster)
		want                string
	}{
		"no dependents": {deleted: owner, arrange: func(c *cluster) { c.Edit("ConfigMap/other", "") }, want: "deletes: owner"},
		"a child is named, a pod is not": {deleted: owner, want: "children: ConfigMap child; deletes: owner", arrange: func(c *cluster) {
			c.Own("ConfigMap/child", owner)
			c.Own("Pod/worker", owner)
		}},
		"data two levels down": {deleted: owner, want: "guarded: PersistentVolumeClaim data; children: Widget w; deletes: owner", arrange: func(c *cluster) {
			c.Own("Widget/w", owner)
			c.Own(claim, "Widget/w")
		}},
		"data with another owner": {deleted: owner, want: "deletes: owner", arrange: func(c *cluster) { c.Own(claim, owner, database) }},
		"a pod's ephemeral volume": {deleted: owner, want: "children: PersistentVolumeClaim worker-scratch; deletes: owner", arrange: func(c *cluster) {
			c.Own("Pod/worker", owner)
			c.Own("PersistentVolumeClaim/worker-scratch", "Pod/worker")
		}},
		"a kept child": {deleted: owner, want: "spared: ConfigMap kept; children: ConfigMap other; deletes: owner (orphaning), other", arrange: func(c *cluster) {
			c.Own("ConfigMap/kept", owner)
			c.Edit("ConfigMap/kept", keep)
			c.Own("ConfigMap/other", owner)
		}},
		"a member that stays": {deleted: owner, want: "spared: ConfigMap member; deletes: owner (orphaning)", arrange: func(c *cluster) { c.Own("ConfigMap/member", owner) }},
		"a kept grandchild": {deleted: owner, want: "spared: ConfigMap kept; children: Widget w; deletes: owner (orphaning), w (orphaning)", arrange: func(c *cluster) {
			c.Own("Widget/w", owner)
			c.Own("ConfigMap/kept", "Widget/w")
			c.Edit("ConfigMap/kept", keep)
		}},
		"data whose other owner goes in the same run": {
			deleted: owner, alsoDeleted: database, want: "guarded: PersistentVolumeClaim data; deletes: owner", arrange: func(c *cluster) {
				c.Own("Widget/w", database)
				c.Own(claim, owner, "Widget/w")
			},
		},
		"a Secret that nothing would make again": {deleted: owner, want: "guarded: Secret s; deletes: owner", arrange: func(c *cluster) {
			c.Edit("Secret/s", fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}", c.Get(owner).UID()))
		}},
		"the inventory": {deleted: owner, want: "spared: Secret kx-app; deletes: owner (orphaning)", arrange: func(c *cluster) {
			c.Install(clustertest.Manifest("ConfigMap/installed", ""))
			c.Own("Secret/kx-app", owner)
		}},
		"a namespace with an owner": {
			deleted: service, want: "guarded: Namespace shop; deletes: v1.example.com", arrange: func(c *cluster) { c.Own("Namespace/shop", service) },
		},
		"data that can only be listed in the installation's namespaces": {
			deleted: service, want: "guarded: PersistentVolumeClaim data; deletes: v1.example.com", arrange: func(c *cluster) {
				c.Own(claim, service)
				c.Intercept(func(r clustertest.Request) error {
					if r.Verb == "list" && r.Namespace == "" {
						return r.Forbidden()
					}
					return nil
				})
			},
		},
		"owners in a cycle": {deleted: owner, want: "children: ConfigMap child; deletes: owner", arrange: func(c *cluster) {
			c.Own("ConfigMap/child", owner)
			c.Own(owner, "ConfigMap/child")
		}},

		"a StatefulSet's claims":       {deleted: database, arrange: running, want: "guarded: PersistentVolumeClaim data; deletes: db"},
		"claims that cannot be listed": {deleted: database, arrange: func(c *cluster) { c.Forbid("list PersistentVolumeClaim") }, want: "deletes: db; blind"},
		"a successor adopts":           {deleted: database, successor: statefulSet("db"), arrange: running, want: "spared: PersistentVolumeClaim data, Pod db-0; deletes: db (orphaning)"},
		"a successor with other pods":  {deleted: database, successor: statefulSet("new"), arrange: running, want: "spared: PersistentVolumeClaim data; deletes: db (orphaning), db-0"},
		"a successor with other volumes": {
			deleted: database, successor: strings.Replace(statefulSet("db"), "spec: {", "spec: {volumeClaimTemplates: [{metadata: {name: logs}}], ", 1),
			arrange: running, want: "spared: PersistentVolumeClaim data; deletes: db (orphaning), db-0",
		},
		"a successor, and claims that cannot be listed": {
			deleted: database, successor: statefulSet("db"), arrange: func(c *cluster) { c.Forbid("list PersistentVolumeClaim") }, want: "deletes: db (orphaning)",
		},

		"what every namespace has": {deleted: "Namespace/shop", want: "deletes: shop", arrange: func(c *cluster) {
			c.Edit("ServiceAccount/shop/default", "")
			c.Edit("ConfigMap/shop/kube-root-ca.crt", "")
		}},
		"a namespace's contents": {deleted: "Namespace/shop", want: "protects ConfigMap shop/kept", arrange: func(c *cluster) {
			c.Edit("Widget/shop/theirs", "")
			c.Own("Pod/shop/its-pod", "Widget/shop/theirs")
			c.Edit("ConfigMap/shop/kept", keep)
		}},
		"another's ServiceAccount": {
			deleted: "Namespace/shop", want: "guarded: ServiceAccount shop/theirs; deletes: shop", arrange: func(c *cluster) { c.Edit("ServiceAccount/shop/theirs", "") },
		},
		"data that the namespace owns": {
			deleted: "Namespace/shop", want: "guarded: PersistentVolumeClaim shop/data, Widget shop/w; deletes: shop", arrange: func(c *cluster) {
				c.Edit("Widget/shop/w", "")
				c.Own("PersistentVolumeClaim/shop/data", "Widget/shop/w")
			},
		},
		"a group whose discovery failed": {
			deleted: "Namespace/shop", failed: "example.com/v1", want: "guarded: ConfigMap shop/child; deletes: shop; blind", arrange: func(c *cluster) {
				c.Edit("Widget/shop/w", "")
				c.Own("ConfigMap/shop/child", "Widget/shop/w")
				c.HideKind("Widget")
			},
		},
		"a CRD that serves no version": {
			deleted: definition, want: "deletes: widgets.example.com; blind",
			arrange: func(c *cluster) { c.Edit(definition, "spec: {versions: [{name: v1, served: false, storage: true}]}") },
		},
		"the child of an object elsewhere": {deleted: "Namespace/shop", want: "guarded: ConfigMap shop/child; deletes: shop", arrange: func(c *cluster) {
			c.Own("ConfigMap/shop/child", definition)
		}},
		"a namespace that cannot be seen into": {deleted: "Namespace/shop", arrange: func(c *cluster) { c.Forbid("list Widget") }, want: "deletes: shop; blind"},
		"a CRD's objects and what they own": {deleted: definition, want: "protects PersistentVolumeClaim default/data", arrange: func(c *cluster) {
			c.Edit("Widget/w", "")
			c.Own(claim, "Widget/w")
			c.Edit(claim, keep)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.New(t)
			for _, name := range []string{owner, service, "ConfigMap/member", "Namespace/shop"} {
				c.Edit(name, "")
			}
			c.Edit(database, statefulSet("db"))
			c.Edit(definition, "spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]}")
			test.arrange(c)

			step := func(name string, action plan.Action) *plan.Step {
				target := clustertest.Target(name)
				return &plan.Step{
					Role: plan.RoleObject, Action: action, Group: target.Resource.Group, Resource: target.Resource, Live: c.Get(name),
					Ref: object.Ref{Kind: target.Resource.Kind, Namespace: target.Namespace, Name: target.Name},
				}
			}
			deleted := step(test.deleted, plan.Delete)
			var successor object.JSON
			if test.successor != "" {
				deleted.Action, successor = plan.Replace, object.JSON(clustertest.Manifest(test.deleted, test.successor))
			}
			made := &plan.Plan{Steps: []*plan.Step{step("ConfigMap/member", plan.Unchanged), deleted}}
			made.Installation = installation.Ref{Name: "app", Namespace: "default"}
			if test.alsoDeleted != "" {
				made.Steps = append(made.Steps, step(test.alsoDeleted, plan.Delete))
			}
			api := kube.NewAPI(c.Survey().API.Resources, strings.Fields(test.failed))
			request := guard.Request{Step: deleted, Cause: guard.Replacement, Live: deleted.Live, Successor: successor}
			judge := func(allowCascade bool) guard.Verdict {
				made.Options.AllowCascade = allowCascade
				verdict, err := guard.New(made, c.Client, api).Judge(t.Context(), request)
				require.NoError(t, err)
				return verdict
			}
			allowed := judge(true)
			if held, protected := strings.CutPrefix(test.want, "protects "); protected {
				assert.Equal(t, "holds-keep", allowed.Rule)
				assert.Contains(t, allowed.Reason, held)
				return
			}
			assert.Equal(t, test.want, describe(allowed.Fallout))
			unasked := judge(false)
			assert.Empty(t, unasked.Data, "no data goes without consent")
			assert.Equal(t, allowed.Blind || deleted.IsContainer() && len(allowed.Data)+len(allowed.Others) > 0, unasked.Outcome != guard.Delete)
		})
	}
}
