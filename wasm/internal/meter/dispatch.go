package meter

// dispatch is a loop that starts by branching on a local, into one of the blocks that it has just opened. Go compiles
// every function that way, and every jump as "set the local, branch to the loop". A forward jump can go straight to
// its block instead, which saves the check and an indirect branch.
type dispatch struct {
	local   uint32
	first   int // where the outermost block starts in the input
	blocks  int
	targets []uint32
}

const blockSize = 2 // opBlock, typeEmpty

// findDispatch looks ahead from a loop's header.
func findDispatch(r reader) *dispatch {
	first, blocks := r.pos, 0
	for r.accept(opBlock) {
		if !r.accept(typeEmpty) {
			return nil
		}
		blocks++
	}
	if !r.accept(opLocalGet) {
		return nil
	}
	local := r.u32()
	if !r.accept(opBrTable) {
		return nil
	}
	targets := make([]uint32, r.count()+1)
	for i := range targets {
		targets[i] = r.u32()
	}
	return &dispatch{local, first, blocks, targets}
}

// shortcut copies the rest of a forward jump, if the i32.const that was just read starts one, with a direct branch.
func (b *body) shortcut(value int64) {
	r := *b.r
	if !r.accept(opLocalSet) {
		return
	}
	local := r.u32()
	if !r.accept(opBr) {
		return
	}
	top := len(b.frames) - 1
	loop := top - int(r.index(uint32(top+1)))
	d := b.frames[loop].dispatch
	if d == nil || d.local != local {
		return
	}
	depth := d.targets[min(uint32(value), uint32(len(d.targets)-1))]
	if depth >= uint32(d.blocks) {
		return
	}
	nth := d.blocks - 1 - int(depth)
	if target := loop + 1 + nth; target <= top && b.frames[target].start == d.first+nth*blockSize {
		b.out = appendOp(appendOp(b.out, opLocalSet, local), opBr, uint32(top-target))
		*b.r, b.branched = r, true
	}
}
