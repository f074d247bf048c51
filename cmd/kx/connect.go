package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one provider that kubectl still has built in
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kx-engine/kx/engine"
)

// clusterFlags choose a cluster as kubectl's do.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// connectionHelp rewords the help of the commoner connection flags.
var connectionHelp = map[string]string{
	"kubeconfig":      "kubeconfig `file`, instead of $KUBECONFIG; kubectl's other connection flags work too",
	"context":         "kubeconfig context to use, by `name`",
	"as":              "`user` to impersonate",
	"as-group":        "`group` to impersonate (repeatable)",
	"server":          "`address` of the API server",
	"token":           "bearer `token` for the API server",
	"request-timeout": "`limit` for one try of one request; 0 means 70s",
}

func (f *clusterFlags) register(cmd *cobra.Command) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.LongName = "" // -n belongs to the input
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "")
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Usage = cmp.Or(connectionHelp[flag.Name], flag.Usage)
		cmd.Flags().AddFlag(flag)
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context",
		func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			config, _ := f.loader().RawConfig() // nothing to complete, then
			return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
		}))
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.kubeconfig, false
	// Given a timeout, client-go would no longer fall back to a pod's service account, so connect sets it.
	overrides := f.overrides
	overrides.Timeout = ""
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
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
		config.Impersonate.UID = cmp.Or(user.ImpersonateUID, config.Impersonate.UID)
	}
	if config.Timeout, err = clientcmd.ParseTimeout(cmp.Or(f.overrides.Timeout, "0")); err != nil || config.Timeout < 0 {
		return connection{}, fmt.Errorf("--request-timeout takes a duration such as 30s, not %q", f.overrides.Timeout)
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeSpotter{next} })
	config.UserAgent = "kx/" + buildVersion()
	namespace, _, err := loader.Namespace()
	if err != nil {
		return connection{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	cluster, err := engine.Connect(config, namespace)
	if err != nil {
		return connection{}, err
	}
	raw, _ := loader.RawConfig() // it has just been loaded
	context := cmp.Or(f.overrides.CurrentContext, raw.CurrentContext)
	// The context's name would mislead where a flag points elsewhere.
	if context == "" || f.overrides.ClusterInfo.Server != "" || f.overrides.Context.Cluster != "" {
		return connection{cluster, cluster.Server()}, nil
	}
	return connection{cluster, fmt.Sprintf("context %q", context)}, nil
}
