package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// times repeats a document, with $ for its number and @ for the number before.
func times(n int, template string) (documents []string) {
	for i := 1; i <= n; i++ {
		documents = append(documents, strings.NewReplacer("$", fmt.Sprint(i), "@", fmt.Sprint(i-1)).Replace(template))
	}
	return documents
}

func grant(kind, role string) string {
	return obj(rbacGroup+"/v1", kind, "r$", "", "roleRef: {kind: ClusterRole, name: "+role+"}\nsubjects: [{kind: ServiceAccount, namespace: default, name: default}]")
}

func webhookOf(service string) string {
	return obj(admissionGroup+"/v1", "ValidatingWebhookConfiguration", "h$", "",
		"webhooks: [{clientConfig: {service: {namespace: default, name: "+service+"}}, rules: [{apiGroups: [x.io], resources: ['*']}]}]")
}

var (
	workload = deployment("w$", "", "")
	resource = obj("x.io/v1", "Widget", "c$", "", "")
	reader   = deployment("w$", "", "volumes: [{configMap: {name: m$}}]")
	config   = obj("v1", "ConfigMap", "m$", "", "")
)

// shapes has inputs in which each of many objects bears on each of many others. Source b depends on source a.
var shapes = map[string]struct{ a, b []string }{
	"bindings and workloads":       {a: []string{workload, grant("RoleBinding", "view")}},
	"quotas and objects":           {a: []string{config, obj("v1", "ResourceQuota", "q$", "", "")}},
	"limit ranges and workloads":   {a: []string{workload, obj("v1", "LimitRange", "l$", "", "")}},
	"webhooks and resources":       {a: []string{resource, webhookOf("none")}},
	"webhooks and backends":        {a: []string{workload, webhookOf("s$"), obj("v1", "Service", "s$", "", "spec: {selector: {app: w$}}")}},
	"operators and resources":      {a: []string{resource, workload, grant("ClusterRoleBinding", "cluster-admin")}},
	"providers and resources":      {a: []string{resource, obj("v1", "ConfigMap", "m$", "kx/provides: x.io", "")}},
	"a source against its readers": {a: []string{reader}, b: []string{config}},
	"a chain against its readers": {
		a: []string{deployment("w$", dependsOn("apps/namespaces/default/Deployment/w@"), "volumes: [{configMap: {name: m$}}]")}, b: []string{config},
	},
}

func shaped(t testing.TB, name string, n int) Input {
	source := func(name string, templates []string) (all []*manifest.Object) {
		for _, template := range templates {
			all = append(all, objects(t, name, times(n, template)...)...)
		}
		return all
	}
	return Input{Objects: slices.Concat(source("a", shapes[name].a), source("b", shapes[name].b)), DependsOn: map[string][]string{"b": {"a"}}}
}

func TestEdgesGrowWithTheNumberOfObjects(t *testing.T) {
	for name := range shapes {
		g, findings := Build(shaped(t, name, 100))
		require.NoError(t, findings.Err(), name)
		assert.LessOrEqual(t, len(edges(g)), 3*len(g.Nodes), name)
		for _, node := range g.Nodes {
			for _, edge := range node.After {
				require.Less(t, edge.To.Index, node.Index, name)
			}
		}
	}
}

func TestAGateKeepsTheOrderOfTheEdgesThatItBundles(t *testing.T) {
	g, _ := Build(shaped(t, "bindings and workloads", 100))
	for _, node := range g.Nodes {
		if node.ID.Kind == "Deployment" {
			assert.Len(t, node.After, 1)
			assert.Len(t, node.Needs(), 100)
		}
	}
}

func TestOnlyTheEdgeThatClosesACycleGivesWay(t *testing.T) {
	g, findings := Build(Input{Objects: objects(t, "a",
		obj(admissionGroup+"/v1", "ValidatingWebhookConfiguration", "hook", "",
			"webhooks: [{clientConfig: {service: {namespace: default, name: op}}, rules: [{apiGroups: [x.io], resources: ['*']}]}]"),
		obj("v1", "Service", "op", "", "spec: {selector: {app: op}}"),
		deployment("op", "", "volumes: [{secret: {secretName: cert}}]"),
		obj("v1", "Secret", "cert", dependsOn("x.io/namespaces/default/Widget/issuer"), ""),
		obj("x.io/v1", "Widget", "issuer", "", ""), obj("x.io/v1", "Widget", "other", "", ""), widgetCRD,
	)})
	require.Empty(t, findings)
	assert.NotContains(t, edges(g), "Widget default/issuer > ValidatingWebhookConfiguration hook")
	assert.Subset(t, edges(g), []string{
		"Widget default/other > ValidatingWebhookConfiguration hook",
		"ValidatingWebhookConfiguration hook > Deployment default/op",
		"Deployment default/op > Secret default/cert",
	})
}

func BenchmarkGrowth(b *testing.B) {
	for name := range shapes {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				in := shaped(b, name, n)
				for b.Loop() {
					_, _ = Build(in)
				}
			})
		}
	}
}
