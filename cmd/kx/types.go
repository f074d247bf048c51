package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/scaffold"
)

func newTypesCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var dir, language string
	cmd := &cobra.Command{
		Use:   "types",
		Short: "Write types for TypeScript and Python transforms",
		Long: `Write the types of Kubernetes' kinds and of the input's CRDs, for your editor,
tsc and mypy: k8s.d.ts and k8s.pyi. Those of kx's helpers go beside them, as
kx.d.ts and kx.pyi. With no input, there are only Kubernetes' own kinds.`,
		Example: `  kx types
  kx types -f vendor/crds.yaml --language typescript --output-dir transforms/`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.input(t)
			if err != nil {
				return err
			}
			types, err := engine.Types(cmd.Context(), in)
			if err != nil {
				return err
			}
			if len(types.Findings) > 0 {
				return types.Findings
			}
			written, err := scaffold.WriteTypes(dir, language, scaffold.Types{TypeScript: types.TypeScript, Python: types.Python})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(t.Err, view.OneLine("Wrote "+strings.Join(written, ", ")))
			return err
		},
	}
	inputs.registerSources(cmd)
	language = "all"
	cmd.Flags().Var(choice{&language, []string{"all", "typescript", "python"}}, "language", "write for this `language` only: typescript or python")
	cmd.Flags().StringVar(&dir, "output-dir", ".", "write the files into this `directory`")
	cobra.CheckErr(cmd.MarkFlagDirname("output-dir"))
	return cmd
}
