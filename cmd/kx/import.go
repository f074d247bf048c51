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
	cmd := &cobra.Command{
		Use:   "helm RELEASE --chart REF",
		Short: "Write a kx.yaml and values files from a Helm release",
		Long: `Import reads Helm's record of a release, and writes a source with the same chart
version and values. It creates kx.yaml, or adds to the one that is there. It
changes nothing in the cluster: kx apply --adopt then takes the release over.`,
		Example: `  kx import helm db -n shop --chart oci://registry.example.com/charts/postgresql
  kx import helm web --chart web --repo https://charts.example.com
  kx import helm api --chart ./charts/api`,
		Args: namedArgs("RELEASE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Chart == "" {
				return errors.New("give --chart, since Helm does not record where a chart came from")
			}
			cluster, err := clusterFlags.connect()
			if err != nil {
				return err
			}
			options.Release, options.Project = args[0], cmp.Or(options.Project, defaultProject())
			imported, err := cluster.ImportHelm(cmd.Context(), options)
			if err != nil {
				return err
			}
			return reportImport(t, options.Release, imported)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Chart, "chart", "", "the release's `chart`: a folder, an archive, an oci:// reference or a name in --repo")
	flags.StringVar(&options.Repo, "repo", "", "`address` of the chart's repository")
	flags.BoolVar(&options.PlainHTTP, "plain-http", false, "reach the chart's registry without TLS")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "`namespace` of the release")
	flags.StringVarP(&options.Project, "config", "c", "", "project `file` to create or add to (default kx.yaml)")
	clusterFlags.register(cmd)
	return cmd
}

func reportImport(t *view.Terminal, release string, imported *engine.Imported) error {
	var text strings.Builder
	if imported.Created {
		fmt.Fprintf(&text, "Wrote %s.\n", imported.Project)
	} else {
		fmt.Fprintf(&text, "Added the source %q to %s.\n", release, imported.Project)
	}
	for _, file := range []string{imported.ValuesFile, imported.SecretValuesFile} {
		if file != "" {
			fmt.Fprintf(&text, "Wrote %s.\n", file)
		}
	}
	project := ""
	if imported.Project != defaultProject() {
		project = " -c " + imported.Project
	}
	fmt.Fprintf(&text, `
Next, review the move and make it:
  kx plan --adopt%[1]s
  kx apply --adopt%[1]s
Then retire Helm's record. Do not run helm uninstall, which deletes the objects:
  kubectl delete %s -n %s -l owner=helm,name=%s
`, project, imported.HelmStorage, imported.Namespace, release)
	_, err := io.WriteString(t.Out, view.Printable(text.String()))
	for _, warning := range imported.Warnings {
		t.Warn(warning)
	}
	if imported.SecretValuesFile != "" {
		t.Warn(fmt.Sprintf("%s holds values that look secret (%s); encrypt it with sops, or keep it out of version control",
			imported.SecretValuesFile, phrase.Some(imported.SecretValues)))
	}
	return err
}
