package lint

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kx-engine/kx/engine/internal/lint/rules"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
)

func brief(findings manifest.Findings) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%d:%d %s %s", f.Position.Line, f.Position.Column, f.Severity, f.Rule))
	}
	return lines
}

func checkLast(t *testing.T, text string, options CheckerOptions) (bool, manifest.Findings) {
	objects := parse(t, text)
	last := objects[len(objects)-1]
	return NewChecker(objects, options).Check(last, last.Map())
}

// The server decides what is caught; this file records where each finding lands and what it says.
func TestMessages(t *testing.T) {
	valid := read(t, "testdata/valid.yaml")
	checker := NewChecker(valid, CheckerOptions{KubeMinor: 34})
	var got strings.Builder
	for _, m := range mistakes(t, valid) {
		o, err := m.obj(t)
		require.NoError(t, err, m.name)
		ssa.Normalize(m.body, checker.SchemaOf(o.Ref()))
		_, findings := checker.Check(o, m.body)
		fmt.Fprintln(&got, m.name)
		for _, f := range findings {
			path := strings.TrimPrefix(f.Path, "spec.template.spec.")
			fmt.Fprintf(&got, "\t%s %s at %s: %s\n", f.Severity, f.Rule, path, f.Message)
		}
	}
	const file = "testdata/messages.txt"
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got.String(), "if the change is meant, run with -args -update")
}

const futurePod = `apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  dnsPolicy: Quantum
  containers: [{name: a, image: a, livenessProbe: {telepathy: {}}}]
  volumes: [{name: a, hologram: {}}]
`

func TestLiveNeverFailsOnWhatItDoesNotKnow(t *testing.T) {
	checked, findings := checkLast(t, futurePod, CheckerOptions{Live: true})
	assert.True(t, checked)
	assert.Equal(t, []string{"5:3 doubt invalid-enum", "6:52 doubt unknown-field", "7:23 doubt unknown-field"}, brief(findings))

	_, findings = checkLast(t, futurePod, CheckerOptions{})
	assert.Equal(t, []string{"5:3 error invalid-enum", "6:52 error unknown-field", "7:23 error unknown-field"}, brief(findings))

	checked, findings = checkLast(t, "{apiVersion: apps/v1, kind: Hologram, metadata: {name: a}}", CheckerOptions{Live: true})
	assert.False(t, checked)
	assert.Empty(t, findings)
}

func TestLiveTrustsRulesOnlyUpToTheNewestKnownServer(t *testing.T) {
	const text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: A}}"
	_, findings := checkLast(t, text, CheckerOptions{Live: true, KubeMinor: schema.Newest})
	assert.Error(t, findings.Err())
	_, findings = checkLast(t, text, CheckerOptions{Live: true, KubeMinor: schema.Newest + 1})
	assert.NoError(t, findings.Err())
	assert.Len(t, findings, 1)
}

func TestStatefulSetsPodIsOnlyDecodedByOlderServers(t *testing.T) {
	const text = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never,
  containers: [{name: a,
  imag: a}, {name: b}]}}}}`
	for minor, missingImage := range map[int]string{33: "warning", 34: "error"} {
		_, findings := checkLast(t, text, CheckerOptions{KubeMinor: minor})
		assert.Equal(t, []string{"2:49 error invalid-value", "4:3 error unknown-field", "4:13 " + missingImage + " required-field"}, brief(findings))
	}
}

func TestKubeVersion(t *testing.T) {
	const budget = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}"
	const gated = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {schedulingGates: [{name: a}], containers: [{name: a, image: a}]}}"
	const policy = "{apiVersion: admissionregistration.k8s.io/v1%s, kind: ValidatingAdmissionPolicyBinding, metadata: {name: a}, " +
		"spec: {policyName: a, validationActions: [Deny]}}"
	for _, c := range []struct {
		text       string
		minor      int
		rule, says string
	}{
		{budget, 24, "deprecated-api", "deprecated since Kubernetes 1.21 and goes in 1.25; use policy/v1"},
		{budget, 25, "removed-api", "removed in Kubernetes 1.25; use policy/v1"},
		{gated, 25, "unknown-field", "came with Kubernetes 1.26"},
		{gated, 26, "", ""},
		{fmt.Sprintf(policy, ""), 29, "unknown-kind", "came with Kubernetes 1.30, and the target is 1.29; use admissionregistration.k8s.io/v1beta1"},
		{fmt.Sprintf(policy, "beta1"), 29, "prerelease-api", "only where it is turned on"},
		{fmt.Sprintf(policy, ""), 30, "", ""},
	} {
		_, findings := checkLast(t, c.text, CheckerOptions{KubeMinor: c.minor})
		if c.rule == "" {
			assert.Empty(t, findings)
		} else if assert.Len(t, findings, 1, c.says) {
			assert.Equal(t, c.rule, findings[0].Rule)
			assert.Contains(t, findings[0].Message, c.says)
		}
	}
}

func gadgetCRD(openAPIV3Schema string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {plural: gadgets, kind: Gadget},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: ` + openAPIV3Schema + "}}]}}\n---\n"
}

const (
	gadget     = "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\nspec:\n  a.b:\n    size: big\n"
	openSchema = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	sizeSchema = `{type: object, properties: {spec: {type: object, additionalProperties:
      {type: object, properties: {size: {type: integer}, color: {type: string, default: blue}}}}}}`
)

func TestCRDWithoutFieldsTakesAnything(t *testing.T) {
	checked, findings := checkLast(t, gadgetCRD(openSchema)+gadget, CheckerOptions{Live: true})
	assert.True(t, checked)
	assert.Empty(t, findings)
}

func TestCustomFindingLandsBelowAKeyWithDots(t *testing.T) {
	_, findings := checkLast(t, gadgetCRD(sizeSchema)+gadget, CheckerOptions{Live: true})
	require.Equal(t, []string{"11:5 error wrong-type"}, brief(findings))
	assert.Equal(t, `spec["a.b"].size`, findings[0].Path)
}

func TestCRDInTheInputWinsOverTheClusters(t *testing.T) {
	live := parse(t, gadgetCRD(sizeSchema))[0].Map()
	objects := parse(t, gadgetCRD(openSchema)+gadget)
	for want, checker := range []*Checker{NewChecker(objects, CheckerOptions{}), NewChecker(nil, CheckerOptions{})} {
		checker.AddCRD(live)
		checked, findings := checker.Check(objects[1], objects[1].Map())
		assert.True(t, checked)
		assert.Len(t, findings, want)
	}
}

func TestBrokenCRDLeavesItsResourcesNotChecked(t *testing.T) {
	for _, broken := range []string{"null", "7", "{type: object, properties: {spec: {type: array}}}"} {
		checked, findings := checkLast(t, gadgetCRD(broken)+gadget, CheckerOptions{})
		assert.False(t, checked)
		assert.Equal(t, []string{"6:1 warning not-checked"}, brief(findings))
	}
}

func TestCheckLeavesTheBodyAloneAndIsConcurrent(t *testing.T) {
	valid := read(t, "testdata/valid.yaml")
	checker := NewChecker(valid, CheckerOptions{})
	var wg sync.WaitGroup
	for _, o := range slices.Repeat(valid, 3) {
		wg.Go(func() {
			body := o.Map()
			checked, _ := checker.Check(o, body)
			assert.True(t, checked, o.ID())
			assert.Equal(t, o.Map(), body)
		})
	}
	wg.Wait()
}

func TestObjectTooLargeToStore(t *testing.T) {
	pod := func(size int) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, args: [" + strings.Repeat("a", size) + "]}]}}"
	}
	_, findings := checkLast(t, pod(1600<<10), CheckerOptions{Live: true})
	assert.Equal(t, []string{"1:1 error object-too-large"}, brief(findings))
	_, findings = checkLast(t, pod(1500<<10), CheckerOptions{Live: true})
	assert.Empty(t, findings)
}

func TestFindingsOnOneObjectAreBounded(t *testing.T) {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n")
	for i := range rules.MaxFindings + 7 {
		fmt.Fprintf(&text, "  key%d: %d\n", i, i)
	}
	_, findings := checkLast(t, text.String(), CheckerOptions{})
	require.Len(t, findings, rules.MaxFindings+1)
	assert.Contains(t, findings[0].Message, "7 more findings")
}

func TestMessagesNeverQuoteASecretsValues(t *testing.T) {
	_, findings := checkLast(t, `{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: hunter0,
  data: {a: hunter1!, b: 424242}, stringData: hunter2}`, CheckerOptions{})
	assert.Len(t, findings, 4)
	assert.NotRegexp(t, "hunter|4242", findings.Error())
}

// Rules read values whose type has already been found wrong, so each value is swapped for each other type.
func TestAnyShapeAnywhereGivesFindingsAndNoPanic(t *testing.T) {
	objects := slices.Concat(read(t, "testdata/valid.yaml"), read(t, "testdata/others.yaml"))
	checker, nb := NewChecker(objects, CheckerOptions{}), rules.NewNeighbours(objects, "")
	shapes := func(any) []any { return []any{nil, true, "x", []any{nil}, map[string]any{"": []any{}}} }
	found := 0
	for _, m := range sample(sweep(objects, shapes)) {
		if o, err := m.obj(t); err == nil {
			require.NotPanics(t, func() { found += len(checker.examine(t.Context(), o, nb, true).findings) }, m.name)
		}
	}
	assert.Positive(t, found)
}

func (m mutant) obj(t *testing.T) (*manifest.Object, error) {
	body, err := object.Parse(m.json(t))
	require.NoError(t, err)
	return manifest.Create("", body, manifest.Position{}, "")
}

func TestFeatureGates(t *testing.T) {
	const dropped = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostnameOverride: A, containers: [{name: a, image: a}]}}"
	const refused = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {volumes: [{name: a, image: {reference: a}}], containers: [{name: a, image: a}]}}"
	for _, c := range []struct {
		text    string
		options CheckerOptions
		want    []string
	}{
		{dropped, CheckerOptions{KubeMinor: 34}, []string{"1:57 warning feature-gate", "1:57 warning invalid-name"}},
		{dropped, CheckerOptions{KubeMinor: 35}, []string{"1:57 error invalid-name"}},
		{refused, CheckerOptions{KubeMinor: 34}, []string{"1:67 error feature-gate", "1:77 warning feature-gate"}},
		{refused, CheckerOptions{KubeMinor: 34, Live: true}, []string{"1:67 doubt feature-gate", "1:77 warning feature-gate"}},
		{refused, CheckerOptions{KubeMinor: 35}, nil},
	} {
		_, findings := checkLast(t, c.text, c.options)
		assert.Equal(t, c.want, brief(findings), "%+v", c)
	}
}

func TestSuggestionsOnOneObjectAreBounded(t *testing.T) {
	var known, misspelt []string
	for i := range 400 {
		known, misspelt = append(known, fmt.Sprintf("field%d: {type: string}", i)), append(misspelt, fmt.Sprintf("fiedl%d: x", i))
	}
	crd := gadgetCRD("{type: object, properties: {" + strings.Join(known, ", ") + "}}")
	_, findings := checkLast(t, crd+obj("example.com/v1", "Gadget", "name: a", strings.Join(misspelt, "\n")), CheckerOptions{})
	assert.Len(t, findings, 400)
	assert.InDelta(t, 50, strings.Count(findings.Error(), "did you mean"), 5)
}
