package view

import (
	"errors"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/engine"
)

// continued marks each line of a text after the first, so that none can pass for one of kx's own.
func continued(text string) string { return strings.ReplaceAll(text, "\n", "\n  | ") }

// ErrorText returns an error's text, in which only a finding's first line starts a line.
func ErrorText(err error) string {
	text := err.Error()
	if findings, ok := errors.AsType[engine.Findings](err); ok {
		lines := make([]string, len(findings))
		for i, f := range findings {
			lines[i] = continued(f.String())
		}
		text = strings.Replace(text, findings.Error(), strings.Join(lines, "\n"), 1)
	}
	return text
}

// ciCommand matches what a CI system would take for a command in its log: "::" at the start of a line, and "##[" or
// "##vso[" anywhere.
var ciCommand = regexp.MustCompile(`(?m)^[\s\pZ]*::|##(?:vso)?\[`)

// withoutCICommands spells out the last character of each such mark.
func withoutCICommands(text string) string {
	if !strings.Contains(text, "::") && !strings.Contains(text, "##") {
		return text
	}
	return ciCommand.ReplaceAllStringFunc(text, func(mark string) string {
		if start, found := strings.CutSuffix(mark, ":"); found {
			return start + `\x3a`
		}
		return strings.TrimSuffix(mark, "[") + `\x5b`
	})
}
