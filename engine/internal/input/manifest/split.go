package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kx-engine/kx/internal/object"
)

// cursor keeps the line and column of an offset that only moves forward.
type cursor struct {
	text                 []byte
	offset, line, indent int
}

func (c *cursor) advance(offset int) {
	passed := c.text[c.offset:offset]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		c.line, c.indent = c.line+bytes.Count(passed, []byte("\n")), 0
		passed = passed[last+1:]
	}
	c.offset, c.indent = offset, c.indent+utf8.RuneCount(passed)
}

func (f File) position(at cursor) Position {
	if f.Generated {
		return Position{File: f.Name}
	}
	return Position{File: f.Name, Line: at.line, Column: at.indent + 1}
}

func (f File) origin(text []byte, at cursor, isJSON bool) *origin {
	return &origin{position: f.position(at), source: f.Source, text: text, line: at.line, indent: at.indent, isJSON: isJSON, keysAreNames: f.KeysAreNames, anyLength: f.AnyLength}
}

// documents splits a file, leaving the parsing of YAML to be done in parallel.
func (f File) documents(data []byte) ([]*Document, Findings) {
	text, findings := f.Text(data)
	if findings != nil {
		return nil, findings
	}
	at := cursor{text: text, line: 1}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return f.splitJSON(at)
	}
	return f.splitYAML(at)
}

// splitJSON reads a stream of JSON values. As in kubectl, the stream may turn out to be YAML until two have been read.
func (f File) splitJSON(at cursor) (documents []*Document, _ Findings) {
	for parser := (object.Parser{Data: at.text}); parser.More(); {
		start, rest := parser.Offset, at
		value, err := parser.Next()
		if err != nil {
			return f.afterBadJSON(documents, rest, err)
		}
		at.advance(start)
		document := &Document{Value: value, origin: f.origin(at.text[start:parser.Offset], at, true)}
		for _, offset := range parser.Repeats {
			at.advance(offset)
			finding := Finding{Rule: RuleDuplicateKey, Severity: Warning, Message: duplicateKey, Position: f.position(at)}
			document.warnings = append(document.warnings, warning{Finding: finding})
		}
		parser.Repeats = nil
		at.advance(parser.Offset)
		documents = append(documents, document)
	}
	return documents, nil
}

func (f File) afterBadJSON(documents []*Document, rest cursor, err *object.SyntaxError) ([]*Document, Findings) {
	if len(documents) <= 1 && !err.TooDeep {
		more, findings := f.splitYAML(rest)
		compact := bytes.Join(bytes.Fields(rest.text[rest.offset:min(rest.offset+256, len(rest.text))]), nil)
		meantAsJSON := bytes.HasPrefix(compact, []byte(`{"`)) || bytes.HasPrefix(compact, []byte(`{/`))
		if !meantAsJSON || len(more) > 0 && parses(more[0].origin.text) {
			return append(documents, more...), findings
		}
	}
	rest.advance(min(err.Offset, len(rest.text)-1))
	rule := RuleSyntax
	if err.TooDeep {
		rule = RuleLimit
	}
	return documents, Findings{f.position(rest).Errorf(rule, "invalid JSON: %s", err.Reason)}
}

func parses(text []byte) bool {
	if tooManyEntries(text) {
		return false
	}
	_, err := parseTree(text)
	return err == nil
}

// splitYAML cuts at each line that starts with "---", as kubectl does.
func (f File) splitYAML(at cursor) (documents []*Document, findings Findings) {
	text, whole := at.text, at
	var preamble []byte
	add := func(end int) {
		if bytes.HasPrefix(text[at.offset:end], []byte(byteOrderMark)) {
			at.offset += len(byteOrderMark)
		}
		if comments, empty := onlyComments(text[at.offset:end]); empty {
			preamble = append(preamble, comments...)
			return
		}
		src := f.origin(text[at.offset:end], at, false)
		src.preamble, preamble = preamble, nil
		documents = append(documents, &Document{origin: src, size: len(src.text)})
	}
	for start := at.offset; start < len(text); {
		end := start + bytes.IndexByte(text[start:], '\n') + 1
		// Files that were joined with cat keep their byte order marks.
		rest, separates := bytes.CutPrefix(bytes.TrimPrefix(text[start:end], []byte(byteOrderMark)), []byte("---"))
		if separates {
			add(start)
			at.advance(start)
			rest = bytes.TrimLeft(rest, " \t")
			if hasContent(rest) {
				findings = append(findings, f.position(at).Errorf(RuleSyntax, `only a comment may follow "---" on its line; move the rest to the next`))
			}
			if rest[0] == '#' {
				at.advance(end - len(rest))
			} else {
				at.advance(end)
			}
		}
		start = end
	}
	add(len(text))
	if f.SharedAnchors {
		f.shareAnchors(documents, whole)
	}
	return documents, findings
}

// onlyComments reports whether a document is empty but for comments, which it returns, and a "%YAML" line, which
// belongs to the next one.
func onlyComments(text []byte) (comments []byte, empty bool) {
	for line := range bytes.Lines(text) {
		if hasContent(line) && !bytes.HasPrefix(line, []byte("%YAML ")) && string(line) != "...\n" {
			return nil, false
		}
	}
	for line := range bytes.Lines(text) {
		if trimmed := bytes.TrimLeft(line, " \t"); trimmed[0] == '#' || trimmed[0] == '\n' && comments != nil {
			comments = append(comments, trimmed...)
		}
	}
	// A rare line break, such as U+2028, would end a comment early. The library decides about those.
	return comments, comments == nil || ordinaryText(comments)
}

// shareAnchors gives each document that cannot be parsed alone its tree from a parse of the whole stream.
func (f File) shareAnchors(documents []*Document, whole cursor) {
	text := whole.text[whole.offset:]
	if !bytes.Contains(text, []byte(" &")) || slices.ContainsFunc(documents, func(d *Document) bool { return tooManyEntries(d.origin.text) }) {
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) > 0 {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return // the end, or an error that its document will report
		}
		top := root(&document)
		if top.Kind != yaml.MappingNode {
			continue
		}
		for len(documents) > 1 && documents[1].origin.line < whole.line+top.Line {
			documents = documents[1:]
		}
		if !parses(documents[0].origin.text) {
			documents[0].origin = f.origin(text, whole, false)
			documents[0].origin.node = top
		}
		documents = documents[1:]
	}
}
