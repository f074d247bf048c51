package manifest

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kx-engine/kx/internal/object"
)

// maxKey stays under the 1024 characters that YAML allows a key written without "?".
const maxKey = 1000

// key scans a key and its colon.
func (s *scanner) key(inFlow bool) bool {
	start := s.pos
	if c := s.text[start]; c == '"' || c == '\'' {
		if !s.quoted() || bytes.IndexByte(s.text[start:s.pos], '\n') >= 0 {
			return false
		}
	} else if !s.plainKey(inFlow) {
		return false
	}
	colon := s.skipSpaces(s.pos)
	s.pos = colon + 1
	return s.text[colon] == ':' && (inFlow || blank(s.text[s.pos])) && colon-start < maxKey
}

func (s *scanner) plainKey(inFlow bool) bool {
	if !s.startsPlain(inFlow) {
		return false
	}
	start := s.pos
	s.pos = s.plainEnd(start, inFlow)
	text := s.text[start:s.pos]
	value, typed := resolve(text)
	if !typed {
		s.out = object.AppendString(s.out, text)
		return string(text) != "<<"
	}
	name, err := keyName(value)
	s.out = object.AppendString(s.out, name)
	s.ambiguous = s.ambiguous || name != string(text)
	return err == nil
}

func (s *scanner) startsPlain(inFlow bool) bool {
	switch s.text[s.pos] {
	case '-':
		next := s.text[s.pos+1]
		return !blank(next) && next != '\t' && (!inFlow || strings.IndexByte(",[]{}", next) < 0)
	case '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`', '\t':
		return false
	}
	return true
}

// plainEnd returns where an unquoted scalar's text ends on this line. It also stops at characters that YAML libraries
// disagree about; no caller expects those next, so the scan then fails.
func (s *scanner) plainEnd(i int, inFlow bool) int {
	text := s.text
	for end := i; ; i++ {
		for ordinary[text[i]] {
			i++
			end = i
		}
		switch text[i] {
		case '\n', '\t':
			return end
		case ' ':
			if s.text[i+1] == '#' {
				return end
			}
			continue
		case ':':
			if blank(s.text[i+1]) {
				return end
			}
		case ',', '[', ']', '{', '}', '?':
			if inFlow {
				return end
			}
		}
		end = i + 1
	}
}

// ordinary marks the bytes that cannot end an unquoted scalar.
var ordinary = func() (table [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		table[c] = strings.IndexByte(":,[]{}?", c) < 0
	}
	return table
}()

func (s *scanner) scalar(text []byte) bool {
	value, typed := resolve(text)
	if !typed {
		s.out = object.AppendString(s.out, text)
		return true
	}
	var err error
	s.out, err = appendScalar(s.out, value)
	s.ambiguous = s.ambiguous || wordBoolean(text, value)
	return err == nil
}

// plain scans an unquoted scalar, which goes on over the lines that are indented further than parent.
func (s *scanner) plain(parent int) bool {
	if !s.startsPlain(false) {
		return false
	}
	end := s.plainEnd(s.pos, false)
	text := s.text[s.pos:end]
	for folded := false; s.text[s.skipSpaces(end)] == '\n'; folded = true {
		next, column, breaks := s.skipBreaks(end)
		if next == len(s.text) || column <= parent || s.text[next] == '#' {
			break
		}
		if !folded {
			s.buffer = append(s.buffer[:0], text...)
		}
		end = s.plainEnd(next, false)
		if end == next {
			return false
		}
		s.buffer = append(appendFold(s.buffer, breaks), s.text[next:end]...)
		text = s.buffer
	}
	s.pos, s.end = end, end
	return s.scalar(text)
}

// skipBreaks passes spaces and line breaks.
func (s *scanner) skipBreaks(i int) (next, column, breaks int) {
	for ; i < len(s.text) && blank(s.text[i]); i++ {
		column++
		if s.text[i] == '\n' {
			column = 0
			breaks++
		}
	}
	return i, column, breaks
}

// appendFold writes what line breaks inside a scalar stand for: one for a space, and each further one for itself.
func appendFold(text []byte, breaks int) []byte {
	if breaks == 1 {
		return append(text, ' ')
	}
	return appendBreaks(text, breaks-1)
}

func appendBreaks(text []byte, breaks int) []byte {
	for range breaks {
		text = append(text, '\n')
	}
	return text
}

func (s *scanner) quoted() bool {
	quote, text := s.text[s.pos], s.buffer[:0]
	for i := s.pos + 1; i < len(s.text); {
		switch c := s.text[i]; {
		case c == '\'' && quote == c && s.text[i+1] == c:
			text, i = append(text, c), i+2
		case c == quote:
			s.pos, s.buffer, s.out = i+1, text, object.AppendString(s.out, text)
			return true
		case c == '\t':
			return false
		case blank(c), c == '\\' && quote == '"' && s.text[i+1] == '\n':
			if text, i = s.quotedSpace(text, i); i < 0 {
				return false
			}
		case c == '\\' && quote == '"':
			r, size := unescape(s.text[i+1:])
			if size == 0 {
				return false
			}
			text, i = utf8.AppendRune(text, r), i+1+size
		default:
			text, i = append(text, c), i+1
		}
	}
	return false
}

// quotedSpace passes spaces and line breaks, the first of which may be escaped. It returns -1 to give up.
func (s *scanner) quotedSpace(text []byte, i int) (_ []byte, next int) {
	escaped := s.text[i] == '\\'
	if escaped {
		i++
	}
	next, column, breaks := s.skipBreaks(i)
	switch {
	case breaks == 0:
		return append(text, s.text[i:next]...), next
	case column == 0:
		return text, -1
	case escaped:
		return appendBreaks(text, breaks-1), next
	}
	return appendFold(text, breaks), next
}

// unescape reads what follows a backslash. The size is 0 for a rare or invalid escape.
func unescape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(`ntr"\ `, text[0]); i >= 0 {
		return rune("\n\t\r\"\\ "[i]), 1
	}
	digits := 2 << max(0, strings.IndexByte("xuU", text[0]))
	if strings.IndexByte("xuU", text[0]) < 0 || len(text) <= digits {
		return 0, 0
	}
	code, err := strconv.ParseUint(string(text[1:1+digits]), 16, 31)
	if err != nil || !utf8.ValidRune(rune(code)) {
		return 0, 0
	}
	return rune(code), 1 + digits
}

// blockText scans a literal or folded scalar, and stops at the start of the line after it.
func (s *scanner) blockText(parent int) bool {
	folds, chomp := s.text[s.pos] == '>', s.text[s.pos+1]
	s.pos++
	if chomp == '-' || chomp == '+' {
		s.pos++
	}
	s.end = s.pos
	if !s.atLineEnd() {
		return false
	}
	s.pos = lineEnd(s.text, s.pos) + 1
	first, indent, _ := s.skipBreaks(s.pos)
	if first == len(s.text) || indent <= parent || s.text[first] == '\t' {
		return false
	}
	text, breaks, joinable := s.buffer[:0], 0, false
	for s.pos < len(s.text) {
		end := lineEnd(s.text, s.pos)
		spaces := min(s.skipSpaces(s.pos)-s.pos, indent)
		line := s.text[s.pos+spaces : end]
		if len(line) > 0 {
			if spaces < indent {
				break
			}
			if end < first {
				return false // a leading line of spaces would set the indentation
			}
			flush := line[0] != ' ' && line[0] != '\t'
			if folds && joinable && flush {
				text = appendFold(text, breaks)
			} else {
				text = appendBreaks(text, breaks)
			}
			text, breaks, joinable = append(text, line...), 0, flush
		}
		if len(line) > 0 || chomp == '+' {
			s.end = end
		}
		breaks++
		s.pos = end + 1
	}
	if chomp != '+' {
		breaks = 1
	}
	if chomp != '-' {
		text = appendBreaks(text, breaks)
	}
	s.buffer, s.out = text, object.AppendString(s.out, text)
	return true
}
