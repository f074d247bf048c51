package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kx-engine/kx/engine"
)

// HistoryTable returns a line for each revision, and below one that failed the reason.
func HistoryTable(revisions []engine.Revision) string {
	if len(revisions) == 0 {
		return "The installation has no revision yet. The next apply that changes something stores one.\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(OneLine(cell), "\t", " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("REVISION", "STATUS", "TIME", "USER", "COMMIT", "CHANGE")
	for _, r := range revisions {
		if r.RollbackTo > 0 {
			r.Summary = fmt.Sprintf("rollback to %d: %s", r.RollbackTo, r.Summary)
		}
		row(strconv.Itoa(r.Revision), r.Status, r.Time.Format(time.RFC3339), cmp.Or(r.User, "-"), fmt.Sprintf("%.7s", cmp.Or(r.Commit, "-")), r.Summary)
		if r.Failure != "" {
			row("", "", "", "", "", "failed: "+r.Failure)
		}
	}
	_ = table.Flush() // a Builder takes every write
	return text.String()
}

// WriteRollback says what the way back from a failed run did. It writes nothing if there was none.
func WriteRollback(t *Terminal, back *engine.Rollback) error {
	if back == nil || back.Result == nil {
		return nil
	}
	text := "\n" + t.OutColor.Bold("The rollback:") + "\n"
	for _, outcome := range back.Result.Outcomes {
		if outcome.Type != engine.EventUnchanged {
			text += eventLine(outcome, t.OutColor, WidthOf(t.Out)) + "\n"
		}
	}
	if !back.Plan.HasChanges() {
		text += "nothing had changed yet\n"
	}
	_, err := io.WriteString(t.Out, text)
	return err
}
