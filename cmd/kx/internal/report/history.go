package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// WriteHistory lists an installation's revisions.
func WriteHistory(t *view.Terminal, revisions []engine.Revision, format string) error {
	for i := range revisions {
		revisions[i].Failure = flagname.Text(revisions[i].Failure)
	}
	if format == "json" {
		return t.JSON(map[string]any{"revisions": revisions})
	}
	text := view.HistoryTable(revisions)
	if format == "markdown" {
		text = codeBlock("text", text, commentBudget)
	}
	_, err := io.WriteString(t.Out, text)
	return err
}

// WriteDrift says how the cluster differs from the current revision.
func WriteDrift(t *view.Terminal, drift *engine.Drift, format string) error {
	text := t.OutColor.Bold(view.DriftTitle(drift)) + "\n" + view.DriftBody(drift, t.OutColor)
	switch format {
	case "json":
		return t.JSON(drift)
	case "markdown":
		text = fmt.Sprintf("### kx drift\n\n%s\n", codeSpan(view.DriftTitle(drift)))
		if len(drift.Objects) > 0 {
			text += "\n" + codeBlock("diff", strings.TrimPrefix(view.DriftBody(drift, false), "\n"), commentBudget)
		}
	}
	_, err := io.WriteString(t.Out, text)
	return err
}
