//go:build wasmtime

package wasm

import (
	"errors"
	"strings"
	"sync"

	"github.com/bytecodealliance/wasmtime-go/v44"

	"github.com/kx-engine/kx/wasm/internal/meter"
	"github.com/kx-engine/kx/wasm/internal/wasi"
)

const (
	defaultRuntime = "wasmtime"
	codeFile       = "code"
	// wasmtimeStack must fit the stack of the thread that a guest runs on.
	wasmtimeStack = 1 << 20
)

type wasmtimeBackend struct{ engine func() *wasmtime.Engine }

type wasmtimeProgram struct {
	engine *wasmtime.Engine
	module *wasmtime.Module
	linker *wasmtime.Linker
}

func newWasmtime() (backend, error) {
	return wasmtimeBackend{sync.OnceValue(func() *wasmtime.Engine {
		config := wasmtime.NewConfig()
		config.SetMaxWasmStack(wasmtimeStack)
		return wasmtime.NewEngineWithConfig(config)
	})}, nil
}

func (w wasmtimeBackend) compile(metered []byte, info meter.Info, entry cacheEntry) (program, error) {
	module, err := wasmtime.NewModule(w.engine(), metered)
	if err != nil {
		return nil, err
	}
	if code, err := module.Serialize(); err == nil {
		entry.write(codeFile, code)
	}
	return w.link(module, info)
}

// restore fails, as it should, for code from another version of wasmtime or for another processor.
func (w wasmtimeBackend) restore(entry cacheEntry, info meter.Info) (program, error) {
	code, err := entry.read(codeFile)
	if err != nil {
		return nil, err
	}
	module, err := wasmtime.NewModuleDeserialize(w.engine(), code)
	if err != nil {
		return nil, err
	}
	return w.link(module, info)
}

func (w wasmtimeBackend) link(module *wasmtime.Module, info meter.Info) (program, error) {
	linker := wasmtime.NewLinker(w.engine())
	for from, functions := range hostModules(info) {
		for name, function := range functions {
			params, results, _ := strings.Cut(function.Type, ":")
			signature := wasmtime.NewFuncType(wasmtimeTypes(params), wasmtimeTypes(results))
			if err := linker.FuncNew(from, name, signature, wasmtimeFunction(function, results != "")); err != nil {
				return nil, err
			}
		}
	}
	return &wasmtimeProgram{w.engine(), module, linker}, nil
}

func wasmtimeFunction(function wasi.Function, hasResult bool) func(*wasmtime.Caller, []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
	return func(caller *wasmtime.Caller, params []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
		p := caller.Data().(*wasi.Process)
		args := make([]uint64, len(params))
		for i, param := range params {
			if param.Kind() == wasmtime.KindI64 {
				args[i] = uint64(param.I64())
			} else {
				args[i] = uint64(uint32(param.I32()))
			}
		}
		var linear []byte
		if len(args) > 1 { // The others take no pointers, and finding the memory is slow.
			linear = wasmtimeMemory(caller)
		}
		result := function.Call(p, linear, args)
		switch {
		case p.Stopped != nil:
			return nil, wasmtime.NewTrap("stopped")
		case hasResult:
			return []wasmtime.Val{wasmtime.ValI32(int32(result))}, nil
		default:
			return nil, nil
		}
	}
}

func wasmtimeMemory(caller *wasmtime.Caller) []byte {
	export := caller.GetExport(meter.MemoryExport)
	if export == nil {
		return nil
	}
	defer export.Close()
	if memory := export.Memory(); memory != nil {
		return memory.UnsafeData(caller)
	}
	return nil
}

func wasmtimeTypes(letters string) (types []*wasmtime.ValType) {
	for _, letter := range letters {
		if letter == 'I' {
			types = append(types, wasmtime.NewValType(wasmtime.KindI64))
		} else {
			types = append(types, wasmtime.NewValType(wasmtime.KindI32))
		}
	}
	return types
}

func (w *wasmtimeProgram) run(p *wasi.Process, _ int64) error {
	store := wasmtime.NewStoreWithData(w.engine, p)
	defer store.Close()
	instance, err := w.linker.Instantiate(store, w.module)
	if err == nil {
		_, err = instance.GetFunc(store, "_start").Call(store)
	}
	if err != nil {
		return wasmtimeTrap(err)
	}
	return nil
}

func wasmtimeTrap(err error) error {
	var fault *wasmtime.Trap
	if errors.As(err, &fault) && fault.Code() != nil {
		if t, known := map[wasmtime.TrapCode]trap{
			wasmtime.UnreachableCodeReached: trapUnreachable,
			wasmtime.StackOverflow:          trapStack,
			wasmtime.MemoryOutOfBounds:      trapMemory,
			wasmtime.TableOutOfBounds:       trapTable,
			wasmtime.IndirectCallToNull:     trapTable,
			wasmtime.BadSignature:           trapSignature,
			wasmtime.IntegerDivisionByZero:  trapDivideByZero,
			wasmtime.IntegerOverflow:        trapOverflow,
			wasmtime.BadConversionToInteger: trapConversion,
		}[*fault.Code()]; known {
			return t
		}
	}
	return trap(strings.Join(strings.Fields(err.Error()), " "))
}

func (w *wasmtimeProgram) close() {
	w.linker.Close()
	w.module.Close()
}
