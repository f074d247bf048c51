package manifest

import (
	"bytes"
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"github.com/kx-engine/kx/internal/object"
)

// scanner turns everyday YAML straight into JSON, many times faster than the library builds a tree, and knows where
// each value ends, which splicing needs and the library does not tell.
//
// It gives up, by returning false, on anchors, tags, merges, repeated keys, anything else unusual and every error.
// The library then decides, so the scanner only has to be right about what it accepts.
type scanner struct {
	text   []byte // ends in a line break
	pos    int
	indent int // of the line that pos is at the start of; -1 at the end
	start  int // of the first value
	end    int // of the last value scanned
	depth  int

	out       []byte
	ambiguous bool // it met a scalar that deserves a warning
	record    bool
	spans     []span

	keys   object.Keys
	buffer []byte
}

// span is where a value stands. Spans are in the order of the JSON, each container before its content.
type span struct {
	entry      int // its key or dash
	marker     int // just past its colon or dash
	start, end int
	next       int // index of the span after this one's content
	style      style
}

type style int

const (
	stylePlain style = iota
	styleSingle
	styleDouble
	styleBlockText
	styleEmpty
	styleFlow
	styleBlock
)

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(text []byte, record bool) *scanner {
	s := scanners.Get().(*scanner)
	s.keys.Reset()
	*s = scanner{text: text, record: record, out: s.out[:0], spans: s.spans[:0], keys: s.keys, buffer: s.buffer}
	return s
}

func (s *scanner) release() {
	s.text = nil
	scanners.Put(s)
}

// document scans the whole text, which must be a mapping or empty.
func (s *scanner) document() bool {
	if !ordinaryText(s.text) || !s.nextLine() {
		return false
	}
	if s.indent < 0 {
		return true
	}
	s.start = s.pos
	at := s.open(s.pos, s.pos)
	if s.text[s.pos] == '{' {
		return s.inline(at, -1) && s.indent < 0
	}
	return s.mapping(at, s.indent) && s.indent < 0
}

func ordinaryText(text []byte) bool {
	for i := 0; i < len(text); i++ {
		for i+8 < len(text) && printableASCII(binary.LittleEndian.Uint64(text[i:])) {
			i += 8
		}
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if size == 1 || !object.Printable(r) {
			return false
		}
		i += size - 1
	}
	return bytes.HasSuffix(text, []byte("\n"))
}

// printableASCII reports whether each of eight bytes is a line break or lies from " " to "~".
func printableASCII(word uint64) bool {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	// With no high bit set, no sum carries into the next byte.
	notBreak, fromSpace := (word^('\n'*ones))+0x7f*ones, word+(0x80-' ')*ones
	return (word|(word+ones)|notBreak&^fromSpace)&high == 0
}

func (s *scanner) open(entry, marker int) int {
	if s.record {
		s.spans = append(s.spans, span{entry: entry, marker: marker})
	}
	return len(s.spans) - 1
}

// close completes a span, which ends where the last value did.
func (s *scanner) close(at, start int, style style) {
	if s.record {
		sp := &s.spans[at]
		sp.start, sp.end, sp.next, sp.style = start, s.end, len(s.spans), style
	}
}

func (s *scanner) skipSpaces(i int) int {
	for s.text[i] == ' ' {
		i++
	}
	return i
}

func lineEnd(text []byte, i int) int { return i + bytes.IndexByte(text[i:], '\n') }

// nextLine moves from the start of a line to the next content.
func (s *scanner) nextLine() bool {
	for s.pos < len(s.text) {
		first := s.skipSpaces(s.pos)
		if c := s.text[first]; c != '\n' && c != '#' {
			s.indent, s.pos = first-s.pos, first
			return c != '\t' && (s.indent > 0 || !documentMarker(s.text[first:]))
		}
		s.pos = lineEnd(s.text, first) + 1
	}
	s.indent = -1
	return true
}

func documentMarker(line []byte) bool {
	return bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
}

// atLineEnd skips spaces, and reports whether at most a comment follows them.
func (s *scanner) atLineEnd() bool {
	s.pos = s.skipSpaces(s.pos)
	return s.text[s.pos] == '\n' || s.text[s.pos] == '#' && s.text[s.pos-1] == ' '
}

func (s *scanner) finishLine() bool {
	if !s.atLineEnd() {
		return false
	}
	s.pos = lineEnd(s.text, s.pos) + 1
	return s.nextLine()
}

func blank(c byte) bool { return c == ' ' || c == '\n' }

func (s *scanner) atDash() bool { return s.text[s.pos] == '-' && blank(s.text[s.pos+1]) }

// block scans a value that starts at the given column, inside a container at the column parent.
func (s *scanner) block(at, column, parent int) bool {
	s.depth++
	if s.depth > object.MaxDepth/2 {
		return false
	}
	defer func() { s.depth-- }()
	switch {
	case s.atDash():
		return s.sequence(at, column)
	case s.atKey():
		return s.mapping(at, column)
	}
	return s.inline(at, parent)
}

func (s *scanner) atKey() bool {
	pos, size, ambiguous := s.pos, len(s.out), s.ambiguous
	isKey := s.key(false)
	s.pos, s.out, s.ambiguous = pos, s.out[:size], ambiguous
	return isKey
}

func (s *scanner) mapping(at, column int) bool {
	start, scope := s.pos, s.keys.Open()
	for separator := byte('{'); separator == '{' || s.indent == column; separator = ',' {
		s.out = append(s.out, separator)
		entry, key := s.pos, len(s.out)
		if !s.key(false) || !scope.Add(s.out[key:]) {
			return false
		}
		s.out = append(s.out, ':')
		child := s.open(entry, s.pos)
		if marker := s.pos; s.atLineEnd() {
			if !s.below(child, marker, column, true) {
				return false
			}
		} else if !s.inline(child, column) {
			return false
		}
	}
	scope.Close()
	s.out = append(s.out, '}')
	s.close(at, start, styleBlock)
	return s.indent < column
}

func (s *scanner) sequence(at, column int) bool {
	start := s.pos
	for separator := byte('['); separator == '[' || s.indent == column && s.atDash(); separator = ',' {
		s.out = append(s.out, separator)
		dash := s.pos
		s.pos++
		child := s.open(dash, s.pos)
		if s.atLineEnd() {
			if !s.below(child, dash+1, column, false) {
				return false
			}
		} else if !s.block(child, column+s.pos-dash, column) {
			return false
		}
	}
	s.out = append(s.out, ']')
	s.close(at, start, styleBlock)
	return s.indent <= column
}

// below scans the value of a key or dash that has nothing more on its own line.
func (s *scanner) below(at, marker, column int, afterKey bool) bool {
	if !s.finishLine() {
		return false
	}
	if s.indent > column || afterKey && s.indent == column && s.atDash() {
		return s.block(at, s.indent, column)
	}
	s.out, s.end = append(s.out, "null"...), marker
	s.close(at, marker, styleEmpty)
	return true
}

// inline scans a scalar or a flow collection, and the rest of its last line.
func (s *scanner) inline(at, parent int) bool {
	start := s.pos
	switch s.text[start] {
	case '|', '>':
		if !s.blockText(parent) {
			return false
		}
		s.close(at, start, styleBlockText)
		return s.nextLine()
	case '[', '{', '"', '\'':
		return s.flowValue(at) && s.finishLine()
	}
	if !s.plain(parent) {
		return false
	}
	s.close(at, start, stylePlain)
	return s.finishLine()
}

func (s *scanner) flowValue(at int) (ok bool) {
	start, style := s.pos, styleFlow
	switch s.text[start] {
	case '[':
		ok = s.flow(']')
	case '{':
		ok = s.flow('}')
	case '"':
		ok, style = s.quoted(), styleDouble
	case '\'':
		ok, style = s.quoted(), styleSingle
	default:
		end := s.plainEnd(start, true)
		ok, style = s.startsPlain(true) && s.scalar(s.text[start:end]), stylePlain
		s.pos = end
	}
	s.end = s.pos
	s.close(at, start, style)
	return ok
}

func (s *scanner) flow(closer byte) bool {
	s.depth++
	if s.depth > object.MaxDepth/2 {
		return false
	}
	scope := s.keys.Open()
	for first := true; s.text[s.pos] != closer; first = false {
		if !first && s.text[s.pos] != ',' {
			return false
		}
		s.out = append(s.out, s.text[s.pos])
		s.pos++
		if !s.flowSpace() {
			return false
		}
		if first && s.text[s.pos] == closer {
			break
		}
		entry, key := s.pos, len(s.out)
		if closer == '}' {
			if !s.key(true) || !scope.Add(s.out[key:]) {
				return false
			}
			s.out = append(s.out, ':')
		}
		if child := s.open(entry, s.pos); !s.flowSpace() || !s.flowValue(child) || !s.flowSpace() {
			return false
		}
	}
	scope.Close()
	s.out = append(s.out, closer)
	s.pos++
	s.depth--
	return true
}

func (s *scanner) flowSpace() bool {
	for s.pos < len(s.text) && blank(s.text[s.pos]) {
		s.pos++
	}
	return s.pos < len(s.text) && !documentMarker(s.text[s.pos:])
}
