package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

type getCommand struct {
	inspection
	revision int
}

func newGetCommand(t *view.Terminal) *cobra.Command {
	var c getCommand
	cmd := &cobra.Command{
		Use:   "get manifests|values",
		Short: "Print what a revision holds, with secrets masked",
		Example: `  kx get manifests --name platform --only ingress
  kx get values --name platform --revision 12`,
		ValidArgs: []string{"manifests", "values"},
		Args:      cobra.MatchAll(namedArgs("manifests or values"), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("revision") && c.revision < 1 {
				return errors.New("--revision takes a number that kx history lists")
			}
			if args[0] == "values" {
				return c.printValues(cmd.Context(), t)
			}
			return c.printManifests(cmd.Context(), t)
		},
	}
	c.registerNamed(cmd, "yaml", "json")
	cmd.Flags().IntVar(&c.revision, "revision", 0, "`number` of the revision (default the current one)")
	return cmd
}

func (c *getCommand) printManifests(ctx context.Context, t *view.Terminal) error {
	cluster, in, err := c.open(t)
	if err != nil {
		return err
	}
	manifests, err := cluster.Manifests(ctx, in, c.revision)
	if err != nil {
		return err
	} else if c.format == "json" {
		return t.JSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": manifests})
	}
	for _, manifest := range manifests {
		if err := writeDocument(t, "---\n", manifest); err != nil {
			return err
		}
	}
	return nil
}

func (c *getCommand) printValues(ctx context.Context, t *view.Terminal) error {
	cluster, in, err := c.open(t)
	if err != nil {
		return err
	}
	values, err := cluster.Values(ctx, in, c.revision)
	switch {
	case err != nil:
		return err
	case c.format == "json":
		return t.JSON(map[string]any{"values": values})
	case len(values) == 0:
		return errors.New("only a Helm chart has values, and none of these sources is one")
	}
	for _, source := range slices.Sorted(maps.Keys(values)) {
		if err := writeDocument(t, fmt.Sprintf("---\n# Source: %s\n", view.OneLine(source)), values[source]); err != nil {
			return err
		}
	}
	return nil
}

func writeDocument(t *view.Terminal, header string, content json.RawMessage) error {
	text, err := yaml.JSONToYAML(content)
	if err == nil {
		_, err = fmt.Fprintf(t.Out, "%s%s", header, text)
	}
	return err
}
