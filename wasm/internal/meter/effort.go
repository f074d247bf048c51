package meter

// Compiling happens outside the limits of a run. These bounds refuse the shapes for which a compiler needs memory out of
// all proportion to the module's size. Each lies far above what toolchains write.
const (
	maxEntries      = 250_000 // of one section: functions, types, globals and so on
	maxTables       = 100
	maxParams       = 1000
	maxResults      = 32 // also for the parameters of a block, since a branch of one byte moves them all
	maxLocals       = 50_000
	maxFunctionSize = 7 << 20
	// spareLocals is how many locals and parameters a module may have beyond one for each byte of its code.
	spareLocals = 1 << 20
	// maxCrossings bounds a function's branches times the locals that it carries across branches.
	maxCrossings = 4 << 20
)

// crossings estimates a compiler's work on one function. To find the value of a local, it may leave a note in every
// block of the function, unless the local was set in the block that reads it.
type crossings struct {
	blocks  int
	carried int
	// setIn holds, for each local, 1 plus the block that last set it, or isCarried.
	setIn []int
}

const isCarried = -1

func (c *crossings) reset(locals int) {
	*c = crossings{setIn: append(c.setIn[:0], make([]int, locals)...)}
}

func (c *crossings) access(op byte, local uint32) {
	switch {
	case int64(local) >= int64(len(c.setIn)) || c.setIn[local] == isCarried: // The runtime refuses the first.
	case op != opLocalGet:
		c.setIn[local] = 1 + c.blocks
	case c.setIn[local] != 1+c.blocks:
		c.setIn[local] = isCarried
		c.carried++
	}
}

func (c *crossings) check() {
	if int64(c.blocks)*int64(c.carried) > maxCrossings {
		tooCostly("a function carries %d locals across %d branches, and the limit for their product is %d", c.carried, c.blocks, maxCrossings)
	}
}

func tooCostly(format string, args ...any) {
	refuse("compiling the module would take too much memory: "+format+"; build it with optimizations", args...)
}
