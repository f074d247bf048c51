package main

import (
	"context"
	"errors"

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
		Use:   "lint [PATH...]",
		Short: "Check a repository or an input as the API server would, with no cluster",
		Long: `Lint checks what apply would send: fields, types, the server's own rules, custom
resources against their CRDs, references between objects, and your checks.
It exits with 1 if there is an error, or with --strict a warning.

With a PATH, it finds the Flux and Argo CD clusters, kx projects, kustomizations,
charts and manifests there, and checks each on its own. It then downloads nothing
without --fetch or --mirror. With no PATH, it checks the input that -f, -k or -c
give, or else ./kx.yaml, or else searches the current directory.`,
		Example: `  kx lint .
  kx lint . --fetch --schemas CRDs-catalog/
  kx lint -f manifests/
  kx lint -f manifests/ --kube-version 1.34 --crds vendor/crds/ --strict
  kx lint --check pinned-images.star -o sarif > kx.sarif`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			in, err := inputs.common(t)
			if err != nil {
				return err
			}
			if len(paths) > 0 && len(inputs.projects) == 0 {
				in.Project = "" // ./kx.yaml is the default only where no PATH is given
			}
			result, err := lintInput(cmd.Context(), paths, in, inputs.envs, options)
			if err != nil {
				return err
			}
			findings := report.Lint{LintResult: result, Strict: strict, Project: in.Project}
			if format == "sarif" || format == "github" {
				findings.Root, _ = engine.RepositoryRoot(cmd.Context(), ".") // outside a repository, paths stay as they are
			}
			if err := findings.Print(t, format); err != nil || findings.Failures() == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	inputs.register(cmd)
	inputs.registerNetwork(cmd)
	outputFlag(cmd, &format, "text", "json", "sarif", "github", "junit")
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "check for this Kubernetes `version`, such as 1.34 (default: the newest that kx knows)")
	cmd.Flags().StringArrayVar(&options.CRDs, "crds", nil, "read more CRDs from this `file`, directory or URL; repeatable")
	cmd.Flags().StringArrayVar(&options.Schemas, "schemas", nil, "take missing schemas from this `folder` or URL, laid out like datreeio/CRDs-catalog; repeatable")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

// lintInput lints what the command line means. envs are the values of --env.
func lintInput(ctx context.Context, paths []string, in engine.Input, envs []string, options engine.LintOptions) (*engine.LintResult, error) {
	switch {
	case len(paths) > 0 && len(envs) > 0:
		return nil, errors.New("with a PATH, every environment is linted; to pick some, give the project with -c")
	case len(paths) > 0:
		return engine.LintRepository(ctx, paths, in, options)
	case in.Project == "" && len(in.Files)+len(in.Kustomizations)+len(envs) == 0:
		return engine.LintRepository(ctx, []string{"."}, in, options)
	}
	// Without --env, a project that cannot be read goes on to Lint, which reports that as findings.
	environments, err := engine.Environments(in, envs...)
	switch {
	case err != nil && len(envs) > 0:
		return nil, err
	case len(environments) > 1:
		return engine.LintEnvironments(ctx, environments, options)
	case len(environments) == 1:
		in = environments[0].Input
	}
	return engine.Lint(ctx, in, options)
}
