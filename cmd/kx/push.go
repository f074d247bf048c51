package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newPushCommand(t *view.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "push FILE REF",
		Short: "Publish a transform to an OCI registry",
		Long: `Publish a transform to an OCI registry, with the credentials of 'docker login'.
FILE is a WebAssembly module, or a script, which goes with all that it imports.
It prints a reference that is pinned by digest, for -t or kx.yaml.`,
		Example: `  kx push transform.wasm oci://registry.example.com/team/mirror:v1
  kx push fix.py oci://registry.example.com/team/fix:v1`,
		Args: namedArgs("FILE", "REF"),
		RunE: func(cmd *cobra.Command, args []string) error {
			pinned, err := engine.PushFile(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(t.Out, pinned)
			return err
		},
	}
}
