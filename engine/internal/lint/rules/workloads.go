package rules

import (
	"cmp"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func workloadRules() ruleTable {
	longRunning := all(selectsTemplate, runsForever)
	return ruleTable{
		"v1.PodTemplateSpec": {"metadata": labelsAndAnnotations, whole: podAnnotations},
		"apps/v1.DeploymentSpec": {
			"replicas": nonNegative, "minReadySeconds": nonNegative, "revisionHistoryLimit": nonNegative,
			whole: all(longRunning, progressDeadline),
		},
		"apps/v1.DeploymentStrategy": {whole: noRollingUpdateWith("Recreate")},
		"apps/v1.RollingUpdateDeployment": {
			"maxSurge": countOrPercent, "maxUnavailable": countOrShare,
			whole: func(n *node) { canProgress(n, 25) },
		},
		"apps/v1.DaemonSetSpec":           {"minReadySeconds": nonNegative, "revisionHistoryLimit": nonNegative, whole: longRunning},
		"apps/v1.DaemonSetUpdateStrategy": {whole: daemonSetStrategy},
		"apps/v1.StatefulSetSpec": {
			"replicas": nonNegative, "minReadySeconds": nonNegative, "serviceName": since(34, dnsLabel),
			"volumeClaimTemplates": since(34, each(claimTemplate)),
			whole:                  longRunning,
		},
		"apps/v1.StatefulSetUpdateStrategy":        {whole: noRollingUpdateWith("OnDelete")},
		"apps/v1.RollingUpdateStatefulSetStrategy": {"partition": nonNegative, "maxUnavailable": all(countOrShare, aboveZero)},
		"apps/v1.StatefulSetOrdinals":              {"start": nonNegative},
		"apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {
			"whenDeleted": oneOf("Retain", "Delete"), "whenScaled": oneOf("Retain", "Delete"),
		},
		"apps/v1.ReplicaSetSpec":   {"replicas": nonNegative, "minReadySeconds": nonNegative, whole: all(requires("template"), longRunning)},
		"v1.PodTemplate":           {whole: func(n *node) { n.at("template", "spec").require() }},
		"v1.ReplicationController": {whole: requires("spec")},
		"v1.ReplicationControllerSpec": {
			"replicas": nonNegative, "minReadySeconds": nonNegative,
			whole: all(requires("template"), runsForever, func(spec *node) {
				if spec.at("selector").empty() {
					spec.at("template", "metadata", "labels").requireWhen("unless there is a selector")
				}
				hasLabels(spec.at("selector"), spec.at("template", "metadata", "labels"))
			}),
		},
	}
}

// since is for a rule that older servers do not have.
func since(minor int, check check) check {
	return func(n *node) {
		if n.minor >= minor {
			check(n)
		}
	}
}

func runsForever(spec *node) {
	spec.at("template", "spec").require()
	pod := spec.at("template", "spec")
	if policy := pod.at("restartPolicy"); policy.str() == "Never" || policy.str() == "OnFailure" {
		policy.errorf(ruleValue, "a %s's pods always restart; remove restartPolicy, or use a Job", spec.id.Kind)
	}
	pod.at("activeDeadlineSeconds").forbidWhen("in a " + spec.id.Kind)
}

func progressDeadline(spec *node) {
	deadline, ready := spec.at("progressDeadlineSeconds"), spec.at("minReadySeconds")
	switch {
	case deadline.set() && deadline.int() <= max(ready.int(), 0):
		deadline.errorf(ruleRange, "%s is too small; use more than minReadySeconds (%d)", deadline, ready.int())
	case !deadline.set() && ready.int() >= 600:
		ready.errorf(ruleRange, "%s reaches the default progressDeadlineSeconds of 600; raise that", ready)
	}
}

func noRollingUpdateWith(strategy string) check {
	return func(n *node) {
		if n.at("type").str() == strategy {
			n.at("rollingUpdate").forbidWhen("with the type " + strategy)
		}
	}
}

// amountOr reads a count or a percentage that has a default.
func (n *node) amountOr(fallback int64) int64 {
	if !n.set() {
		return fallback
	}
	return n.amount()
}

func canProgress(update *node, defaultSurge int64) {
	if update.at("maxSurge").amountOr(defaultSurge) == 0 && update.at("maxUnavailable").amountOr(1) == 0 {
		update.errorf(ruleConflict, "maxSurge and maxUnavailable are both zero, so no pod could be replaced; raise one")
	}
}

func daemonSetStrategy(strategy *node) {
	if cmp.Or(strategy.at("type").str(), "RollingUpdate") != "RollingUpdate" {
		return
	}
	update := strategy.at("rollingUpdate")
	surge, unavailable := update.at("maxSurge"), update.at("maxUnavailable")
	countOrShare(surge)
	countOrShare(unavailable)
	canProgress(update, 0)
	if surge.amount() > 0 && unavailable.amountOr(1) > 0 {
		surge.errorf(ruleConflict, "a DaemonSet either surges or has pods unavailable; set maxUnavailable to 0, or remove maxSurge")
	}
}

// leftToController reports whether the server stores a mistake in this place. Before 1.34 it only decodes a
// StatefulSet's pod and claims, and it is the controller that then fails to create them.
func (n *node) leftToController() bool {
	if n.minor >= 34 || n.id.Kind != "StatefulSet" || n.id.Group != "apps" {
		return false
	}
	path := n.path().String()
	checked := path == "spec.template.spec.restartPolicy" || path == "spec.template.spec.activeDeadlineSeconds"
	return !checked && (fieldpath.Within(path, "spec.template.spec") || fieldpath.Within(path, "spec.volumeClaimTemplates"))
}

// claimTemplate checks the name, which becomes that of a volume of the pod.
func claimTemplate(claim *node) {
	claim.at("metadata", "name").require()
	dnsLabel(claim.at("metadata", "name"))
}

func aboveZero(n *node) {
	if n.amount() == 0 {
		n.errorf(ruleRange, "%s would let no pod be replaced; raise it", n)
	}
}
