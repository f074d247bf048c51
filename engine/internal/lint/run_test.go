package lint

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

func run(t *testing.T, in Input, documents ...string) Result {
	in.Objects = parse(t, strings.Join(documents, "\n---\n"))
	result, err := Run(t.Context(), in)
	require.NoError(t, err)
	return result
}

func rulesOf(result Result) (rules []string) {
	for _, f := range result.Findings {
		rules = append(rules, f.Rule+" "+f.Object.Name)
	}
	return rules
}

func obj(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", apiVersion, kind, metadata, rest)
}

func service(metadata, selector string) string {
	return obj("v1", "Service", metadata, "spec: {ports: [{port: 80}], selector: {"+selector+"}}")
}

func pod(metadata, spec string) string {
	return obj("v1", "Pod", metadata, "spec: {containers: [{name: a, image: a}], "+spec+"}")
}

func TestServiceThatSelectsNothing(t *testing.T) {
	result := run(t, Input{Input: graph.Input{Namespace: "shop"}, Off: []string{"not-checked"}},
		pod("name: web, labels: {app: web, tier: front}", ""),
		obj("example.com/v1", "Rollout", "name: canary", "spec: {template: {metadata: {labels: {app: canary}}}}"),
		service("name: matches, namespace: shop", "app: web"),
		service("name: of-one-replica", "app: web, statefulset.kubernetes.io/pod-name: web-0"),
		service("name: of-an-operator", "app: canary"),
		service("name: manual", ""),
		service("name: half", "app: web, tier: back"),
		service("name: elsewhere, namespace: other", "app: web"),
		service("name: known, annotations: {kx/lint-ignore: service-selects-nothing}", "app: db"),
	)
	assert.Equal(t, []string{"service-selects-nothing half", "service-selects-nothing elsewhere"}, rulesOf(result))
	assert.Equal(t, 1, result.Unchecked, "turning the warning off does not make an object checked")
}

func TestReferencesOutsideTheInput(t *testing.T) {
	result := run(t, Input{Off: []string{"not-checked"}},
		obj("v1", "ConfigMap", "name: here", ""),
		obj("example.com/v1", "Certificate", "name: a", "spec: {secretName: issued}"),
		pod("name: fine", `serviceAccountName: default, volumes: [{name: a, configMap: {name: here}},
  {name: b, secret: {secretName: issued}}, {name: c, secret: {secretName: gone, optional: true}}]`),
		pod("name: twice", "volumes: [{name: a, secret: {secretName: here}}, {name: b, secret: {secretName: here}}]"),
		pod("name: elsewhere, namespace: other", "volumes: [{name: a, configMap: {name: here}}]"),
		pod("name: account", "serviceAccountName: runner"),
	)
	assert.Equal(t, []string{"reference-not-in-input twice", "reference-not-in-input elsewhere", "reference-not-in-input account"}, rulesOf(result))
	assert.NoError(t, result.Findings.Err())
}

func TestGraphFindings(t *testing.T) {
	after := func(name, other, ignored string) string {
		return obj("v1", "Namespace", fmt.Sprintf("name: %s, annotations: {config.kubernetes.io/depends-on: /Namespace/%s, kx/lint-ignore: %q}", name, other, ignored), "")
	}
	result := run(t, Input{}, after("a", "b", "dependency-cycle"), after("b", "a", "dependency-cycle"),
		after("c", "gone", "dangling-depend-on"), after("d", "gone", "my-check, dangling-depends-on"))
	require.Len(t, result.Findings, 3, "%v", result.Findings)
	assert.Equal(t, "dependency-cycle", result.Findings[0].Rule)
	assert.Equal(t, []string{"dangling-depends-on c", "unknown-rule c"}, rulesOf(result)[1:])
}

func TestProvidedKindInABuiltinGroup(t *testing.T) {
	custom := obj("networking.k8s.io/v1", "Tunnel", "name: a", "")
	assert.Equal(t, []string{"unknown-kind a"}, rulesOf(run(t, Input{}, custom)))
	result := run(t, Input{}, custom, pod("name: operator, annotations: {kx/provides: Tunnel.networking.k8s.io}", ""))
	assert.Equal(t, []string{"not-checked a"}, rulesOf(result))
	assert.Equal(t, 1, result.Unchecked)
}

func TestPlaceholdersAreNotJudged(t *testing.T) {
	filled := func(name, target string) string {
		return fmt.Sprintf(`name: %s, annotations: {config.kubernetes.io/apply-time-mutation:
  "[{sourceRef: {kind: ConfigMap, name: facts}, sourcePath: $.data.a, targetPath: '%s'}]"}`, name, target)
	}
	result := run(t, Input{},
		obj("v1", "ConfigMap", "name: facts", ""),
		obj("v1", "Service", filled("text", "$.spec.externalName"), "spec: {type: ExternalName, externalName: TO BE FILLED}"),
		obj("v1", "Service", filled("number", "$.spec.ports[0].port"), "spec: {ports: [{port: later}]}"),
		obj("v1", "Secret", filled("secret", "$.stringData[\\\".dockercfg\\\"]"), "type: kubernetes.io/dockercfg\nstringData: {.dockercfg: later}"),
		obj("v1", "Service", filled("beside", "$.spec.clusterIP"), "spec: {clusterIP: later, ports: [{port: 0}]}"),
		obj("v1", "ConfigMap", filled("absent", "$.data.a"), ""),
	)
	assert.Equal(t, []string{"out-of-range beside", "bad-annotation absent"}, rulesOf(result))
}

func TestFindingOnStringDataLandsThere(t *testing.T) {
	result := run(t, Input{}, obj("v1", "Secret", "name: a", "data: {ok: YQ==}\nstringData:\n  a/b: c"))
	assert.Equal(t, []string{"6:3 error invalid-key"}, brief(result.Findings))
}

func TestRunStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Run(ctx, Input{Input: graph.Input{Objects: parse(t, pod("name: a", ""))}})
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkRun(b *testing.B) {
	web := read(b, "testdata/valid.yaml")[0]
	objects := make([]*manifest.Object, 1000)
	for i := range objects {
		renamed := strings.Replace(string(web.JSON()), `"name":"web"`, fmt.Sprintf(`"name":"web-%d"`, i), 1)
		objects[i] = parse(b, renamed)[0]
	}
	b.ReportAllocs()
	for b.Loop() {
		_, err := Run(b.Context(), Input{Input: graph.Input{Objects: objects}})
		require.NoError(b, err)
	}
}

func TestSuppressedFindingsAreCounted(t *testing.T) {
	result := run(t, Input{Off: []string{"service-selects-nothing", "dangling-depends-on"}},
		service("name: idle, annotations: {config.kubernetes.io/depends-on: /Namespace/gone}", "app: gone"),
		pod("name: a, annotations: {kx/lint-ignore: invalid-name}", "hostname: A, subdomain: B, activeDeadlineSeconds: 0"),
	)
	assert.Equal(t, []string{"out-of-range a"}, rulesOf(result))
	assert.Equal(t, 4, result.Suppressed)
}
