package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// runtimes sets wazero beside wasmtime, in one binary that has both.
func (b *bench) runtimes() error {
	kx, err := b.goBuild("kx-wasmtime", nil, "-tags", "kustomize_disable_go_plugin_support,wasmtime", "./cmd/kx")
	if err != nil {
		return err
	}
	return errors.Join(b.onBothRuntimes(kx, "Go", b.goGuest), b.onBothRuntimes(kx, "Rust", b.rustGuest),
		b.onBothRuntimes(kx, "Starlark", b.script(starlark)))
}

func (b *bench) onBothRuntimes(kx, language string, build func() (string, error)) error {
	n := 10_000 / b.divisor
	guest, errGuest := build()
	many, errMany := b.deployments(n)
	one, errOne := b.deployments(1)
	if err := errors.Join(errGuest, errMany, errOne); err != nil {
		return err
	}
	var cold, warm []contender
	for _, runtime := range []string{"wazero", "wasmtime"} {
		render := func(file string, n int) contender {
			return b.printer(language+" on "+runtime, edited(n), kx, "render", "-f", file, "-t", guest, "--runtime", runtime)
		}
		cold = append(cold, b.withEmptyCache(render(one, 1)))
		warm = append(warm, render(many, n))
	}
	coldFigures, err := b.race(cold...)
	if err != nil {
		return err
	}
	for _, c := range warm {
		if _, err := c.run(); err != nil {
			return err
		}
	}
	warmFigures, err := b.race(warm...)
	if err == nil {
		b.report.guest(language, coldFigures, warmFigures)
	}
	return err
}

func (b *bench) withEmptyCache(c contender) contender {
	return contender{name: c.name + ", cold", run: func() (sample, error) {
		if err := os.RemoveAll(b.cache()); err != nil {
			return sample{}, err
		}
		return c.run()
	}}
}

func (b *bench) rustGuest() (string, error) {
	const platform = "wasm32-unknown-unknown"
	targetDir := filepath.Join(b.dir, "rust")
	cmd := exec.CommandContext(b.ctx, "cargo", "build", "--quiet", "--release", "--target", platform, "--target-dir", targetDir)
	cmd.Dir, cmd.Stderr = filepath.Join(b.root, "examples", "transforms", "rust"), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building the Rust guest: %w", err)
	}
	modules, _ := filepath.Glob(filepath.Join(targetDir, platform, "release", "*.wasm"))
	if len(modules) != 1 {
		return "", fmt.Errorf("cargo built %d modules, not one", len(modules))
	}
	return modules[0], nil
}
