package view

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine"
)

// Edits prints a block for each step, and in it a line for each object and for each field. The steps' needs
// come last.
func (t *Terminal) Edits(edits []engine.Edit, needs []engine.StepNeeds) error {
	out, color := bufio.NewWriter(t.Out), t.OutColor
	if len(edits) == 0 {
		fmt.Fprintln(out, "No step changed anything.")
	}
	for i, edit := range edits {
		if i == 0 || edit.Step != edits[i-1].Step {
			fmt.Fprintln(out, color.Bold(OneLine(edit.Step)))
		}
		verb := cmp.Or(map[string]string{"create": "added", "delete": "dropped"}[edit.Action], "changed")
		fmt.Fprintf(out, "  %s %s %s\n", verb, OneLine(edit.Object.String()), color.Dim("("+OneLine(edit.Source)+")"))
		for _, field := range edit.Fields {
			path, before, after := OneLine(field.Path), editValue(field.Before), editValue(field.After)
			switch {
			case field.Before == nil:
				fmt.Fprintln(out, color.Green("    + "+path+": "+after))
			case field.After == nil:
				fmt.Fprintln(out, color.Red("    - "+path+": "+before))
			default:
				fmt.Fprintln(out, color.Yellow("    ~ "+path+": "+before+" -> "+after))
			}
		}
	}
	if len(needs) > 0 {
		fmt.Fprintln(out, "\n"+color.Bold("The least that each step needed:"))
	}
	for _, n := range needs {
		fmt.Fprintf(out, "  %s: %s\n", OneLine(n.Step), OneLine(n.Allow.String()))
	}
	return out.Flush()
}

func editValue(value []byte) string {
	const longest = 200
	if len(value) > longest {
		return fmt.Sprintf("%s... (%d bytes)", OneLine(strings.ToValidUTF8(string(value[:longest]), "")), len(value))
	}
	return OneLine(string(value))
}
