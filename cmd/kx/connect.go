package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one provider that kubectl still has built in
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kx-engine/kx/engine"
)

// clusterFlags choose a cluster as kubectl's do.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (f *clusterFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file`, instead of $KUBECONFIG")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "kubeconfig context to use, by `name`")
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, "as", "", "`user` to impersonate")
	flags.StringArrayVar(&f.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "`group` to impersonate (repeatable)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context",
		func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			config, _ := f.loader().RawConfig() // nothing to complete, then
			return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
		}))
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.kubeconfig, false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// connection is a cluster, and how to name it to the user.
type connection struct {
	*engine.Cluster
	label string
}

func (f *clusterFlags) connect() (connection, error) {
	loader := f.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return connection{}, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig (kx plan --offline needs none)")
	} else if err != nil {
		return connection{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// client-go's in-cluster configuration leaves impersonation out.
	if user := f.overrides.AuthInfo; user.Impersonate != "" {
		config.Impersonate.UserName, config.Impersonate.Groups = user.Impersonate, user.ImpersonateGroups
	}
	config.UserAgent = "kx/" + buildVersion()
	namespace, _, err := loader.Namespace()
	if err != nil {
		return connection{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	raw, _ := loader.RawConfig() // it has just been loaded
	label := config.Host
	if context := cmp.Or(f.overrides.CurrentContext, raw.CurrentContext); context != "" {
		label = fmt.Sprintf("context %q", context)
	}
	cluster, err := engine.Connect(config, namespace)
	return connection{cluster, label}, err
}
