package main

import (
	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newDeleteCommand(t *view.Terminal) *cobra.Command {
	e := execution{verb: "Delete", byName: true}
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Remove an installation, in reverse order",
		Example: `  kx delete --name mesh                 # by its inventory
  kx delete -f vendor/                  # the objects of these files, and no others
  kx delete --only monitoring           # one source of ./kx.yaml
  kx delete --allow-cascade=pvc/data    # with this data, which would otherwise stay
  kx delete --orphan                    # forget it, and leave every object running
  kx delete --dry-run                   # only show the plan for ./kx.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return e.run(cmd.Context(), t, (*engine.Cluster).PlanDelete)
		},
	}
	e.inputs.registerSources(cmd)
	e.registerRun(cmd)
	e.registerRemoval(cmd)
	e.inputs.registerSelection(cmd)
	cmd.Flags().BoolVar(&e.options.Orphan, "orphan", false, "remove kx's records, labels and field ownership, and leave every object running")
	cmd.Flags().BoolVar(&e.dryRun, "dry-run", false, "show the plan and stop")
	return cmd
}
