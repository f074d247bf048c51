package meter

import (
	"cmp"
	"slices"
)

// maxGap is the longest run of zeros that joins two data segments.
const maxGap = 256

type segment struct {
	offset int64
	data   []byte
}

func (m *module) dataSection(r *reader) []byte {
	// Code can name a segment only in a module with a data count, which then keeps its segments as they are.
	if m.sections[sectionDataCount] == nil {
		if segments, ok := joinSegments(r); ok {
			out := appendU32(nil, uint32(len(segments)))
			for _, s := range segments {
				out = appendSized(append(appendConst(append(out, 0), int(s.offset)), opEnd), s.data)
			}
			return out
		}
	}
	const passive, explicit = 1, 2
	return vector(r, 0, func(out []byte) []byte {
		flags := r.index(3)
		out = appendU32(out, flags)
		if flags == explicit {
			out = appendU32(out, r.u32())
		}
		if flags != passive {
			out = m.constant(r, out)
		}
		return appendSized(out, r.bytes(r.count()))
	})
}

// joinSegments reads segments that lie apart at fixed offsets, and joins near neighbours. Go writes tens of thousands,
// and each costs time at every load and instantiation. For other layouts it reads nothing.
func joinSegments(section *reader) (joined []segment, ok bool) {
	r := *section
	var segments []segment
	for range r.count() {
		if !r.accept(0) || !r.accept(opI32Const) {
			return nil, false
		}
		offset := r.signed()
		if !r.accept(opEnd) || offset >= maxConst {
			return nil, false
		}
		segments = append(segments, segment{offset, r.bytes(r.count())})
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	end := int64(0)
	for _, s := range segments {
		if s.offset < end {
			return nil, false
		}
		if len(joined) == 0 || s.offset-end > maxGap {
			joined, end = append(joined, segment{offset: s.offset}), s.offset
		}
		last := &joined[len(joined)-1]
		last.data = append(append(last.data, make([]byte, s.offset-end)...), s.data...)
		end = s.offset + int64(len(s.data))
	}
	*section = r
	return joined, true
}
