package main

import (
	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newFnCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	cmd := &cobra.Command{
		Use:   "fn",
		Short: "Run transforms as a KRM function, for kustomize",
		Long: `Fn reads a ResourceList from stdin, runs transforms and checks over its items and
writes a ResourceList. The steps come from a functionConfig of kind Project, or
else from kx.yaml, and then from the flags.`,
		Example: `  kx fn -t fix.star < resource-list.yaml
  kustomize build --enable-alpha-plugins --enable-exec overlay/`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.input(t)
			if err != nil {
				return err
			}
			findings, err := engine.RunFunction(cmd.Context(), in, t.Out)
			t.Warnings(findings) // kustomize never shows a function's results
			return err
		},
	}
	inputs.registerSteps(cmd)
	inputs.registerChecks(cmd)
	return cmd
}
