package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newUpdateCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var options engine.UpdateOptions
	var format string
	var detail bool
	cmd := &cobra.Command{
		Use:   "update SOURCE[@VERSION]",
		Short: "Move a chart, module or remote base to another version, and review the change",
		Long: `Update changes the version in kx.yaml and kx.lock, and prints what that does:
your values and steps that lose their effect, the defaults that change, and the
plan with its risks. It uses no cluster.`,
		Example: `  kx update ingress
  kx update ingress@4.12.1 --dry-run
  kx update ingress -o markdown > review.md`,
		Args: namedArgs("SOURCE or SOURCE@VERSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := inputs.projectInput(t)
			if err != nil {
				return err
			}
			options.Name, options.Environments = args[0], inputs.envs
			// An address such as git@example.com:team/base has an "@" of its own.
			if at := strings.LastIndexByte(args[0], '@'); at > 0 && !strings.Contains(args[0][at:], ":") {
				options.Name, options.Version = args[0][:at], args[0][at+1:]
				if options.Version == "" {
					return errors.New(`there is no version after the "@"; is a shell variable unset?`)
				}
			}
			result, err := engine.Update(cmd.Context(), in, options)
			if err != nil {
				return err
			}
			return report.WriteUpdate(t, result, format, detail)
		},
	}
	inputs.registerProject(cmd)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "print the review, and write nothing")
	cmd.Flags().BoolVar(&detail, "detail", false, "show every field of the plan in full")
	outputFlag(cmd, &format, "text", "json", "markdown")
	return cmd
}
