package main

import (
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// node records a value as it was parsed. A dict's or list's children follow it, each with its own descendants.
type node struct {
	key   starlark.Value // in its dict
	value starlark.Value
	end   int // the index after its last descendant
}

// parser turns valid JSON into real dicts and lists, so that a script meets no look-alikes, and keeps a record of
// them from which to tell what the script changed.
type parser struct {
	text  string
	pos   int
	nodes []node
	// dicts are those made so far, of which the last parse used the first usedDicts. A dict is large, and making one is
	// most of the work of parsing.
	dicts     []*starlark.Dict
	usedDicts int
	// recent holds strings by a hash. Keys and many values repeat, and a hit saves an allocation.
	recent [1024]starlark.Value
}

var errJSON = errors.New("malformed JSON")

func parseJSON(text string) (starlark.Value, error) { return new(parser).parse(text) }

// parse reuses the dicts of the last parse, so nothing may still refer to those. Under transform nothing can, since
// every value that outlives a call is frozen.
func (p *parser) parse(text string) (starlark.Value, error) {
	p.text, p.pos, p.nodes, p.usedDicts = text, 0, p.nodes[:0], 0
	if value := p.value(nil); value != nil {
		return value, nil
	}
	return nil, errJSON
}

// next steps over spaces and separators, and returns the byte that follows; 0 at the end.
func (p *parser) next() byte {
	for text, i := p.text, p.pos; i < len(text); i++ {
		if c := text[i]; c > ' ' && c != ',' && c != ':' {
			p.pos = i
			return c
		}
	}
	return 0
}

// value returns nil for malformed text.
func (p *parser) value(key starlark.Value) (value starlark.Value) {
	at := len(p.nodes)
	p.nodes = append(p.nodes, node{key: key})
	switch p.next() {
	case 0:
		return nil
	case '{':
		value = p.dict()
	case '[':
		value = p.list()
	case '"':
		value = p.string()
	default:
		value = p.literal()
	}
	n := &p.nodes[at]
	n.value, n.end = value, len(p.nodes)
	return value
}

func (p *parser) dict() starlark.Value {
	if p.usedDicts == len(p.dicts) {
		p.dicts = append(p.dicts, new(starlark.Dict))
	}
	dict := p.dicts[p.usedDicts]
	*dict = starlark.Dict{}
	p.usedDicts++
	for p.pos++; p.next() == '"'; {
		key := p.string()
		value := p.value(key)
		if key == nil || value == nil || dict.SetKey(key, value) != nil {
			return nil
		}
	}
	if p.next() != '}' {
		return nil
	}
	p.pos++
	return dict
}

func (p *parser) list() starlark.Value {
	var items []starlark.Value
	for p.pos++; p.next() != ']'; {
		item := p.value(nil)
		if item == nil {
			return nil
		}
		items = append(items, item)
	}
	p.pos++
	return starlark.NewList(items)
}

func (p *parser) string() starlark.Value {
	text, start, escaped, hash := p.text, p.pos, false, uint(0)
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if hash = hash*31 + uint(text[i]); text[i] == '\\' {
			escaped = true
			i++
		}
	}
	if i >= len(text) {
		p.pos = len(text)
		return nil
	}
	p.pos = i + 1
	if escaped {
		return unescape(text[start : i+1])
	}
	const maxRecent = 64
	contents := text[start+1 : i]
	if len(contents) > maxRecent {
		return starlark.String(contents)
	}
	slot := &p.recent[hash%uint(len(p.recent))]
	if known, ok := (*slot).(starlark.String); !ok || string(known) != contents {
		*slot = starlark.String(strings.Clone(contents)) // A copy, so as not to keep the whole line alive.
	}
	return *slot
}

func unescape(quoted string) starlark.Value {
	// Go's escapes cover JSON's, but for \/ and surrogate pairs.
	text, err := strconv.Unquote(quoted)
	if err != nil && json.Unmarshal([]byte(quoted), &text) != nil {
		return nil
	}
	return starlark.String(text)
}

func (p *parser) literal() starlark.Value {
	text, end := p.text, p.pos
	for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != '}' && text[end] != ']' {
		end++
	}
	word := text[p.pos:end]
	p.pos = end
	switch word {
	case "true":
		return starlark.True
	case "false":
		return starlark.False
	case "null":
		return starlark.None
	}
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return starlark.MakeInt64(n)
	}
	if n, ok := new(big.Int).SetString(word, 10); ok {
		return starlark.MakeBigInt(n)
	}
	if n, err := strconv.ParseFloat(word, 64); err == nil {
		return starlark.Float(n)
	}
	return nil
}
