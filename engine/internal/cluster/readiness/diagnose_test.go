package readiness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/engine/internal/secret"
)

func listOf(t *testing.T, kind string, items ...string) string {
	return string(fromYAML(t, fmt.Sprintf("{apiVersion: v1, kind: %sList, items: [%s]}", kind, strings.Join(items, ", "))))
}

func podWith(name, spec, status string) string {
	return fmt.Sprintf("{metadata: {name: %s, namespace: ns, uid: %[1]s}, spec: {%s}, status: {%s}}", name, spec, status)
}

func warning(kind, name, uid, message string) string {
	return fmt.Sprintf("{metadata: {name: e, namespace: ns}, involvedObject: {kind: %s, name: %s, uid: %s}, reason: Failed, message: %s}", kind, name, uid, message)
}

const (
	selecting = "spec: {selector: {matchLabels: {app: x}}}"
	creating  = "{name: a, state: {waiting: {reason: ContainerCreating}}}"
	pulling   = "{name: b, state: {waiting: {reason: ImagePullBackOff, message: no such tag}}}"
	crashing  = "containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: Error, exitCode: 1, message: last words}}}]"
)

func TestEachCauseIsGivenOnce(t *testing.T) {
	stuck := "containerStatuses: [" + creating + ", " + pulling + "]"
	d := &Diagnoser{Client: serving(t, map[string]string{
		"/pods": listOf(t, "Pod", podWith("p1", "", stuck), podWith("p2", "", stuck), podWith("p3", "", "containerStatuses: ["+creating+"]"),
			podWith("p4", "", conditions("PodScheduled=False reason: Unschedulable")), podWith("p5", "", conditions("Ready=True"))),
		"/events": listOf(t, "Event", warning("Pod", "p1", "p1", "denied"), warning("Pod", "p2", "p2", "denied"),
			warning("Pod", "p3", "earlier", "of a namesake"), warning("Pod", "p5", "p5", "got over"), warning("Pod", "other", "o", "not ours"),
			warning("ReplicaSet", "x-5d4", "r", "quota"), warning("ReplicaSet", "x-ray-5d4", "r", "another Deployment's")),
	})}
	live := at2(t, "apps/v1 Deployment", selecting)
	troubles := []string{
		"pod p1 and 1 more: container b: ImagePullBackOff: no such tag", "pod p4: Unschedulable",
		"event on Pod/p1: Failed: denied", "event on ReplicaSet/x-5d4: Failed: quota",
	}
	assert.Equal(t, troubles, d.Inquire(t.Context(), live, Diagnosis{}).Clues)
	assert.ElementsMatch(t, append(troubles, "pod p3: container a: ContainerCreating"), d.Diagnose(t.Context(), live).Clues)
}

func TestLogIsShownOnlyMasked(t *testing.T) {
	const theirs = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"theirs","namespace":"ns"},"data":{"k":"dGhlaXItcGFzc3cwcmQ="}}`
	padding := strings.Repeat(".", longestLine-5)
	clues := func(spec string, replies map[string]string) []string {
		replies["/pods"] = listOf(t, "Pod", podWith("p", spec, crashing))
		d := &Diagnoser{Client: serving(t, replies), Secrets: &secret.Set{}}
		d.Secrets.AddValue("our-passw0rd")
		return d.Diagnose(t.Context(), at2(t, "batch/v1 Job", selecting)).Lines()
	}
	const reason, heading = "pod p: container c: CrashLoopBackOff: Error, exit code 1", "log of pod p, container c:"
	log := "tried our-passw0rd\n" + padding + "their-passw0rd\n"
	for _, spec := range []string{
		"containers: [{name: a}, {env: [{name: A}, {valueFrom: {secretKeyRef: {name: theirs}}}]}]",
		"initContainers: [{envFrom: [{secretRef: {name: theirs}}]}]",
		"volumes: [{emptyDir: {}}, {secret: {secretName: theirs}}]",
		"volumes: [{projected: {sources: [{configMap: {name: c}}, {secret: {name: theirs}}]}}]",
	} {
		assert.Equal(t, []string{reason, heading, "| tried ***", "| " + padding + "***"}, clues(spec, map[string]string{"/log": log, "/theirs": theirs}), spec)
		assert.Equal(t, []string{reason, heading + " not shown, since kx cannot read Secret theirs to mask it; see kubectl logs"},
			clues(spec, map[string]string{"/log": log}), spec)
	}
	assert.Equal(t, []string{reason, heading, "| last words"}, clues("", map[string]string{}), "without the right to read logs")
}

func TestWholeLogsOfAPod(t *testing.T) {
	const ended = "state: {terminated: {exitCode: 0}}"
	pod := at2(t, "v1 Pod", statusOf("initContainerStatuses: [{name: first, "+ended+"}]", "containerStatuses: [{name: c, "+ended+"}, "+creating+"]"))
	d := &Diagnoser{Client: serving(t, map[string]string{"/x/log": strings.Repeat("ok\n", 2*logLines) + "as our-passw0rd\n"}), Secrets: &secret.Set{}}
	d.Secrets.AddValue("our-passw0rd")
	lines := strings.Repeat("\n| ok", 2*logLines) + "\n| as ***"
	assert.Equal(t, []string{"log of pod x, container first:" + lines, "log of pod x, container c:" + lines}, d.Logs(t.Context(), pod))

	d.Client = serving(t, nil)
	assert.Contains(t, d.Logs(t.Context(), pod)[0], "container first: not shown")
}
