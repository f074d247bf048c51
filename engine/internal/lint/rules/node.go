package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// node is a place in an object. It need not exist, and reading a value as the wrong type gives the zero value, so
// rules can state what they want without checking the way there.
type node struct {
	*Report
	value  any
	parent *node
	key    string
	index  int // -1 unless the parent is a list
	// described is the type of a struct that is being walked.
	described *schema.Type
}

func (n *node) child(key string, value any) *node {
	return n.place(node{Report: n.Report, value: value, parent: n, key: key, index: -1})
}

func (n *node) item(index int, value any) *node {
	return n.place(node{Report: n.Report, value: value, parent: n, index: index})
}

// nodeBlock is room for the nodes of one object. Rules make hundreds, and allocating each was much of lint's time.
type nodeBlock [512]node

var nodeBlocks = sync.Pool{New: func() any { return new(nodeBlock) }}

// place stores a node in the report's block while that has room. A detached node has no report.
func (r *Report) place(n node) *node {
	var slot *node
	if r != nil && r.used < len(r.block) {
		slot = &r.block[r.used]
		r.used++
	} else {
		slot = new(node)
	}
	*slot = n
	return slot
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

// detached returns a node for reading a value that nothing is reported on.
func detached(value any) *node { return &node{value: value, index: -1} }
