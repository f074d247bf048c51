package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// WriteUpdate writes the review of an update.
func WriteUpdate(t *view.Terminal, result *engine.UpdateResult, format string, detail bool) error {
	var plans []view.PlacedPlan
	for _, review := range result.Reviews {
		flagname.InPlan(review.Plan)
		plans = append(plans, view.PlacedPlan{Plan: review.Plan, Environment: review.Environment, Place: "top of " + result.From + ", without a cluster"})
	}
	if format == "json" {
		return t.JSON(result)
	}
	var page strings.Builder
	if format == "markdown" {
		writeMarkdownUpdate(&page, result)
	} else {
		writeTextUpdate(&page, result)
	}
	if format == "text" && len(plans) > 0 {
		t.WarningsOf(plans)
	}
	_, err := io.WriteString(t.Out, page.String())
	if err == nil && len(plans) > 0 {
		err = WritePlans(t, plans, false, format, detail)
	}
	if err != nil || format == "markdown" || len(result.Files) == 0 {
		return err
	}
	summary := "\nWrote %s.\n"
	if result.DryRun {
		summary = "\nThis is a dry run, so %s stayed unchanged.\n"
	}
	_, err = fmt.Fprintf(t.Out, summary, view.OneLine(strings.Join(result.Files, " and ")))
	return err
}

// updateSection is one list of a review.
type updateSection struct {
	title string
	lines []string
}

// updateSections lists each line once, with its environments if they are not all.
func updateSections(result *engine.UpdateResult) []updateSection {
	sections := []updateSection{{title: "Your settings that lose their effect"}, {title: "Defaults that change and reach an object"}}
	environments := map[string][]string{}
	add := func(section int, environment, line string) {
		if environments[line] == nil {
			sections[section].lines = append(sections[section].lines, line)
		}
		environments[line] = append(environments[line], environment)
	}
	for _, review := range result.Reviews {
		for _, f := range review.LostEffect {
			add(0, review.Environment, view.OneLine(f.String()))
		}
		for _, d := range review.ChangedDefaults {
			add(1, review.Environment, view.OneLine(fmt.Sprintf("%s:%s: %s -> %s", d.Source, d.Path, shortened(d.Before), shortened(d.After))))
		}
	}
	for _, section := range sections {
		for i, line := range section.lines {
			if len(environments[line]) < len(result.Reviews) {
				section.lines[i] += " (in " + strings.Join(environments[line], ", ") + ")"
			}
		}
	}
	return sections
}

func shortened(value []byte) string {
	const longest = 80
	if text := []rune(string(value)); len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(value)
}

func writeTextUpdate(page *strings.Builder, result *engine.UpdateResult) {
	if len(result.Files) == 0 {
		page.WriteString(view.OneLine(fmt.Sprintf("%s is at %s already.", result.Name, result.To)) + "\n")
		return
	}
	page.WriteString(view.OneLine(fmt.Sprintf("%s: %s -> %s (%s %s)", result.Name, result.From, result.To, result.Kind, result.Address)) + "\n\n")
	for _, section := range updateSections(result) {
		if len(section.lines) > 0 {
			fmt.Fprintf(page, "%s:\n  %s\n\n", section.title, strings.Join(section.lines, "\n  "))
		}
	}
}

// writeMarkdownUpdate fits into the room that commentBudget leaves beside the plan.
func writeMarkdownUpdate(page *strings.Builder, result *engine.UpdateResult) {
	code := func(text string) string { return codeSpan(view.OneLine(text)) }
	if len(result.Files) == 0 {
		fmt.Fprintf(page, "%s is at %s already.\n", code(result.Name), code(result.To))
		return
	}
	fmt.Fprintf(page, "## kx update: %s from %s to %s\n\n", code(result.Name), code(result.From), code(result.To))
	for _, section := range updateSections(result) {
		if len(section.lines) > 0 {
			fmt.Fprintf(page, "**%s**\n\n", section.title)
			writeWithin(page, 2300, section.lines, func(line string) string { return "- " + codeSpan(line) + "\n" })
			page.WriteString("\n")
		}
	}
}
