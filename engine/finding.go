package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Severity says whether a finding stops a run.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is one remark on the input. Secret values in it are masked.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	File     string   `json:"file"`
	// Line and Column count from 1. They are 0 where only the file is known, as for a chart's template.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Path is the field, as in spec.containers[0].image.
	Path   string `json:"path"`
	Object Ref    `json:"object,omitzero"`
	// Step is the transform that put the field there, if one did.
	Step string `json:"step,omitempty"`
}

// String gives "file:line: Kind namespace/name: path: message", less the parts that are unknown.
func (f Finding) String() string {
	internal := manifest.Finding{Message: f.Message, Position: manifest.Position{File: f.File, Line: f.Line}, Path: f.Path, Step: f.Step}
	if f.Object != (Ref{}) {
		internal.Object = (*object.Ref)(&f.Object)
	}
	return internal.String()
}

// Findings is a list of findings. It is also the error for a bad input: use errors.As.
type Findings []Finding

// Error gives a line for each of the first findings.
func (fs Findings) Error() string {
	const shown = 50
	var lines []string
	for _, f := range fs[:min(len(fs), shown)] {
		lines = append(lines, f.String())
	}
	if len(fs) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(fs)-shown))
	}
	return strings.Join(lines, "\n")
}

func findings(internal manifest.Findings) Findings {
	public := make(Findings, len(internal))
	for i, f := range internal {
		public[i] = Finding{
			Rule: f.Rule, Severity: Severity(f.Severity), Message: f.Message,
			File: f.Position.File, Line: f.Position.Line, Column: f.Position.Column, Path: f.Path, Step: f.Step,
		}
		if f.Object != nil {
			public[i].Object = Ref(*f.Object)
		}
	}
	return public
}

// maskedFindings converts findings that may quote the server, which may quote a Secret.
func maskedFindings(list manifest.Findings, secrets *secret.Set) Findings {
	public := findings(list)
	for i := range public {
		public[i].Message = secrets.Text(public[i].Message)
	}
	return public
}

// publicError lets a caller get at the findings in an error, and masks the secrets. Those are nil before any source is
// read, and for the pipeline's errors, which it has masked itself.
func publicError(err error, secrets *secret.Set) error {
	if list, ok := errors.AsType[manifest.Findings](err); ok {
		return maskedFindings(list, secrets)
	}
	return secrets.Error(err)
}
