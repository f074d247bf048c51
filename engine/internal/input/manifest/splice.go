package manifest

import (
	"bytes"
	"slices"

	"github.com/kx-engine/kx/internal/object"
)

// splice changes only the parts of text in which after differs from before, the value that text holds. It returns
// nil for text that the scanner does not take. The caller checks the result.
func splice(text []byte, before, after object.JSON) []byte {
	s := newScanner(text, true)
	defer s.release()
	if !s.document() {
		return nil
	}
	p := splicer{text: text, spans: s.spans, out: make([]byte, 0, len(text)+max(0, len(after)-len(before))*2+32)}
	if !p.container(0, before, after) {
		return nil
	}
	p.keep(len(text))
	return p.out
}

// splicer writes the new text from left to right.
type splicer struct {
	text  []byte
	spans []span
	out   []byte
	done  int // how much of text has been kept or skipped
}

func (p *splicer) keep(end int) {
	if end > p.done {
		p.out, p.done = append(p.out, p.text[p.done:end]...), end
	}
}

func (p *splicer) cut(start, end int) {
	p.keep(start)
	p.done = max(p.done, end)
}

func (p *splicer) lineStart(offset int) int { return bytes.LastIndexByte(p.text[:offset], '\n') + 1 }
func (p *splicer) column(offset int) int    { return offset - p.lineStart(offset) }

// container edits a mapping or list entry by entry. It reports false, having written nothing, if no entry stays.
func (p *splicer) container(at int, before, after object.JSON) bool {
	if before.Type() != after.Type() || !before.Filled() {
		return false
	}
	var pairs []object.Pair
	if before.Type() == object.Array {
		pairs = object.PairElements(before, after)
	} else {
		pairs = object.PairMembers(before, after)
	}
	if !slices.ContainsFunc(pairs, func(pair object.Pair) bool { return pair.Before != nil && pair.After != nil }) {
		return false
	}
	if p.spans[at].style == styleFlow {
		p.flow(at, pairs)
	} else {
		p.block(at, pairs)
	}
	return true
}

func (p *splicer) block(at int, pairs []object.Pair) {
	column := p.column(p.spans[at].start)
	child, written := at+1, false
	for _, pair := range pairs {
		switch {
		case pair.Before == nil && written:
			p.out = appendEntry(appendNewline(p.out, column), pair.Key, pair.After, column)
			continue
		case pair.Before == nil:
			p.keep(p.spans[child].entry)
			p.out = appendNewline(appendEntry(p.out, pair.Key, pair.After, column), column)
			continue
		case pair.After == nil:
			p.removeLines(p.spans[child], written)
		default:
			p.blockValue(child, pair, column)
			p.keep(lineEnd(p.text, p.spans[child].end))
			written = true
		}
		child = p.spans[child].next
	}
}

// removeLines removes an entry with the comment on its line. Comments on lines of their own stay.
func (p *splicer) removeLines(sp span, afterOthers bool) {
	end := lineEnd(p.text, sp.end)
	if afterOthers {
		p.cut(p.lineStart(sp.entry)-1, end)
		return
	}
	// A first entry may share its line with a dash, so what follows moves up into its place.
	for end < len(p.text) && blank(p.text[end]) {
		end++
	}
	p.cut(sp.entry, end)
}

func (p *splicer) blockValue(at int, pair object.Pair, column int) {
	if bytes.Equal(pair.Before, pair.After) || p.container(at, pair.Before, pair.After) {
		return
	}
	sp := p.spans[at]
	value := appendValue(nil, pair.After, column, pair.Key != nil, sp.style)
	if sp.style == styleFlow && pair.Before.Filled() {
		value = appendInline([]byte(" "), pair.After, stylePlain, false)
	}
	header, rest, multiline := bytes.Cut(value, []byte("\n"))
	if !multiline && sp.style != styleBlockText && sp.style != styleBlock && sp.style != styleEmpty && len(header) > 0 &&
		(!pair.After.Filled() || sp.style == styleFlow) {
		p.cut(sp.start, sp.end)
		p.out = append(p.out, header[1:]...)
		return
	}
	p.cut(sp.marker, lineEnd(p.text, sp.end))
	p.out = append(append(p.out, header...), p.comment(sp)...)
	if multiline {
		p.out = append(append(p.out, '\n'), rest...)
	}
}

// comment returns the comment that goes with an entry's first line, and the space before it.
func (p *splicer) comment(sp span) []byte {
	from := sp.end
	switch {
	case p.lineStart(sp.start) > sp.marker:
		from = sp.marker
	case sp.style == styleBlockText:
		from = sp.start + 1
	case sp.style == styleBlock:
		return nil
	}
	rest := bytes.TrimLeft(p.text[from:lineEnd(p.text, from)], "+-")
	if !bytes.Contains(rest, []byte("#")) {
		return nil
	}
	return rest
}

func (p *splicer) flow(at int, pairs []object.Pair) {
	child, written := at+1, false
	for _, pair := range pairs {
		switch {
		case pair.Before == nil && written:
			p.out = appendFlowEntry(append(p.out, ", "...), pair.Key, pair.After)
			continue
		case pair.Before == nil:
			p.keep(p.spans[child].entry)
			p.out = append(appendFlowEntry(p.out, pair.Key, pair.After), ", "...)
			continue
		}
		sp := p.spans[child]
		switch {
		case pair.After == nil && written:
			p.done = sp.end
		case pair.After == nil:
			p.cut(sp.entry, p.spans[sp.next].entry)
		default:
			if !bytes.Equal(pair.Before, pair.After) && !p.container(child, pair.Before, pair.After) {
				p.cut(sp.start, sp.end)
				p.out = appendInline(p.out, pair.After, sp.style, true)
			}
			p.keep(sp.end)
			written = true
		}
		child = sp.next
	}
}
