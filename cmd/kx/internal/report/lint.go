package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

type Lint struct {
	*engine.LintResult
	// Strict makes warnings fail too.
	Strict bool
	// Project is the path of the kx.yaml, if one was read.
	Project string
	// Root is the absolute path of the repository, if there is one. Code hosts take paths from there.
	Root string
}

func (r Lint) Print(t *view.Terminal, format string) error {
	flagname.InFindings(r.Findings)
	for i := range r.Units {
		r.Units[i].NotChecked = flagname.Text(r.Units[i].NotChecked)
		for j, skipped := range r.Units[i].Skipped {
			r.Units[i].Skipped[j].Reason = flagname.Text(skipped.Reason)
		}
	}
	out := bufio.NewWriter(t.Out)
	var err error
	switch format {
	case "json":
		document := map[string]any{"findings": r.Findings}
		if r.Suppressed > 0 {
			document["suppressed"] = r.Suppressed
		}
		if r.Units != nil {
			document["units"] = r.Units
		}
		err = t.JSON(document)
	case "sarif":
		err = t.JSON(r.sarif())
	case "junit":
		err = r.writeJUnit(out)
	case "github":
		r.writeGitHub(out)
	default:
		r.writeText(out, t.OutColor)
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(t.Err, r.summary())
	return nil
}

func (r Lint) fails(f engine.Finding) bool {
	return f.Severity == engine.SeverityError || r.Strict && f.Severity == engine.SeverityWarning
}

func (r Lint) Failures() (count int) {
	for _, f := range r.Findings {
		if r.fails(f) {
			count++
		}
	}
	return count
}

func (r Lint) summary() string {
	counts := map[engine.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	text := view.Counted(r.Checked, "object") + " checked for Kubernetes " + r.KubeVersion
	if r.Unchecked > 0 {
		text += fmt.Sprintf(", %d not checked", r.Unchecked)
	}
	text += ": " + view.Counted(counts[engine.SeverityError], "error") + ", " + view.Counted(counts[engine.SeverityWarning], "warning")
	if r.Suppressed > 0 {
		text += fmt.Sprintf(", %d suppressed", r.Suppressed)
	}
	if r.Units != nil {
		text = r.unitSummary() + ". " + r.releaseSummary() + text
	}
	return text
}

// unitSummary is as in "3 units checked (1 chart, 2 kustomizations), 1 not checked".
func (r Lint) unitSummary() string {
	counts, checked := map[string]int{}, 0
	for _, unit := range r.Units {
		if unit.NotChecked == "" {
			counts[unit.Kind]++
			checked++
		}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		switch kind {
		case "manifests":
			parts = append(parts, view.Counted(counts[kind], "set")+" of manifests")
		case "flux":
			parts = append(parts, view.Counted(counts[kind], "Flux cluster"))
		case "argocd":
			parts = append(parts, view.Counted(counts[kind], "Argo CD cluster"))
		default:
			parts = append(parts, view.Counted(counts[kind], kind))
		}
	}
	text := view.Counted(checked, "unit") + " checked"
	if checked > 0 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return fmt.Sprintf("%s, %d not checked", text, len(r.Units)-checked)
}

// releaseSummary is as in "3 releases rendered, 2 not (--fetch or --mirror would render 1). ". It is empty if there is none.
func (r Lint) releaseSummary() string {
	var rendered, left, remote int
	for _, unit := range r.Units {
		rendered += unit.Releases
		for _, skipped := range unit.Skipped {
			if skipped.Release {
				left++
			}
			if skipped.Release && skipped.NeedsNetwork {
				remote++
			}
		}
	}
	text := view.Counted(rendered, "release") + " rendered"
	switch {
	case remote > 0:
		return fmt.Sprintf("%s, %d not (--fetch or --mirror would render %d). ", text, left, remote)
	case left > 0:
		return fmt.Sprintf("%s, %d not. ", text, left)
	case rendered > 0:
		return text + ". "
	}
	return ""
}

func (r Lint) writeText(w io.Writer, color view.Palette) {
	paint := map[engine.Severity]func(string) string{
		engine.SeverityError: color.Red, engine.SeverityWarning: color.Yellow, engine.SeverityInfo: color.Cyan,
	}
	for _, f := range r.Findings {
		if f.File != "" {
			fmt.Fprint(w, color.Bold(view.OneLine(placeOf(f))+":"), " ")
		}
		fmt.Fprintln(w, paint[f.Severity](string(f.Severity)+":"), view.OneLine(f.Message), color.Dim("["+view.OneLine(f.Rule)+"]"))
		if subject := subjectOf(f); subject != "" {
			fmt.Fprintln(w, "  in", view.OneLine(subject))
		}
		if line, ok := r.Excerpt(f); ok {
			text, indent := excerptWindow(line, f.Column)
			fmt.Fprintln(w, color.Dim(fmt.Sprintf("%6d |", f.Line)), text)
			fmt.Fprintln(w, color.Dim("       |"), strings.Repeat(" ", indent)+paint[f.Severity]("^"))
		}
		fmt.Fprintln(w)
	}
}

// excerptWindow cuts a line down to the part around a column, and says how far in that column now is.
func excerptWindow(line string, column int) (text string, indent int) {
	const width, lead = 70, 30
	runes := []rune(strings.ReplaceAll(line, "\t", " "))
	at := min(max(column-1, 0), len(runes))
	before, after := string(runes[:at]), runes[at:]
	if len(runes) > width && at > lead {
		before, at = "…"+string(runes[at-lead:at]), lead+1
	}
	if at+len(after) > width {
		after = append(after[:width-at], '…')
	}
	before = view.Printable(before)
	return before + view.Printable(string(after)), len([]rune(before))
}

func placeOf(f engine.Finding) string {
	switch {
	case f.Line == 0:
		return f.File
	case f.Column == 0:
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column)
}

// subjectOf names a finding's object and field, and the step that put the field there.
func subjectOf(f engine.Finding) string {
	if f.Object == (engine.Ref{}) {
		return ""
	}
	subject := f.Object.String()
	if f.Path != "" {
		subject += " at " + f.Path
	}
	if f.Step != "" {
		subject += ", after step " + f.Step
	}
	return subject
}
