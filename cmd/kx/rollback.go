package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newRollbackCommand(t *view.Terminal) *cobra.Command {
	e := execution{verb: "Roll back", byName: true, planFlags: planFlags{prune: true}}
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Go back to an earlier revision, with a plan like any other",
		Example: `  kx rollback --name mesh               # to the last good revision before the current
  kx rollback --only ingress            # one source, to before its last change
  kx rollback 4 --dry-run               # only show the plan`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			revisions, err := parseRevisions(args)
			if err != nil {
				return err
			}
			if len(revisions) > 0 && e.inputs.several() {
				return errors.New("each cluster numbers its revisions by itself; give a revision with one --env")
			}
			return e.run(cmd.Context(), t, func(c *engine.Cluster, ctx context.Context, in engine.Input, options engine.PlanOptions) (*engine.Plan, error) {
				return c.PlanRollback(ctx, in, cmp.Or(revisions...), options)
			})
		},
	}
	e.inputs.registerIdentity(cmd)
	e.inputs.registerSelection(cmd)
	e.registerRun(cmd)
	e.registerMessage(cmd)
	e.register(cmd)
	cmd.Flags().BoolVar(&e.dryRun, "dry-run", false, "show the plan and stop")
	return cmd
}
