package risk

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// risksOf assesses the step from one set of manifests to another.
func risksOf(t *testing.T, secrets *secret.Set, before, after string) (lines []string) {
	parse := func(text string) []*manifest.Object {
		objects, findings := manifest.Parse("test.yaml", []byte(text))
		require.NoError(t, findings.Err())
		return objects
	}
	p, steps := &plan.Plan{Secrets: secrets}, map[object.ID]*plan.Step{}
	for _, o := range parse(before) {
		steps[o.ID()] = &plan.Step{Role: plan.RoleRemoval, Action: plan.Delete, Ref: o.Ref(), Group: o.ID().Group, Live: o.Body()}
		p.Steps = append(p.Steps, steps[o.ID()])
	}
	for _, o := range parse(after) {
		step := steps[o.ID()]
		if step == nil {
			step = &plan.Step{Ref: o.Ref(), Group: o.ID().Group}
			p.Steps = append(p.Steps, step)
		}
		step.Role, step.Body, step.Diff = plan.RoleObject, o.JSON(), diff.Fields(step.Live.Map(), o.Map(), secrets)
		switch step.Action = plan.Update; {
		case step.Live == nil:
			step.Action = plan.Create
		case len(step.Diff) == 0:
			step.Action = plan.Unchanged
		}
	}
	for _, risk := range Assess(p) {
		lines = append(lines, risk.Category+" "+risk.Object.Name+": "+risk.Message)
	}
	return lines
}

func document(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

const rbac = "rbac.authorization.k8s.io/v1"

func role(name, rules string) string {
	return document(rbac, "ClusterRole", "name: "+name, "rules: ["+rules+"]")
}

func rule(resources, verbs string) string {
	return `{apiGroups: [""], resources: [` + resources + `], verbs: [` + verbs + `]},`
}

func binding(kind, metadata, role, user string) string {
	return document(rbac, kind, metadata, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: [{kind: User, name: "+user+"}]")
}

func workload(spec, pod string) string {
	return document("apps/v1", "StatefulSet", "name: web", "spec: {"+spec+" template: {spec: {"+pod+"}}}")
}

func webhooks(list string) string {
	return document("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "name: hooks", "webhooks: ["+list+"]")
}

func TestAssess(t *testing.T) {
	reader := role("reader", rule("pods", "get"))
	global := func(role, user string) string { return binding("ClusterRoleBinding", "name: b-"+role, role, user) }
	local := binding("RoleBinding", "name: local, namespace: shop", "reader", "ann")
	crd := func(versions string) string {
		return document("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: crd", "spec: {versions: ["+versions+"]}")
	}
	namespace := func(level string) string {
		return document("v1", "Namespace", "name: shop, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	hostPath := func(readOnly bool) string {
		return workload("replicas: 0,", fmt.Sprintf(
			"volumes: [{name: v, hostPath: {path: /etc}}], containers: [{name: a, volumeMounts: [{name: v, readOnly: %t}]}]", readOnly))
	}
	const restarts = "restart web: restarts its pods"
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"rules that are reordered and split": {
			role("r", rule("pods, services", "get, list")), role("r", rule("services", "list, get")+rule("pods", "list")+rule("pods", "get")), nil,
		},
		"a wildcard that is spelt out": {role("r", rule(`"*"`, `"*"`)), role("r", rule("secrets", "get")), nil},
		"the dangerous gain comes first": {
			role("r", rule("pods", "get")), role("r", rule("pods, secrets", "get")+rule("configmaps", "list")+rule("pods", "delete")),
			[]string{"permission r: gains get on secrets; delete on pods; list on configmaps"},
		},
		"a limit to names that is lifted": {
			role("r", `{apiGroups: [apps], resources: [deployments/scale], verbs: [get], resourceNames: [a]}`),
			role("r", `{apiGroups: [apps], resources: [deployments/scale], verbs: [get]}`),
			[]string{"permission r: gains get on deployments.apps/scale"},
		},
		"a role that is renamed": {
			reader + global("reader", "ann"), role("viewer", rule("pods", "get")) + global("viewer", "ann"),
			[]string{"delete reader: is deleted", "delete b-reader: is deleted"},
		},
		"a binding to a role from elsewhere": {
			"", global("cluster-admin", "ann"),
			[]string{"permission b-cluster-admin: gives ClusterRole cluster-admin to User ann in the whole cluster: all that the role allows"},
		},
		"a binding that widens to the cluster": {
			reader + local, reader + local + global("reader", "ann"),
			[]string{"permission b-reader: gives ClusterRole reader to User ann in the whole cluster: get on pods"},
		},
		"a binding that adds nothing": {reader + global("reader", "ann"), reader + global("reader", "ann") + local, nil},
		"aggregation": {
			document(rbac, "ClusterRole", "name: r", ""),
			document(rbac, "ClusterRole", `name: r, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}`, ""),
			[]string{"permission r: passes its rules on to the aggregated role view"},
		},
		"host access": {
			workload("", "hostPID: true, containers: [{name: a}]"),
			workload("", "hostPID: true, hostNetwork: true, containers: [{name: a, securityContext: {privileged: true, capabilities: {add: [BPF]}}}]"),
			[]string{"privilege web: gains privileged container a, hostNetwork, capability BPF in a", restarts},
		},
		"a host path that becomes writable":  {hostPath(true), hostPath(false), []string{"privilege web: gains host path /etc"}},
		"a host path that becomes read-only": {hostPath(false), hostPath(true), nil},
		"Pod Security that is relaxed": {
			namespace("restricted"), namespace("baseline"), []string{"privilege shop: relaxes Pod Security from restricted to baseline"},
		},
		"Pod Security that is tightened": {namespace("baseline"), namespace("restricted"), nil},
		"images": {
			workload("", `containers: [{name: a, image: "host:5000/a:1"}]`),
			workload("", `containers: [{name: b, image: b}, {name: a, image: "host:5000/a:2"}]`),
			[]string{"image web: runs b", "image web: runs host:5000/a:2 (was 1)", restarts},
		},
		"scaling restarts nothing": {workload("replicas: 1,", ""), workload("replicas: 2,", ""), nil},
		"OnDelete restarts nothing": {
			workload("updateStrategy: {type: OnDelete},", "priority: 1"), workload("updateStrategy: {type: OnDelete},", "priority: 2"), nil,
		},
		"webhooks": {
			webhooks("{name: a, failurePolicy: Ignore}, {name: b}"), webhooks("{name: a}, {name: c, rules: [{resources: [pods]}]}"),
			[]string{
				"webhook hooks: changes failurePolicy of a, now for no resource (failurePolicy Fail)",
				"webhook hooks: adds c for pods (failurePolicy Fail)", "webhook hooks: removes b",
			},
		},
		"a webhook's defaults and CA bundle": {
			webhooks("{name: a, timeoutSeconds: 10, clientConfig: {caBundle: YQ==, service: {port: 443}}}"),
			webhooks("{name: a, clientConfig: {caBundle: Yg==, service: {}}}"), nil,
		},
		"CRD versions": {
			crd("{name: v1, served: true, storage: true}"), crd("{name: v1}, {name: v2, served: true, storage: true}"),
			[]string{"crd crd: stops serving v1; starts serving v2; stores v2 (was v1)"},
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, risksOf(t, &secret.Set{}, c.before, c.after)) })
	}
}

func TestRisksHideSecrets(t *testing.T) {
	secrets := &secret.Set{}
	secrets.AddSensitive("hunter2-hunter2")
	risks := risksOf(t, secrets, "", workload("", "volumes: [{name: v, hostPath: {path: /hunter2-hunter2}}], containers: [{image: hunter2-hunter2}]"))
	assert.Equal(t, []string{"privilege web: gains host path /*** (read-only)", "image web: runs ***"}, risks)
}
