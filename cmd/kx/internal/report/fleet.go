package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// WritePlans writes the one plan, or with several a list of them.
func WritePlans(t *view.Terminal, plans []view.PlacedPlan, several bool, format string, detail bool) error {
	if format == "json" && several {
		type item struct {
			Environment string `json:"environment"`
			*engine.Plan
		}
		items := make([]item, len(plans))
		for i, p := range plans {
			flagname.InPlan(p.Plan)
			items[i] = item{p.Environment, p.Plan}
		}
		return t.JSON(map[string]any{"apiVersion": "kx/v1", "kind": "PlanList", "environments": items})
	}
	for i, p := range view.CommonFirst(plans) {
		if i > 0 {
			fmt.Fprintln(t.Out)
		}
		if err := WritePlan(t, p.Plan, p.Place, format, detail); err != nil {
			return err
		}
	}
	return nil
}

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
