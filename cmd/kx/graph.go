package main

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

func newGraphCommand(t *terminal) *cobra.Command {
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
			t.warnings(findings)
			var text strings.Builder
			map[string]func(io.Writer, []engine.Node){"text": textGraph, "dot": dotGraph, "mermaid": mermaidGraph}[format](&text, nodes)
			_, err = io.WriteString(t.out, text.String())
			return err
		},
	}
	inputs.register(cmd)
	outputFlag(cmd, &format, "text", "dot", "mermaid")
	return cmd
}

func textGraph(w io.Writer, nodes []engine.Node) {
	for _, node := range nodes {
		fmt.Fprintln(w, oneLine(node.Name))
		for _, edge := range node.After {
			state := "exists"
			if edge.Ready {
				state = "is ready"
			}
			fmt.Fprintf(w, "    after %s %s (%s)\n", oneLine(nodes[edge.To].Name), state, oneLine(edge.Why))
		}
	}
}

// dotGraph draws an arrow from what goes first: solid where that must be ready, dashed where it need only exist.
func dotGraph(w io.Writer, nodes []engine.Node) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	quote := func(text string) string { return `"` + escaper.Replace(oneLine(text)) + `"` }
	fmt.Fprintln(w, "digraph kx {\n  rankdir=LR;\n  node [shape=box];")
	for i, node := range nodes {
		fmt.Fprintf(w, "  n%d [label=%s];\n", i, quote(node.Name))
		for _, edge := range node.After {
			style := "dashed"
			if edge.Ready {
				style = "solid"
			}
			fmt.Fprintf(w, "  n%d -> n%d [label=%s, style=%s];\n", edge.To, i, quote(edge.Why), style)
		}
	}
	fmt.Fprintln(w, "}")
}

func mermaidGraph(w io.Writer, nodes []engine.Node) {
	fmt.Fprintln(w, "flowchart LR")
	for i, node := range nodes {
		fmt.Fprintf(w, "  n%d[%s]\n", i, mermaidLabel(node.Name))
		for _, edge := range node.After {
			arrow := "-.->"
			if edge.Ready {
				arrow = "-->"
			}
			fmt.Fprintf(w, "  n%d %s|%s| n%d\n", edge.To, arrow, mermaidLabel(edge.Why), i)
		}
	}
}

// mermaidLabel writes all but plain characters as entities, since a label may hold Markdown and HTML.
func mermaidLabel(text string) string {
	var label strings.Builder
	for _, r := range oneLine(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./-", r) {
			label.WriteRune(r)
		} else {
			fmt.Fprintf(&label, "#%d;", r)
		}
	}
	return `"` + label.String() + `"`
}
