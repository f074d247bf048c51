package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

// inspection is what status and output share.
type inspection struct {
	inputs  inputFlags
	cluster clusterFlags
	format  string
}

func (i *inspection) register(cmd *cobra.Command) {
	i.inputs.register(cmd)
	i.cluster.register(cmd)
	outputFlag(cmd, &i.format, "text", "json")
}

func (i *inspection) read(ctx context.Context, t *terminal) (*engine.Status, error) {
	in, err := i.inputs.input(t)
	if err != nil {
		return nil, err
	}
	cluster, err := i.cluster.connect()
	if err != nil {
		return nil, err
	}
	return cluster.Status(ctx, in)
}

func newStatusCommand(t *terminal) *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the health of each installed object",
		Example: `  kx status --name mesh
  kx status -f vendor/ -o json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := i.read(cmd.Context(), t)
			switch {
			case err != nil:
				return err
			case i.format == "json":
				return t.json(status)
			}
			return writeStatus(t, status)
		},
	}
	i.register(cmd)
	return cmd
}

func writeStatus(t *terminal, status *engine.Status) error {
	color := t.outColor
	paints := map[string]func(string) string{
		"ready": color.green, "progressing": color.yellow, "unknown": color.dim, "failed": color.red, "missing": color.red,
	}
	var text strings.Builder
	counts := map[string]int{}
	for _, object := range status.Objects {
		counts[object.State]++
		line := paints[object.State](fmt.Sprintf("%-11s", object.State)) + " " + oneLine(object.String())
		if object.State != "ready" {
			line += ": " + oneLine(object.Message)
		}
		text.WriteString(line + "\n")
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	_, err := fmt.Fprintf(t.out, "%s\n%s.\n", text.String(), cmp.Or(strings.Join(parts, ", "), "No objects"))
	return err
}

func newOutputCommand(t *terminal) *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "output [NAME]",
		Short: "Print the values of kx.yaml's outputs",
		Example: `  kx output
  curl "http://$(kx output address)/"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := i.read(cmd.Context(), t)
			switch {
			case err != nil:
				return err
			case len(args) == 1:
				return writeOutput(t, status.Outputs, args[0], i.format)
			case i.format == "json":
				return t.json(status.Outputs)
			}
			var text strings.Builder
			for _, name := range slices.Sorted(maps.Keys(status.Outputs)) {
				fmt.Fprintf(&text, "%s = %s\n", oneLine(name), oneLine(cmp.Or(string(status.Outputs[name].Value), "(not known)")))
			}
			_, err = io.WriteString(t.out, text.String())
			return err
		},
	}
	i.register(cmd)
	return cmd
}

// writeOutput prints one bare value, for scripts.
func writeOutput(t *terminal, outputs map[string]engine.Output, name, format string) error {
	output, defined := outputs[name]
	switch {
	case !defined:
		return fmt.Errorf("there is no output %q; the outputs are: %s", name,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(outputs)), ", "), "none"))
	case !output.Known:
		return fmt.Errorf("output %q has no value yet; see kx status", name)
	case output.Sensitive:
		t.warn(fmt.Sprintf("output %q holds a value of a Secret, so it is masked; read it with kubectl", name))
	}
	text := string(output.Value)
	if format == "text" {
		_ = json.Unmarshal(output.Value, &text) // anything but a string stays JSON
	}
	if _, isTerminal := terminalFD(t.out); isTerminal {
		text = printable(text)
	}
	_, err := fmt.Fprintln(t.out, text)
	return err
}
