package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// commentBudget leaves room under GitHub's limit of 65,536 characters for a comment.
const commentBudget = 60_000

// writeMarkdownPlan writes a plan as a pull-request comment. Users' text stands only in code, where it has no markup.
func writeMarkdownPlan(out io.Writer, plan *engine.Plan, place string, detail bool) error {
	var page strings.Builder
	fmt.Fprintf(&page, "### kx plan: %s\n\n%s\n", view.PlanCounts(plan), codeSpan(view.PlanTitle(plan, place)))
	writeWithin(&page, commentBudget/5, view.Cautions(plan), func(caution string) string {
		return "\n> **Caution:** " + codeSpan(caution) + "\n"
	})
	if risks, _ := view.RiskLines(plan, detail); len(risks) > 0 {
		page.WriteString("\n**Review first**\n\n")
		writeWithin(&page, commentBudget/3, risks, func(risk view.RiskLine) string {
			return fmt.Sprintf("- %s: %s\n", risk.Category, codeSpan(risk.Text))
		})
	}
	if warnings := slices.DeleteFunc(slices.Clone(plan.Warnings), view.IsCaution); len(warnings) > 0 {
		var lines strings.Builder
		for _, warning := range warnings {
			lines.WriteString(view.OneLine(warning.String()) + "\n")
		}
		fmt.Fprintf(&page, "\nWarnings:\n\n%s", codeBlock("text", lines.String(), commentBudget/10))
	}

	// If the comment must be cut, it is not a removal that goes missing.
	ordered := *plan
	ordered.Changes = slices.Concat(
		slices.DeleteFunc(slices.Clone(plan.Changes), func(c engine.Change) bool { return !view.Removes(c) }),
		slices.DeleteFunc(slices.Clone(plan.Changes), view.Removes))
	if body := view.PlanBody(&ordered, detail); body != "" {
		open := ""
		if strings.Count(body, "\n") <= 50 {
			open = " open"
		}
		fmt.Fprintf(&page, "\n<details%s><summary>Changes</summary>\n\n%s\n</details>\n", open, codeBlock("diff", body, commentBudget-page.Len()))
	}
	_, err := io.WriteString(out, page.String())
	return err
}

// writeWithin writes as many items as fit a budget of bytes, and counts the rest.
func writeWithin[T any](page *strings.Builder, budget int, items []T, format func(T) string) {
	for i, item := range items {
		text := format(item)
		if budget -= len(text); budget < 0 {
			fmt.Fprintf(page, "\n%d more do not fit a comment; see `kx plan`.\n", len(items)-i)
			return
		}
		page.WriteString(text)
	}
}

var backticks = regexp.MustCompile("`+")

// fence returns a run of backticks that is longer than any in the text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	if marks := fence(text, 1); len(marks) > 1 {
		return marks + " " + text + " " + marks
	}
	return "`" + text + "`"
}

func codeBlock(language, text string, budget int) string {
	if len(text) > budget {
		kept := text[:strings.LastIndex(text[:budget], "\n")+1]
		text = fmt.Sprintf("%s... %d more lines do not fit a comment; see kx plan\n", kept, strings.Count(text[len(kept):], "\n"))
	}
	marks := fence(text, 3)
	return marks + language + "\n" + text + marks + "\n"
}
