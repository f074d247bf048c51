package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
)

// CountStates returns how many objects are in each state.
func CountStates(status *engine.Status) map[string]int {
	counts := map[string]int{}
	for _, object := range status.Objects {
		counts[object.State]++
	}
	return counts
}

// StatusSummary gives the counts, as in "1 progressing, 4 ready".
func StatusSummary(status *engine.Status) string {
	counts := CountStates(status)
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	return cmp.Or(strings.Join(parts, ", "), "No objects")
}

func WriteStatus(t *Terminal, status *engine.Status) error { return WriteStatusChanges(t, nil, status) }

// WriteStatusChanges shows the objects whose health differs from before, and the counts. With no before, it shows all.
func WriteStatusChanges(t *Terminal, before, status *engine.Status) error {
	var earlier []engine.Health
	if before != nil {
		earlier = before.Objects
	}
	lines := map[engine.Ref]string{}
	for _, object := range earlier {
		lines[object.Ref] = healthLines(object, t)
	}
	var text strings.Builder
	for _, object := range status.Objects {
		if now := healthLines(object, t); now != lines[object.Ref] {
			text.WriteString(now)
		}
		delete(lines, object.Ref)
	}
	for _, object := range earlier {
		if lines[object.Ref] != "" {
			text.WriteString(healthLines(engine.Health{Ref: object.Ref, State: "removed", Message: "it has left the installation"}, t))
		}
	}
	if before != nil && text.Len() == 0 {
		return nil
	}
	gap := "\n"
	if before != nil {
		gap = ""
	}
	_, err := fmt.Fprintf(t.Out, "%s%s%s.\n", text.String(), gap, StatusSummary(status))
	return err
}

func healthLines(object engine.Health, t *Terminal) string {
	paint := t.OutColor.Dim
	switch object.State {
	case "ready":
		paint = t.OutColor.Green
	case "progressing":
		paint = t.OutColor.Yellow
	case "failed", "missing":
		paint = t.OutColor.Red
	}
	line := paint(fmt.Sprintf("%-11s", object.State)) + " " + OneLine(object.String())
	if object.State != "ready" {
		line += ": " + withCauses(object.Message, WidthOf(t.Out))
	}
	return line + "\n"
}

// withCauses gives a message's first line as it is, and indents the others, which are its causes.
func withCauses(message string, width int) string {
	first, causes, _ := strings.Cut(message, "\n")
	if causes == "" {
		return OneLine(first)
	}
	return OneLine(first) + "\n" + wrap(Printable(causes), "    ", width)
}
