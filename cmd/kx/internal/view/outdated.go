package view

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/kx-engine/kx/engine"
)

// WriteDependencies writes a table of versions.
func WriteDependencies(t *Terminal, all []engine.Dependency) error {
	if len(all) == 0 {
		_, err := fmt.Fprintln(t.Out, "The project fetches no chart, module or remote base that has versions.")
		return err
	}
	table := tabwriter.NewWriter(t.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tKIND\tPINNED\tALLOWED\tNEWEST\tADDRESS")
	for _, d := range all {
		none := "-"
		if d.Error != "" {
			none = "?"
		}
		version := func(text string) string { return OneLine(cmp.Or(text, none)) }
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", OneLine(d.Name), d.Kind, version(d.Pinned), version(d.Allowed), version(d.Newest), OneLine(d.Address))
	}
	return table.Flush()
}
