package manifest

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// origin is the text that an object was read from. No tree is kept: few objects are ever asked for a position.
type origin struct {
	position Position
	source   string

	text   []byte // nil for an object that a step created
	line   int    // of the text's first byte
	indent int    // columns before that byte
	isJSON bool
	// keysAreNames and anyLength are the file's settings.
	keysAreNames, anyLength bool
	// preamble has the documents just before this one that hold only comments, such as a licence.
	preamble []byte
	// node is the object's mapping where it cannot be parsed again by itself, as with an item of a List.
	node *yaml.Node

	// A large document keeps its outline, as do settings, since they may be asked for many positions.
	isSettings bool
	once       sync.Once
	kept       *outline
	// marks has the line and column at regular distances in a long text, so that no position is counted from its start.
	marksOnce sync.Once
	marks     []cursor
}

// outline is a parsed document: the scanner's spans, or else the library's tree. JSON needs neither.
type outline struct {
	spans []span
	tree  *yaml.Node
	// children has the parts of each span that was looked into, by key or index.
	children parallel.Memo[int, map[any]spanned]
	// entries has the members of each mapping of the tree that was looked into.
	entries parallel.Memo[*yaml.Node, map[string]entry]
}

const largeDocument = 32 << 10

// generated reports whether the text's lines are not those of any file.
func (src *origin) generated() bool { return src.position.Line == 0 }

// Locate returns where the field at path stands in the source, or else its nearest parent. If a step added, changed
// or removed the field, it also names the last one that did.
func (o *Object) Locate(path fieldpath.Path) (position Position, step string) {
	for ; o.previous != nil; o = o.previous {
		var touched bool
		path, touched = trace(path, o.previous.body, o.body)
		if touched && step == "" {
			step = o.step
		}
	}
	if step == "" {
		step = o.step
	}
	return o.origin.locate(o.body, path), step
}

// trace translates a path in after to one in before, where indexes may differ, and reports whether the field itself
// changed. The path of a new element ends at its list.
func trace(path fieldpath.Path, before, after object.JSON) (_ fieldpath.Path, touched bool) {
	path = slices.Clone(path)
	for i, step := range path {
		if bytes.Equal(before, after) {
			return path, false
		}
		if index, ok := step.(int); ok && after.Get(index) != nil {
			old := formerIndex(before, after, index)
			if old < 0 {
				return path[:i], true
			}
			path[i] = old
		}
		before, after = before.Get(path[i]), after.Get(step)
	}
	return path, before.Type() != after.Type() || after.Type() < object.Array && !bytes.Equal(before, after)
}

func formerIndex(before, after object.JSON, index int) int {
	oldIndex, newIndex := -1, -1
	for _, pair := range object.PairElements(before, after) {
		if pair.Before != nil {
			oldIndex++
		}
		if pair.After != nil {
			newIndex++
		}
		if newIndex == index && pair.Before != nil {
			return oldIndex
		} else if newIndex == index {
			break
		}
	}
	return -1
}

func (src *origin) locate(body object.JSON, path fieldpath.Path) Position {
	if len(path) == 0 || src.text == nil || src.generated() {
		return src.position
	}
	parsed := src.outline()
	if src.isJSON {
		return src.at(parsed.locateInJSON(src.text, path))
	}
	if parsed.spans != nil {
		return src.at(parsed.locateInSpans(body, path))
	}
	if node := parsed.locateInTree(path); node != nil {
		return src.atNode(node)
	}
	return src.position
}

func (src *origin) outline() *outline {
	parse := func() *outline {
		if src.isJSON {
			return &outline{}
		}
		if src.node == nil {
			s := newScanner(src.text, true)
			defer s.release()
			if s.document() {
				return &outline{spans: slices.Clone(s.spans)}
			}
		}
		return &outline{tree: src.tree()}
	}
	if len(src.text) < largeDocument && !src.isSettings {
		return parse()
	}
	src.once.Do(func() { src.kept = parse() })
	return src.kept
}

// tree returns the object's mapping, which the caller must not change.
func (src *origin) tree() *yaml.Node {
	if src.node != nil {
		return src.node
	}
	document, _ := src.parse() // it has parsed before
	return root(document)
}

// at turns an offset in the text into a position.
func (src *origin) at(offset int) Position {
	from := cursor{text: src.text, line: 1}
	if offset > 4*markDistance {
		src.marksOnce.Do(func() {
			at := from
			for next := markDistance; next < len(src.text); next += markDistance {
				at.advance(startOfRune(src.text, next))
				src.marks = append(src.marks, at)
			}
		})
		from = src.marks[min(offset/markDistance, len(src.marks))-1]
	}
	from.advance(offset)
	return src.within(from.line, from.indent+1)
}

const markDistance = 1 << 10

func startOfRune(text []byte, offset int) int {
	for !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

func (src *origin) atNode(node *yaml.Node) Position { return src.within(node.Line, node.Column) }

// within turns a line and column of the text into those of the file.
func (src *origin) within(line, column int) Position {
	if src.generated() {
		return src.position
	}
	if line == 1 {
		column += src.indent
	}
	return Position{File: src.position.File, Line: src.line + line - 1, Column: column}
}

// locateInJSON returns the offset of the key or element at path, or of the nearest one above it.
func (o *outline) locateInJSON(text object.JSON, path fieldpath.Path) int {
	parent := spanned{value: text}
	for _, step := range path {
		child, found := o.children.Get(text.Offset(parent.value), func() map[any]spanned {
			children := map[any]spanned{}
			for key, member := range parent.value.Members() {
				children[key.Text()] = spanned{member, text.Offset(key)}
			}
			for i, element := range parent.value.Elements() {
				children[i] = spanned{element, text.Offset(element)}
			}
			return children
		})[step]
		if !found {
			break
		}
		parent = child
	}
	return parent.at
}

// locateInTree returns the key or element at path, or the nearest one above it.
func (o *outline) locateInTree(path fieldpath.Path) (found *yaml.Node) {
	node := o.tree
	for _, step := range path {
		if node == nil {
			break
		}
		parent := dealias(node)
		node = nil
		switch step := step.(type) {
		case int:
			if parent.Kind == yaml.SequenceNode && step >= 0 && step < len(parent.Content) {
				found, node = parent.Content[step], parent.Content[step]
			}
		case string:
			if e, ok := o.entries.Get(parent, func() map[string]entry { return entriesByName(parent) })[step]; ok {
				found, node = e.key, e.value
			}
		}
	}
	return found
}

func entriesByName(mapping *yaml.Node) map[string]entry {
	byName := map[string]entry{}
	for _, e := range entriesOf(mapping) {
		byName[e.name] = e
	}
	return byName
}

// spanned is a value with the index of its span or, in JSON, with its offset.
type spanned struct {
	value object.JSON
	at    int
}

// locateInSpans walks the spans beside the JSON that was scanned with them.
func (o *outline) locateInSpans(value object.JSON, path fieldpath.Path) (offset int) {
	parent, offset := spanned{value, 0}, o.spans[0].start
	for _, step := range path {
		child, found := o.childrenOf(parent)[step]
		if !found {
			break
		}
		parent, offset = child, o.spans[child.at].start
		if _, isKey := step.(string); isKey {
			offset = o.spans[child.at].entry
		}
	}
	return offset
}

func (o *outline) childrenOf(parent spanned) map[any]spanned {
	return o.children.Get(parent.at, func() map[any]spanned {
		children, at := map[any]spanned{}, parent.at+1
		for key, member := range parent.value.Members() {
			children[key.Text()], at = spanned{member, at}, o.spans[at].next
		}
		for i, element := range parent.value.Elements() {
			children[i], at = spanned{element, at}, o.spans[at].next
		}
		return children
	})
}
