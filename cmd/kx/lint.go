package main

import (
	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newLintCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var options engine.LintOptions
	var format string
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Check the transformed objects as the API server would, with no cluster",
		Long: `Lint checks what apply would send: fields, types, the server's own rules, custom
resources against their CRDs, references between objects, and your checks.
It exits with 1 if there is an error, or with --strict a warning.`,
		Example: `  kx lint -f manifests/
  kx lint -f manifests/ --kube-version 1.34 --crds vendor/crds/ --strict
  kx lint --check pinned-images.star -o sarif > kx.sarif`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.input(t)
			if err != nil {
				return err
			}
			result, err := engine.Lint(cmd.Context(), in, options)
			if err != nil {
				return err
			}
			findings := report.Lint{LintResult: result, Strict: strict}
			if err := findings.Print(t, format); err != nil || findings.Failures() == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	inputs.register(cmd)
	outputFlag(cmd, &format, "text", "json", "sarif", "github", "junit")
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "check for this Kubernetes `version`, such as 1.34 (default: the newest that kx knows)")
	cmd.Flags().StringArrayVar(&options.CRDs, "crds", nil, "read more CRDs from this `file`, directory or URL; repeatable")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}
