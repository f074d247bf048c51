// Command cert-manager runs one of cert-manager's three programs against the cluster that KUBECONFIG names:
//
//	cert-manager controller|cainjector|webhook [the arguments of that container]
//
// cert-manager's own commands are not published as Go modules, so this one starts the same packages. It leaves out
// leader election, metrics and the issuers that call outside services.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

var programs = map[string]func(context.Context, *pflag.FlagSet, []string) error{
	"controller": runController,
	"cainjector": runInjector,
	"webhook":    runWebhook,
}

func main() {
	if len(os.Args) < 2 || programs[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: cert-manager controller|cainjector|webhook [FLAGS]")
		os.Exit(2)
	}
	ctrl.SetLogger(klog.Background())
	flags := pflag.NewFlagSet(os.Args[1], pflag.ExitOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	if err := programs[os.Args[1]](ctrl.SetupSignalHandler(), flags, os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
