// Command up starts a throw-away control plane, with the test operator and webhook. It runs one command against it,
// with KUBECONFIG set, or else stays up until it is interrupted.
//
//	go run ./internal/testing/controlplane/up -kubeconfig /tmp/kubeconfig
//	go run ./internal/testing/controlplane/up kx apply --yes -f manifests/
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/kx-engine/kx/internal/testing/actors"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

func main() {
	var options controlplane.Options
	flag.BoolVar(&options.APIServerOnly, "api-server-only", false, "run no controllers and no stand-in for nodes")
	kubeconfig := flag.String("kubeconfig", "", "write the kubeconfig to this new `file`, and remove it at the end")
	flag.Parse()

	err := run(options, *kubeconfig, flag.Args())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(options controlplane.Options, kubeconfig string, command []string) error {
	if _, err := os.Lstat(kubeconfig); err == nil {
		return fmt.Errorf("%s exists, and may be a real cluster's: remove it or name another file", kubeconfig)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cp, err := controlplane.Start(ctx, options)
	if err != nil {
		return err
	}
	defer cp.Stop()
	if !options.APIServerOnly {
		defer actors.Start(cp)()
	}

	if kubeconfig == "" {
		kubeconfig = cp.Kubeconfig()
	} else if err := controlplane.WriteKubeconfig(kubeconfig, cp.Config()); err != nil {
		return err
	}
	defer os.Remove(kubeconfig)

	if len(command) == 0 {
		fmt.Printf("export KUBECONFIG=%s\n", kubeconfig)
		fmt.Fprintf(os.Stderr, "The control plane is up. Ctrl-C or 'kill %d' stops it.\n", os.Getpid())
		<-ctx.Done()
		return nil
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	return cmd.Run()
}
