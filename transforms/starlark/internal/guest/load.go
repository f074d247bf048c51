package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/kx-engine/kx/transforms/starlark/internal/script"
)

// loader runs the files of a script.
type loader struct {
	program     starlark.Value // as kx packed it
	thread      *starlark.Thread
	predeclared starlark.StringDict
	running     []string                       // the names of the files, the innermost last
	loaded      map[string]starlark.StringDict // nil for a file that is still running
}

// load runs a script's top level. The files are the step's data files, or None.
func load(program, files starlark.Value) (*transform, error) {
	t := &transform{
		config: lookup(program, "config"),
		thread: &starlark.Thread{Print: func(_ *starlark.Thread, text string) { fmt.Fprintln(os.Stderr, text) }},
	}
	l := &loader{program: program, thread: t.thread, predeclared: helpers(), loaded: map[string]starlark.StringDict{}}
	maps.Copy(l.predeclared, starlark.StringDict{
		"warn": t.reporter("warn", "warning"), "error": t.reporter("error", "error"), "data": dataReader(files), "random": t.randomReader(files),
	})
	t.thread.Load = l.load
	main := lookupString(program, "main")
	file, source := l.source(main)
	tree, entry, err := script.Parse(file, source, lookupString(program, "function"))
	if err != nil {
		return nil, err
	}
	globals, err := l.run(main, tree)
	if err != nil {
		return nil, err
	}
	// Objects are shared out among instances, so state kept between them would mislead.
	if t.takesAll = entry == script.All; !t.takesAll {
		for _, fileGlobals := range l.loaded {
			fileGlobals.Freeze()
		}
		t.config.Freeze()
		files.Freeze()
	}
	var ok bool
	if t.function, ok = globals[entry].(*starlark.Function); !ok {
		return nil, fmt.Errorf("%s: %s must be a function", tree.Path, entry)
	}
	return t, nil
}

// source returns a file's name in messages, and its text.
func (l *loader) source(name string) (file, text string) {
	return lookupString(l.program, "folder") + name, lookupString(l.program, "files", name)
}

func (l *loader) run(name string, tree *syntax.File) (starlark.StringDict, error) {
	compiled, err := starlark.FileProgram(tree, l.predeclared.Has)
	if err != nil {
		return nil, err
	}
	l.running, l.loaded[name] = append(l.running, name), nil
	globals, err := compiled.Init(l.thread, l.predeclared)
	l.running, l.loaded[name] = l.running[:len(l.running)-1], globals
	return globals, err
}

func (l *loader) load(_ *starlark.Thread, label string) (starlark.StringDict, error) {
	name := script.Loaded(l.running[len(l.running)-1], label)
	if globals, seen := l.loaded[name]; globals != nil {
		return globals, nil
	} else if seen {
		return nil, errors.New("the files load each other in a cycle")
	}
	tree, err := script.ParseFile(l.source(name))
	if err != nil {
		return nil, err
	}
	return l.run(name, tree)
}

func dataReader(files starlark.Value) *starlark.Builtin {
	return builtin("data", func(unpack unpacker) (starlark.Value, error) {
		var name string
		if err := unpack("name", &name); err != nil {
			return nil, err
		}
		if dict, ok := files.(*starlark.Dict); ok && has(dict, starlark.String(name)) {
			return lookup(files, name), nil
		}
		return nil, fmt.Errorf("the step has no data file %q: list it in the step's files", name)
	})
}

// randomReader gives a named random value. kx answers a request for one by running the script again, with the value
// among its data.
func (t *transform) randomReader(files starlark.Value) *starlark.Builtin {
	return builtin("random", func(unpack unpacker) (starlark.Value, error) {
		var name string
		length := uint16(32)
		if err := unpack("name", &name, "length?", &length); err != nil {
			return nil, err
		}
		key := fmt.Sprintf("kx:random:%d:%s", length, name)
		if value := lookup(files, key); value != starlark.None {
			return value, nil
		}
		t.results = append(appendQuoted(append(t.results, `{"severity":"info","tags":{"rule":"kx-random"},"message":`...), key), "},"...)
		return starlark.String(strings.Repeat("x", int(length))), nil
	})
}
