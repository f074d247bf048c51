package readiness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

func fromYAML(t *testing.T, text string) object.JSON {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	return data
}

// at2 returns an object in its second generation. kind is as in "apps/v1 Deployment".
func at2(t *testing.T, kind, fields string) object.JSON {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return fromYAML(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, namespace: ns, uid: u, generation: 2}, %s}", apiVersion, kind, fields))
}

// serving returns a client of a server that has those replies, by the end of their paths, and forbids everything else.
func serving(t *testing.T, replies map[string]string) *kube.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for suffix, reply := range replies {
			if strings.HasSuffix(r.URL.Path, suffix) {
				_, _ = io.WriteString(w, reply)
				return
			}
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"kind":"Status","reason":"Forbidden"}`)
	}))
	t.Cleanup(server.Close)
	client, err := kube.New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return client
}

func conditions(pairs ...string) string {
	var list []string
	for _, pair := range pairs {
		name, rest, _ := strings.Cut(pair, "=")
		status, more, _ := strings.Cut(rest, " ")
		list = append(list, fmt.Sprintf("{type: %s, status: %q, %s}", name, status, more))
	}
	return "conditions: [" + strings.Join(list, ", ") + "]"
}

func TestVerdictByKind(t *testing.T) {
	const deployment, statefulSet, daemonSet = "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet"
	const onDelete = "updateStrategy: {type: OnDelete}"
	seen := func(spec, status string) string {
		return "spec: {" + spec + "}, status: {observedGeneration: 2, " + status + "}"
	}
	status := func(fields ...string) string { return "status: {" + strings.Join(fields, ", ") + "}" }
	daemons := func(scheduled, updated, available int) string {
		return fmt.Sprintf("desiredNumberScheduled: 2, currentNumberScheduled: %d, updatedNumberScheduled: %d, numberAvailable: %[3]d, numberReady: %[3]d", scheduled, updated, available)
	}
	replicas := func(existing, updated, available int) string {
		return fmt.Sprintf("replicas: %d, updatedReplicas: %d, availableReplicas: %[3]d, readyReplicas: %[3]d", existing, updated, available)
	}
	partition := func(n int) string {
		return fmt.Sprintf("replicas: 2, updateStrategy: {rollingUpdate: {partition: %d}}", n)
	}
	rolledOut := ", " + conditions("Available=True", "Progressing=True reason: NewReplicaSetAvailable")
	deadline := conditions("Progressing=False reason: ProgressDeadlineExceeded")
	client := serving(t, map[string]string{
		"/late":  `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","metadata":{"name":"late"},"volumeBindingMode":"WaitForFirstConsumer"}`,
		"/eager": `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","metadata":{"name":"eager"}}`,
	})

	for name, c := range map[string]struct {
		kind, fields string
		want         State
		says         string
	}{
		"rolled out":                   {deployment, seen("replicas: 2", replicas(2, 2, 2)+rolledOut), Ready, "2 of 2"},
		"scaled to nothing":            {deployment, seen("replicas: 0", replicas(0, 0, 0)+rolledOut), Ready, ""},
		"an old pod still serves":      {deployment, seen("replicas: 1", replicas(2, 1, 1)+rolledOut), Pending, "1 of 2 pods available, 1 still old"},
		"status of the last spec":      {deployment, status("observedGeneration: 1", replicas(1, 1, 1)+rolledOut), Pending, "not seen"},
		"deadline":                     {deployment, seen("", deadline), Failed, "deadline"},
		"deadline of the last spec":    {deployment, status("observedGeneration: 1", deadline), Pending, "not seen"},
		"paused":                       {deployment, seen("paused: true", ""), Ready, "paused"},
		"daemons rolling":              {daemonSet, seen("", daemons(2, 1, 2)), Pending, "1 still old"},
		"daemons rolled":               {daemonSet, seen("", daemons(2, 2, 2)), Ready, ""},
		"OnDelete keeps old daemons":   {daemonSet, seen(onDelete, daemons(2, 0, 2)), Ready, "until you delete it"},
		"OnDelete, old daemons broken": {daemonSet, seen(onDelete, daemons(2, 0, 0)), Ready, "0 of 2"},
		"OnDelete, new daemons broken": {daemonSet, seen(onDelete, daemons(2, 2, 1)), Pending, "1 of 2"},
		"OnDelete, a node lacks one":   {daemonSet, seen(onDelete, daemons(1, 1, 1)), Pending, ""},
		"OnDelete keeps old members":   {statefulSet, seen(onDelete, replicas(1, 0, 1)), Ready, "until you delete it"},
		"OnDelete, first install":      {statefulSet, seen(onDelete, replicas(1, 1, 0)), Pending, "0 of 1"},
		"partition reached":            {statefulSet, seen(partition(1), replicas(2, 1, 2)), Ready, ""},
		"partition not reached":        {statefulSet, seen(partition(0), replicas(2, 1, 2)), Pending, ""},
		"minReadySeconds":              {statefulSet, seen(partition(0)+", minReadySeconds: 9", "replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 1"), Pending, "1 of 2"},
		"controller lacks pods":        {"v1 ReplicationController", seen("replicas: 2", "replicas: 2, availableReplicas: 1"), Pending, "1 of 2"},
		"controller has its pods":      {"v1 ReplicationController", seen("replicas: 2", "replicas: 2, availableReplicas: 2"), Ready, ""},

		"Job running":   {"batch/v1 Job", status("active: 1"), Pending, "1 active"},
		"Job complete":  {"batch/v1 Job", status(conditions("Complete=True")), Ready, ""},
		"Job doomed":    {"batch/v1 Job", status(conditions("FailureTarget=True reason: BackoffLimitExceeded")), Failed, "BackoffLimitExceeded"},
		"Job suspended": {"batch/v1 Job", "spec: {suspend: true}", Ready, "suspended"},
		"Pod starting":  {"v1 Pod", status("phase: Running", conditions("Ready=False")), Pending, ""},
		"Pod ready":     {"v1 Pod", status("phase: Running", conditions("Ready=True")), Ready, ""},
		"Pod failed":    {"v1 Pod", status("phase: Failed", "containerStatuses: [{name: c, state: {terminated: {exitCode: 3}}}]"), Failed, "c exited with 3"},

		"ConfigMap":              {"v1 ConfigMap", "", Inert, ""},
		"plain Service":          {"v1 Service", "spec: {type: ClusterIP}", Inert, ""},
		"no address":             {"v1 Service", "spec: {type: LoadBalancer}", Pending, "no address"},
		"an address":             {"v1 Service", "spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: lb}]}}", Ready, "lb"},
		"claim unbound":          {"v1 PersistentVolumeClaim", "spec: {storageClassName: eager}", Pending, ""},
		"claim waits for a pod":  {"v1 PersistentVolumeClaim", "spec: {storageClassName: late}", Ready, "when a pod"},
		"claim of unknown class": {"v1 PersistentVolumeClaim", "spec: {storageClassName: hidden}", Unknown, "cannot be read"},
		"claim lost":             {"v1 PersistentVolumeClaim", status("phase: Lost"), Failed, ""},
		"CRD established":        {"apiextensions.k8s.io/v1 CustomResourceDefinition", status(conditions("Established=True")), Ready, ""},
		"CRD's name is taken":    {"apiextensions.k8s.io/v1 CustomResourceDefinition", status(conditions("NamesAccepted=False")), Failed, ""},
		"APIService down":        {"apiregistration.k8s.io/v1 APIService", status(conditions("Available=False reason: MissingEndpoints")), Pending, "MissingEndpoints"},
	} {
		verdict := Judge(t.Context(), client, at2(t, c.kind, c.fields), annotation.Options{}, nil)
		assert.Equal(t, c.want, verdict.State, "%s: %s", name, verdict.Message)
		assert.Contains(t, verdict.Message, c.says, name)
	}
}

func TestWaitForTakesThePlaceOfTheRules(t *testing.T) {
	for _, c := range []struct {
		waitFor, status string
		want            State
	}{
		{"none", conditions("Stalled=True"), Inert},
		{"jsonpath={.status.phase}=Up", "phase: Up, " + conditions("Ready=False"), Ready},
		{"jsonpath={.status.phase}=Up", "phase: Down, " + conditions("Ready=True"), Pending},
		{"jsonpath={.status.phase}=Up", "phase: Down, " + conditions("Stalled=True"), Failed},
		{"jsonpath={.status.phase}=Up", `phase: Up, observedGeneration: "1"`, Pending},
		{"jsonpath={.status.phase}=Up", `phase: Up, observedGeneration: "2"`, Ready},
		{"condition=Synced", conditions(`Synced=True observedGeneration: "1"`), Pending},
	} {
		live, err := at2(t, "example.com/v1 Widget", "status: {"+c.status+"}").Set(object.Quote(c.waitFor), "metadata", "annotations", "kx/wait-for")
		require.NoError(t, err)
		options, _ := annotation.Parse(annotation.Of(live))
		assert.Equal(t, c.want, Judge(t.Context(), nil, live, options, nil).State, c)
	}
}
