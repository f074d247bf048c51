package lint

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/lint/admission"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

const admissionV1 = "admissionregistration.k8s.io/v1"

func boundPolicy(name, spec, binding string) string {
	return obj(admissionV1, "ValidatingAdmissionPolicy", "name: "+name, "spec: {"+spec+"}") + "\n---\n" +
		obj(admissionV1, "ValidatingAdmissionPolicyBinding", "name: "+name, "spec: {policyName: "+name+", "+binding+"}")
}

func admissionObjects(t *testing.T, lines string) (objects []*manifest.Object) {
	for line := range strings.Lines(lines) {
		line = strings.Replace(strings.TrimSpace(line), "SELECTOR", "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}", 1)
		if policy, ok := strings.CutPrefix(line, "POLICY "); ok {
			parts := strings.Split(policy, " | ")
			line = boundPolicy(parts[0], parts[1], parts[2])
		}
		if !strings.HasPrefix(line, "#") {
			objects = append(objects, parse(t, line)...)
		}
	}
	return objects
}

// warnings gathers a server's warnings.
type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// admitsAlike checks that lint refuses, and warns of, exactly what the server does once it has the rules.
func (s *server) admitsAlike(t *testing.T) {
	data, err := os.ReadFile("testdata/admission.txt")
	require.NoError(t, err)
	ruleLines, caseLines, _ := strings.Cut(string(data), "\n\n")
	given, cases := admissionObjects(t, ruleLines), admissionObjects(t, caseLines)
	for _, o := range given {
		require.NoError(t, s.apply(t.Context(), o.Map(), nil))
		if o.ID().Kind == "Namespace" {
			account := parse(t, obj("v1", "ServiceAccount", "name: default, namespace: "+o.ID().Name, ""))[0]
			require.NoError(t, s.apply(t.Context(), account.Map(), nil))
		}
	}
	var warned warnings
	config := rest.CopyConfig(s.config)
	config.WarningHandlerWithContext = &warned
	s.client = dynamic.NewForConfigOrDie(config)
	checker := NewChecker(given, CheckerOptions{KubeMinor: s.minor})
	// The server takes up new policies a moment later.
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, o := range cases {
			var findings manifest.Findings
			for _, verdict := range checker.Admit(t.Context(), o) {
				findings = append(findings, verdict.Finding)
			}
			warned = nil
			refusal := s.apply(t.Context(), o.Map(), []string{metav1.DryRunAll})
			assert.Equal(c, refusal != nil, findings.Err() != nil, "%s: the server says %v, and lint %v", o.ID(), refusal, findings)
			if refusal == nil {
				assert.Equal(c, len(warned) > 0, len(findings) > 0, "%s: the server warns %v, and lint %v", o.ID(), warned, findings)
			} else if _, reason, ok := strings.Cut(refusal.Error(), "denied request: "); ok && !o.IsSecret() {
				assert.Contains(c, findings.Error(), reason)
			}
		}
	}, time.Minute, time.Second)
}

// admitted returns the severity and the message of each finding of admission.
func admitted(t *testing.T, documents ...string) (lines []string) {
	for _, f := range run(t, Input{Input: graph.Input{Namespace: "shop"}}, documents...).Findings {
		if slices.Contains([]string{"pod-security", "admission-policy"}, f.Rule) {
			lines = append(lines, fmt.Sprintf("%s %s: %s", f.Severity, f.Object.Name, f.Message))
		}
	}
	return lines
}

func TestPodSecurityJudgesTemplates(t *testing.T) {
	const podSpec = "spec: {restartPolicy: Never, hostPID: true, containers: [{name: a, image: a}]}"
	namespace := obj("v1", "Namespace", "name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}", "")
	job := func(metadata string) string {
		return obj("batch/v1", "CronJob", metadata, "spec: {schedule: '@daily', jobTemplate: {spec: {template: {"+podSpec+"}}}}")
	}
	const says = `the namespace shop enforces PodSecurity baseline, and the pod fails its check "host namespaces": hostPID=true`
	assert.Equal(t, []string{"error here: " + says}, admitted(t, namespace, job("name: here"), job("name: elsewhere, namespace: lab"),
		job("name: exempt, annotations: {kx/lint-ignore: pod-security}")))

	webhook := obj(admissionV1, "MutatingWebhookConfiguration", "name: harden",
		`webhooks: [{name: a.example.com, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]`)
	assert.Equal(t, []string{"warning here: " + says +
		" (the server may decide otherwise, since MutatingWebhookConfiguration harden may change the object first)"},
		admitted(t, namespace, webhook, job("name: here")))
}

func TestPolicyOnlyWarnsWhereTheServerKnowsMore(t *testing.T) {
	const services = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]}, `
	for _, c := range []struct{ spec, binding, want string }{
		{`validations: [{expression: "false"}]`, "", "^error web: .* failed expression: false$"},
		{`validations: [{expression: "request.userInfo.username == 'ann'"}]`, "", "^warning web: .*asks who applies"},
		{`variables: [{name: may, expression: "authorizer.path('/a').check('get').allowed()"}], validations: [{expression: "variables.may == true"}]`, "", "^warning web: .*asks who applies"},
		{`matchConditions: [{name: a, expression: "request.userInfo.username == 'ann'"}], validations: [{expression: "false"}]`, "", "^$"},
		{`matchConditions: [{name: a, expression: "request.userInfo.username != 'ann'"}], validations: [{expression: "false"}]`, "", "^warning web: .*asks who applies"},
		{`validations: [{expression: "object.spec.clusterIP != 'None'"}]`, "", "^warning web: .*may fill in clusterIP"},
		{`validations: [{expression: "'a' in namespaceObject.metadata.labels"}]`, "", "^warning web: .*Namespace shop is not in the input"},
		{`validations: [{expression: "false"}]`, ", matchResources: {namespaceSelector: {matchLabels: {a: b}}}", "^warning web: .*Namespace shop is not in the input"},
		{`validations: [{expression: "false"}]`, ", matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}", "^error web"},
		{`validations: [{expression: "false"}]`, ", matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}}", "^$"},
		{`paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "false"}]`, ", paramRef: {name: a, parameterNotFoundAction: Deny}", "^warning p: the policy p is not checked[^\n]*$"},
		{`validations: [{expression: "not CEL"}]`, "", "^$"},
	} {
		got := admitted(t, boundPolicy("p", services+c.spec, "validationActions: [Deny]"+c.binding), service("name: web", ""))
		assert.Regexp(t, c.want, strings.Join(got, "\n"), c.spec+c.binding)
	}
}

func TestPolicySeesACustomResourcesDefaults(t *testing.T) {
	got := admitted(t, gadgetCRD(sizeSchema)+obj("example.com/v1", "Gadget", "name: a", "spec: {lid: {}}"), boundPolicy("p",
		`matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gadgets], scope: Cluster}]},
  validations: [{expression: "object.spec.lid.color == 'red'", messageExpression: "'it is ' + object.spec.lid.color"}]`, "validationActions: [Deny]"))
	assert.Equal(t, []string{"error a: the policy p, bound by p, denies this object: it is blue"}, got)
}

func TestPolicyNeverQuotesASecret(t *testing.T) {
	got := admitted(t, obj("v1", "Secret", "name: a", "stringData: {key: hunter2}"), boundPolicy("p",
		`matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]},
  validations: [{expression: "false", message: fixed, messageExpression: "'x' + object.data.key.substring(1)"},
    {expression: "{'a': true}[object.data.key.substring(1)]"}]`, "validationActions: [Deny]"))
	const denies = "error a: the policy p, bound by p, denies this object: "
	assert.Equal(t, []string{denies + "an expression could not be evaluated", denies + "fixed"}, got)
}

// defaultsAlike checks that policies see each field as the server has it, but for those that only the server can fill.
func (s *server) defaultsAlike(t *testing.T) {
	for _, o := range slices.Concat(read(t, "testdata/valid.yaml"), read(t, "testdata/others.yaml")) {
		if strings.Contains(o.ID().Kind, "AdmissionPolicy") || s.schemas.SchemaOf(o.Ref()) != nil {
			continue
		}
		body := o.Map()
		ssa.Normalize(body, nil)
		stored, err := s.send(t.Context(), body, []string{metav1.DryRunAll})
		if err != nil {
			continue // too new for this server
		}
		ours := NewChecker(nil, CheckerOptions{KubeMinor: s.minor}).WithDefaults(o.Ref(), body)
		skipped := append(admission.ServerFields(o.ID().Kind), "namespace")
		var compare func(path []string, theirs any)
		compare = func(path []string, theirs any) {
			below := children(theirs)
			// The token's volume, and the labels that tie objects to their name or uid, are the server's too.
			if name, _ := below["name"].(string); strings.HasPrefix(name, "kube-api-access") {
				return
			}
			for key, value := range below {
				if !slices.Contains(skipped, key) && !generatedLabel.MatchString(key) && value != nil {
					compare(append(slices.Clone(path), key), value)
				}
			}
			if below == nil {
				assert.Equal(t, theirs, lookUp(ours, path), "%s: %s", o.ID(), strings.Join(path, "."))
			}
		}
		compare(nil, stored.Object)
	}
}

var generatedLabel = regexp.MustCompile(`controller-uid$|job-name$|^kubernetes.io/metadata.name$|^deprecated.daemonset`)
