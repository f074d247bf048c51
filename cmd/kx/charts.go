package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

// registerRegenerate adds the flag of the commands that plan against a cluster.
func (f *inputFlags) registerRegenerate(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.in.Charts.Regenerate, "regenerate", nil, "make new passwords and certificates for a chart: its `source`, or one object as KIND/NAME (repeatable)")
}

// registerCapabilities adds the flags that describe a cluster to charts that are rendered without one.
func (f *inputFlags) registerCapabilities(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.in.Charts.KubeVersion, "kube-version", "", "`version` of Kubernetes to tell charts of")
	flags.StringSliceVar(&f.in.Charts.APIVersions, "api-versions", nil, "more `APIs` to tell charts of, each as group/version or group/version/Kind")
}

// withArgoCD fills in what Argo CD tells a plugin of the Application's destination, where no flag says otherwise.
func withArgoCD(options engine.ChartOptions) engine.ChartOptions {
	// KUBE_VERSION is a common name in other scripts, so it counts only beside a variable of Argo CD's own.
	if !underArgoCD() {
		return options
	}
	options.Namespace = os.Getenv("ARGOCD_APP_NAMESPACE")
	options.KubeVersion = cmp.Or(options.KubeVersion, os.Getenv("KUBE_VERSION"))
	if options.APIVersions == nil {
		options.APIVersions = strings.FieldsFunc(os.Getenv("KUBE_API_VERSIONS"), func(r rune) bool { return r == ',' })
	}
	return options
}
