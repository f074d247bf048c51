package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// MaxDepth is how deeply values may nest. The deepest CRDs in use stay under 100.
const MaxDepth = 500

// SyntaxError says where and why input is not JSON. It never quotes the input, which may be secret.
type SyntaxError struct {
	Offset  int
	Reason  string
	TooDeep bool
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset) }

// Parse checks that data is one JSON value and returns a canonical copy. Of repeated keys the last one counts.
func Parse(data []byte) (JSON, error) {
	p := Parser{Data: data, out: make([]byte, 0, len(data))}
	if err := p.value(0); err != nil {
		return nil, err
	}
	if p.More() {
		return nil, p.fail("unexpected text after the value")
	}
	return p.out, nil
}

// Parser reads a stream of JSON values.
type Parser struct {
	Data   []byte
	Offset int
	// Repeats collects the offset of each key that its object had already.
	Repeats []int

	out  []byte
	keys Keys
}

// More skips space and reports whether anything follows it.
func (p *Parser) More() bool {
	p.Offset = skipSpace(p.Data, p.Offset)
	return p.Offset < len(p.Data)
}

// Next returns the next value in canonical form.
func (p *Parser) Next() (JSON, *SyntaxError) {
	p.out = p.out[:0]
	if err := p.value(0); err != nil {
		return nil, err
	}
	return bytes.Clone(p.out), nil
}

func (p *Parser) fail(reason string) *SyntaxError {
	if p.Offset >= len(p.Data) {
		reason = "unexpected end"
	}
	return &SyntaxError{Offset: min(p.Offset, len(p.Data)), Reason: reason}
}

// take copies c if it comes next.
func (p *Parser) take(c byte) bool {
	if !p.More() || p.Data[p.Offset] != c {
		return false
	}
	p.Offset++
	p.out = append(p.out, c)
	return true
}

func (p *Parser) value(depth int) *SyntaxError {
	switch {
	case depth > MaxDepth:
		return &SyntaxError{Offset: p.Offset, Reason: fmt.Sprintf("nesting deeper than %d levels", MaxDepth), TooDeep: true}
	case p.take('{'):
		return p.object(depth + 1)
	case p.take('['):
		return p.array(depth + 1)
	case p.More() && p.Data[p.Offset] == '"':
		return p.text()
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(p.Data[p.Offset:], []byte(word)) {
			p.Offset += len(word)
			p.out = append(p.out, word...)
			return nil
		}
	}
	return p.number()
}

func (p *Parser) array(depth int) *SyntaxError {
	if p.take(']') {
		return nil
	}
	for {
		if err := p.value(depth); err != nil {
			return err
		}
		if p.take(']') {
			return nil
		}
		if !p.take(',') {
			return p.fail("expected ',' or ']'")
		}
	}
}

func (p *Parser) object(depth int) *SyntaxError {
	start := len(p.out) - 1
	if p.take('}') {
		return nil
	}
	scope, repeats := p.keys.Open(), false
	for {
		if !p.More() || p.Data[p.Offset] != '"' {
			return p.fail("expected a key in double quotes")
		}
		offset, key := p.Offset, len(p.out)
		if err := p.text(); err != nil {
			return err
		}
		if !scope.Add(p.out[key:]) {
			p.Repeats, repeats = append(p.Repeats, offset), true
		}
		if !p.take(':') {
			return p.fail("expected ':'")
		}
		if err := p.value(depth); err != nil {
			return err
		}
		if p.take('}') {
			break
		}
		if !p.take(',') {
			return p.fail("expected ',' or '}'")
		}
	}
	scope.Close()
	if repeats {
		p.out = append(p.out[:start], lastOfEachKey(p.out[start:])...)
	}
	return nil
}

func lastOfEachKey(object JSON) JSON {
	members := object.Entries()
	first := map[string]int{}
	for i, m := range members {
		if at, seen := first[string(m.Key)]; seen {
			members[at].Value, members[i].Value = m.Value, nil
		} else {
			first[string(m.Key)] = i
		}
	}
	return NewObject(members)
}

func (p *Parser) text() *SyntaxError {
	start, simple := p.Offset, true
	for i := start + 1; i < len(p.Data); i++ {
		switch c := p.Data[i]; {
		case c == '"':
			if simple {
				p.out = append(p.out, p.Data[start:i+1]...)
			} else if err := p.respell(p.Data[start : i+1]); err != nil {
				return err
			}
			p.Offset = i + 1
			return nil
		case c == '\\':
			i++
			simple = simple && i < len(p.Data) && (p.Data[i] == 'n' || p.Data[i] == '"' || p.Data[i] == '\\')
		case c < ' ':
			p.Offset = i
			return p.fail("a line break or control character in a string")
		case c >= 0x7f:
			simple = false
		}
	}
	p.Offset = len(p.Data)
	return p.fail("")
}

func (p *Parser) respell(quoted []byte) *SyntaxError {
	if !utf8.Valid(quoted) {
		return p.fail("a string that is not UTF-8")
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return p.fail("a bad escape in a string")
	}
	p.out = AppendString(p.out, text)
	return nil
}

func (p *Parser) number() *SyntaxError {
	end := p.Offset
	for end < len(p.Data) && bytes.IndexByte([]byte("0123456789+-.eE"), p.Data[end]) >= 0 {
		end++
	}
	text := p.Data[p.Offset:end]
	if !json.Valid(text) {
		return p.fail("expected a value")
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		p.out = strconv.AppendInt(p.out, n, 10)
	} else if f, err := strconv.ParseFloat(string(text), 64); err == nil {
		p.out = AppendFloat(p.out, f)
	} else {
		return p.fail("a number out of range")
	}
	p.Offset = end
	return nil
}

// Keys finds repeated keys in nested objects, and allocates nothing for the small objects that most are.
type Keys struct{ stack [][]byte }

// Scope holds the keys of one object.
type Scope struct {
	keys  *Keys
	start int
	many  map[string]struct{}
}

// smallObject is the number of keys up to which a search beats a map.
const smallObject = 24

// Open starts an object, inside any that is still open.
func (k *Keys) Open() Scope { return Scope{keys: k, start: len(k.stack)} }

// Close ends the object.
func (s *Scope) Close() { s.keys.stack = s.keys.stack[:s.start] }

// Add reports whether key is new. Its bytes must not change before Close.
func (s *Scope) Add(key []byte) bool {
	own := s.keys.stack[s.start:]
	for _, other := range own {
		if bytes.Equal(key, other) {
			return false
		}
	}
	if len(own) < smallObject {
		s.keys.stack = append(s.keys.stack, key)
		return true
	}
	if s.many == nil {
		s.many = map[string]struct{}{}
	}
	_, seen := s.many[string(key)]
	s.many[string(key)] = struct{}{}
	return !seen
}

// Reset forgets the objects that an error left open.
func (k *Keys) Reset() { k.stack = k.stack[:0] }
