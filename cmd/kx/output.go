package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newOutputCommand(t *view.Terminal) *cobra.Command {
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
				return t.JSON(status.Outputs)
			}
			var text strings.Builder
			for _, name := range slices.Sorted(maps.Keys(status.Outputs)) {
				fmt.Fprintf(&text, "%s = %s\n", view.OneLine(name), view.OutputValue(status.Outputs[name], "(not known)"))
			}
			_, err = io.WriteString(t.Out, text.String())
			return err
		},
	}
	i.register(cmd)
	return cmd
}

// writeOutput prints one bare value, for scripts.
func writeOutput(t *view.Terminal, outputs map[string]engine.Output, name, format string) error {
	output, defined := outputs[name]
	switch {
	case !defined:
		return fmt.Errorf("there is no output %q; the outputs are: %s", name,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(outputs)), ", "), "none"))
	case !output.Known:
		return fmt.Errorf("output %q has no value yet; see kx status", name)
	case output.Sensitive:
		return fmt.Errorf("output %q holds a secret, which kx does not print; read it from its object with kubectl", name)
	}
	text := string(output.Value)
	if format == "text" {
		_ = json.Unmarshal(output.Value, &text) // anything but a string stays JSON
	}
	if _, isTerminal := view.TerminalFD(t.Out); isTerminal {
		text = view.Printable(text)
	}
	_, err := fmt.Fprintln(t.Out, text)
	return err
}
