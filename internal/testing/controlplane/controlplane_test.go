package controlplane

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// The acceptance suite covers the stand-in beside the controller manager.
func TestWorkloadsBecomeReadyWithoutAControllerManager(t *testing.T) {
	t.Parallel()
	cp := New(t, Options{NoControllerManager: true})
	for _, c := range []struct{ group, kind, restart, field string }{
		{"apps", "Deployment", "Always", "availableReplicas"},
		{"apps", "StatefulSet", "Always", "readyReplicas"},
		{"apps", "DaemonSet", "Always", "numberReady"},
		{"batch", "Job", "Never", "succeeded"},
	} {
		workload := &object{}
		require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: %s/v1, kind: %s, metadata: {name: a}, spec: {manualSelector: true,
			selector: {matchLabels: {a: a}}, template: {metadata: {labels: {a: a}}, spec: {restartPolicy: %s, containers: [{name: a, image: a}]}}}}`,
			c.group, c.kind, c.restart), workload))
		resource := schema.GroupVersionResource{Group: c.group, Version: "v1", Resource: strings.ToLower(c.kind) + "s"}
		client := cp.Client().Resource(resource).Namespace("default")
		_, err := client.Create(t.Context(), workload, metav1.CreateOptions{})
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			live, err := client.Get(t.Context(), "a", metav1.GetOptions{})
			return err == nil && reconcile.Int(live, "status", c.field) == 1
		}, time.Minute, 20*time.Millisecond, c.kind)
	}
}

func TestServersEndWithAKilledParent(t *testing.T) {
	const asParent = "KX_TEST_AS_PARENT"
	if os.Getenv(asParent) != "" {
		cp := New(t, Options{APIServerOnly: true})
		fmt.Println(strings.TrimPrefix(cp.host, "https://"), cp.dir)
		_, _ = os.Stdin.Read(make([]byte, 1)) // until killed, or orphaned
		return
	}
	t.Parallel()
	_, err := findBinaries(t.Context())
	Check(t, err)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), asParent+"=1")
	_, err = parent.StdinPipe()
	require.NoError(t, err)
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
	require.DirExists(t, dir)

	// The server closes this connection when it dies, and not before.
	connection, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer connection.Close()
	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.NoError(t, connection.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err = connection.Read(make([]byte, 1))
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoFileExists(t, dir+"/ca.crt")
}
