package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/engine/internal/guard"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/internal/object"
)

type cluster = clustertest.Cluster

const (
	keep       = `metadata: {annotations: {kx/keep: "true"}}`
	owner      = "ConfigMap/owner"
	claim      = "PersistentVolumeClaim/data"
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
		if requests = append(requests, deletion.Target.Name); deletion.Orphan {
			requests[len(requests)-1] += " (orphaning)"
		}
	}
	labels := []string{"kept", "spared", "guarded", "children", "deletes"}
	for i, names := range [][]string{f.Kept, f.Spared, f.Guarded, f.Children, requests} {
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
		arrange            func(*cluster)
		want               string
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
		"owners in a cycle": {deleted: owner, want: "children: ConfigMap child; deletes: owner", arrange: func(c *cluster) {
			c.Own("ConfigMap/child", owner)
			c.Own(owner, "ConfigMap/child")
		}},

		"a StatefulSet's claims":       {deleted: database, arrange: running, want: "guarded: PersistentVolumeClaim data; deletes: db"},
		"claims that cannot be listed": {deleted: database, arrange: func(c *cluster) { c.Forbid("list PersistentVolumeClaim") }, want: "deletes: db; blind"},
		"a successor adopts":           {deleted: database, successor: statefulSet("db"), arrange: running, want: "spared: PersistentVolumeClaim data, Pod db-0; deletes: db (orphaning)"},
		"a successor with other pods":  {deleted: database, successor: statefulSet("new"), arrange: running, want: "spared: PersistentVolumeClaim data; deletes: db (orphaning), db-0"},
		"a successor, and claims that cannot be listed": {
			deleted: database, successor: statefulSet("db"), arrange: func(c *cluster) { c.Forbid("list PersistentVolumeClaim") }, want: "deletes: db (orphaning)",
		},

		"what every namespace has": {deleted: "Namespace/shop", want: "deletes: shop", arrange: func(c *cluster) {
			c.Edit("ServiceAccount/shop/default", "")
			c.Edit("ConfigMap/shop/kube-root-ca.crt", "")
		}},
		"a namespace's contents": {deleted: "Namespace/shop", want: "kept: ConfigMap shop/kept; guarded: Widget shop/theirs; deletes: shop", arrange: func(c *cluster) {
			c.Edit("Widget/shop/theirs", "")
			c.Own("Pod/shop/its-pod", "Widget/shop/theirs")
			c.Edit("ConfigMap/shop/kept", keep)
		}},
		"the child of an object elsewhere": {deleted: "Namespace/shop", want: "guarded: ConfigMap shop/child; deletes: shop", arrange: func(c *cluster) {
			c.Own("ConfigMap/shop/child", definition)
		}},
		"a namespace that cannot be seen into": {deleted: "Namespace/shop", arrange: func(c *cluster) { c.Forbid("list Widget") }, want: "deletes: shop; blind"},
		"a CRD's objects and what they own": {deleted: definition, want: "kept: PersistentVolumeClaim data; guarded: Widget w; deletes: widgets.example.com", arrange: func(c *cluster) {
			c.Edit("Widget/w", "")
			c.Own(claim, "Widget/w")
			c.Edit(claim, keep)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clustertest.New(t)
			for _, name := range []string{owner, "ConfigMap/member", "Namespace/shop"} {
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
			fallout, err := guard.New(made, c.Client, c.Survey().API).Inspect(t.Context(), deleted, deleted.Live, successor)
			require.NoError(t, err)
			assert.Equal(t, test.want, describe(fallout))
			assert.Equal(t, len(fallout.Kept) > 0, fallout.Objection(true) != "", "only what is kept outweighs --allow-cascade")
			assert.Equal(t, len(fallout.Kept)+len(fallout.Guarded) > 0 || fallout.Blind, fallout.Objection(false) != "")
		})
	}
}
