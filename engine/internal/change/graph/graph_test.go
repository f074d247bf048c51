package graph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

func objects(t testing.TB, source string, documents ...string) []*manifest.Object {
	parsed, findings := manifest.File{Name: source + ".yaml", Source: source}.Parse([]byte("---\n" + strings.Join(documents, "\n---\n")))
	require.NoError(t, findings.Err())
	return parsed
}

func obj(apiVersion, kind, name, annotations, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {%s}}\n%s", apiVersion, kind, name, annotations, rest)
}

func dependsOn(targets ...string) string {
	return fmt.Sprintf("config.kubernetes.io/depends-on: %q", strings.Join(targets, ","))
}

func deployment(name, annotations, podSpec string) string {
	return obj("apps/v1", "Deployment", name, annotations, "spec: {template: {metadata: {labels: {app: "+name+"}}, spec: {"+podSpec+"}}}")
}

const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.x.io},
  spec: {group: x.io, scope: Namespaced, names: {kind: Widget}}}`

func edges(g *Graph) []string {
	var all []string
	for _, node := range g.Nodes {
		for _, edge := range node.After {
			arrow := " > "
			if edge.Ready {
				arrow = " >> "
			}
			all = append(all, node.String()+arrow+edge.To.String())
		}
	}
	return all
}

func TestInferredEdges(t *testing.T) {
	g, findings := Build(Input{Objects: objects(t, "a",
		obj("x.io/v1", "Widget", "w", "", ""),
		obj("y.io/v1", "Gadget", "g", "", ""),
		obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hook", "",
			"webhooks: [{clientConfig: {service: {namespace: default, name: op}}, rules: [{apiGroups: [x.io], resources: [widgets]}]}]"),
		deployment("op", "", "serviceAccountName: op, containers: [{env: [{valueFrom: {secretKeyRef: {name: key}}}]}]"),
		obj("v1", "Service", "op", "", "spec: {selector: {app: op}}"),
		obj("v1", "Secret", "key", "", ""),
		obj("v1", "Secret", "unused", "", ""),
		obj("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "op", "",
			"roleRef: {kind: ClusterRole, name: op}\nsubjects: [{kind: ServiceAccount, namespace: default, name: op}]"),
		obj("rbac.authorization.k8s.io/v1", "ClusterRole", "op", "", "rules: [{apiGroups: ['*'], resources: [customresourcedefinitions], verbs: [create]}]"),
		widgetCRD,
	)})
	require.Empty(t, findings)
	assert.ElementsMatch(t, []string{
		"ClusterRoleBinding op > ClusterRole op",
		`ClusterRoleBinding op > CRDs of source "a"`,
		`CRDs of source "a" >> CustomResourceDefinition widgets.x.io`,
		"Deployment default/op > Secret default/key",
		"Deployment default/op > ClusterRoleBinding op",
		"ValidatingWebhookConfiguration hook > Service default/op",
		"ValidatingWebhookConfiguration hook > Deployment default/op",
		"Widget default/w > CustomResourceDefinition widgets.x.io",
		"Widget default/w > ValidatingWebhookConfiguration hook",
		"Gadget g > Deployment default/op",
	}, edges(g))
}

func TestOperatorStartsAfterItsCRDsAndOutlastsThem(t *testing.T) {
	in := Input{Objects: slices.Concat(
		objects(t, "operator", deployment("op", "", "serviceAccountName: op"), deployment("web", "", ""),
			obj("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "op", "",
				"roleRef: {kind: ClusterRole, name: op}\nsubjects: [{kind: ServiceAccount, namespace: default, name: op}]"),
			obj("rbac.authorization.k8s.io/v1", "ClusterRole", "op", "", "rules: [{apiGroups: [x.io], resources: [widgets], verbs: [watch]}]")),
		objects(t, "crds", widgetCRD),
		objects(t, "unrelated", strings.ReplaceAll(widgetCRD, "x.io", "y.io")),
	)}
	g, findings := Build(in)
	require.Empty(t, findings)
	assert.ElementsMatch(t, []string{
		"Deployment default/op > ClusterRoleBinding op",
		"ClusterRoleBinding op > ClusterRole op",
		`ClusterRoleBinding op > CRDs of source "crds"`,
		`CRDs of source "crds" >> CustomResourceDefinition widgets.x.io`,
	}, edges(g))
	waves := map[string]int{}
	for i, wave := range g.Waves() {
		waves[g.Nodes[i].String()] = wave
	}
	assert.Greater(t, waves["CustomResourceDefinition widgets.x.io"], waves["Deployment default/op"])

	in.DependsOn = map[string][]string{"crds": {"operator"}}
	g, findings = Build(in)
	require.Empty(t, findings)
	assert.Contains(t, edges(g), "Deployment default/op > ClusterRoleBinding op")
	assert.NotContains(t, edges(g), `ClusterRoleBinding op > CRDs of source "crds"`)
}

func TestInferredEdgeGivesWayToADeclaredOne(t *testing.T) {
	g, findings := Build(Input{Objects: objects(t, "a",
		obj("v1", "ConfigMap", "late", dependsOn("apps/namespaces/default/Deployment/web"), ""),
		deployment("web", "", "volumes: [{configMap: {name: late, optional: true}}]"),
	)})
	require.Empty(t, findings)
	assert.Equal(t, []string{"ConfigMap default/late >> Deployment default/web"}, edges(g))
}

func TestDeclaredCycleIsPrinted(t *testing.T) {
	_, findings := Build(Input{
		Objects: slices.Concat(
			objects(t, "first", obj("v1", "ConfigMap", "a", dependsOn("/namespaces/default/ConfigMap/b"), "")),
			objects(t, "second", obj("v1", "ConfigMap", "b", "", ""))),
		DependsOn: map[string][]string{"second": {"first"}},
	})
	require.Len(t, findings, 1)
	assert.Equal(t, "dependency-cycle", findings[0].Rule)
	assert.NotZero(t, findings[0].Position.Line)
	for _, member := range []string{"ConfigMap default/a", "ConfigMap default/b", `source "first"`} {
		assert.Contains(t, findings[0].Message, member)
	}
}

func TestEdgesBetweenSourcesGrowWithTheirSum(t *testing.T) {
	many := func(source string) []*manifest.Object {
		documents := make([]string, 200)
		for i := range documents {
			documents[i] = obj("v1", "ConfigMap", fmt.Sprint(source, i), "", "")
		}
		return objects(t, source, documents...)
	}
	g, _ := Build(Input{Objects: slices.Concat(many("b"), many("a")), DependsOn: map[string][]string{"b": {"empty"}, "empty": {"a"}}})
	assert.Len(t, edges(g), 401)
	assert.Equal(t, "a", g.Order()[199].Source())
	assert.Equal(t, "b", g.Order()[200].Source())
}

func TestOneObjectSpeltTwoWays(t *testing.T) {
	const explicit = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}, data: {k: %s}}"
	const implicit = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: same}}"
	g, findings := Build(Input{Objects: objects(t, "a", implicit, fmt.Sprintf(explicit, "same"))})
	assert.NoError(t, findings.Err())
	assert.Len(t, g.Order(), 1)
	_, findings = Build(Input{Objects: objects(t, "a", implicit, fmt.Sprintf(explicit, "other"))})
	assert.ErrorContains(t, findings.Err(), "a.yaml:2 defines differently")
}

func TestBadAnnotations(t *testing.T) {
	const mutation = `config.kubernetes.io/apply-time-mutation: '[{sourceRef: {kind: Secret, name: s}, sourcePath: "%s", targetPath: "%s", token: "%s"}]'`
	for annotation, want := range map[string]string{
		dependsOn("apps/Deployment"):                        "GROUP/KIND/NAME",
		dependsOn("/Namespace/a", ""):                       "GROUP/KIND/NAME",
		"kx/wait-for: ready":                                "condition=TYPE",
		"kx/wait-for: 'jsonpath=.status'":                   "braces",
		"kx/wait-for: 'cel=self.status +'":                  "bad CEL",
		"kx/wait-for: 'cel=1 + 1'":                          "not a boolean",
		"kx/replace: sometimes":                             "on-immutable",
		"kx/keep: 'yes'":                                    `"true"`,
		"kx/kep: 'true'":                                    "did you mean kx/keep",
		"kx/provides: x.io/v1":                              "glob",
		"kx/ignore-fields: 'spec[0'":                        "spec[0",
		fmt.Sprintf(mutation, "data", "$.data.a", ""):       "sourcePath",
		fmt.Sprintf(mutation, "$.x", "$.data.b", ""):        "placeholder",
		fmt.Sprintf(mutation, "$.x", "$.data.a", "@@"):      "token",
		fmt.Sprintf(mutation, "$.x", "$.metadata.name", ""): "identity",
	} {
		_, findings := Build(Input{Objects: objects(t, "a", obj("v1", "ConfigMap", "a", annotation, "data: {a: b}"))})
		assert.ErrorContains(t, findings.Err(), want, annotation)
	}
}

func TestCustomResourcesGoFirstUnlessAWorkloadNeedsThem(t *testing.T) {
	g, _ := Build(Input{Objects: objects(t, "a",
		deployment("op", dependsOn("x.io/namespaces/default/Widget/needed"), ""),
		obj("x.io/v1", "Widget", "needed", "", ""), obj("x.io/v1", "Widget", "served", "", ""), widgetCRD,
	)})
	waves := map[string]int{}
	for i, wave := range g.Waves() {
		waves[g.Nodes[i].ID.Name] = wave
	}
	assert.Greater(t, waves["served"], waves["op"])
	assert.Greater(t, waves["op"], waves["needed"])
	assert.Greater(t, waves["needed"], waves["widgets.x.io"])
}

// Whatever the inferred edges, declared ones that form no cycle all stay, and order and waves respect every edge.
func TestRandomGraphsAreOrdered(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		const size = 12
		var documents, targets []string
		declared := 0
		for i := range size {
			annotation, name := "", fmt.Sprint("o", i)
			if i > 0 && random.IntN(3) > 0 {
				annotation = dependsOn(targets[random.IntN(i)])
				declared++
			}
			if random.IntN(2) == 0 {
				documents, targets = append(documents, obj("v1", "ConfigMap", name, annotation, "")), append(targets, "/namespaces/default/ConfigMap/"+name)
				continue
			}
			volumes := fmt.Sprintf("volumes: [{configMap: {name: o%d}}, {configMap: {name: o%d}}]", random.IntN(size), random.IntN(size))
			documents, targets = append(documents, deployment(name, annotation, volumes)), append(targets, "apps/namespaces/default/Deployment/"+name)
		}
		random.Shuffle(size, func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
		g, findings := Build(Input{Objects: objects(t, "a", documents...)})
		require.Empty(t, findings, "seed %d", seed)
		require.Len(t, g.Order(), size)
		waves := g.Waves()
		for i, node := range g.Nodes {
			for _, edge := range node.After {
				require.Less(t, edge.To.Index, i, "seed %d", seed)
				require.Less(t, waves[edge.To.Index], waves[i], "seed %d", seed)
				if edge.Declared {
					declared--
				}
			}
		}
		require.Zero(t, declared, "seed %d", seed)
	}
}
