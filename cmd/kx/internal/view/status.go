package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
)

func WriteStatus(t *Terminal, status *engine.Status) error {
	color := t.OutColor
	paints := map[string]func(string) string{
		"ready": color.Green, "progressing": color.Yellow, "unknown": color.Dim, "failed": color.Red, "missing": color.Red,
	}
	var text strings.Builder
	counts := map[string]int{}
	for _, object := range status.Objects {
		counts[object.State]++
		line := paints[object.State](fmt.Sprintf("%-11s", object.State)) + " " + OneLine(object.String())
		if object.State != "ready" {
			line += ": " + OneLine(object.Message)
		}
		text.WriteString(line + "\n")
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	_, err := fmt.Fprintf(t.Out, "%s\n%s.\n", text.String(), cmp.Or(strings.Join(parts, ", "), "No objects"))
	return err
}
