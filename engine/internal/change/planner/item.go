package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// item is a step while it is being decided.
type item struct {
	*plan.Step
	node     *graph.Node
	findings manifest.Findings
	// observed is the live object before any step was decided. Unlike Live, any other step may read it.
	observed object.JSON
	// decided is closed once the fields below, and the step's, are final.
	decided chan struct{}
	// changing is true if the step, or for a gate any step behind it, writes.
	changing bool
	// upgrading is true if the step, or for a gate any step behind it, writes a workload that exists.
	upgrading bool
	// unreadable is why the live object could not be read.
	unreadable error
	// result is what the dry run of an update gave.
	result object.JSON
	// refusal is the server's objection to wanted. Another member may be its cause, so it is judged once all steps are decided.
	refusal error
	wanted  desiredBody
	// wave orders a removal among the others, the highest first.
	wave int
	// goesFirst marks a removal that another step waits for.
	goesFirst bool
	// read is true if a mutation or an output reads the object, and forecast is then what they can know of it.
	read     bool
	forecast forecast
}

func (it *item) report(severity manifest.Severity, rule string, path fieldpath.Path, format string, args ...any) {
	ref := it.Ref
	finding := manifest.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)}
	if it.node != nil && it.node.Object != nil {
		finding = it.node.Object.Errorf(rule, path, format, args...)
	}
	finding.Severity, finding.Object = severity, &ref
	it.findings = append(it.findings, finding)
}

func (it *item) fail(rule string, path fieldpath.Path, format string, args ...any) {
	it.report(manifest.Error, rule, path, format, args...)
}

func (it *item) warn(rule, format string, args ...any) {
	it.warnAt(rule, nil, format, args...)
}

// warnAt says each thing once, since a step may take several dry runs.
func (it *item) warnAt(rule string, path fieldpath.Path, format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.ContainsFunc(it.findings, func(f manifest.Finding) bool { return f.Message == message }) {
		it.report(manifest.Warning, rule, path, "%s", message)
	}
}

func (it *item) failed() bool { return it.findings.Err() != nil }

// because adds to the step's reason.
func (it *item) because(format string, args ...any) {
	it.Reason = strings.TrimPrefix(it.Reason+"; "+fmt.Sprintf(format, args...), "; ")
}

func (it *item) late() { it.Late, it.Body = true, it.node.Object.JSON() }
