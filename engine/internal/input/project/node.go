package project

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// reader collects every mistake in a file, so that one run shows them all.
type reader struct {
	*loading
	*parsedFile
	setting
	document  *manifest.Document
	file, dir string
	vars      map[string]variable
	// reachable has the variables that this file and those that it includes declare.
	reachable map[string]bool
	// sourceNames has the names of this file's own sources.
	sourceNames map[string]bool
	// verbatim marks a file of variables, in which "${" means nothing.
	verbatim bool
	// lacking, if set, collects the variables that have no value, which are otherwise errors.
	lacking *[]string
	// readAsText has the paths of the numbers and booleans that were taken as they are written.
	readAsText []string
}

// node is one value in the file. Reading it as the wrong type records an error and gives a zero value.
type node struct {
	*reader
	path  fieldpath.Path
	value object.JSON
}

func (n node) position(below ...any) manifest.Position {
	return n.document.Locate(slices.Concat(n.path, below))
}

func (n node) errorf(format string, args ...any) {
	finding := n.position().Errorf(Rule, format, args...)
	finding.Path = n.path.String()
	if !slices.Contains(n.errors, finding) {
		n.errors = append(n.errors, finding)
	}
}

func (n node) warnf(format string, args ...any) {
	finding := n.position().Errorf(RuleVariableType, format, args...)
	finding.Path, finding.Severity = n.path.String(), manifest.Warning
	if !slices.Contains(n.warnings, finding) {
		n.warnings = append(n.warnings, finding)
	}
}

func (n node) child(step any) node {
	return node{n.reader, append(slices.Clip(n.path), step), n.index.Get(n.value, step)}
}

func (n node) expect(kind object.Type) {
	if !n.value.Unset() && n.value.Type() != kind {
		n.errorf("expected %s, not %s", kind, n.value.Type())
	}
}

// keys returns the keys of a mapping.
func (n node) keys() (keys []string) {
	n.expect(object.Mapping)
	for key := range n.value.Members() {
		keys = append(keys, key.Text())
	}
	return keys
}

// allow checks that a mapping has only the given keys.
func (n node) allow(valid []string) {
	for _, key := range n.keys() {
		if !slices.Contains(valid, key) {
			n.child(key).errorf("unknown key %q%s", key, Suggest(key, valid))
		}
	}
}

// Suggest ends a message about an unknown word with the nearest valid one, or else with them all.
func Suggest(word string, valid []string) string {
	if match, ok := nearest.Match(word, valid); ok {
		return fmt.Sprintf("; did you mean %q?", match)
	}
	if len(valid) == 0 {
		return "; there are none"
	}
	return "; use one of " + strings.Join(valid, ", ")
}

func (n node) list() (elements []node) {
	n.expect(object.Array)
	for i := range n.value.Elements() {
		elements = append(elements, n.child(i))
	}
	return elements
}

// oneOrMany returns a list's elements, or a single value as the only one.
func (n node) oneOrMany() []node {
	if n.value.Unset() || n.value.Type() == object.Array {
		return n.list()
	}
	return []node{n}
}

// text returns a scalar as it is written, with variables filled in: where text is expected, 1.10 is not 1.1.
func (n node) text() string {
	switch n.value.Type() {
	case object.String:
		return n.substitute(n.value.Text())
	case object.Bool, object.Number:
		literal, _ := n.document.Literal(n.path)
		n.readAsText = append(n.readAsText, n.path.String())
		return literal
	default:
		n.expect(object.String)
		return ""
	}
}

func (n node) texts() (texts []string) {
	if v, whole := n.wholeVariable(); whole && v.typed.Type() == object.Array {
		for _, element := range n.typedVariable().Elements() {
			if element.Type() != object.String {
				n.errorf("expected a list of strings, and this variable holds %s", element.Type())
			}
			texts = append(texts, element.Text())
		}
		if texts == nil && (slices.Contains(n.path, any("select")) || slices.Contains(n.path, any("exclude"))) {
			return []string{} // which matches nothing, where nil would match everything
		}
		return texts
	}
	for _, element := range n.oneOrMany() {
		texts = append(texts, element.text())
	}
	return texts
}

func (n node) required() string {
	before := len(n.errors)
	text := n.text()
	if text == "" && len(n.errors) == before {
		n.errorf("this is required")
	}
	return text
}

// json returns any value, with variables filled in.
func (n node) json() object.JSON {
	switch n.value.Type() {
	case object.Mapping:
		return n.obj(node.json)
	case object.Array:
		var elements []object.JSON
		for _, element := range n.list() {
			elements = append(elements, element.json())
		}
		return object.NewArray(elements)
	case object.String:
		if typed := n.typedVariable(); typed != nil {
			return typed
		}
		return object.Quote(n.text())
	default:
		return n.value
	}
}

func (n node) obj(convert func(node) object.JSON) object.JSON {
	if v, whole := n.wholeVariable(); whole && v.typed.Type() == object.Mapping {
		return n.typedVariable()
	} else if whole && v.lacks != "" {
		n.text() // reports it
		return nil
	}
	var members []object.Member
	seen := map[string]bool{}
	for _, key := range n.keys() {
		child := n.child(key)
		key = child.substitute(key)
		if seen[key] {
			child.errorf("with its variables filled in, this key repeats %q", key)
			continue
		}
		seen[key] = true
		members = append(members, object.Member{Key: object.Quote(key), Value: convert(child)})
	}
	return object.NewObject(members)
}

// jsonText is json, but gives a scalar as a string.
func (n node) jsonText() object.JSON {
	if v, whole := n.wholeVariable(); n.value.Unset() || n.value.Type() >= object.Array || whole && !v.isScalar() {
		return n.json()
	}
	return object.Quote(n.text())
}

func (n node) boolean() bool {
	if v, whole := n.wholeVariable(); whole && v.typed.Type() == object.Bool {
		return string(v.typed) == "true"
	}
	n.expect(object.Bool)
	return string(n.value) == "true"
}

// count returns a whole number from 0 up, or nil if there is no value.
func (n node) count() *int {
	if n.value.Unset() {
		return nil
	}
	count, err := strconv.Atoi(n.text())
	if err != nil || count < 0 {
		n.errorf("expected a whole number, 0 or more")
	}
	return &count
}
