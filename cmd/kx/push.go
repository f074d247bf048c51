package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newPushCommand(t *view.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "push FILE REF",
		Short: "Publish a WebAssembly transform to an OCI registry",
		Long: `Publish a WebAssembly transform to an OCI registry, with the credentials of
'docker login'. It prints a reference that is pinned by digest, for -t or kx.yaml.`,
		Example: `  kx push transform.wasm oci://registry.example.com/team/mirror:v1`,
		Args:    namedArgs("FILE", "REF"),
		RunE: func(cmd *cobra.Command, args []string) error {
			module, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			pinned, err := engine.Push(cmd.Context(), module, args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(t.Out, pinned)
			return err
		},
	}
}
