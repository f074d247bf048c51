package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newListCommand(t *view.Terminal) *cobra.Command {
	var cluster clusterFlags
	var options engine.ListOptions
	var format string
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the installations on a cluster, with their sources and kept data",
		Example: `  kx list -A
  kx list -n previews -o json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.AllNamespaces && options.Namespace != "" {
				return errors.New("give either -n or -A")
			}
			connected, err := cluster.connect()
			if err != nil {
				return err
			}
			installations, err := connected.List(cmd.Context(), options)
			switch {
			case err != nil:
				return err
			case format == "json":
				return t.JSON(map[string]any{"installations": installations})
			}
			return view.WriteInstallations(t, installations, options.AllNamespaces)
		},
	}
	cluster.register(cmd)
	outputFlag(cmd, &format, "text", "json")
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "", "`namespace` to look in")
	cmd.Flags().BoolVarP(&options.AllNamespaces, "all-namespaces", "A", false, "look in every namespace")
	return cmd
}
