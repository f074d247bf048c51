package meter

import (
	"encoding/binary"
	"fmt"
)

// Section ids.
const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

// Kinds of import and export.
const (
	kindFunction = 0
	kindMemory   = 2
)

// Types.
const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeV128      = 0x7b
	typeFuncRef   = 0x70
	typeExternRef = 0x6f
	typeFunction  = 0x60
	typeEmpty     = 0x40
)

// Opcodes.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28
	opLastAccess   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI32LtS       = 0x48
	opI32GtU       = 0x4b
	opI32Sub       = 0x6b
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd
)

// Operations behind opMisc.
const (
	miscLastTruncate = 7 + iota
	miscMemoryInit
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

// refusal unwinds the parser. Rewrite turns it into an error.
type refusal struct{ error }

func refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf(format, args...)})
}

func unsupported(feature string) {
	refuse("the module uses %s, which kx does not run: build it for WebAssembly 2.0 without that feature", feature)
}

// reader walks a part of a module. Positions count from the module's start.
type reader struct {
	data []byte
	pos  int
}

func (r *reader) malformed(what string) {
	refuse("the module is malformed: %s at byte %d", what, r.pos)
}

func (r *reader) done() bool { return r.pos == len(r.data) }

func (r *reader) since(start int) []byte { return r.data[start:r.pos] }

func (r *reader) byte() byte {
	if r.done() {
		r.malformed("unexpected end")
	}
	r.pos++
	return r.data[r.pos-1]
}

// accept steps over the next byte if it is b.
func (r *reader) accept(b byte) bool {
	if r.done() || r.data[r.pos] != b {
		return false
	}
	r.pos++
	return true
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.data)-r.pos {
		r.malformed("unexpected end")
	}
	r.pos += n
	return r.since(r.pos - n)
}

func (r *reader) u32() uint32 {
	value, n := binary.Uvarint(r.data[r.pos:])
	if n <= 0 || n > 5 || value>>32 != 0 {
		r.malformed("bad integer")
	}
	r.pos += n
	return uint32(value)
}

// signed reads a signed integer of up to 64 bits.
func (r *reader) signed() (value int64) {
	for shift := 0; shift < 70; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(57-shift, 0)
			return value << unused >> unused
		}
	}
	r.malformed("bad integer")
	return 0
}

// count reads a vector's length. A runtime allocates by it, so it may not promise more than is there.
func (r *reader) count() int {
	n := r.u32()
	if int64(n) > int64(len(r.data)-r.pos) {
		r.malformed("a length past the end")
	}
	return int(n)
}

// index reads an index that must lie below limit, so that a guest cannot name what the rewrite adds.
func (r *reader) index(limit uint32) uint32 {
	index := r.u32()
	if index >= limit {
		r.malformed("an index out of range")
	}
	return index
}

func (r *reader) name() string { return string(r.bytes(r.count())) }

// sized returns a reader for a part that starts with its length, and steps over that part.
func (r *reader) sized() *reader {
	n := r.count()
	r.pos += n
	return &reader{data: r.data[:r.pos], pos: r.pos - n}
}

func (r *reader) valueType() byte {
	t := r.byte()
	if (t < typeV128 || t > typeI32) && t != typeFuncRef && t != typeExternRef {
		unsupported("garbage-collected or typed references")
	}
	return t
}

// limits reads the bounds of a memory or table and returns the lower one.
func (r *reader) limits() uint32 {
	flags := r.byte()
	if flags&2 != 0 {
		unsupported("threads")
	}
	if flags > 1 {
		unsupported("64-bit memory")
	}
	minimum := r.u32()
	if flags == 1 {
		r.u32()
	}
	return minimum
}

func appendU32(out []byte, value uint32) []byte { return binary.AppendUvarint(out, uint64(value)) }

func appendSized[T string | []byte](out []byte, data T) []byte {
	return append(appendU32(out, uint32(len(data))), data...)
}

func appendOp(out []byte, op byte, immediate uint32) []byte {
	return appendU32(append(out, op), immediate)
}

const maxConst = 1 << 27

// appendConst writes an i32.const below maxConst at a fixed width, so that it can be overwritten in place.
func appendConst(out []byte, value int) []byte {
	return append(out, opI32Const, byte(value)|0x80, byte(value>>7)|0x80, byte(value>>14)|0x80, byte(value>>21))
}
