package lint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// report gathers the findings on one object.
type report struct {
	*Checker
	obj     *manifest.Object
	id      object.ID
	remarks []remark
	// reported holds the paths that have a finding. It is true for those whose value could not be understood.
	reported map[string]bool
}

// remark is a finding that has not been looked up in the source yet.
type remark struct {
	severity      manifest.Severity
	rule, message string
	path          fieldpath.Path
}

// node is a place in an object. It need not exist, and reading a value as the wrong type gives the zero value, so
// rules can state what they want without checking the way there.
type node struct {
	*report
	value  any
	parent *node
	key    string
	index  int // -1 unless the parent is a list
	// described is the type of a struct that is being walked.
	described *schema.Type
}

func (n *node) child(key string, value any) *node {
	return &node{report: n.report, value: value, parent: n, key: key, index: -1}
}

func (n *node) item(index int, value any) *node {
	return &node{report: n.report, value: value, parent: n, index: index}
}

func (n *node) at(keys ...string) *node {
	for _, key := range keys {
		n = n.child(key, n.fields()[key])
	}
	return n
}

func (n *node) fields() map[string]any {
	fields, _ := n.value.(map[string]any)
	return fields
}

// entries returns a map's values in the order of their keys.
func (n *node) entries() []*node {
	var entries []*node
	for _, key := range slices.Sorted(maps.Keys(n.fields())) {
		entries = append(entries, n.at(key))
	}
	return entries
}

func (n *node) items() []*node {
	values, _ := n.value.([]any)
	items := make([]*node, len(values))
	for i, value := range values {
		items[i] = n.item(i, value)
	}
	return items
}

// pluck returns the same field of each item of a list.
func (n *node) pluck(keys ...string) []*node {
	items := n.items()
	for i, item := range items {
		items[i] = item.at(keys...)
	}
	return items
}

func (n *node) set() bool { return n.value != nil }

func (n *node) str() string {
	text, _ := n.value.(string)
	return text
}

func (n *node) int() int64 {
	number, _ := n.value.(int64)
	return number
}

func (n *node) isTrue() bool { return n.value == true }

// empty reports whether the value is missing, or is what the server cannot tell from missing in most fields.
func (n *node) empty() bool {
	switch value := n.value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	default:
		return value == nil || value == "" || value == int64(0) || value == false
	}
}

func (n *node) quantity() (resource.Quantity, bool) {
	if !n.set() {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(strings.TrimSpace(n.text()))
	return quantity, err == nil
}

// text is a scalar as JSON has it, without quotes.
func (n *node) text() string {
	switch value := n.value.(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}

// String shows the value in a message: briefly, and not at all if it may be secret.
func (n *node) String() string {
	switch value := n.value.(type) {
	case nil:
		return "an empty value"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		if !n.secret() {
			return quote(value)
		}
	default:
		if !n.secret() {
			return n.text()
		}
	}
	return "the value"
}

func (n *node) secret() bool {
	if n.id.Group != "" || n.id.Kind != "Secret" {
		return false
	}
	path := n.path()
	return len(path) == 0 || path[0] != "metadata" && path[0] != "type"
}

// quote leaves a long text out rather than cut it, since a part of a Secret's value would escape masking.
func quote(text string) string {
	if len(text) > 100 {
		return fmt.Sprintf("a text of %d bytes", len(text))
	}
	return strconv.Quote(text)
}

func (n *node) path() fieldpath.Path {
	switch {
	case n.parent == nil:
		return nil
	case n.index >= 0:
		return append(n.parent.path(), n.index)
	default:
		return append(n.parent.path(), n.key)
	}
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
	n.add(severity, rule, format, args...)
}

func (n *node) add(severity manifest.Severity, rule, format string, args ...any) {
	if n.leftToController(rule) {
		severity = manifest.Warning
	}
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

func (r *report) markPath(path fieldpath.Path, malformed bool) {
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
	return slices.ContainsFunc(n.entries(), malformed)
}

// detached returns a node for reading a value that nothing is reported on.
func detached(value any) *node { return &node{value: value, index: -1} }
