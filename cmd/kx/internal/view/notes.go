package view

import (
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine"
)

// WriteNotes prints the charts' NOTES.txt, indented so that no line of theirs can pass for one of kx's.
func WriteNotes(t *Terminal, notes []engine.Note) error {
	var text strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&text, "\n%s\n", t.OutColor.Bold(Printable(fmt.Sprintf("Notes of %s:", note.Source))))
		for line := range strings.Lines(note.Text) {
			text.WriteString(strings.TrimRight("  "+Printable(strings.TrimRight(line, "\r\n")), " ") + "\n")
		}
	}
	_, err := t.Out.Write([]byte(text.String()))
	return err
}
