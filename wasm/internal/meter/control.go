package meter

// frame is an open block, loop or if.
type frame struct {
	start int // where it starts in the input
	label int // how many labels are open around its own, in the output

	// For loops:
	costAt   int // where its check's cost stands in the output
	prepaid  int // the body's, at its start
	wrapped  bool
	certain  bool // every call of the function enters it, before it calls anything
	dispatch *dispatch
}

// A loop is wrapped so that the call for fuel lies outside it, where it does not cost every pass its registers:
//
//	block $done
//	  loop $again
//	    block $empty
//	      loop  (take the cost; br_if $empty) BODY  end
//	      br $done
//	    end
//	    (refuel) br $again
//	  end
//	  unreachable
//	end
const wrapperLabels = 3

func (b *body) open(op byte, start int) {
	// A block's type is negative for none or one result, or else an index.
	t := b.r.signed()
	if t >= int64(len(b.types)) {
		b.r.malformed("an index out of range")
	}
	if t < 0 && t != typeEmpty-0x80 {
		b.r.pos = start + 1
		b.r.valueType()
	}
	if t >= 0 && b.paramCount(uint32(t)) > maxResults {
		tooCostly("a block has more than %d parameters", maxResults)
	}
	b.crossings.blocks++
	header := b.r.since(start)
	opened := frame{start: start, label: b.top().label + 1}
	if op == opLoop {
		b.openLoop(&opened, header, t < 0)
	} else {
		b.out, b.strayed = append(b.out, header...), b.strayed || op == opIf
	}
	b.frames = append(b.frames, opened)
}

// openLoop checks in place if the loop may have parameters, which the wrapper could not carry.
func (b *body) openLoop(loop *frame, header []byte, wrapped bool) {
	loop.prepaid, loop.wrapped, loop.certain = b.prepaid, wrapped, !b.strayed
	if header[1] == typeEmpty {
		loop.dispatch = findDispatch(*b.r)
	}
	if wrapped {
		loop.label += wrapperLabels
		b.out = append(append(append(b.out, opBlock), header[1:]...), opLoop, typeEmpty, opBlock, typeEmpty)
	}
	b.out = b.loadFuel(append(b.out, header...))
	loop.costAt = len(b.out)
	b.out = appendConst(b.out, 0)
	if wrapped {
		b.out = append(b.take(b.out), opBrIf, 1)
	} else {
		b.out = b.burn(b.out)
	}
}

// close ends a frame. A pass through a loop costs its length and its calls, which are known only now.
func (b *body) close() {
	closed := b.top()
	b.crossings.blocks++
	b.frames, b.out = b.frames[:len(b.frames)-1], append(b.out, opEnd)
	if closed.costAt == 0 {
		return
	}
	cost := b.r.pos - closed.start + b.prepaid - closed.prepaid
	appendConst(b.out[:closed.costAt], cost)
	if closed.certain {
		b.covered = max(b.covered, cost)
	}
	if closed.wrapped {
		b.out = append(b.refuel(append(b.out, opBr, 2, opEnd)), opBr, 0, opEnd, opUnreachable, opEnd)
	}
}

func (b *body) top() frame { return b.frames[len(b.frames)-1] }

// depth is how a branch in the output names the frame at that index.
func (b *body) depth(frame int) uint32 { return uint32(b.top().label - b.frames[frame].label) }

// target reads a branch's label and returns the index of its frame.
func (b *body) target(r *reader) int { return len(b.frames) - 1 - int(r.index(uint32(len(b.frames)))) }

func (b *body) branch(op byte) {
	b.out, b.strayed = append(b.out, op), true
	targets := 1
	if op == opBrTable {
		listed := b.r.count()
		b.out, targets = appendU32(b.out, uint32(listed)), listed+1
	}
	b.crossings.blocks += targets
	for range targets {
		b.out = appendU32(b.out, b.depth(b.target(b.r)))
	}
}
