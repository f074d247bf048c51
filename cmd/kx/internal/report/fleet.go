package report

import (
	"io"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

// Answer is what one environment's cluster said: a result, or an error.
type Answer struct {
	Environment string `json:"environment"`
	// Summary says either in one line.
	Summary string `json:"summary"`
	Result  any    `json:"result,omitempty"`
	Error   string `json:"error,omitempty"`
}

// WriteAnswers writes a line for each environment, or as JSON all that each said.
func WriteAnswers(t *view.Terminal, answers []Answer, format string) error {
	for i := range answers {
		answers[i].Error = flagname.Text(answers[i].Error)
	}
	if format == "json" {
		return t.JSON(map[string]any{"environments": answers})
	}
	var names, lines []string
	for _, answer := range answers {
		names, lines = append(names, answer.Environment), append(lines, answer.Summary)
	}
	if format != "markdown" {
		return view.WriteEnvironmentLines(t.Out, names, lines)
	}
	var text strings.Builder
	err := view.WriteEnvironmentLines(&text, names, lines)
	if err == nil {
		_, err = io.WriteString(t.Out, codeBlock("text", text.String(), commentBudget))
	}
	return err
}
