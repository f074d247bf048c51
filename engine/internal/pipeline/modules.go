package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/fetch"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/engine/internal/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/transforms/starlark"
	"github.com/kx-engine/kx/wasm"
)

// modules loads each guest once, in the background. The sandbox starts with the first.
type modules struct {
	ctx           context.Context
	runtime       string
	progress, log func(string)

	sandbox *wasm.Sandbox
	loads   map[string]func() (*wasm.Module, error)
	pending sync.WaitGroup
}

// load returns a function that waits for the module.
func (m *modules) load(key, name string, fetch func() ([]byte, error)) (func() (*wasm.Module, error), error) {
	if m.sandbox == nil {
		sandbox, err := wasm.New(wasm.Config{Runtime: m.runtime, OnCompile: func(name string) {
			m.progress("compiling " + name + "; later runs take it from the cache")
		}})
		if err != nil {
			return nil, err
		}
		m.sandbox, m.loads = sandbox, map[string]func() (*wasm.Module, error){}
	}
	if m.loads[key] == nil {
		wait := sync.OnceValues(func() (*wasm.Module, error) {
			binary, err := fetch()
			if err != nil {
				return nil, err
			}
			return m.sandbox.Load(m.ctx, name, binary)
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
	module   func() (*wasm.Module, error)
	limits   wasm.Limits
	protocol string // "" leaves it to the module
	config   object.JSON
	script   bool
}

func (r *run) bindGuest(s *step) (_ func(context.Context, *batch) error, err error) {
	g := &guest{limits: r.Limits, protocol: s.Protocol, config: s.With}
	if g.config.Unset() {
		g.config = object.JSON("{}")
	}
	if g.protocol != "" && g.protocol != "krm" && g.protocol != "each" {
		return nil, fmt.Errorf("the protocol is krm or each, not %q", g.protocol)
	}
	pin := strings.ToLower(s.SHA256)
	if fetch.Remote(s.Use) {
		g.module, err = r.modules.load(s.Use+" "+pin, s.Name, func() ([]byte, error) {
			return fetch.Fetch(r.modules.ctx, s.Use, fetch.Options{SHA256: pin, OnWarning: r.log})
		})
		return g.run, err
	}
	if strings.Contains(s.Use, "://") {
		return nil, fmt.Errorf("cannot fetch %s; a module comes from https:// or oci://", project.WithoutCredentials(s.Use))
	}
	file := s.Resolve(s.Use)
	content, err := source.ReadFile(file)
	if err == nil {
		err = source.CheckHash(content, pin)
	}
	if err != nil {
		return nil, err
	}
	key, name := file, s.Name
	if strings.EqualFold(filepath.Ext(file), ".star") {
		if err := g.useScript(file, content); err != nil {
			return nil, err
		}
		key, name, content = "", "the Starlark interpreter", starlark.Module()
	}
	g.module, err = r.modules.load(key, name, func() ([]byte, error) { return content, nil })
	return g.run, err
}

func (g *guest) useScript(file string, script []byte) error {
	if g.protocol != "" {
		return errors.New("a script takes no protocol: it defines transform or transform_all")
	}
	each, config, err := starlark.Prepare(file, script, g.config)
	if g.protocol = "krm"; each {
		g.protocol = "each"
	}
	g.config, g.script = config, true
	return err
}

func (g *guest) run(ctx context.Context, b *batch) error {
	loaded, err := g.module()
	if err != nil {
		return err
	}
	// A short reply can ask for much work, so the time limit covers that too.
	limit := cmp.Or(g.limits.Timeout, wasm.DefaultTimeout)
	var stop context.CancelFunc
	b.inTime, stop = context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("applying its reply passed the time limit of %s; raise it with --transform-timeout", limit))
	defer stop()
	if g.protocol == "each" || g.protocol == "" && loaded.Each() {
		return g.runEach(ctx, loaded, b)
	}
	return g.runKRM(ctx, loaded, b)
}
