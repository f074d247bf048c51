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

// leastBudget is the room below which a plan would show nothing but its title.
const leastBudget = 1500

// writeMarkdownPlans writes plans as one pull-request comment. A plan that needs less than an equal share of the room
// leaves the rest to the others.
func writeMarkdownPlans(out io.Writer, plans []view.PlacedPlan, detail bool) error {
	pages := make([]string, len(plans))
	bySize := make([]int, len(plans))
	for i, p := range plans {
		pages[i], bySize[i] = markdownPlan(p, detail, commentBudget), i
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return len(pages[a]) - len(pages[b]) })
	room := commentBudget
	for done, i := range bySize {
		if share := room / (len(plans) - done); len(pages[i]) > share {
			pages[i] = markdownPlan(plans[i], detail, max(share, leastBudget))
		}
		room -= len(pages[i])
	}
	var comment strings.Builder
	writeWithin(&comment, commentBudget+len(plans), pages, func(page string) string { return page + "\n" })
	_, err := io.WriteString(out, strings.TrimSuffix(comment.String(), "\n"))
	return err
}

// markdownPlan words a plan in at most budget bytes. Users' text stands only in code, where it has no markup.
func markdownPlan(p view.PlacedPlan, detail bool, budget int) string {
	plan := p.Plan
	var page strings.Builder
	fmt.Fprintf(&page, "### kx plan: %s\n\n%s\n", view.PlanCounts(plan), codeSpan(view.PlanTitle(plan, p.Place)))
	writeWithin(&page, budget/6, view.Cautions(plan), func(caution string) string {
		return "\n> **Caution:** " + codeSpan(caution) + "\n"
	})
	if len(plan.Findings) > 0 {
		page.WriteString("\n**New findings**\n\n")
		writeWithin(&page, budget/6, plan.Findings, func(f engine.Finding) string { return "- " + codeSpan(view.FindingLine(f)) + "\n" })
	}
	if risks, _ := view.RiskLines(plan, detail); len(risks) > 0 {
		page.WriteString("\n**Review first**\n\n")
		writeWithin(&page, budget/4, risks, func(risk view.RiskLine) string {
			return fmt.Sprintf("- %s: %s\n", risk.Category, codeSpan(risk.Text))
		})
	}
	if warnings := slices.DeleteFunc(slices.Clone(plan.Warnings), view.IsCaution); len(warnings) > 0 {
		var lines strings.Builder
		for _, warning := range warnings {
			lines.WriteString(view.OneLine(warning.String()) + "\n")
		}
		fmt.Fprintf(&page, "\nWarnings:\n\n%s", codeBlock("text", lines.String(), budget/10))
	}

	// If the comment must be cut, it is not a removal that goes missing.
	ordered := *plan
	ordered.Changes = slices.Concat(
		slices.DeleteFunc(slices.Clone(plan.Changes), func(c engine.Change) bool { return !view.Removes(c) }),
		slices.DeleteFunc(slices.Clone(plan.Changes), view.Removes))
	const markup = 100 // the details element
	room := budget - page.Len() - markup
	if body := view.PlanBody(&ordered, detail, room-blockMarkup); body != "" {
		open := ""
		if strings.Count(body, "\n") <= 50 {
			open = " open"
		}
		fmt.Fprintf(&page, "\n<details%s><summary>Changes</summary>\n\n%s\n</details>\n", open, codeBlock("diff", body, room))
	}
	return page.String()
}

// writeWithin writes as many items as fit a budget of bytes, and counts the rest.
func writeWithin[T any](page *strings.Builder, budget int, items []T, format func(T) string) {
	for i, item := range items {
		text := format(item)
		budget -= len(text)
		if budget < 0 {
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

// blockMarkup is the room that a code block needs for its shortest fences and for saying that it is cut.
const blockMarkup = 80

// codeBlock returns a block of at most budget bytes, which it cuts at the end of a line.
func codeBlock(language, text string, budget int) string {
	budget = max(0, budget-blockMarkup-2*(len(fence(text, 3))-3))
	if len(text) > budget {
		kept := text[:strings.LastIndex(text[:budget], "\n")+1]
		text = fmt.Sprintf("%s... %d more lines do not fit a comment; see kx plan\n", kept, strings.Count(text[len(kept):], "\n"))
	}
	marks := fence(text, 3)
	return marks + language + "\n" + text + marks + "\n"
}
