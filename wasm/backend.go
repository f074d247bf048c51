package wasm

import (
	"github.com/kx-engine/kx/wasm/internal/meter"
	"github.com/kx-engine/kx/wasm/internal/wasi"
)

// backend is a WebAssembly runtime. It only compiles and executes: limits and host functions are the same for all.
type backend interface {
	// compile compiles a metered module and saves in the entry what restore needs.
	compile(metered []byte, info meter.Info, entry cacheEntry) (program, error)
	restore(entry cacheEntry, info meter.Info) (program, error)
}

// program is compiled code.
type program interface {
	// run instantiates the program and calls _start. The process never reserves more than maxMemory. If the process
	// was stopped, the error means nothing.
	run(p *wasi.Process, maxMemory int64) error
	close()
}

// trap is a fault in a guest, in words that do not depend on the runtime.
type trap string

func (t trap) Error() string { return string(t) }

const (
	trapUnreachable  trap = "it aborted (unreachable executed)"
	trapStack        trap = "stack overflow: calls nest too deeply, and no flag raises that limit"
	trapMemory       trap = "out of bounds memory access"
	trapTable        trap = "invalid table access"
	trapSignature    trap = "indirect call with the wrong type"
	trapDivideByZero trap = "integer division by zero"
	trapOverflow     trap = "integer overflow"
	trapConversion   trap = "invalid conversion to integer"
)

// hostModules returns the functions that a module imports, by module and name.
func hostModules(info meter.Info) map[string]map[string]wasi.Function {
	used := map[string]wasi.Function{}
	for _, imported := range info.Imports {
		used[imported.Name] = wasi.Preview1[imported.Name]
	}
	return map[string]map[string]wasi.Function{wasi.Module: used, meter.HostModule: wasi.Hooks}
}
