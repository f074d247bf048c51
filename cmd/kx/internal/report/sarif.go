package report

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/lintrule"
)

// sarifResults is the most results that GitHub takes in one run.
const sarifResults = 25_000

type sarifNode = map[string]any

// sarif returns a SARIF 2.1.0 log, with the fields that GitHub's code scanning requires.
func (r Lint) sarif() sarifNode {
	levels := map[engine.Severity]string{engine.SeverityError: "error", engine.SeverityWarning: "warning", engine.SeverityInfo: "note"}
	// Even in plain text, SARIF reads {0} as a placeholder and [text](target) as a link.
	literal := strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	rules, results, indexes := []sarifNode{}, []sarifNode{}, map[string]int{}
	for _, f := range gravest(r.Findings, sarifResults) {
		if _, listed := indexes[f.Rule]; !listed {
			indexes[f.Rule] = len(rules)
			summary := sarifNode{"text": cmp.Or(lintrule.Summary(f.Rule), "A result of one of the project's own steps.")}
			rules = append(rules, sarifNode{"id": view.Printable(f.Rule), "shortDescription": summary, "fullDescription": summary, "help": summary})
		}
		f = r.inRepository(f)
		line, column := max(f.Line, 1), max(f.Column, 1)
		results = append(results, sarifNode{
			"ruleId": view.Printable(f.Rule), "ruleIndex": indexes[f.Rule], "level": levels[f.Severity],
			"message": sarifNode{"text": literal.Replace(fullMessage(f))},
			// Code scanning refuses a result without a place, and shows none without a line.
			"locations": []sarifNode{{"physicalLocation": sarifNode{
				"artifactLocation": sarifNode{"uri": sarifURI(f.File)},
				"region":           sarifNode{"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1},
			}}},
		})
	}
	return sarifNode{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []sarifNode{{
			"tool":       sarifNode{"driver": sarifNode{"name": "kx", "rules": rules}},
			"columnKind": "unicodeCodePoints",
			"results":    results,
		}},
	}
}

// gravest returns at most limit findings. Where there are more, errors go before warnings.
func gravest(findings engine.Findings, limit int) engine.Findings {
	if len(findings) <= limit {
		return findings
	}
	order := []engine.Severity{engine.SeverityError, engine.SeverityWarning, engine.SeverityInfo}
	return slices.SortedStableFunc(slices.Values(findings), func(a, b engine.Finding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})[:limit]
}

// inRepository gives a finding the path by which a code host knows its file. One that has no file there, as for a URL
// or a downloaded chart's template, moves to the project's file, and its message keeps the true place.
func (r Lint) inRepository(f engine.Finding) engine.Finding {
	if _, err := os.Stat(f.File); err != nil {
		if f.File != "" {
			f.Message += " (in " + placeOf(f) + ")"
		}
		if r.Project == "" {
			return f
		}
		f.File, f.Line, f.Column = r.Project, 0, 0
	}
	if absolute, err := filepath.Abs(f.File); err == nil && r.Root != "" {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(absolute)); err == nil {
			absolute = filepath.Join(dir, filepath.Base(absolute))
		}
		if relative, err := filepath.Rel(r.Root, absolute); err == nil && filepath.IsLocal(relative) {
			f.File = relative
		}
	}
	return f
}

// sarifURI has no scheme but file, since GitHub rejects the whole log for one other.
func sarifURI(file string) string {
	if _, rest, remote := strings.Cut(file, "://"); remote {
		return (&url.URL{Path: path.Clean(strings.TrimLeft(rest, "/"))}).String()
	}
	u := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		u.Scheme, u.Path = "file", "/"+strings.TrimPrefix(u.Path, "/")
	}
	return u.String()
}
