package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/testpki"
)

const startTimeout = 3 * time.Minute

// usualControllers leaves out those that need nodes, volumes, metrics or a cloud.
var usualControllers = []string{
	"namespace", "garbagecollector", "serviceaccount", "serviceaccount-token", "root-ca-cert-publisher",
	"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "ttl-after-finished",
	"endpoint", "endpointslice", "clusterrole-aggregation", "resourcequota", "disruption",
	"pvc-protection", "pv-protection",
}

func start(ctx context.Context, b binaries, o Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "kx-control-plane-")
	if err != nil {
		return nil, err
	}
	processes, err := newProcessGroup(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	cp := &ControlPlane{dir: dir, ca: testpki.NewCA(), processes: processes, controllers: b.controllerManager != ""}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err = cp.startAPIServer(ctx, b, o.APIServerFlags)
	if o.Controllers == nil {
		o.Controllers = usualControllers
	}
	if err == nil && cp.controllers {
		err = cp.startControllerManager(ctx, b.controllerManager, o.Controllers)
	}
	if err == nil && !o.APIServerOnly {
		cp.standIn, err = startStandIn(ctx, cp.client, cp.controllers && slices.Contains(o.Controllers, "deployment"))
	}
	if err != nil {
		cp.Stop()
		return nil, fmt.Errorf("starting the test control plane: %w", err)
	}
	return cp, nil
}

func (cp *ControlPlane) startAPIServer(ctx context.Context, b binaries, extraFlags []string) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	cp.host = "https://127.0.0.1:" + ports[2]
	if err := cp.writeCredentials(); err != nil {
		return err
	}
	_, err = cp.processes.start(b.etcd, "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--heartbeat-interval=20", "--election-timeout=100")
	if err != nil {
		return err
	}
	cp.apiServer, err = cp.processes.start(b.apiServer, append([]string{
		"--etcd-servers=" + etcd, "--secure-port=" + ports[2],
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// Webhooks and APIServices are dialled at their Service's address, so those calls stay on this machine.
		"--service-cluster-ip-range=127.96.0.0/16",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
		"--service-account-issuer=" + cp.host,
		"--authorization-mode=RBAC", "--allow-privileged",
		// No kubelet would ever lift the taint from the stand-in's node.
		"--disable-admission-plugins=TaintNodesByCondition",
	}, extraFlags...)...)
	if err != nil {
		return err
	}
	return cp.AwaitReady(ctx)
}

// RestartAPIServer kills the API server and starts it again. It returns at once, so that the caller can meet a server
// that is down, and then one that is up but does not serve every kind yet.
func (cp *ControlPlane) RestartAPIServer() (err error) {
	cp.apiServer, err = cp.processes.restart(cp.apiServer)
	return err
}

// AwaitReady waits until the API server says that it is ready.
func (cp *ControlPlane) AwaitReady(ctx context.Context) error {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(cp.admin))
	if err != nil {
		return err
	}
	return cp.await(ctx, func() error {
		return errors.Join(client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(),
			client.Get().AbsPath("/api/v1/namespaces/default").MaxRetries(0).Do(ctx).Error())
	})
}

func (cp *ControlPlane) writeCredentials() (err error) {
	cp.admin = cp.User("admin", "system:masters")
	if cp.client, err = dynamic.NewForConfig(cp.admin); err != nil {
		return err
	}
	server := cp.ca.Server()
	for name, data := range map[string][]byte{"ca.crt": cp.ca.Cert, "server.crt": server.Cert, "server.key": server.Key} {
		if err := os.WriteFile(filepath.Join(cp.dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return WriteKubeconfig(cp.Kubeconfig(), cp.admin)
}

func (cp *ControlPlane) startControllerManager(ctx context.Context, binary string, controllers []string) error {
	_, err := cp.processes.start(binary, "--kubeconfig="+cp.Kubeconfig(), "--secure-port=0", "--leader-elect=false",
		"--controllers="+strings.Join(controllers, ","), "--kube-api-qps=1000", "--kube-api-burst=2000",
		"--service-account-private-key-file=server.key", "--root-ca-file=ca.crt")
	if err != nil || !slices.Contains(controllers, "serviceaccount") {
		return err
	}
	accounts := cp.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"})
	return cp.await(ctx, func() error {
		_, err := accounts.Namespace("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// await repeats a probe until it passes, a server exits or time runs out.
func (cp *ControlPlane) await(ctx context.Context, probe func() error) error {
	for {
		err := probe()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case err := <-cp.processes.exited:
			return err
		case <-ctx.Done():
			return fmt.Errorf("%w; last answer: %w", ctx.Err(), err)
		}
	}
}

func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
