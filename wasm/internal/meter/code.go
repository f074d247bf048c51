package meter

import "slices"

// unchecked is how much of a function may go unpaid for. It needs no check at its entry if it is this small and calls
// nothing, or if all but this much is a loop that it always enters.
const unchecked = 128

// frame is an open block, loop or if.
type frame struct {
	start    int  // where it starts in the input
	costAt   int  // for a loop, where its check's cost stands in the output; else 0
	certain  bool // a loop that every call enters, before it calls anything
	dispatch *dispatch
}

// body is the rewrite of one function.
type body struct {
	*module
	r        *reader
	out      []byte
	frames   []frame
	calls    bool
	branched bool // whether any code so far may be skipped
	covered  int  // the length of the longest certain loop
}

func (m *module) codeSection(r *reader) []byte {
	b, bodies := body{module: m}, 0
	out := vector(r, len(helperTypes), func(out []byte) []byte {
		bodies++
		return appendSized(out, b.rewrite(r.sized()))
	})
	if bodies != len(m.functions)-len(m.Imports) {
		r.malformed("a different number of functions and bodies")
	}
	m.Functions = bodies + len(helperTypes)
	return m.appendHelpers(out)
}

// rewrite returns the metered function, in a buffer that the next call reuses.
func (b *body) rewrite(r *reader) []byte {
	start, size := r.pos, len(r.data)-r.pos
	if size > maxFunctionSize {
		r.malformed("a function that is too large")
	}
	b.r, b.calls, b.branched, b.covered = r, false, false, 0
	locals := b.readLocals()
	b.out = append(b.out[:0], r.since(start)...)
	checkStart := len(b.out)
	b.out = b.burn(appendConst(b.loadFuel(b.out), size+locals))
	checkEnd := len(b.out)
	for b.frames = append(b.frames[:0], frame{}); len(b.frames) > 0; {
		b.instruction()
	}
	if !r.done() {
		r.malformed("surplus bytes in a function")
	}
	if (!b.calls || b.covered > 0) && size+locals-b.covered <= unchecked {
		b.out = slices.Delete(b.out, checkStart, checkEnd)
	}
	return b.out
}

func (b *body) readLocals() int {
	var locals int64
	for range b.r.count() {
		locals += int64(b.r.u32())
		b.r.valueType()
	}
	if b.locals += locals; locals > maxLocals || b.locals > maxModuleLocals {
		b.r.malformed("too many locals")
	}
	return int(locals)
}

func (b *body) instruction() {
	r := b.r
	start := r.pos
	switch op := r.byte(); op {
	case opBlock, opLoop, opIf:
		b.open(op, start)
		return
	case opEnd:
		b.close()
	case opI32Const:
		value := r.signed()
		b.out = append(b.out, r.since(start)...)
		b.shortcut(value)
		return
	case opBr, opBrIf, opBrTable, opReturn:
		b.branched = true
		b.skipOperands(r, op)
	case opCall:
		b.calls = true
		b.out = appendOp(b.out, op, b.function(r))
		return
	case opRefFunc:
		b.out = appendOp(b.out, op, b.function(r))
		return
	case opCallIndirect:
		b.calls = true
		r.index(uint32(len(b.types)))
		r.u32()
	case opMemoryGrow:
		r.index(1)
		b.out = b.callHook(b.out, hookGrowMemory)
	case opMisc:
		if replaced := b.misc(); replaced {
			return
		}
	default:
		b.skipOperands(r, op)
	}
	b.out = append(b.out, r.since(start)...)
}

func (b *body) open(op byte, start int) {
	// A block's type is negative for none or one result, or else an index.
	switch t := b.r.signed(); {
	case t >= int64(len(b.types)):
		b.r.malformed("an index out of range")
	case t < 0 && t != typeEmpty-0x80:
		b.r.pos = start + 1
		b.r.valueType()
	}
	b.out = append(b.out, b.r.since(start)...)
	opened := frame{start: start}
	b.branched = b.branched || op == opIf
	if op == opLoop {
		opened.certain = !b.branched && !b.calls
		if b.r.data[start+1] == typeEmpty {
			opened.dispatch = findDispatch(*b.r)
		}
		b.out = b.loadFuel(b.out)
		opened.costAt = len(b.out)
		b.out = b.burn(appendConst(b.out, 0))
	}
	b.frames = append(b.frames, opened)
}

// close ends a frame. A pass through a loop costs its length, which is known only now.
func (b *body) close() {
	closed := b.frames[len(b.frames)-1]
	b.frames = b.frames[:len(b.frames)-1]
	if closed.costAt != 0 {
		appendConst(b.out[:closed.costAt], b.r.pos-closed.start)
	}
	if closed.certain {
		b.covered = max(b.covered, b.r.pos-closed.start)
	}
}

// misc meters the bulk operations, and reports whether it wrote a replacement for the instruction.
func (b *body) misc() (replaced bool) {
	r := b.r
	switch op := r.u32(); op {
	case miscMemoryCopy:
		r.index(1)
		r.index(1)
		b.out, replaced = b.callHelper(b.out, helperCopy), true
	case miscMemoryFill:
		r.index(1)
		b.out, replaced = b.callHelper(b.out, helperFill), true
	case miscMemoryInit, miscTableInit, miscTableCopy:
		r.u32()
		r.u32()
		b.out = b.callHelper(b.out, helperCharge)
	case miscTableFill:
		r.u32()
		b.out = b.callHelper(b.out, helperCharge)
	case miscTableGrow:
		r.u32()
		b.out = b.callHook(b.out, hookGrowTable)
	case miscDataDrop, miscElemDrop, miscTableSize:
		r.u32()
	default:
		if op > miscLastTruncate {
			unsupported("instructions newer than WebAssembly 2.0")
		}
	}
	return replaced
}

// skipOperands steps over the operands of an instruction that is copied as it is.
func (m *module) skipOperands(r *reader, op byte) {
	switch op {
	case opUnreachable, opNop, opElse, opReturn, opDrop, opSelect, opRefIsNull:
	case opBr, opBrIf, opLocalGet, opLocalSet, opLocalTee, opTableGet, opTableSet, opMemorySize:
		r.u32()
	case opGlobalGet, opGlobalSet:
		r.index(m.globals)
	case opBrTable:
		for range r.count() + 1 {
			r.u32()
		}
	case opSelectTyped:
		for range r.count() {
			r.valueType()
		}
	case opI32Const, opI64Const:
		r.signed()
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opRefNull:
		r.valueType()
	case opVector:
		skipVectorOperands(r)
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		unsupported("exception handling")
	case 0x12, 0x13:
		unsupported("tail calls")
	case 0xfe:
		unsupported("threads")
	default:
		if op >= opFirstAccess && op <= opLastAccess {
			skipAddress(r)
		} else if op < opFirstNumeric || op > opLastNumeric {
			unsupported("instructions newer than WebAssembly 2.0")
		}
	}
}

func skipVectorOperands(r *reader) {
	switch op := r.u32(); {
	case op <= 11, op == 92, op == 93: // loads and stores
		skipAddress(r)
	case op == 12, op == 13: // const and shuffle
		r.bytes(16)
	case op >= 21 && op <= 34: // lanes
		r.byte()
	case op >= 84 && op <= 91: // loads and stores of a lane
		skipAddress(r)
		r.byte()
	case op > 255:
		unsupported("relaxed SIMD")
	}
}

func skipAddress(r *reader) {
	r.index(8) // The alignment. Its higher bits would announce a memory index.
	r.u32()
}
