package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/phrase"
)

func newImportCommand(t *view.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import",
		Short:   "Write a project for what another tool installed",
		Example: "  kx import helm api --chart ./charts/api",
		Args:    cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to import, as in: kx import helm RELEASE --chart REF")
		},
	}
	cmd.AddCommand(newImportHelmCommand(t))
	return cmd
}

func newImportHelmCommand(t *view.Terminal) *cobra.Command {
	var options engine.HelmImport
	var clusterFlags clusterFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "helm {RELEASE | -A}",
		Short: "Write a kx.yaml and values files from Helm releases",
		Long: `Import reads Helm's record of a release, and writes a source with the same chart
version and values. It creates kx.yaml, or adds to the one that is there. Then
it renders the source, and fails if that differs from what Helm installed.

It changes nothing in the cluster: kx apply --adopt takes the release over.`,
		Example: `  kx import helm db -n shop --chart oci://registry.example.com/charts/postgresql
  kx import helm api --chart ./charts/api
  kx import helm -A`,
		Args: func(cmd *cobra.Command, args []string) error {
			if all && len(args) == 0 {
				return nil
			}
			return namedArgs("RELEASE")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := clusterFlags.connect()
			if err != nil {
				return err
			}
			options.Release, options.Project = cmp.Or(args...), cmp.Or(options.Project, defaultProject())
			if all {
				imported, err := cluster.ImportAllHelm(cmd.Context(), options)
				return errors.Join(reportImports(t, imported, err), err)
			}
			imported, err := cluster.ImportHelm(cmd.Context(), options)
			if imported == nil {
				return err
			}
			return errors.Join(reportImports(t, []engine.Imported{*imported}, err), err)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&all, "all-namespaces", "A", false, "import every release of the cluster")
	flags.StringVar(&options.Chart, "chart", "", "the release's `chart`: a folder, an archive, an oci:// reference or a name in --repo; by default kx looks for it")
	flags.StringVar(&options.Repo, "repo", "", "`address` of the chart's repository")
	flags.BoolVar(&options.PlainHTTP, "plain-http", false, "reach the chart's registry without TLS")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "`namespace` of the release; with -A, that of a new project")
	flags.StringVarP(&options.Project, "config", "c", "", "project `file` to create or add to (default kx.yaml)")
	clusterFlags.register(cmd)
	return cmd
}

// reportImports says what was written. It gives the next steps only if nothing failed.
func reportImports(t *view.Terminal, all []engine.Imported, failure error) error {
	var text strings.Builder
	for _, imported := range all {
		describeImport(&text, imported)
	}
	switch {
	case failure == nil && len(all) == 0:
		text.WriteString("The project has every release already.\n")
	case failure == nil:
		describeNextSteps(&text, all)
	}
	_, err := io.WriteString(t.Out, view.Printable(text.String()))
	for _, imported := range all {
		for _, warning := range imported.Warnings {
			t.Warn(imported.Source + ": " + warning)
		}
		if imported.SecretValuesFile != "" {
			t.Warn(fmt.Sprintf("%s holds values that look secret (%s); encrypt it with sops, or keep it out of version control",
				imported.SecretValuesFile, phrase.Some(imported.SecretValues)))
		}
	}
	return err
}

func describeImport(text io.Writer, imported engine.Imported) {
	if imported.Created {
		fmt.Fprintf(text, "Wrote %s with the source %q.\n", imported.Project, imported.Source)
	} else {
		fmt.Fprintf(text, "Added the source %q to %s.\n", imported.Source, imported.Project)
	}
	for _, file := range []string{imported.ValuesFile, imported.SecretValuesFile} {
		if file != "" {
			fmt.Fprintf(text, "  Wrote %s.\n", file)
		}
	}
	if imported.Compared && len(imported.Differences) == 0 {
		fmt.Fprintln(text, "  It renders what Helm installed.")
	}
}

func describeNextSteps(text io.Writer, all []engine.Imported) {
	project := ""
	if all[0].Project != defaultProject() {
		project = " -c " + all[0].Project
	}
	var suspend, retire strings.Builder
	for _, imported := range all {
		if namespace, name, byFlux := strings.Cut(imported.FluxRelease, "/"); byFlux {
			fmt.Fprintf(&suspend, "  flux suspend helmrelease -n %s %s\n", namespace, name)
		}
		fmt.Fprintf(&retire, "  kubectl delete %s -n %s -l owner=helm,name=%s\n", imported.HelmStorage, imported.HelmNamespace, imported.Release)
	}
	fmt.Fprintln(text)
	if suspend.Len() > 0 {
		fmt.Fprintf(text, "First stop Flux, which uninstalls a HelmRelease that is deleted unless it is suspended:\n%s", &suspend)
	}
	fmt.Fprintf(text, `Next, review the move and make it:
  kx plan --adopt%[1]s
  kx apply --adopt%[1]s
Then retire Helm's record. Do not run helm uninstall, which deletes the objects:
%s`, project, &retire)
}
