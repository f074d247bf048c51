package wasi

import "github.com/kx-engine/kx/wasm/internal/meter"

// Hooks are the functions of meter.HostModule.
var Hooks = map[string]Function{
	meter.HookRefuel:     {":i", func(*Process, memory, []uint64) uint32 { return meter.Fuel }},
	meter.HookGrowMemory: {"i:i", grow(meter.PageSize)},
	meter.HookGrowTable:  {"i:i", grow(meter.TableSlotSize)},
	meter.HookCopy:       {"iii:", copyMemory},
	meter.HookFill:       {"iii:", fillMemory},
}

func grow(unit int64) func(*Process, memory, []uint64) uint32 {
	return func(p *Process, _ memory, args []uint64) uint32 {
		p.stop(p.Reserve(int64(args[0]) * unit))
		return uint32(args[0])
	}
}

func copyMemory(p *Process, m memory, args []uint64) uint32 {
	target, targetOK := m.slice(args[0], args[2])
	source, sourceOK := m.slice(args[1], args[2])
	if !targetOK || !sourceOK {
		p.stop(ErrOutOfBounds)
		return 0
	}
	n := len(target)
	p.inChunks(n, func(from, to int) {
		if args[0] > args[1] { // The ranges may overlap, so go backwards.
			from, to = n-to, n-from
		}
		copy(target[from:to], source[from:to])
	})
	return 0
}

func fillMemory(p *Process, m memory, args []uint64) uint32 {
	target, ok := m.slice(args[0], args[2])
	if !ok {
		p.stop(ErrOutOfBounds)
	}
	p.inChunks(len(target), func(from, to int) {
		part := target[from:to]
		part[0] = byte(args[1])
		for filled := 1; filled < len(part); {
			filled += copy(part[filled:], part[:filled])
		}
	})
	return 0
}
