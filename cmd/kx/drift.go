package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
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
			found, err := reportDrift(cmd.Context(), t, &i)
			if err == nil && slices.ContainsFunc(found, func(drift *engine.Drift) bool { return len(drift.Objects) > 0 }) {
				return exitCode(2)
			}
			return err
		},
	}
	i.registerNamed(cmd, "text", "json", "markdown")
	return cmd
}

func reportDrift(ctx context.Context, t *view.Terminal, i *inspection) ([]*engine.Drift, error) {
	if i.inputs.several() {
		return inspectAll(ctx, t, i, (*engine.Cluster).Drift, view.DriftTitle)
	}
	cluster, in, err := i.open(t)
	if err != nil {
		return nil, err
	}
	drift, err := cluster.Drift(ctx, in)
	if err != nil {
		return nil, err
	}
	return []*engine.Drift{drift}, report.WriteDrift(t, drift, i.format)
}
