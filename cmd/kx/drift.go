package main

import (
	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

func newDriftCommand(t *view.Terminal) *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Find what was changed by hand since the last apply",
		Long: `Compare the cluster with the installation's current revision. No source is read.
The exit code is 0 without drift, 2 with drift, and 1 on an error.`,
		Example: `  kx drift --name mesh
  kx drift -o markdown`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := i.inputs.input(t)
			if err != nil {
				return err
			}
			cluster, err := i.cluster.connect()
			if err != nil {
				return err
			}
			drift, err := cluster.Drift(cmd.Context(), in)
			if err != nil {
				return err
			}
			if err := report.WriteDrift(t, drift, i.format); err != nil || len(drift.Objects) == 0 {
				return err
			}
			return exitCode(2)
		},
	}
	i.inputs.register(cmd)
	i.cluster.register(cmd)
	outputFlag(cmd, &i.format, "text", "json", "markdown")
	return cmd
}
