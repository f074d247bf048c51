package e2e

import "testing"

const hostDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: agent, namespace: $NS-x}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {hostPID: true, containers: [{name: agent, image: agent}]}}}}`

func TestFirstInstallIsHeldToItsOwnPodSecurity(t *testing.T) {
	s := begin(t)
	at := func(level string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-x, labels: {pod-security.kubernetes.io/" + level + "}}}"
	}
	s.manifests(at("enforce: baseline"), hostDeployment)
	s.kx("plan").ok().says("enforces PodSecurity baseline", "hostPID=true")
	s.manifests(at("enforce: baseline"), in("$NS-x", document("v1", "Pod", "a", "spec: {hostPID: true, containers: [{name: a, image: a}]}")))
	s.tryApply().fails("enforces PodSecurity baseline", "hostPID=true")
	s.absent("Namespace/$NS-x")

	s.manifests(at("warn: baseline"), hostDeployment)
	s.kx("plan").ok().says("warns at PodSecurity baseline")
}

func TestFirstInstallIsHeldToItsOwnPolicies(t *testing.T) {
	s := begin(t)
	const policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
  validations: [{expression: "has(object.data.owner)", message: name an owner}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS}, spec: {policyName: $NS, validationActions: [Deny]}}`
	settings := func(key string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {" + key + ": ann}}"
	}
	// The namespace exists, so the server takes the dry run.
	s.manifests(policy, settings("author"))
	s.kx("plan").fails("ConfigMap", "settings", "name an owner")

	s.manifests(policy, settings("owner"))
	s.kx("plan").ok().omits("name an owner")
}
