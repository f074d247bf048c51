package main

import (
	"errors"
	"path/filepath"
)

// language is a script language, with the file of examples/transforms that makes the usual edit in it.
type language struct{ name, example string }

var (
	starlark   = language{"Starlark", "starlark/transform.star"}
	javaScript = language{"JavaScript", "typescript/transform.ts"}
	python     = language{"Python", "python/transform.py"}
)

func (b *bench) script(l language) func() (string, error) {
	return func() (string, error) { return filepath.Join(b.root, "examples", "transforms", l.example), nil }
}

func (b *bench) renderScript(l language) error { return b.versusYQ(l.name, b.script(l)) }

// firstStep measures what a user waits for once, when kx compiles an interpreter, and what remains on later runs.
func (b *bench) firstStep() (failures error) {
	one, err := b.deployments(1)
	if err != nil {
		return err
	}
	for _, l := range []language{starlark, javaScript, python} {
		script, _ := b.script(l)()
		warm := b.printer(l.name, edited(1), b.kx, "render", "-f", one, "-t", script)
		figures, err := b.race(b.withEmptyCache(warm), warm)
		failures = errors.Join(failures, err)
		if err == nil {
			b.report.scripts = append(b.report.scripts, []string{l.name, figures[0].String(), figures[1].String()})
		}
	}
	return failures
}
