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

// WriteStatus gives a line for each source, and below it the objects that are not ready, or with detail all.
func WriteStatus(t *Terminal, status *engine.Status, detail bool) error {
	lines, counts := map[string]string{}, map[string]int{}
	for _, object := range status.Objects {
		counts[object.Source]++
		if detail || object.State != "ready" {
			lines[object.Source] += "  " + healthLines(object, t)
		}
	}
	var text strings.Builder
	for _, source := range status.Sources {
		title := strings.TrimSpace(cmp.Or(source.Name, "(no source)") + "  " + source.Chart + " " + source.Version)
		fmt.Fprintf(&text, "%s %s  %s\n%s", paintState(source.Status, t), t.OutColor.Bold(OneLine(title)),
			t.OutColor.Dim("("+Counted(counts[source.Name], "object")+")"), lines[source.Name])
	}
	_, err := fmt.Fprintf(t.Out, "%s\n%s.\n", text.String(), StatusSummary(status))
	return err
}

// WriteStatusChanges shows the objects whose health differs from before, and the counts.
func WriteStatusChanges(t *Terminal, before, status *engine.Status) error {
	lines := map[engine.Ref]string{}
	for _, object := range before.Objects {
		lines[object.Ref] = healthLines(object, t)
	}
	var text strings.Builder
	for _, object := range status.Objects {
		if now := healthLines(object, t); now != lines[object.Ref] {
			text.WriteString(now)
		}
		delete(lines, object.Ref)
	}
	for _, object := range before.Objects {
		if lines[object.Ref] != "" {
			text.WriteString(healthLines(engine.Health{Ref: object.Ref, State: "removed", Message: "it has left the installation"}, t))
		}
	}
	if text.Len() == 0 {
		return nil
	}
	_, err := fmt.Fprintf(t.Out, "%s%s.\n", text.String(), StatusSummary(status))
	return err
}

func paintState(state string, t *Terminal) string {
	paint := t.OutColor.Dim
	switch state {
	case "ready":
		paint = t.OutColor.Green
	case "progressing":
		paint = t.OutColor.Yellow
	case "failed", "missing":
		paint = t.OutColor.Red
	}
	return paint(fmt.Sprintf("%-11s", state))
}

func healthLines(object engine.Health, t *Terminal) string {
	line := paintState(object.State, t) + " " + OneLine(object.String())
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
