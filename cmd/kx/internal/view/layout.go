package view

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// WidthOf returns the columns of a terminal, or 0 for any other stream.
func WidthOf(stream any) int {
	fd, isTerminal := TerminalFD(stream)
	if !isTerminal {
		return 0
	}
	if width, _, err := term.GetSize(fd); err == nil && width > 0 {
		return width
	}
	return 80
}

// OneLine is printable for text that must not pass for lines of kx's own.
func OneLine(text string) string { return strings.ReplaceAll(Printable(text), "\n", `\n`) }

// wrap indents text and breaks it between words to fit a width, with what runs over set further in. A width of 0 breaks
// nothing.
func wrap(text, indent string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := indent
		for i, word := range strings.Split(paragraph, " ") {
			if i > 0 && width > 0 && utf8.RuneCountInString(line)+1+utf8.RuneCountInString(word) > width {
				lines, line = append(lines, line), indent+"  "
			} else if i > 0 {
				line += " "
			}
			line += word
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// clip cuts a line to fit a width.
func clip(line string, width int) string {
	if runes := []rune(line); len(runes) > width && width > 3 {
		return string(runes[:width-3]) + "..."
	}
	return line
}
