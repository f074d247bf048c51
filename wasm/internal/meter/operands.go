package meter

// skipOperands steps over the operands of an instruction that is copied as it is.
func (m *module) skipOperands(r *reader, op byte) {
	switch op {
	case opUnreachable, opNop, opReturn, opDrop, opSelect, opRefIsNull:
	case opTableGet, opTableSet, opMemorySize:
		r.u32()
	case opGlobalGet, opGlobalSet:
		r.index(m.globals)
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
