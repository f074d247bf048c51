package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newPushCommand(t *view.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "push FILE REF",
		Short: "Publish a transform or a project to an OCI registry",
		Long: `Publish a transform to an OCI registry, with the credentials of 'docker login'.
FILE is a WebAssembly module, or a script, which goes with all that it imports.
It may also be a kx.yaml or its folder, which goes with the files that it names.
It prints a reference that is pinned by digest, for -t or kx.yaml.`,
		Example: `  kx push transform.wasm oci://registry.example.com/team/mirror:v1
  kx push fix.py oci://registry.example.com/team/fix:v1
  kx push baseline/ oci://registry.example.com/team/baseline:v1`,
		Args: namedArgs("FILE", "REF"),
		RunE: func(cmd *cobra.Command, args []string) error {
			pinned, err := push(cmd.Context(), t, args[0], args[1])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(t.Out, pinned)
			return err
		},
	}
}

func push(ctx context.Context, t *view.Terminal, path, ref string) (pinned string, _ error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
		return engine.PushFile(ctx, path, ref)
	}
	pinned, files, err := engine.PushProject(ctx, path, ref)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		fmt.Fprintln(t.Err, "pushed", view.OneLine(file))
	}
	return pinned, nil
}
