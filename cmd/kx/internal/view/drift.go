package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine"
)

// DriftTitle sums up drift in one line.
func DriftTitle(drift *engine.Drift) string {
	basis := fmt.Sprintf("revision %d", drift.Revision)
	switch len(drift.Objects) {
	case 0:
		return fmt.Sprintf("No drift: %q is as %s says.", drift.Name, basis)
	case 1:
		return fmt.Sprintf("Drift in %q: 1 object differs from %s.", drift.Name, basis)
	}
	return fmt.Sprintf("Drift in %q: %d objects differ from %s.", drift.Name, len(drift.Objects), basis)
}

// DriftBody lists each object that has drifted, with its fields and who wrote them.
func DriftBody(drift *engine.Drift, color Palette) string {
	var text strings.Builder
	if len(drift.Objects) > 0 {
		text.WriteString("\n")
	}
	for _, object := range drift.Objects {
		state := color.Yellow("~ changed")
		if object.Deleted {
			state = color.Red("- deleted")
		}
		fmt.Fprintf(&text, "%s %s\n", state, OneLine(object.String()))
		for _, field := range object.Fields {
			path, expected, actual := OneLine(field.Path), driftValue(field.Expected), driftValue(field.Actual)
			line := fmt.Sprintf("%s %s: %s -> %s", color.Yellow("~"), path, color.Red(expected), color.Green(actual))
			switch field.Change {
			case "added":
				line = fmt.Sprintf("%s %s: %s", color.Green("+"), path, color.Green(actual))
			case "removed":
				line = fmt.Sprintf("%s %s: %s", color.Red("-"), path, color.Red(expected))
			}
			fmt.Fprintf(&text, "    %s%s\n", line, color.Dim(writer(field)))
		}
	}
	return text.String()
}

func driftValue(value []byte) string {
	const longest = 200
	return clip(OneLine(cmp.Or(string(value), "(not known)")), longest)
}

func writer(field engine.DriftedField) string {
	switch {
	case field.Manager == "":
		return ""
	case field.Time.IsZero():
		return fmt.Sprintf("  (by %s)", OneLine(field.Manager))
	}
	return fmt.Sprintf("  (by %s at %s)", OneLine(field.Manager), field.Time.Format(time.RFC3339))
}
