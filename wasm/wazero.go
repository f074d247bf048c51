package wasm

import (
	"context"
	"runtime"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/kx-engine/kx/wasm/internal/meter"
	"github.com/kx-engine/kx/wasm/internal/wasi"
)

const wazeroFeatures = api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst

type wazeroBackend struct{}

// wazeroProgram has a runtime to itself, so that its machine code lands in its own cache entry.
type wazeroProgram struct {
	cache   wazero.CompilationCache
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

type processKey struct{}

func (wazeroBackend) compile(metered []byte, info meter.Info, entry cacheEntry) (program, error) {
	w, err := newWazeroProgram(wazero.NewRuntimeConfig(), metered, info, entry)
	if err != nil {
		return nil, err
	}
	saveHollow(meter.Hollow(metered), info, entry)
	return w, nil
}

func newWazeroProgram(config wazero.RuntimeConfig, binary []byte, info meter.Info, entry cacheEntry) (_ *wazeroProgram, err error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	config = config.WithCoreFeatures(wazeroFeatures).WithDebugInfoEnabled(false)
	w := &wazeroProgram{}
	if entry != noCache {
		if w.cache, err = wazero.NewCompilationCacheWithDir(string(entry)); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(w.cache)
	}
	w.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if w.module, err = w.runtime.CompileModule(ctx, binary); err == nil {
		err = w.link(ctx, info)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *wazeroProgram) link(ctx context.Context, info meter.Info) error {
	for module, functions := range hostModules(info) {
		builder := w.runtime.NewHostModuleBuilder(module)
		for name, function := range functions {
			params, results, _ := strings.Cut(function.Type, ":")
			builder.NewFunctionBuilder().
				WithGoModuleFunction(wazeroFunction(function, params), wazeroTypes(params), wazeroTypes(results)).
				Export(name)
		}
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func wazeroFunction(function wasi.Function, params string) api.GoModuleFunc {
	return func(ctx context.Context, caller api.Module, stack []uint64) {
		p := ctx.Value(processKey{}).(*wasi.Process)
		for i, letter := range params {
			if letter == 'i' {
				stack[i] = uint64(uint32(stack[i]))
			}
		}
		var linear []byte
		if memory := caller.ExportedMemory(meter.MemoryExport); memory != nil {
			linear, _ = memory.Read(0, memory.Size())
		}
		stack[0] = uint64(function.Call(p, linear, stack))
		if p.Stopped != nil {
			panic(p.Stopped) // This is how a host function ends a guest; wazero recovers.
		}
	}
}

func wazeroTypes(letters string) (types []api.ValueType) {
	for _, letter := range letters {
		if letter == 'I' {
			types = append(types, api.ValueTypeI64)
		} else {
			types = append(types, api.ValueTypeI32)
		}
	}
	return types
}

func (w *wazeroProgram) run(p *wasi.Process, maxMemory int64) error {
	ctx, release := withLinearMemory(context.WithValue(context.Background(), processKey{}, p), maxMemory)
	defer release()
	instance, err := w.runtime.InstantiateModule(ctx, w.module, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return wazeroTrap(err)
	}
	return instance.Close(ctx)
}

// wazeroTrap goes by the message, since wazero keeps its trap values internal.
func wazeroTrap(err error) error {
	message, _, _ := strings.Cut(err.Error(), "\n")
	for ending, t := range map[string]trap{
		"unreachable":                   trapUnreachable,
		"stack overflow":                trapStack,
		"out of bounds memory access":   trapMemory,
		"invalid table access":          trapTable,
		"indirect call type mismatch":   trapSignature,
		"integer divide by zero":        trapDivideByZero,
		"integer overflow":              trapOverflow,
		"invalid conversion to integer": trapConversion,
	} {
		if strings.HasSuffix(message, ending) {
			return t
		}
	}
	return trap(message)
}

func (w *wazeroProgram) close() {
	_ = w.runtime.Close(context.Background())
	if w.cache != nil {
		_ = w.cache.Close(context.Background())
	}
}
