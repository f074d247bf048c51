// Package wasm runs untrusted WASI preview 1 commands under limits on time, memory and output.
//
// A guest has three streams, a fixed clock and seeded randomness, and no files, network or environment. The same
// input gives the same output on every runtime and with any number of cores.
package wasm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kx-engine/kx/wasm/internal/meter"
	"github.com/kx-engine/kx/wasm/internal/wasi"
)

const (
	// maxModuleSize bounds a module, after decompression.
	maxModuleSize = 256 << 20
	// A gzipped module may unpack to maxExpansion times its size, plus freeExpansion. Real ones shrink about fivefold.
	maxExpansion  = 20
	freeExpansion = 1 << 20
)

// compiling has a *sync.Mutex for each cache key that this process has loaded. With it, sandboxes that want the same
// module at once compile it only once, and the others find it in the cache.
var compiling sync.Map

var errClosed = errors.New("the sandbox is closed")

// Config sets up a Sandbox. The zero value is ready for use.
type Config struct {
	// Runtime is "wazero" or "wasmtime". The second needs the build tag wasmtime, which also makes it the default.
	Runtime string
	// CacheDir is where compiled code is kept. The default is $KX_CACHE_DIR, or else "kx" in the user's cache folder.
	// Whoever can write there can run code as this user.
	CacheDir string
	// OnCompile, if set, is called before a module that is not in the cache is compiled, which can take seconds.
	OnCompile func(name string)
}

// Sandbox compiles modules and owns their code. It is safe for concurrent use.
type Sandbox struct {
	config  Config
	runtime backend

	mutex   sync.Mutex
	modules map[string]*loading // by cache key; nil once closed
	busy    sync.WaitGroup      // compilations and runs
}

// loading is a module that is compiled once, however many ask for it.
type loading struct {
	done   chan struct{}
	module *Module
	err    error
}

// Module is a compiled guest. Each run gets fresh instances, and runs may overlap.
type Module struct {
	sandbox *Sandbox
	info    meter.Info
	program program
	options RunOptions
}

// RunOptions adjust how a module runs.
type RunOptions struct {
	// Instances, if set, is how many instances RunEach shares the objects out among. Use 1 for a guest that keeps state.
	Instances int
	// RandomVariant picks another sequence of random bytes. Two runs that differ only in this show whether a result
	// depends on those bytes.
	RandomVariant uint64
}

// With returns the same compiled guest, to be run with the options.
func (m *Module) With(options RunOptions) *Module {
	adjusted := *m
	adjusted.options = options
	return &adjusted
}

// Each reports whether the module asks for the each protocol, by exporting a function named kx_each_v1.
func (m *Module) Each() bool { return m.info.Each }

// New returns a sandbox. It does no work until the first Load.
func New(config Config) (*Sandbox, error) {
	config.Runtime = cmp.Or(config.Runtime, defaultRuntime)
	s := &Sandbox{config: config, modules: map[string]*loading{}}
	var err error
	switch config.Runtime {
	case "wazero":
		s.runtime = wazeroBackend{}
	case "wasmtime":
		s.runtime, err = newWasmtime()
	default:
		err = fmt.Errorf("unknown runtime %q: use wazero or wasmtime", config.Runtime)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close frees the compiled code, once the runs and compilations under way have ended. It does not wait for them.
func (s *Sandbox) Close() error {
	s.mutex.Lock()
	modules := s.modules
	s.modules = nil
	s.mutex.Unlock()
	go func() {
		s.busy.Wait()
		for _, l := range modules {
			if l.module != nil {
				l.module.program.close()
			}
		}
	}()
	return nil
}

// enter keeps the compiled code alive until the caller calls s.busy.Done.
func (s *Sandbox) enter() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.modules == nil {
		return errClosed
	}
	s.busy.Add(1)
	return nil
}

// Load compiles a module, which may be gzipped, or takes it from the cache. The name is only for Config.OnCompile.
func (s *Sandbox) Load(ctx context.Context, name string, module []byte) (*Module, error) {
	key := cacheKey(s.config.Runtime, module)
	s.mutex.Lock()
	if s.modules == nil {
		s.mutex.Unlock()
		return nil, errClosed
	}
	l := s.modules[key]
	if l == nil {
		// A compiler cannot be interrupted, so it runs apart from the callers, who can.
		l = &loading{done: make(chan struct{})}
		s.modules[key] = l
		s.busy.Go(func() {
			defer close(l.done)
			turn, _ := compiling.LoadOrStore(key, new(sync.Mutex))
			turn.(*sync.Mutex).Lock()
			defer turn.(*sync.Mutex).Unlock()
			l.module, l.err = s.load(name, module, openEntry(s.config.CacheDir, key))
		})
	}
	s.mutex.Unlock()
	select {
	case <-l.done:
		return l.module, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Sandbox) load(name string, binary []byte, entry cacheEntry) (*Module, error) {
	if info, ok := entry.info(); ok {
		if program, err := guarded(func() (program, error) { return s.runtime.restore(entry, info) }); err == nil {
			return &Module{sandbox: s, info: info, program: program}, nil
		}
	}
	metered, info, err := prepare(binary)
	if err != nil {
		return nil, err
	}
	if s.config.OnCompile != nil {
		s.config.OnCompile(name)
	}
	draft := entry.draft()
	defer draft.remove()
	compile := func() (program, error) { return s.runtime.compile(metered, info, draft) }
	program, err := guarded(compile)
	if err != nil && draft != noCache { // The fault may be the cache's: a full disk, say.
		draft = noCache
		program, err = guarded(compile)
	}
	if err != nil {
		return nil, fmt.Errorf("the module is not valid WebAssembly: %w", err)
	}
	entry.commit(draft, info)
	return &Module{sandbox: s, info: info, program: program}, nil
}

// guarded turns a compiler's panic over a strange module or a damaged cache into an error.
func guarded(compile func() (program, error)) (_ program, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the compiler failed: %v", cause)
		}
	}()
	return compile()
}

// prepare checks that the module asks only for what the sandbox has, and meters it.
func prepare(binary []byte) ([]byte, meter.Info, error) {
	if unzipped, err := gzip.NewReader(bytes.NewReader(binary)); err == nil {
		allowed := freeExpansion + maxExpansion*int64(len(binary))
		if binary, err = io.ReadAll(io.LimitReader(unzipped, min(allowed, maxModuleSize)+1)); err != nil {
			return nil, meter.Info{}, fmt.Errorf("decompressing the module: %w", err)
		}
		if int64(len(binary)) > allowed {
			return nil, meter.Info{}, fmt.Errorf("the module unpacks to more than %d times its size, which is the limit: use it unpacked", maxExpansion)
		}
	}
	if len(binary) > maxModuleSize {
		return nil, meter.Info{}, fmt.Errorf("the module is larger than %s", quantity(maxModuleSize))
	}
	metered, info, err := meter.Rewrite(binary)
	if err != nil {
		return nil, info, err
	}
	for _, imported := range info.Imports {
		function, known := wasi.Preview1[imported.Name]
		name := imported.Module + "." + imported.Name
		if imported.Module != wasi.Module || !known {
			return nil, info, fmt.Errorf("the module imports %.80q: the sandbox offers WASI preview 1 and nothing else, so build for that", name)
		}
		if imported.Type != function.Type {
			return nil, info, fmt.Errorf("the module imports %q with a type that is not WASI's", name)
		}
	}
	return metered, info, nil
}
