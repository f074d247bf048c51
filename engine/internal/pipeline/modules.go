package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/wasm"
)

// modules loads each guest once, in the background. The sandbox starts with the first.
type modules struct {
	ctx           context.Context
	runtime       string
	progress, log func(string)

	sandbox *wasm.Sandbox
	loads   map[string]func() (loadedModule, error)
	pending sync.WaitGroup
}

// loadedModule is a compiled guest. For a script it is the interpreter, and comes with the program to run.
type loadedModule struct {
	module   *wasm.Module
	program  *script.Program
	declared declaration.Declaration
}

// load returns a function that waits for the module.
func (m *modules) load(key, name string, fetch func() ([]byte, error)) (func() (loadedModule, error), error) {
	if m.sandbox == nil {
		sandbox, err := wasm.New(wasm.Config{Runtime: m.runtime, OnCompile: func(name string) {
			m.progress("compiling " + name + "; later runs take it from the cache")
		}})
		if err != nil {
			return nil, err
		}
		m.sandbox, m.loads = sandbox, map[string]func() (loadedModule, error){}
	}
	if m.loads[key] == nil {
		wait := sync.OnceValues(func() (loaded loadedModule, _ error) {
			binary, err := fetch()
			if err == nil {
				loaded.declared, err = declaration.In(binary)
			}
			if err == nil {
				loaded.program, err = script.Decode(binary)
			}
			if err != nil {
				return loaded, err
			}
			if loaded.program != nil {
				name, binary = interpreterName(loaded.program.Language()), loaded.program.Language().Interpreter()
			}
			loaded.module, err = m.sandbox.Load(m.ctx, name, binary)
			return loaded, err
		})
		m.loads[key] = wait
		m.pending.Go(func() { _, _ = wait() }) // the step that needs it gets the error
	}
	return m.loads[key], nil
}

func (m *modules) close() {
	m.pending.Wait()
	if m.sandbox != nil {
		_ = m.sandbox.Close() // it only frees memory
	}
}

// guest is a module with a step's settings.
type guest struct {
	module   func() (loadedModule, error)
	program  *script.Program // of a script in the project
	limits   wasm.Limits
	protocol string // "" leaves it to the module
	config   object.JSON
	data     object.JSON // nil unless the step has data files
	script   bool
	options  wasm.RunOptions
}

func (r *run) bindGuest(s *step, files stepFiles) (_ func(context.Context, *batch) error, err error) {
	g := &guest{limits: r.Limits, protocol: s.Protocol, config: s.settings()}
	action := func(ctx context.Context, b *batch) error { return r.runGuest(ctx, g, b) }
	s.declaration = func() (declaration.Declaration, error) {
		loaded, err := g.module()
		return loaded.declared, err
	}
	if g.protocol != "" && g.protocol != "krm" && g.protocol != "each" {
		return nil, fmt.Errorf("the protocol is krm or each, not %q", g.protocol)
	}
	if g.data, err = files.data(); err != nil {
		return nil, err
	}
	pin := strings.ToLower(s.SHA256)
	if fetch.Remote(s.Use) {
		g.module, err = r.modules.load(fmt.Sprint(s.Use, " ", pin, s.LockFile, s.Signer), s.Name, func() ([]byte, error) {
			content, err := r.Fetcher.ForStep(s.Step).Module(r.modules.ctx, s.Use, pin)
			if err != nil {
				return nil, err
			}
			return script.FromAddress(r.modules.ctx, project.WithoutCredentials(s.Use), content)
		})
		return action, err
	}
	if strings.Contains(s.Use, "://") {
		return nil, fmt.Errorf("cannot fetch %s; a module comes from https:// or oci://", project.WithoutCredentials(s.Use))
	}
	file, function := script.Split(s.Use)
	file = s.Resolve(file)
	if err := s.Boundary.Check(file); err != nil {
		return nil, err
	}
	content, err := source.ReadFile(file)
	if err == nil {
		err = source.CheckHash(content, pin)
	}
	if err != nil {
		return nil, err
	}
	if sops.IsEncrypted(content) {
		return nil, errors.New("it is encrypted with SOPS, and kx does not decrypt code; put its secrets in a data file or a variable")
	}
	declared, found, err := declaration.Beside(file)
	if err != nil {
		return nil, err
	}
	if found {
		s.declaration = func() (declaration.Declaration, error) { return declared, nil }
	}
	language := script.LanguageOf(file)
	if language == nil {
		g.module, err = r.modules.load(file, s.Name, func() ([]byte, error) { return content, nil })
		return action, err
	}
	if g.protocol != "" {
		return nil, errScriptProtocol
	}
	if g.program, err = script.Pack(r.modules.ctx, s.Dir, file, function, content); err != nil {
		return nil, err
	}
	name := interpreterName(language)
	g.module, err = r.modules.load(name, name, func() ([]byte, error) { return language.Interpreter(), nil })
	return action, err
}

func interpreterName(language *script.Language) string {
	return "the " + language.Name + " interpreter"
}

// leastShare is the fewest objects that repay an instance of their own, with its search for state.
const leastShare = 300

func (g *guest) run(ctx context.Context, b *batch) error {
	loaded, err := g.module()
	if err != nil {
		return err
	}
	loaded.program = cmp.Or(g.program, loaded.program)
	if loaded.program == nil || !loaded.program.Language().AllowsState {
		return g.runIn(ctx, loaded, b, 0)
	}
	// Each instance checks that it has kept nothing, so the result does not depend on their number.
	if instances := min(runtime.GOMAXPROCS(0), len(b.inputs)/leastShare); instances > 1 {
		if err := g.runIn(ctx, loaded, b, instances); exitCode(err) != script.KeepsState {
			return err
		}
	}
	return g.runIn(ctx, loaded, b, 1)
}

// runIn takes the number of instances, as in wasm.RunOptions.
func (g *guest) runIn(ctx context.Context, loaded loadedModule, b *batch, instances int) error {
	// A short reply can ask for much work, so the time limit covers that too.
	limit := cmp.Or(g.limits.Timeout, wasm.DefaultTimeout)
	var stop context.CancelFunc
	b.inTime, stop = context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("applying its reply passed the time limit of %s; raise it with SandboxOptions.Timeout", limit))
	defer stop()
	b.outputLimit = g.limits.Output
	options := g.options
	options.Instances = instances
	loaded.module = loaded.module.With(options)
	switch {
	case loaded.program != nil:
		return g.runScript(ctx, loaded, b, instances > 1)
	case g.protocol == "each" || g.protocol == "" && loaded.module.Each():
		return g.runEach(ctx, loaded.module, b)
	}
	return g.runKRM(ctx, loaded.module, b)
}
