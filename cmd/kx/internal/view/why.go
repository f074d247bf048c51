package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/kx-engine/kx/engine"
)

// WriteOrigins writes each field with the lines that set it.
func WriteOrigins(t *Terminal, origins []engine.FieldOrigin) error {
	var text strings.Builder
	for i, origin := range origins {
		if i > 0 {
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "%s: %s\n", OneLine(origin.Object.String()), fieldWithValue(origin.Field))
		writeCauses(&text, origin.Causes)
	}
	_, err := io.WriteString(t.Out, text.String())
	return err
}

var effectSummaries = map[string]string{
	"sets-fields":     "It sets:",
	"repeats-default": "It only repeats the chart's default.",
	"feature-off":     "It has no effect now: the chart knows it, but the feature that uses it is off.",
	"read-only":       "The chart reads it, but it shows in no object.",
	"unknown":         "It has no effect: the chart does not know it.",
}

// WriteValueEffect writes where a value is given, and the fields that it sets.
func WriteValueEffect(t *Terminal, effect *engine.ValueEffect) error {
	var text strings.Builder
	text.WriteString(OneLine(effect.Source+":"+effect.Path) + "\n")
	writeCauses(&text, effect.Causes)
	summary := effectSummaries[effect.Effect]
	switch {
	case effect.Effect == "repeats-default" && len(effect.Fields) > 0:
		summary += " That sets:"
	case effect.Effect == "sets-fields" && len(effect.Fields) == 0:
		summary = "All that it sets is left out, or removed by a step."
	}
	text.WriteString("\n" + summary + "\n")
	for _, field := range effect.Fields {
		fmt.Fprintf(&text, "  %s: %s\n", OneLine(field.Object.String()), fieldWithValue(field))
	}
	_, err := io.WriteString(t.Out, text.String())
	return err
}

func fieldWithValue(field engine.Field) string {
	const longest = 100
	value := "= " + clip(OneLine(string(field.Value)), longest)
	switch {
	case field.Path == "":
		return "the whole object"
	case field.Sensitive:
		value = "= (sensitive)"
	case field.Value == nil:
		value = "is removed"
	}
	if field.Overridden {
		value += " (overridden by a step)"
	}
	return OneLine(field.Path) + " " + value
}

func writeCauses(out io.Writer, causes []engine.Cause) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cause := range causes {
		place, what := cmp.Or(cause.File, "kx"), cause.Kind
		if cause.Line > 0 {
			place += fmt.Sprintf(":%d", cause.Line)
		}
		if cause.Name != "" && cause.Name != cause.Kind {
			what += " " + cause.Name
		}
		if cause.SetBy != "" {
			what += ", set by " + cause.SetBy
		}
		if cause.Decides {
			what += " (decides what the template writes)"
		}
		if cause.Overridden {
			what += " (overridden)"
		}
		fmt.Fprintf(table, "  %s\t%s\n", OneLine(place), OneLine(what))
	}
	_ = table.Flush() // the caller writes to memory
}
