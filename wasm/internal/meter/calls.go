package meter

// Costs are in bytes of code.
const (
	// maxUnpaid is the most that a function may cost if nobody pays for it.
	maxUnpaid = 128
	// maxPrepaid is the most that a function may cost, with its callees, if its callers pay for it.
	maxPrepaid = 4096
	// maxCost is the most that one check takes. It is less than Fuel, so that a refuelled guest gets past the check.
	maxCost = Fuel / 2
)

// routine is what metering knows of a function that the module defines.
type routine struct {
	size       int      // of its code and locals
	callees    []uint32 // one for each direct call
	indirect   bool     // whether it makes indirect calls
	referenced bool     // whether it may be called indirectly

	checked bool // whether it pays at its entry; if not, its callers pay
	cost    int  // its size, and the cost of each unchecked callee
	visit   visit
}

type visit byte

const (
	unvisited visit = iota
	visiting
	visited
)

// placeChecks decides which functions pay at their entry. Most need not, and a check is dear in a small function. Every
// cycle of calls gets one, and so does every chain of calls before its cost can multiply.
func placeChecks(routines []routine) {
	for i := range routines {
		routines[i].settle(routines)
	}
}

func (f *routine) settle(routines []routine) {
	if f.visit != unvisited {
		f.checked = f.checked || f.visit == visiting
		return
	}
	f.visit, f.cost = visiting, f.size
	for _, callee := range f.callees {
		g := &routines[callee]
		g.settle(routines)
		if f.cost+g.price() > maxCost {
			g.checked = true
		}
		f.cost += g.price()
	}
	f.visit = visited
	if f.cost > maxPrepaid || f.referenced && (f.cost > maxUnpaid || f.indirect || len(f.callees) > 0) {
		f.checked = true
	}
}

// price is what a caller pays for a call.
func (f *routine) price() int {
	if f.checked {
		return 0
	}
	return f.cost
}
