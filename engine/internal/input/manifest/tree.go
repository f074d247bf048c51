package manifest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

var errSecondDocument = errors.New("text follows the end of the document")

// parseTree parses one document with the YAML library, whose tree gives structure, positions and comments, but never
// a value's type. The document is nil if it is empty.
func parseTree(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// kubectl never looks past the first document, and so drops the rest without a word.
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return &document, errors.Join(errSecondDocument, err)
	}
	if bytes.Contains(text, []byte("! ")) || bytes.Contains(text, []byte(" !\n")) {
		var lines [][]rune
		for line := range bytes.Lines(text) {
			lines = append(lines, bytes.Runes(line))
		}
		restoreBareTags(&document, lines)
	}
	return &document, nil
}

// restoreBareTags marks the scalars written as "! test -f x". The library forgets that tag.
func restoreBareTags(node *yaml.Node, lines [][]rune) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && node.Line <= len(lines) {
		if line := lines[node.Line-1]; node.Column <= len(line) && line[node.Column-1] == '!' {
			node.Tag, node.Style = "!", yaml.TaggedStyle
		}
	}
	for _, child := range node.Content {
		restoreBareTags(child, lines)
	}
}

func root(document *yaml.Node) *yaml.Node {
	if document == nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// remark is a finding about a node.
type remark struct {
	rule    string
	node    *yaml.Node
	path    fieldpath.Path
	message string
}

// converter turns a tree into the JSON that kubectl would make of it.
type converter struct {
	// source is nil where the tree has been converted before. lines are those of its text, once they are needed.
	source   *origin
	lines    [][]byte
	out      []byte
	path     fieldpath.Path
	warnings []remark
	// budget bounds the bytes written plus the entries merged, which aliases can multiply without end.
	budget  int
	aliases []*yaml.Node // those being expanded
}

func (c *converter) fail(rule string, node *yaml.Node, message string) *remark {
	return &remark{rule: rule, node: node, message: message}
}

// warn reports a node once, where it is written, however many aliases repeat it.
func (c *converter) warn(rule string, node *yaml.Node, path fieldpath.Path, format string, args ...any) {
	if len(c.aliases) == 0 {
		c.warnings = append(c.warnings, remark{rule, node, slices.Clone(path), fmt.Sprintf(format, args...)})
	}
}

func (c *converter) value(node *yaml.Node) *remark {
	if len(c.path) > object.MaxDepth {
		return c.fail(RuleLimit, node, fmt.Sprintf("values nest deeper than %d levels", object.MaxDepth))
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.expand(node, c.value)
	case yaml.MappingNode:
		return c.mapping(node)
	case yaml.SequenceNode:
		return c.sequence(node)
	default:
		return c.scalar(node)
	}
}

func (c *converter) expand(alias *yaml.Node, visit func(*yaml.Node) *remark) *remark {
	if slices.ContainsFunc(c.aliases, func(outer *yaml.Node) bool { return outer.Alias == alias.Alias }) {
		return c.fail(RuleSyntax, alias, "this alias stands inside the value that it refers to")
	}
	c.aliases = append(c.aliases, alias)
	defer func() { c.aliases = c.aliases[:len(c.aliases)-1] }()
	c.budget--
	if len(c.out) > c.budget || len(c.aliases) > object.MaxDepth {
		return c.fail(RuleLimit, c.aliases[0], aliasesTooLarge)
	}
	return visit(alias.Alias)
}

func (c *converter) scalar(node *yaml.Node) *remark {
	if lost := c.swallowed(node); lost != nil {
		return lost
	}
	value, err := scalarValue(node)
	if err == nil {
		c.out, err = appendScalar(c.out, value)
	}
	if err != nil {
		return c.fail(RuleSyntax, node, err.Error())
	}
	if node.Style == 0 && wordBoolean([]byte(node.Value), value) {
		c.warn(RuleAmbiguousBoolean, node, c.path, "unquoted %s is read as the boolean %v; write %[2]v, or put it in quotes", node.Value, value)
	}
	return nil
}

func (c *converter) sequence(node *yaml.Node) *remark {
	c.out = append(c.out, '[')
	for i, element := range node.Content {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.child(i, element); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

func (c *converter) mapping(node *yaml.Node) *remark {
	var m members
	if err := c.collect(&m, node, nil); err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for i, e := range m.entries {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.out = append(object.AppendString(c.out, e.name), ':')
		value := e.value
		if e.via != nil {
			// A merged value repeats text as an alias does, and is held to the same limits.
			value = &yaml.Node{Kind: yaml.AliasNode, Alias: value, Line: e.via.Line, Column: e.via.Column}
		}
		if err := c.child(e.name, value); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func (c *converter) child(step any, node *yaml.Node) *remark {
	c.path = append(c.path, step)
	defer func() { c.path = c.path[:len(c.path)-1] }()
	return c.value(node)
}

// entry is a member of a mapping, once repeats and merges are settled.
type entry struct {
	name       string
	key, value *yaml.Node
	merge      *yaml.Node // the "<<" that brought it
	via        *yaml.Node // the alias under that key
}

type members struct {
	entries []entry
	index   map[string]int
}

// put adds e, or lets it take the place of an earlier entry, which it returns.
func (m *members) put(e entry) (replaced entry, ok bool) {
	if at, ok := m.index[e.name]; ok {
		replaced, m.entries[at] = m.entries[at], e
		return replaced, true
	}
	if m.index == nil {
		m.index = map[string]int{}
	}
	m.index[e.name] = len(m.entries)
	m.entries = append(m.entries, e)
	return entry{}, false
}

// entriesOf returns the members of a mapping that has been converted before.
func entriesOf(node *yaml.Node) []entry {
	var m members
	if c := (converter{budget: math.MaxInt}); node.Kind != yaml.MappingNode || c.collect(&m, node, nil) != nil {
		return nil
	}
	return m.entries
}

func isMergeKey(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value == "<<" && key.Tag == "!!merge"
}

// collect adds a mapping's members to m. As in kubectl, and unlike in the YAML specification, whatever comes later
// wins, a merge included.
func (c *converter) collect(m *members, node, merge *yaml.Node) *remark {
	var via *yaml.Node
	if merge != nil && len(c.aliases) > 0 {
		via = c.aliases[len(c.aliases)-1]
		c.budget -= len(node.Content)
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if isMergeKey(key) {
			if merge != nil {
				key = merge
			}
			if err := c.merge(m, value, key); err != nil {
				return err
			}
			continue
		}
		name, err := c.key(key)
		if err != nil {
			return err
		}
		earlier, repeated := m.put(entry{name, key, value, merge, via})
		switch {
		case !repeated || earlier.merge != nil:
		case merge == nil:
			if err := c.repeatedKey(earlier, entry{name: name, key: key, value: value}); err != nil {
				return err
			}
		case len(c.aliases) == 0 || len(c.aliases) == 1 && via != nil && c.aliases[0].Line >= merge.Line:
			c.warnings = append(c.warnings, remark{RuleMergeOverride, earlier.key, append(slices.Clone(c.path), name),
				`the "<<" further down overwrites this value; move the merge above it`})
		}
	}
	return nil
}

const duplicateKey = "this key is repeated, and only its last value counts; remove one"

func (c *converter) merge(m *members, value, key *yaml.Node) *remark {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	collect := func(source *yaml.Node) *remark { return c.collect(m, source, key) }
	for _, source := range slices.Backward(sources) {
		var err *remark
		switch {
		case dealias(source).Kind != yaml.MappingNode:
			err = c.fail(RuleSyntax, source, `"<<" takes a mapping or a list of mappings`)
		case source.Kind == yaml.AliasNode:
			err = c.expand(source, collect)
		default:
			err = collect(source)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) key(node *yaml.Node) (string, *remark) {
	scalar := dealias(node)
	if scalar.Kind != yaml.ScalarNode {
		return "", c.fail(RuleSyntax, node, "a key cannot be a mapping or a list; if this is a {{ template }}, render it first or put it in quotes")
	}
	value, err := scalarValue(scalar)
	if err != nil {
		return "", c.fail(RuleSyntax, node, err.Error())
	}
	name, err := keyName(value)
	if err != nil {
		return "", c.fail(RuleSyntax, node, err.Error())
	}
	if scalar != node {
		c.budget -= len(name)
		if len(c.out) > c.budget {
			return "", c.expand(node, c.value)
		}
	}
	if scalar.Style == 0 && name != scalar.Value {
		c.warn(RuleAmbiguousKey, node, append(c.path, name), "the unquoted key %s is read as %q; put it in quotes", scalar.Value, name)
	}
	return name, nil
}

func scalarValue(node *yaml.Node) (any, error) {
	if node.Style&yaml.TaggedStyle != 0 {
		return taggedValue(node)
	}
	if node.Style == 0 {
		if value, typed := resolve([]byte(node.Value)); typed {
			return value, nil
		}
	}
	return node.Value, nil
}

func taggedValue(node *yaml.Node) (any, error) {
	value, typed := resolve([]byte(node.Value))
	tag := "!!null"
	switch n := value.(type) {
	case bool:
		tag = "!!bool"
	case float64:
		tag = "!!float"
	case uint64:
		tag = "!!int"
	case int64:
		tag = "!!int"
		if node.Tag == "!!float" {
			return float64(n), nil
		}
	}
	switch node.Tag {
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(node.Value)
		if err != nil {
			return nil, errors.New("this !!binary value is not base64")
		}
		return string(data), nil
	case "!!null", "!!bool", "!!int", "!!float":
		if !typed || tag != node.Tag {
			return nil, fmt.Errorf("this value does not fit its tag %s", node.Tag)
		}
		return value, nil
	}
	return node.Value, nil
}
