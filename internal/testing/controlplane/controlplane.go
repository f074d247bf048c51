// Package controlplane runs a throw-away Kubernetes control plane on loopback: the real etcd, kube-apiserver and
// kube-controller-manager, and a stand-in for the nodes and the cloud that they lack.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/internal/testing/testpki"
)

// Options trims or extends a control plane. The zero value runs everything.
type Options struct {
	// APIServerOnly leaves out the controller manager and the stand-in, so that nothing but the caller writes.
	APIServerOnly bool
	// NoControllerManager runs as on a machine without that binary: the stand-in then writes workloads' statuses.
	NoControllerManager bool
	// Controllers names those that the controller manager runs, in place of the usual ones. Without "deployment" among
	// them, the stand-in writes workloads' statuses.
	Controllers []string
	// APIServerFlags are passed to kube-apiserver after the usual ones.
	APIServerFlags []string
}

// ControlPlane is a running control plane. Its processes end with Stop, or with the process that started them.
type ControlPlane struct {
	dir, host   string
	ca          *testpki.CA
	admin       *rest.Config
	client      *dynamic.DynamicClient
	processes   *processGroup
	apiServer   *server
	controllers bool
	standIn     *standIn
	stop        sync.Once
}

// Start returns once the API server is ready and its controllers run. ctx bounds the start only.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	binaries, err := findBinaries(ctx)
	if err != nil {
		return nil, err
	}
	if o.APIServerOnly || o.NoControllerManager {
		binaries.controllerManager = ""
	}
	// A port is chosen before its server binds it, so another process can take it in between.
	for attempt := 1; ; attempt++ {
		cp, err := start(ctx, binaries, o)
		if !errors.Is(err, errPortTaken) || attempt == 3 {
			return cp, err
		}
	}
}

// New starts a control plane that stops at the end of the test. It takes at most one Options.
func New(t testing.TB, o ...Options) *ControlPlane {
	t.Helper()
	cp, err := Start(t.Context(), append(o, Options{})[0])
	Check(t, err)
	t.Cleanup(cp.Stop)
	return cp
}

// Check ends a test whose Start failed. Where the binaries cannot be had, that is a skip.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNoBinaries) {
		testenv.Missing(t, "%v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Stop ends the processes and removes their files.
func (cp *ControlPlane) Stop() {
	cp.stop.Do(func() {
		if cp.standIn != nil {
			cp.standIn.stop()
		}
		cp.processes.kill()
		os.RemoveAll(cp.dir)
	})
}

// StartProcess starts a program that ends with the control plane at the latest. The caller must wait for it.
func (cp *ControlPlane) StartProcess(cmd *exec.Cmd) error { return cp.processes.add(cmd) }

// Config returns an administrator's credentials, with no client-side throttle.
func (cp *ControlPlane) Config() *rest.Config { return rest.CopyConfig(cp.admin) }

// Client returns an administrator's client.
func (cp *ControlPlane) Client() dynamic.Interface { return cp.client }

// Kubeconfig returns the path of an administrator's kubeconfig.
func (cp *ControlPlane) Kubeconfig() string { return filepath.Join(cp.dir, "admin.kubeconfig") }

// User returns the credentials of a user who has only the rights that the caller binds to that name or those groups.
func (cp *ControlPlane) User(name string, groups ...string) *rest.Config {
	pair := cp.ca.Client(name, groups...)
	return &rest.Config{
		Host:            cp.host,
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.ca.Cert, CertData: pair.Cert, KeyData: pair.Key},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// HasControllers reports whether kube-controller-manager is running.
func (cp *ControlPlane) HasControllers() bool { return cp.controllers }

// NeedControllers skips a test that relies on kube-controller-manager (pods, garbage collection, the removal of
// namespaces) where that is not running.
func (cp *ControlPlane) NeedControllers(t testing.TB) {
	t.Helper()
	if !cp.controllers {
		testenv.Missing(t, "this control plane has no kube-controller-manager")
	}
}

// ContextName is the one context in the kubeconfigs that this package writes.
const ContextName = "kx-test"

// WriteKubeconfig saves credentials in the form that kx, kubectl and helm read.
func WriteKubeconfig(path string, config *rest.Config) error {
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			ContextName: {Server: config.Host, CertificateAuthorityData: config.CAData},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			ContextName: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken},
		},
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: ContextName}},
		CurrentContext: ContextName,
	}, path)
	if err != nil {
		return fmt.Errorf("writing a kubeconfig: %w", err)
	}
	return nil
}
