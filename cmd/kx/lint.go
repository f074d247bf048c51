package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

func newLintCommand(t *terminal) *cobra.Command {
	var inputs inputFlags
	var options engine.LintOptions
	var format string
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Check the transformed objects as the API server would, with no cluster",
		Long: `Lint checks what apply would send: fields, types, the server's own rules, custom
resources against their CRDs, references between objects, and your checks.
It exits with 1 if there is an error, or with --strict a warning.`,
		Example: `  kx lint -f manifests/
  kx lint -f manifests/ --kube-version 1.34 --crds vendor/crds/ --strict
  kx lint --check pinned-images.star -o sarif > kx.sarif`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := inputs.input(t)
			if err != nil {
				return err
			}
			result, err := engine.Lint(cmd.Context(), in, options)
			if err != nil {
				return err
			}
			return lintReport{result, strict}.print(t, format)
		},
	}
	inputs.register(cmd)
	outputFlag(cmd, &format, "text", "json", "sarif", "github", "junit")
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "check for this Kubernetes `version`, such as 1.34 (default: the newest that kx knows)")
	cmd.Flags().StringArrayVar(&options.CRDs, "crds", nil, "read more CRDs from this `file`, directory or URL; repeatable")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

type lintReport struct {
	*engine.LintResult
	strict bool
}

func (r lintReport) print(t *terminal, format string) error {
	out := bufio.NewWriter(t.out)
	var err error
	switch format {
	case "json":
		err = t.json(map[string]any{"findings": r.Findings})
	case "sarif":
		err = t.json(r.sarif())
	case "junit":
		err = r.writeJUnit(out)
	case "github":
		r.writeGitHub(out)
	default:
		r.writeText(out, t.outColor)
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(t.err, r.summary())
	if r.failures() > 0 {
		return exitCode(1)
	}
	return nil
}

func (r lintReport) fails(f engine.Finding) bool {
	return f.Severity == engine.SeverityError || r.strict && f.Severity == engine.SeverityWarning
}

func (r lintReport) failures() (count int) {
	for _, f := range r.Findings {
		if r.fails(f) {
			count++
		}
	}
	return count
}

func (r lintReport) summary() string {
	counts := map[engine.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	counted := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	text := counted(r.Checked, "object") + " checked for Kubernetes " + r.KubeVersion
	if r.Unchecked > 0 {
		text += fmt.Sprintf(", %d not checked", r.Unchecked)
	}
	return text + ": " + counted(counts[engine.SeverityError], "error") + ", " + counted(counts[engine.SeverityWarning], "warning")
}

func (r lintReport) writeText(w io.Writer, color palette) {
	paint := map[engine.Severity]func(string) string{
		engine.SeverityError: color.red, engine.SeverityWarning: color.yellow, engine.SeverityInfo: color.cyan,
	}
	for _, f := range r.Findings {
		if f.File != "" {
			fmt.Fprint(w, color.bold(oneLine(placeOf(f))+":"), " ")
		}
		fmt.Fprintln(w, paint[f.Severity](string(f.Severity)+":"), oneLine(f.Message), color.dim("["+oneLine(f.Rule)+"]"))
		if subject := subjectOf(f); subject != "" {
			fmt.Fprintln(w, "  in", oneLine(subject))
		}
		if line, ok := r.Excerpt(f); ok {
			text, indent := excerptWindow(line, f.Column)
			fmt.Fprintln(w, color.dim(fmt.Sprintf("%6d |", f.Line)), text)
			fmt.Fprintln(w, color.dim("       |"), strings.Repeat(" ", indent)+paint[f.Severity]("^"))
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
	before = printable(before)
	return before + printable(string(after)), len([]rune(before))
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
