package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newOutdatedCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var format string
	cmd := &cobra.Command{
		Use:   "outdated",
		Short: "List the newer versions of the project's charts, modules and remote bases",
		Example: `  kx outdated
  kx outdated -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.projectInput(t)
			if err != nil {
				return err
			}
			all, err := engine.Outdated(cmd.Context(), in, inputs.envs...)
			switch {
			case err != nil:
				return err
			case format == "json":
				err = t.JSON(all)
			default:
				err = view.WriteDependencies(t, all)
			}
			for _, d := range all {
				if d.Error != "" {
					err = errors.Join(err, errors.New(d.Name+": "+d.Error))
				}
			}
			return err
		},
	}
	inputs.registerProject(cmd)
	outputFlag(cmd, &format, "text", "json")
	return cmd
}
