package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// fullMessage is for the formats that have no place of their own for the object and the field.
func fullMessage(f engine.Finding) string {
	if subject := subjectOf(f); subject != "" {
		return view.Printable(subject + ": " + f.Message)
	}
	return view.Printable(f.Message)
}

// writeGitHub writes workflow commands, which GitHub Actions shows as annotations.
func (r Lint) writeGitHub(w io.Writer) {
	levels := map[engine.Severity]string{engine.SeverityError: "error", engine.SeverityWarning: "warning", engine.SeverityInfo: "notice"}
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range r.Findings {
		f = r.inRepository(f)
		var place string
		if f.File != "" {
			place = "file=" + property.Replace(view.Printable(filepath.ToSlash(f.File))) + ","
		}
		if f.Line > 0 {
			place += fmt.Sprintf("line=%d,col=%d,", f.Line, max(f.Column, 1))
		}
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", levels[f.Severity], place, property.Replace(view.Printable(f.Rule)), message.Replace(fullMessage(f)))
	}
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a case for each finding, and one for the run, since CI systems take an empty report for a broken one.
func (r Lint) writeJUnit(w io.Writer) error {
	cases := []junitCase{{Name: "run", Class: "kx lint", Output: r.summary()}}
	for _, f := range r.Findings {
		f.File = filepath.ToSlash(f.File) // CI systems match it with the paths that git has
		c := junitCase{
			Name:  view.OneLine(strings.TrimSpace(f.Rule + " " + cmp.Or(subjectOf(f), placeOf(f)))),
			Class: view.OneLine(cmp.Or(f.File, "kx lint")), File: view.OneLine(f.File), Line: f.Line,
		}
		text := strings.TrimPrefix(fmt.Sprintf("%s: %s: %s", view.Printable(placeOf(f)), f.Severity, fullMessage(f)), ": ")
		if r.fails(f) {
			c.Failure = &junitFailure{Message: view.Printable(f.Message), Type: view.Printable(f.Rule), Text: text}
		} else {
			c.Output = text
		}
		cases = append(cases, c)
	}
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: junitSuite{Name: "kx lint", Tests: len(cases), Failures: r.Failures(), Cases: cases}}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}
