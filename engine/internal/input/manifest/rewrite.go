package manifest

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
)

// rewrite edits the object's tree and has the library write it, which keeps comments, order and quoting but not the
// spacing. With expand it spells out every alias and merge. It returns nil if it fails; the caller checks the result.
func (src *origin) rewrite(before, after object.JSON, expand bool) []byte {
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{src.node}}
	if src.node == nil {
		document, _ = parseTree(src.text) // it has parsed before
	}
	r := rewriter{expand: expand, intact: map[*yaml.Node]bool{}}
	document.Content[0] = r.node(root(document), before, after, false)

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if encoder.Encode(document) != nil || encoder.Close() != nil {
		return nil
	}
	return out.Bytes()
}

type rewriter struct {
	expand bool
	intact map[*yaml.Node]bool // anchored nodes that were written unchanged, so that their aliases may stay
}

// node returns a copy of node, which holds before, that holds after. A repeat is one reached through an alias.
func (r *rewriter) node(node *yaml.Node, before, after object.JSON, repeat bool) *yaml.Node {
	same := object.Equal(before, after)
	result := *node
	if node.Kind == yaml.AliasNode {
		if same && r.intact[node.Alias] {
			return &result
		}
		return withComments(r.node(node.Alias, before, after, true), node)
	}
	switch {
	case before.Type() == object.Mapping && after.Type() == object.Mapping:
		result.Content = r.members(node, before, after, repeat)
	case before.Type() == object.Array && after.Type() == object.Array:
		result.Content = r.elements(node, before, after, repeat)
	case !same || r.expand && node.Style&yaml.FoldedStyle != 0: // the library can misplace the breaks of folded text
		result = *withComments(newNode(after, node.Style), node)
	case after.Type() == object.Null && node.Value == "" && r.expand:
		result.Value = "null"
	}
	if !before.Filled() && after.Filled() {
		result.Style &^= yaml.FlowStyle
	} else if after.Type() >= object.Array && !after.Filled() {
		result.Style |= yaml.FlowStyle
	}
	result.Anchor = ""
	if same && !repeat && !r.expand && node.Anchor != "" {
		result.Anchor, r.intact[node] = node.Anchor, true
	}
	if repeat {
		withComments(&result, &yaml.Node{})
	}
	return &result
}

func (r *rewriter) members(node *yaml.Node, before, after object.JSON, repeat bool) (content []*yaml.Node) {
	entries := map[string]entry{}
	for _, e := range entriesOf(node) {
		entries[e.name] = e
	}
	pairs := object.PairMembers(before, after)
	merge, mergeStays := r.merge(node, entries, pairs)
	var orphans string // the comments above removed entries
	for _, pair := range pairs {
		e, exists := entries[pair.Key.Text()]
		switch {
		case pair.After == nil:
			if exists && e.merge == nil && e.key.HeadComment != "" {
				orphans += e.key.HeadComment + "\n"
			}
		case !exists:
			content = append(content, newNode(pair.Key, 0), newNode(pair.After, 0))
		case e.merge == nil || !mergeStays || !object.Equal(pair.Before, pair.After):
			repeats := repeat || e.merge != nil
			key := r.node(e.key, pair.Key, pair.Key, repeats)
			key.HeadComment, orphans = orphans+key.HeadComment, ""
			value := r.node(e.value, pair.Before, pair.After, repeats)
			placeComment(key, value)
			content = append(content, key, value)
		}
	}
	return append(merge, content...)
}

// placeComment hangs the comment of an entry's first line where the library writes it correctly: on the key above a
// block, and otherwise on the value.
func placeComment(key, value *yaml.Node) {
	comment := strings.TrimSpace(key.LineComment + " " + value.LineComment)
	key.LineComment, value.LineComment = "", comment
	if len(value.Content) > 0 && value.Style&yaml.FlowStyle == 0 {
		key.LineComment, value.LineComment = comment, ""
	}
}

// merge returns the mapping's "<<: *alias" if that can stay: its anchor has, and nothing that it brings is removed.
func (r *rewriter) merge(node *yaml.Node, entries map[string]entry, pairs []object.Pair) ([]*yaml.Node, bool) {
	if len(node.Content) < 2 || !isMergeKey(node.Content[0]) || !r.intact[node.Content[1].Alias] {
		return nil, false
	}
	if slices.ContainsFunc(pairs, func(pair object.Pair) bool {
		merge := entries[pair.Key.Text()].merge
		return pair.After == nil || merge != nil && merge != node.Content[0]
	}) {
		return nil, false
	}
	key := *node.Content[0]
	key.Tag = "" // or the library spells it out
	return []*yaml.Node{&key, node.Content[1]}, true
}

func (r *rewriter) elements(node *yaml.Node, before, after object.JSON, repeat bool) (content []*yaml.Node) {
	old := node.Content
	for _, pair := range object.PairElements(before, after) {
		if pair.Before == nil {
			content = append(content, newNode(pair.After, 0))
			continue
		}
		if pair.After != nil {
			content = append(content, r.node(old[0], pair.Before, pair.After, repeat))
		}
		old = old[1:]
	}
	return content
}

func withComments(node, from *yaml.Node) *yaml.Node {
	node.HeadComment, node.LineComment, node.FootComment = from.HeadComment, from.LineComment, from.FootComment
	return node
}

// newNode builds a tree for a value. A string is quoted as the given style has it, or as it needs.
func newNode(value object.JSON, style yaml.Style) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value.Type() {
	case object.Mapping, object.Array:
		node.Kind = yaml.MappingNode
		if value.Type() == object.Array {
			node.Kind = yaml.SequenceNode
		}
		for _, child := range children(value) {
			if child.Key != nil {
				node.Content = append(node.Content, newNode(child.Key, 0))
			}
			node.Content = append(node.Content, newNode(child.Value, 0))
		}
	case object.String:
		node.Value, node.Style = value.Text(), style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle)
		if node.Style == 0 {
			node.Style = map[byte]yaml.Style{
				'|': yaml.LiteralStyle, '"': yaml.DoubleQuotedStyle, '\'': yaml.SingleQuotedStyle,
			}[appendValue(nil, value, 0, true, stylePlain)[1]]
		}
	default:
		node.Value = string(appendInline(nil, value, stylePlain, false))
	}
	return node
}
