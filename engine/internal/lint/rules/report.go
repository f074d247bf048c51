package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Report gathers the findings on one object.
type Report struct {
	*Validator
	obj     *manifest.Object
	id      object.ID
	root    *node
	remarks []remark
	// reported holds the paths that have a finding. It is true for those whose value could not be understood.
	reported map[string]bool
	// placeholders are the paths of the fields that apply fills in.
	placeholders []string
	// unread is true while checking a part that the server decodes and then drops, so that its mistakes only warn.
	unread bool
	// overflows are the numbers that are too large for their fields.
	overflows manifest.Findings
	// compared counts the names that suggestions have looked through.
	compared int
	// block holds the first nodes, and used counts them.
	block *nodeBlock
	used  int
}

// remark is a finding that has not been looked up in the source yet.
type remark struct {
	severity      manifest.Severity
	rule, message string
	path          fieldpath.Path
}

// NewReport starts a report on an object. It reads body, and never changes it.
func (v *Validator) NewReport(o *manifest.Object, body map[string]any) *Report {
	r := &Report{Validator: v, obj: o, id: o.ID(), block: nodeBlocks.Get().(*nodeBlock)}
	r.root = &node{Report: r, value: body, index: -1}
	return r
}

// Close lets the next report reuse this one's memory. The findings stay valid.
func (r *Report) Close() {
	nodeBlocks.Put(r.block)
	r.block, r.root = nil, nil
}

// Check applies the server's rules to the body, which must be normalised. It reports whether there was a schema for it.
func (r *Report) Check() (checked bool) { return r.root.check() }

// Overflows returns an error for each number that Check found too large for its field, even if that rule is turned off.
func (r *Report) Overflows() manifest.Findings { return r.overflows }

// Failed reports whether the server would refuse the object for something found so far.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.remarks, func(m remark) bool { return m.severity == manifest.Error })
}

// MaxFindings bounds one object's findings, since placing each takes a pass over its source.
const MaxFindings = 500

// Findings places the remarks whose rules are on, and counts the others. If there are too many, errors come first.
func (r *Report) Findings(isOff func(rule string) bool) (findings manifest.Findings, suppressed int) {
	remarks := r.withoutPlaceholders(r.remarks)
	suppressed = len(remarks)
	remarks = slices.DeleteFunc(remarks, func(m remark) bool { return isOff(m.rule) })
	suppressed -= len(remarks)
	if len(remarks) > MaxFindings {
		slices.SortFunc(remarks, func(a, b remark) int {
			return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(a.path.String(), b.path.String()))
		})
		next := remarks[MaxFindings]
		remarks = append(remarks[:MaxFindings], remark{severity: next.severity, rule: next.rule,
			message: fmt.Sprintf("%d more findings on this object are not shown; mend the others first", len(remarks)-MaxFindings)})
	}
	for _, m := range remarks {
		findings = append(findings, r.obj.Finding(m.severity, m.rule, m.path, m.message))
	}
	return findings, suppressed
}

// maxCompared bounds the work of suggestions on one object, which would otherwise grow with the number of its mistakes
// times the number of names to choose from.
const maxCompared = 20_000

// suggest finds the name that a word is a misspelling of.
func (r *Report) suggest(word string, names func() []string) (string, bool) {
	if r.compared > maxCompared {
		return "", false
	}
	candidates := names()
	r.compared += len(candidates)
	return nearest.Match(word, candidates)
}

// errorf reports a broken rule, unless it follows from something already reported.
func (n *node) errorf(rule, format string, args ...any) {
	if n.explained() {
		return
	}
	n.mark(false)
	n.add(n.verdict(), rule, format, args...)
}

func (n *node) warnf(rule, format string, args ...any) {
	n.add(manifest.Warning, rule, format, args...)
}

// malformed reports a value that cannot be understood, which silences the rules that would read it.
func (n *node) malformed(severity manifest.Severity, rule, format string, args ...any) {
	n.mark(true)
	if rule == ruleEnum {
		n.add(severity, rule, format, args...)
	} else {
		n.record(severity, rule, format, args...)
	}
}

// add reports what the server finds when it validates an object. That only warns where the server does not look.
func (n *node) add(severity manifest.Severity, rule, format string, args ...any) {
	if n.unread || n.leftToController() {
		severity = manifest.Warning
	}
	n.record(severity, rule, format, args...)
}

// record reports with the given severity, wherever the value stands. It is for what keeps the server from decoding.
func (n *node) record(severity manifest.Severity, rule, format string, args ...any) {
	n.remarks = append(n.remarks, remark{severity, rule, fmt.Sprintf(format, args...), n.writtenPath()})
}

// writtenPath is where the field stands in the source, before normalising moved a Secret's stringData to data.
func (n *node) writtenPath() fieldpath.Path {
	path := n.path()
	if n.obj.IsSecret() && len(path) > 0 && path[0] == "data" {
		plain := slices.Concat(fieldpath.Path{"stringData"}, path[1:])
		if body := n.obj.Body(); !body.Get(plain...).Unset() && (len(path) > 1 || body.Get("data").Unset()) {
			return plain
		}
	}
	return path
}

func (n *node) mark(malformed bool) { n.markPath(n.path(), malformed) }

func (r *Report) markPath(path fieldpath.Path, malformed bool) {
	if r.reported == nil {
		r.reported = map[string]bool{}
	}
	r.reported[path.String()] = malformed
}

// explained reports whether there is a finding here already, a missing or malformed value above, or a malformed
// one directly below.
func (n *node) explained() bool {
	if len(n.reported) == 0 {
		return false
	}
	if _, ok := n.reported[n.path().String()]; ok {
		return true
	}
	malformed := func(n *node) bool { return n.reported[n.path().String()] }
	for above := n.parent; above != nil; above = above.parent {
		if isMalformed, ok := n.reported[above.path().String()]; isMalformed || ok && above.empty() {
			return true
		}
	}
	for key := range n.fields() {
		if malformed(n.at(key)) {
			return true
		}
	}
	return false
}
