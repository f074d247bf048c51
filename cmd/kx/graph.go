package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newGraphCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var format string
	cmd := &cobra.Command{
		Use:   "graph",
		Short: "Show the order of apply, and why each object waits",
		Example: `  kx graph -f vendor/
  kx graph -o dot | dot -Tsvg > order.svg`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.input(t)
			if err != nil {
				return err
			}
			nodes, findings, err := engine.Graph(cmd.Context(), in)
			if err != nil {
				return err
			}
			t.Warnings(findings)
			var text strings.Builder
			map[string]func(io.Writer, []engine.Node){"text": report.TextGraph, "dot": report.DotGraph, "mermaid": report.MermaidGraph}[format](&text, nodes)
			_, err = io.WriteString(t.Out, text.String())
			return err
		},
	}
	inputs.registerSources(cmd)
	outputFlag(cmd, &format, "text", "dot", "mermaid")
	return cmd
}
