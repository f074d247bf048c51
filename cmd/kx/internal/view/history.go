package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine"
)

// HistoryTable returns a line for each revision, and below one that failed the reason.
func HistoryTable(revisions []engine.Revision) string {
	if len(revisions) == 0 {
		return "The installation has no revision yet. The next apply that changes something stores one.\n"
	}
	rows := [][]string{{"REVISION", "STATUS", "TIME", "USER", "COMMIT", "CHANGE"}}
	for _, r := range revisions {
		if r.RollbackTo > 0 {
			r.Summary = fmt.Sprintf("rollback to %d: %s", r.RollbackTo, r.Summary)
		}
		commit := fmt.Sprintf("%.7s", cmp.Or(r.Commit, "-"))
		if r.Edited {
			commit += "+edits"
		}
		rows = append(rows, []string{strconv.Itoa(r.Revision), r.Status, r.Time.Format(time.RFC3339), cmp.Or(r.User, "-"), commit, r.Summary})
		for _, note := range notesOn(r) {
			rows = append(rows, []string{"", "", "", "", "", note})
		}
	}
	return table(rows)
}

// notesOn returns the user's message, the charts that a revision changed, the sources that are not well, and the failure.
func notesOn(r engine.Revision) (notes []string) {
	if r.Message != "" {
		notes = append(notes, strconv.Quote(r.Message))
	}
	for _, source := range r.Sources {
		note := strings.TrimSpace(source.Name + "  " + source.Chart + " " + source.Version)
		if source.Status != "succeeded" && len(r.Sources) > 1 {
			notes = append(notes, note+": "+source.Status)
		} else if source.Chart != "" && source.Since == r.Revision {
			notes = append(notes, note)
		}
	}
	if r.Failure != "" {
		notes = append(notes, "failed: "+r.Failure)
	}
	return notes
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
