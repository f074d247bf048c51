package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/scaffold"
)

func newNewCommand(t *view.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "new LANG DIR",
		Short: "Start a transform",
		Long: `Start a transform in a new folder: a project that builds as it stands, with its
SDK copied in and one test case.

LANG is one of ` + strings.Join(scaffold.Names(), ", ") + ".",
		Example: `  kx new python fix
  kx new go mirror && kx test mirror`,
		Args: namedArgs("LANG", "DIR"),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return scaffold.Names(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			language, err := scaffold.Find(args[0])
			if err != nil {
				return err
			}
			dir := args[1]
			types, err := engine.Types(cmd.Context(), engine.Input{})
			if err != nil {
				return err
			}
			if err := language.Write(dir, scaffold.Types{TypeScript: types.TypeScript, Python: types.Python}); err != nil {
				return err
			}
			_, err = fmt.Fprintln(t.Err, view.Printable(fmt.Sprintf("Edit %s, then run: kx test %s", filepath.Join(dir, language.Source), dir)))
			return err
		},
	}
}
