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

// shortcut writes the rest of a forward jump with a direct branch, if the i32.const that was just read starts one.
func (b *body) shortcut(value int64) (written bool) {
	r := *b.r
	if !r.accept(opLocalSet) {
		return false
	}
	local := r.u32()
	if !r.accept(opBr) {
		return false
	}
	loop := b.target(&r)
	d := b.frames[loop].dispatch
	if d == nil || d.local != local {
		return false
	}
	depth := d.targets[min(uint32(value), uint32(len(d.targets)-1))]
	if depth >= uint32(d.blocks) {
		return false
	}
	nth := d.blocks - 1 - int(depth)
	block := loop + 1 + nth
	if block >= len(b.frames) || b.frames[block].start != d.first+nth*blockSize {
		return false // The block has ended, so the jump goes backward.
	}
	b.out = appendOp(appendOp(b.out, opLocalSet, local), opBr, b.depth(block))
	*b.r, b.strayed = r, true
	return true
}
