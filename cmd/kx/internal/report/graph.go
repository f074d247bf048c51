package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func TextGraph(w io.Writer, nodes []engine.Node) {
	for _, node := range nodes {
		fmt.Fprintln(w, view.OneLine(node.Name))
		for _, edge := range node.After {
			state := "exists"
			if edge.Ready {
				state = "is ready"
			}
			fmt.Fprintf(w, "    after %s %s (%s)\n", view.OneLine(nodes[edge.To].Name), state, view.OneLine(edge.Why))
		}
	}
}

// DotGraph draws an arrow from what goes first: solid where that must be ready, dashed where it need only exist.
func DotGraph(w io.Writer, nodes []engine.Node) {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	quote := func(text string) string { return `"` + escaper.Replace(view.OneLine(text)) + `"` }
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

func MermaidGraph(w io.Writer, nodes []engine.Node) {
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
	for _, r := range view.OneLine(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./-", r) {
			label.WriteRune(r)
		} else {
			fmt.Fprintf(&label, "#%d;", r)
		}
	}
	return `"` + label.String() + `"`
}
