package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Position is a place in a source. Line is 0 where only the file is known, as for a chart's template.
type Position struct {
	File         string
	Line, Column int
}

// String gives "file:line".
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error about a place that belongs to no object.
func (p Position) Errorf(rule, format string, args ...any) Finding {
	return Finding{Rule: rule, Severity: Error, Message: fmt.Sprintf(format, args...), Position: p}
}

// Severity says whether a finding stops the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one remark on the input.
type Finding struct {
	Rule     string
	Severity Severity
	Message  string
	Position Position
	Path     string
	Object   *object.Ref
	Step     string // the step that put the field there
	// Enforced says that the finding comes from a step with enforce: true, so that no setting turns it off.
	Enforced bool
}

// String gives "file:line: Kind namespace/name: path: message (after step s)", less the parts that are unknown.
func (f Finding) String() string {
	var b strings.Builder
	if f.Position.File != "" {
		b.WriteString(f.Position.String() + ": ")
	}
	if f.Object != nil {
		b.WriteString(f.Object.String() + ": ")
	}
	if f.Path != "" {
		b.WriteString(f.Path + ": ")
	}
	b.WriteString(f.Message)
	if f.Step != "" {
		b.WriteString(" (after step " + f.Step + ")")
	}
	return b.String()
}

// Findings is a list of findings, and an error.
type Findings []Finding

// Err returns the findings of severity Error as an error, or nil if there are none.
func (fs Findings) Err() error {
	var errs Findings
	for _, f := range fs {
		if f.Severity == Error {
			errs = append(errs, f)
		}
	}
	if errs == nil {
		return nil
	}
	return errs
}

// Error gives a line for each finding.
func (fs Findings) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Errorf returns an error about the field at path, or about the whole object if path is empty.
func (o *Object) Errorf(rule string, path fieldpath.Path, format string, args ...any) Finding {
	return o.Finding(Error, rule, path, fmt.Sprintf(format, args...))
}

// Warnf is Errorf for a warning.
func (o *Object) Warnf(rule string, path fieldpath.Path, format string, args ...any) Finding {
	return o.Finding(Warning, rule, path, fmt.Sprintf(format, args...))
}

// Infof is Errorf for a remark.
func (o *Object) Infof(rule string, path fieldpath.Path, format string, args ...any) Finding {
	return o.Finding(Info, rule, path, fmt.Sprintf(format, args...))
}

// Finding places a message on the field at path.
func (o *Object) Finding(severity Severity, rule string, path fieldpath.Path, message string) Finding {
	position, step := o.Locate(path)
	ref := o.ref
	return Finding{Rule: rule, Severity: severity, Message: message, Position: position, Path: path.String(), Object: &ref, Step: step}
}
