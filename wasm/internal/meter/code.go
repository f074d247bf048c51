package meter

import "slices"

// body is the rewrite of one function.
type body struct {
	*module
	r        *reader
	out      []byte
	routine  *routine
	frames   []frame
	prepaid  int   // the price of the calls so far
	constant int64 // what the last instruction pushed, if it was an i32.const; else -1
	strayed  bool  // whether the code so far can branch or call
	covered  int   // the cost of the largest loop that every call of the function enters

	crossings crossings
}

// codeSection goes over the functions twice: first only to learn what they call.
func (m *module) codeSection(r *reader) []byte {
	b, survey := body{module: m}, *r
	if survey.count() != len(m.routines) {
		r.malformed("a different number of functions and bodies")
	}
	locals, allowed := 0, spareLocals+len(r.data)-r.pos
	for i := range m.routines {
		b.rewrite(survey.sized(), i)
		b.crossings.check()
		locals += len(b.crossings.setIn)
		if locals > allowed {
			tooCostly("it has more than %d locals, the limit for a module of its size", allowed)
		}
	}
	placeChecks(m.routines)
	m.Functions = len(m.routines) + len(helperTypes)
	next := 0
	return m.appendHelpers(vector(r, len(helperTypes), func(out []byte) []byte {
		next++
		return appendSized(out, b.rewrite(r.sized(), next-1))
	}))
}

// rewrite returns the metered form of the routine at that index, in a buffer that the next call reuses.
func (b *body) rewrite(r *reader, index int) []byte {
	start, f := r.pos, &b.routines[index]
	if len(r.data)-start > maxFunctionSize {
		r.malformed("a function that is too large")
	}
	locals := readLocals(r)
	f.size, f.callees = len(r.data)-start+locals, f.callees[:0]
	b.crossings.reset(b.paramCount(b.functions[len(b.Imports)+index]) + locals)
	*b = body{
		module: b.module, r: r, routine: f, out: append(b.out[:0], r.since(start)...), frames: append(b.frames[:0], frame{}),
		constant: -1, crossings: b.crossings,
	}
	checkStart := len(b.out)
	b.out = b.burn(appendConst(b.loadFuel(b.out), f.cost))
	checkEnd := len(b.out)
	for len(b.frames) > 0 {
		b.instruction()
	}
	if !r.done() {
		r.malformed("surplus bytes in a function")
	}
	// A loop that is always entered, and is nearly all of the function, makes the same check.
	if !f.checked || b.covered > 0 && f.size+b.prepaid-b.covered <= maxUnpaid {
		b.out = slices.Delete(b.out, checkStart, checkEnd)
	}
	return b.out
}

func readLocals(r *reader) int {
	var locals int64
	for range r.count() {
		locals += int64(r.u32())
		r.valueType()
	}
	if locals > maxLocals {
		r.malformed("too many locals")
	}
	return int(locals)
}

func (b *body) instruction() {
	r := b.r
	start, constant, written := r.pos, int64(-1), true
	switch op := r.byte(); op {
	case opBlock, opLoop, opIf:
		b.open(op, start)
	case opEnd:
		b.close()
	case opBr, opBrIf, opBrTable:
		b.branch(op)
	case opCall:
		b.call()
	case opRefFunc:
		b.out = appendOp(b.out, op, b.reference(r))
	case opI32Const:
		value := r.signed()
		b.out = append(b.out, r.since(start)...)
		if !b.shortcut(value) {
			constant = value
		}
	case opMisc:
		written = b.misc()
	default:
		b.plain(op)
		written = false
	}
	b.constant = constant
	if !written {
		b.out = append(b.out, r.since(start)...)
	}
}

// plain reads an instruction that is copied as it is.
func (b *body) plain(op byte) {
	switch op {
	case opCallIndirect:
		b.strayed, b.routine.indirect = true, true
		b.r.index(uint32(len(b.types)))
		b.r.u32()
	case opLocalGet, opLocalSet, opLocalTee:
		b.crossings.access(op, b.r.u32())
	case opElse:
		b.crossings.blocks++
	case opMemoryGrow:
		b.r.index(1)
		b.out = b.callHook(b.out, hookGrowMemory)
	default:
		b.skipOperands(b.r, op)
	}
}

func (b *body) call() {
	function := b.r.index(uint32(len(b.functions)))
	if imports := uint32(len(b.Imports)); function >= imports {
		b.routine.callees = append(b.routine.callees, function-imports)
		b.prepaid += b.routines[function-imports].price()
	}
	b.out, b.strayed = appendOp(b.out, opCall, b.moved(function)), true
}

// misc meters the bulk operations, and reports whether it wrote a replacement for the instruction.
func (b *body) misc() (replaced bool) {
	r := b.r
	switch op := r.u32(); op {
	case miscMemoryCopy:
		r.index(1)
		r.index(1)
		replaced = b.bulk(helperCopy)
	case miscMemoryFill:
		r.index(1)
		replaced = b.bulk(helperFill)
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

// bulk leaves a copy or fill to a helper, unless its length is a small constant.
func (b *body) bulk(helper uint32) (replaced bool) {
	if b.constant >= 0 && b.constant <= maxUnpaid {
		return false
	}
	b.out = b.callHelper(b.out, helper)
	return true
}
