package actors

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// Process is a real program that runs on this machine in place of an image.
type Process struct {
	// Command comes before the container's own arguments.
	Command []string
	// ListenFlag is the flag that takes an address to listen on. It gets the address and first port of the Service that
	// is named like the Deployment, or with a headless Service a free port on loopback.
	ListenFlag string
}

// StartProcesses runs each image's Process while a Deployment of it exists, with the rights of its ServiceAccount. As a
// kubelet would, it starts a process again when it ends or its Deployment changes. Each has its log in dir.
func StartProcesses(cp *controlplane.ControlPlane, dir string, processes map[string]Process) (stop func()) {
	programs := map[string]program{}
	for image, process := range processes {
		programs[image] = func(ctx context.Context, cp *controlplane.ControlPlane, deployment *object, _ map[string]string) {
			log, err := os.OpenFile(filepath.Join(dir, deployment.GetName()+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
			if err != nil {
				panic(err)
			}
			defer log.Close()
			for ; ctx.Err() == nil; _ = pause(ctx, time.Second) {
				fmt.Fprintln(log, "the process ended:", process.run(ctx, cp, dir, deployment, log))
			}
		}
	}
	return start(cp, programs)
}

func (p Process) run(ctx context.Context, cp *controlplane.ControlPlane, dir string, deployment *object, log io.Writer) error {
	namespace, name := deployment.GetNamespace(), deployment.GetName()
	read := func() (*object, error) {
		return cp.Client().Resource(deployments).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	deployment, err := read()
	if err != nil {
		return err
	}
	args, err := p.arguments(ctx, cp, deployment)
	if err != nil {
		return err
	}
	kubeconfig := filepath.Join(dir, name+".kubeconfig")
	if err := writeKubeconfigOf(ctx, cp, deployment, kubeconfig); err != nil {
		return err
	}

	current, outdated := context.WithCancel(ctx)
	defer outdated()
	go func() {
		for pause(current, 250*time.Millisecond) == nil {
			if now, err := read(); err == nil && now.GetGeneration() != deployment.GetGeneration() {
				outdated()
			}
		}
	}()
	cmd := exec.CommandContext(current, args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + kubeconfig}, log, log
	if err := cp.StartProcess(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

func (p Process) arguments(ctx context.Context, cp *controlplane.ControlPlane, deployment *object) ([]string, error) {
	args := append([]string{}, p.Command...)
	own, _, _ := unstructured.NestedStringSlice(firstContainer(deployment).Object, "args")
	for _, arg := range own {
		args = append(args, strings.ReplaceAll(arg, "$(POD_NAMESPACE)", deployment.GetNamespace()))
	}
	if p.ListenFlag == "" {
		return args, nil
	}
	service, err := cp.Client().Resource(services).Namespace(deployment.GetNamespace()).Get(ctx, deployment.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:0"
	if ip := reconcile.String(service, "spec", "clusterIP"); ip != "None" {
		address = fmt.Sprint(ip, ":", reconcile.List(service, "spec", "ports")[0]["port"])
	}
	return append(args, p.ListenFlag+"="+address), nil
}

// writeKubeconfigOf saves a real token, which stops working when the ServiceAccount is deleted.
func writeKubeconfigOf(ctx context.Context, cp *controlplane.ControlPlane, deployment *object, path string) error {
	request := &object{Object: fields{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": fields{}}}
	request.SetName(reconcile.String(deployment, "spec", "template", "spec", "serviceAccountName"))
	accounts := cp.Client().Resource(services.GroupVersion().WithResource("serviceaccounts")).Namespace(deployment.GetNamespace())
	granted, err := accounts.Create(ctx, request, metav1.CreateOptions{}, "token")
	if err != nil {
		return err
	}
	config := rest.AnonymousClientConfig(cp.Config())
	config.BearerToken = reconcile.String(granted, "status", "token")
	return controlplane.WriteKubeconfig(path, config)
}
