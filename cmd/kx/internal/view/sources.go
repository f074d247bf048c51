package view

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kx-engine/kx/engine"
)

// table aligns rows of cells, each of which stays on its line.
func table(rows [][]string) string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(OneLine(cell), "\t", " ")
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // a Builder takes every write
	return trailingSpace.ReplaceAllString(text.String(), "")
}

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// WriteInstallations gives a line for each installation, and below it one for each source and for its kept data.
func WriteInstallations(t *Terminal, installations []engine.Installation, everywhere bool) error {
	if len(installations) == 0 {
		hint := " in this namespace; -A looks in all"
		if everywhere {
			hint = ""
		}
		_, err := fmt.Fprintf(t.Err, "There is no installation%s.\n", hint)
		return err
	}
	rows := [][]string{{"NAMESPACE", "NAME", "STATUS", "CHART", "REVISION", "UPDATED", "AGE"}}
	for _, installation := range installations {
		revision := "-"
		if installation.Revision > 0 {
			revision = strconv.Itoa(installation.Revision)
		}
		rows = append(rows, []string{
			installation.Namespace, installation.Name, installation.Status, "", revision,
			duration.HumanDuration(time.Since(installation.Updated)) + " ago", duration.HumanDuration(time.Since(installation.Created)),
		})
		for _, source := range installation.Sources {
			rows = append(rows, []string{"", "  " + source.Name, source.Status, strings.TrimSpace(source.Chart + " " + source.Version), "", "", ""})
		}
		for _, kept := range installation.Kept {
			rows = append(rows, []string{"", "  " + kept.String(), "kept", "", "", "", ""})
		}
		if installation.Error != "" {
			t.Warn(installation.Error)
		}
	}
	_, err := io.WriteString(t.Out, table(rows))
	return err
}

// sourceTitle heads a source's part of a plan, as in "monitoring  kube-prometheus-stack 77.14.0 -> 88.5.3".
func sourceTitle(source engine.SourceChange) string {
	title := strings.TrimSpace(source.Name + "  " + source.Chart)
	switch {
	case source.From != "" && source.To != "" && source.From != source.To:
		title += " " + source.From + " -> " + source.To
	case source.To != "":
		title += " " + source.To
	case source.From != "":
		title += " " + source.From + ", to be removed"
	}
	if source.RollbackTo > 0 {
		title += fmt.Sprintf("  (back to revision %d)", source.RollbackTo)
	}
	return OneLine(title)
}

// worthGrouping is false for a plan with one source that is no chart, whose name would tell nothing.
func worthGrouping(sources []engine.SourceChange) bool {
	return len(sources) > 1 || len(sources) == 1 && sources[0].Chart != ""
}

// groupBySource sorts changes by source, the sources in the order of their first change. It returns the title of each.
func groupBySource(changes []engine.Change, sources []engine.SourceChange) (titles map[string]string) {
	if !worthGrouping(sources) {
		return nil
	}
	titles = map[string]string{}
	for _, source := range sources {
		titles[source.Name] = sourceTitle(source)
	}
	first := map[string]int{}
	for i, change := range slices.Backward(changes) {
		first[change.SourceName] = i
	}
	slices.SortStableFunc(changes, func(a, b engine.Change) int { return cmp.Compare(first[a.SourceName], first[b.SourceName]) })
	return titles
}

// sourceOutcomes gives a line for each source that a run changed or did not finish.
func sourceOutcomes(plan *engine.Plan, result *engine.Result) string {
	if !worthGrouping(plan.Sources) {
		return ""
	}
	var rows [][]string
	for _, source := range plan.Sources {
		for _, outcome := range result.Sources {
			if outcome.Name == source.Name && (source.Changed || outcome.Status != "succeeded") {
				rows = append(rows, []string{outcome.Status, sourceTitle(source)})
			}
		}
	}
	return table(rows)
}
