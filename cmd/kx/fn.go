package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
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
			var list strings.Builder
			findings, err := engine.RunFunction(cmd.Context(), in, &list)
			t.Warnings(findings) // kustomize never shows a function's results
			return errors.Join(err, writeResourceList(t.Out, list.String()))
		},
	}
	inputs.registerSteps(cmd)
	inputs.registerChecks(cmd)
	return cmd
}

// writeResourceList names flags in the results, which come last. The items are the user's, and stay as they are.
func writeResourceList(out io.Writer, list string) error {
	if i := strings.Index(list, "\nresults:\n"); i >= 0 {
		list = list[:i] + flagname.Text(list[i:])
	}
	_, err := io.WriteString(out, list)
	return err
}
