package manifest

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// This file finds YAML that is valid, and yet drops part of what its author wrote. kubectl and Helm accept it.

// Losses returns those errors in a file, for one that another library will parse.
func (f File) Losses(data []byte) Findings {
	_, findings := f.Documents(data)
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Rule != RuleSwallowedValue && f.Rule != RuleDuplicateKey })
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!merge", "!!value"}

// swallowed reports an unquoted value whose start was read as a tag or an anchor, as in "password: !Zq8". The message
// does not quote it, since it is often a password.
func (c *converter) swallowed(node *yaml.Node) *remark {
	if node.Style&^yaml.TaggedStyle != 0 {
		return nil
	}
	if node.Style == yaml.TaggedStyle && !slices.Contains(standardTags, node.Tag) {
		return c.fail(RuleSwallowedValue, node, `YAML reads a word that starts with "!" as a tag, and leaves it out of the value; put the value in quotes`)
	}
	if node.Anchor == "" {
		return nil
	}
	unusedAndEmpty := node.Value == "" && !bytes.Contains(c.source.text, []byte("*"+node.Anchor))
	// An anchor ends at a ":" or a "?", and the rest of the word becomes the value.
	cutsAWord := node.Value != "" && bytes.Contains(c.lineOf(node), []byte("&"+node.Anchor+node.Value[:1]))
	if unusedAndEmpty || cutsAWord {
		return c.fail(RuleSwallowedValue, node, `YAML reads a word that starts with "&" as an anchor, and leaves it out of the value; put the value in quotes`)
	}
	return nil
}

func (c *converter) lineOf(node *yaml.Node) []byte {
	if c.lines == nil {
		c.lines = bytes.Split(c.source.text, []byte("\n"))
	}
	return c.lines[min(node.Line, len(c.lines))-1]
}

const repeatedTopKey = `this key is repeated at the top level, so its first value would be lost; remove one, or put "---" between two objects`

// repeatLosesData reports whether a key that repeats at the top of a document is an error. In a tool's output, which the
// user cannot edit, it is one only if a whole object would be lost.
func (src *origin) repeatLosesData(key string) bool {
	return !src.generated() || key == "kind" || key == "metadata"
}

// repeatedKey judges a key that a mapping has twice.
func (c *converter) repeatedKey(earlier, later entry) *remark {
	first, second := dealias(earlier.value), dealias(later.value)
	same := first.Kind == yaml.ScalarNode && second.Kind == yaml.ScalarNode && first.Value == second.Value
	switch {
	case same || c.source == nil:
	case len(c.path) == 0 && c.source.repeatLosesData(later.name):
		return &remark{RuleDuplicateKey, later.key, fieldpath.Path{later.name}, repeatedTopKey}
	case len(c.path) == 2 && c.path[0] == "items" && later.name == "metadata":
		return c.fail(RuleDuplicateKey, later.key, `this item has two metadata keys, so an object would be lost; start the second item with "- "`)
	}
	c.warn(RuleDuplicateKey, later.key, append(c.path, later.name), duplicateKey)
	return nil
}

// repeatedTopKeyInJSON is repeatedKey for a JSON document.
func (src *origin) repeatedTopKeyInJSON() Findings {
	text, seen := object.JSON(src.text), map[string]object.JSON{}
	for key, value := range text.Members() {
		if first, repeated := seen[key.Text()]; repeated && !bytes.Equal(first, value) && src.repeatLosesData(key.Text()) {
			return Findings{src.at(text.Offset(key)).Errorf(RuleDuplicateKey, "this key is repeated at the top level, so its first value would be lost; remove one")}
		}
		seen[key.Text()] = value
	}
	return nil
}
