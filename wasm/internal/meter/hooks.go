package meter

// The names of the host functions that a rewritten module imports from HostModule.
const (
	HookRefuel     = "refuel"      // () -> fuel
	HookGrowMemory = "grow_memory" // (pages) -> pages
	HookGrowTable  = "grow_table"  // (slots) -> slots
	HookCopy       = "copy"        // (to, from, length)
	HookFill       = "fill"        // (to, value, length)
)

// Fuel is what HookRefuel must return: roughly the bytes of code that a guest may run until it calls again.
const Fuel = 1 << 24

// largeBulk is the most that a guest may copy or fill by itself; the host can stop part way through more.
const largeBulk = 1 << 20

const (
	signatureRefuel = iota
	signatureAmount
	signatureBulk
)

var addedTypes = [...][]byte{
	signatureRefuel: {typeFunction, 0, 1, typeI32},
	signatureAmount: {typeFunction, 1, typeI32, 1, typeI32},
	signatureBulk:   {typeFunction, 3, typeI32, typeI32, typeI32, 0},
}

const (
	hookRefuel = iota
	hookGrowMemory
	hookGrowTable
	hookCopy
	hookFill
)

var hooks = [...]struct {
	name      string
	signature uint32
}{
	hookRefuel:     {HookRefuel, signatureRefuel},
	hookGrowMemory: {HookGrowMemory, signatureAmount},
	hookGrowTable:  {HookGrowTable, signatureAmount},
	hookCopy:       {HookCopy, signatureBulk},
	hookFill:       {HookFill, signatureBulk},
}

// Helpers are functions that the rewrite appends to the module.
const (
	helperCharge = iota
	helperCopy
	helperFill
)

var helperTypes = [...]uint32{helperCharge: signatureAmount, helperCopy: signatureBulk, helperFill: signatureBulk}

func (m *module) addedType(signature uint32) uint32 { return uint32(len(m.types)) + signature }

func (m *module) callHook(out []byte, hook uint32) []byte {
	return appendOp(out, opCall, uint32(len(m.Imports))+hook)
}

func (m *module) callHelper(out []byte, helper uint32) []byte {
	return appendOp(out, opCall, uint32(len(m.functions)+len(hooks))+helper)
}

// loadFuel starts a check. The caller pushes the cost and goes on with take or burn.
func (m *module) loadFuel(out []byte) []byte { return appendOp(out, opGlobalGet, m.globals) }

// take takes the cost from the fuel, and pushes whether it ran out.
func (m *module) take(out []byte) []byte {
	return append(m.loadFuel(appendOp(append(out, opI32Sub), opGlobalSet, m.globals)), opI32Const, 0, opI32LtS)
}

func (m *module) refuel(out []byte) []byte {
	return appendOp(m.callHook(out, hookRefuel), opGlobalSet, m.globals)
}

func (m *module) burn(out []byte) []byte {
	return append(m.refuel(append(m.take(out), opIf, typeEmpty)), opEnd)
}

func (m *module) appendHelpers(out []byte) []byte {
	// The operations that are charged by length trap unless it fits a segment or a table, so it cannot wrap the fuel.
	charge := m.burn(append(m.loadFuel([]byte{0}), opLocalGet, 0))
	out = appendSized(out, append(charge, opLocalGet, 0, opEnd))
	out = appendSized(out, m.bulkHelper(hookCopy, opMisc, miscMemoryCopy, 0, 0))
	return appendSized(out, m.bulkHelper(hookFill, opMisc, miscMemoryFill, 0))
}

func (m *module) bulkHelper(hook uint32, instruction ...byte) []byte {
	body := []byte{0} // No locals.
	if !m.hasMemory {
		return append(body, opUnreachable, opEnd)
	}
	arguments := []byte{opLocalGet, 0, opLocalGet, 1, opLocalGet, 2}
	body = append(appendConst(append(body, opLocalGet, 2), largeBulk), opI32GtU, opIf, typeEmpty)
	body = append(m.callHook(append(body, arguments...), hook), opReturn, opEnd)
	body = append(append(body, arguments...), instruction...)
	return append(m.burn(append(m.loadFuel(body), opLocalGet, 2)), opEnd)
}
